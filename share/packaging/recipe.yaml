# `make conda` fills in the version and the libraries of share/dependencies.txt.
package:
  name: tare
  version: "@VERSION@"

source:
  path: "@SOURCE@"

build:
  script:
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DBUILD_TESTING=OFF -DTARE_CUDA=OFF -DTARE_LIBSLURM=OFF
    - cmake --build build --parallel $CPU_COUNT
    - cmake --install build

requirements:
  build: [gcc_linux-64 14.*, gxx_linux-64 14.*, sysroot_linux-64 2.28.*, cmake, ninja]
  host:
    - openmpi 5.*
    - "@LIBRARIES@"
  run:
    - skopeo

tests:
  - script:
      - tare --version
      - tare-train --steps 2

about:
  license: MIT
  license_file: LICENSE
  summary: Measures what a container runtime costs a job on a Slurm cluster
