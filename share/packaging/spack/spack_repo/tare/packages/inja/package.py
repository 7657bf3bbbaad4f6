from spack.package import depends_on, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Inja(CMakePackage):
    """A template engine, which Spack lacks."""

    git = "https://github.com/pantor/inja.git"
    version("3.5.0", tag="v3.5.0")
    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("nlohmann-json")

    def cmake_args(self) -> list[str]:
        return [
            self.define(name, False)
            for name in ("BUILD_TESTING", "BUILD_BENCHMARK", "INJA_USE_EMBEDDED_JSON")
        ]
