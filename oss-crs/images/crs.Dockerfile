# Holds only /opt/crs: the program with its own libraries, to be copied into a target's image.
FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends patchelf
COPY . /source
RUN /source/scripts/build && cmake --install /source/build --prefix /opt/crs
RUN cp "$(command -v bwrap)" /opt/crs/bin/ && /source/oss-crs/images/make-portable /opt/crs
COPY oss-crs/images/build-target oss-crs/images/run-crs /opt/crs/bin/

FROM scratch
COPY --from=build /opt/crs /opt/crs
