# The build phase, and the builder sidecar's rebuilds.
ARG target_base_image
ARG crs_version
FROM crs-files:${crs_version} AS files

FROM ${target_base_image}
COPY --from=libcrs . /opt/libCRS
RUN /opt/libCRS/install.sh
COPY --from=files /opt/crs/bin/build-target /usr/local/bin/
CMD ["build-target"]
