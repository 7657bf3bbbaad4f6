from spack.package import depends_on, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Crc32c(CMakePackage):
    """The checksum of TFRecord files, which Spack lacks."""

    git = "https://github.com/google/crc32c.git"
    version("1.1.2", tag="1.1.2")
    depends_on("c", type="build")
    depends_on("cxx", type="build")

    def cmake_args(self) -> list[str]:
        return [
            self.define(name, False)
            for name in ("CRC32C_BUILD_TESTS", "CRC32C_BUILD_BENCHMARKS", "CRC32C_USE_GLOG")
        ]
