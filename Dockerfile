# The defaults build with CUDA 13.0, for driver 580 or later. For driver 525 or later, add:
#   --build-arg BUILD_BASE=nvidia/cuda:12.9.1-devel-ubuntu24.04 --build-arg RUNTIME_BASE=ubuntu:24.04
# The two must be the same release of Debian or Ubuntu, since the package is made for its libraries.
ARG BUILD_BASE=debian:12-slim
ARG RUNTIME_BASE=debian:12-slim

FROM ${BUILD_BASE} AS build
WORKDIR /src
# The tools come first, so that a change to the code does not fetch them again.
COPY scripts/common.sh scripts/fetch-* scripts/arrow-requirements.txt scripts/cuda-requirements.txt scripts/
RUN ALLOW_UPGRADES=1 bash -ec \
    'source scripts/common.sh; install_build_packages file; scripts/fetch-arrow; scripts/fetch-cuda 580 >/nvcc'
COPY . .
# CMake's list of architectures, such as 90. Empty means every major one.
ARG CUDAARCHS=""
RUN CUDACXX=$(cat /nvcc) bash -ec \
    'source scripts/common.sh; build_in build; cd build; cpack; mv gpuserve_*.deb /gpuserve.deb'
RUN sha256sum /gpuserve.deb >/gpuserve.sha256

# The CUDA runtime is linked in, and nvidia-container-toolkit brings the driver's libraries.
FROM ${RUNTIME_BASE}
# The package is mounted, since a copy would stay in a layer. Its checksum is copied, since buildah's
# cache does not notice that a mounted file has changed.
COPY --from=build /gpuserve.sha256 /usr/share/
RUN --mount=type=bind,from=build,source=/gpuserve.deb,target=/tmp/gpuserve.deb \
    apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends /tmp/gpuserve.deb \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*
# For data-dir. A named volume that is mounted here takes this owner. There is no VOLUME, which
# would make one for every container.
RUN install -d -o 10001 -g 10001 -m 700 /var/lib/gpuserve
# With the back end named, a container without GPUs stops and says why.
# NVIDIA_VISIBLE_DEVICES stays unset, or a pod that asks for no GPU would get them all.
# Google Kubernetes Engine mounts the driver in /usr/local/nvidia, and does not tell the loader.
ENV GPUSERVE_BACKEND=cuda \
    GPUSERVE_LISTEN=0.0.0.0:8080 \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=10s --start-period=30s CMD ["gpuserve", "healthcheck"]
ENTRYPOINT ["gpuserve"]
