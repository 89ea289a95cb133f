# The run phase. It starts from the target's image, because crs builds the target again and so
# needs its compiler and its packages.
ARG target_base_image
ARG crs_version
FROM crs-files:${crs_version} AS files

FROM ${target_base_image}
COPY --from=libcrs . /opt/libCRS
RUN /opt/libCRS/install.sh
COPY --from=files /opt/crs /opt/crs
ENV PATH=/opt/crs/bin:$PATH
CMD ["run-crs"]
