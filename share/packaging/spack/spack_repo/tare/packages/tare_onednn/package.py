from spack.package import depends_on, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class TareOnednn(CMakePackage):
    """A newer oneDNN than Spack's."""

    git = "https://github.com/uxlfoundation/oneDNN.git"
    version("3.13", tag="v3.13")
    depends_on("c", type="build")
    depends_on("cxx", type="build")

    def cmake_args(self) -> list[str]:
        return [self.define(name, False) for name in ("DNNL_BUILD_TESTS", "DNNL_BUILD_EXAMPLES")]
