#pragma once

#include "launcher/campaign/folder.hpp"

// Holds a study against the trainer, the data and the runtimes of this machine. Writes nothing.
namespace tare::launcher {

struct Survey {
  StudyFile file;
  Manifest manifest;  // without an id
};

// Throws std::invalid_argument, naming the place in the study file.
Survey survey(const std::filesystem::path& study_file, const std::filesystem::path& trainer);

}  // namespace tare::launcher
