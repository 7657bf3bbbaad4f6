# From the repository's root, with a micromamba program in containers/:
#   podman build -f containers/Dockerfile -t tare .
# For CUDA, add --build-arg BASE=IMAGE, with an Ubuntu or Debian image that has CUDA 13, cuDNN and NCCL to build against.
ARG BASE=debian:12
FROM ${BASE}
RUN --mount=type=bind,target=/source PATH="$PATH:/source/containers" /source/containers/install
ENV PATH=/opt/tare/bin:$PATH
