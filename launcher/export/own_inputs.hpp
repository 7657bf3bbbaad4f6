#pragma once

#include "launcher/export/privacy.hpp"

// The files that a study's runs read: its own go into an archive, and the others are known by their hashes.
namespace tare::launcher {

// In an archive: the folder of the study's own files, and the list of all files.
inline constexpr const char* kInputsFolder = "inputs";
inline constexpr const char* kInputsList = "inputs.json";
inline constexpr const char* kStudyFile = "study.toml";

struct ListedInput {
  std::string path;  // from the study's folder for its own files, and else absolute
  uintmax_t size = 0;
  std::string hash;      // empty where it is not known
  std::string left_out;  // why one of its own files is not packed

  [[nodiscard]] bool is_own() const { return !path.starts_with('/'); }
};

// Copies the study's own files, the smallest first, while they fit `most_bytes`, and writes the list.
std::vector<ListedInput> pack_inputs(const Folder& folder, const Manifest& manifest, const Privacy& privacy,
                                     uintmax_t most_bytes, const Folder& copy);

std::vector<ListedInput> read_listed_inputs(const std::filesystem::path& list);

}  // namespace tare::launcher
