#pragma once

#include "launcher/runtime/runtime.hpp"

// The twin image, in which the runtime is all that differs from a native run. It holds little more than a
// shell and tare's own programs, and sees the host's files through mounts. One that has to stand alone, or to
// be mounted inside another image, also holds the trainer with all that it loads. Making it takes neither
// root nor a registry.
namespace tare::launcher {

struct TwinContents {
  // These go to kProgramsInImage. Of two libraries with one name they all get the first's, so the measured
  // come first.
  std::vector<std::filesystem::path> own_programs;
  std::filesystem::path gpu_module;           // may be empty
  bool has_mpi = false;                       // then it gets what MPI opens at run time too
  std::vector<std::filesystem::path> others;  // programs that keep their paths
};

// Fills the empty folder `root`.
void assemble_twin(const TwinContents& contents, const std::filesystem::path& root);

// What a rank inside the twin reports as its "twin".
std::string twin_identity(const std::filesystem::path& root);

// Runs a program of a twin that is mounted at kTwinMount inside another image, on the twin's own loader and
// libraries; and what leads MPI to the twin's plugins there.
inline constexpr std::string_view kTwinMount = "/tare-host";
Command in_mounted_twin(std::string_view program);
Environment mounted_twin_environment();

}  // namespace tare::launcher
