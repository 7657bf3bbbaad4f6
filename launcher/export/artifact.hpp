#pragma once

#include "launcher/results/folder.hpp"

// What a study leaves for its readers: reports, and one archive from which they and the runs can be made
// again.
namespace tare::launcher {

// The folder's report.EXTENSION for each extension. Paths in them start at the folder.
void write_reports(const Folder& folder, const Study& study, const std::vector<std::string>& extensions);

struct ExportChoices {
  bool anonymize = false;
  uintmax_t most_input_bytes = 0;
};

// Returns lines that say what the archive holds. Writes none unless its tables have the folder's figures.
std::vector<std::string> export_study(const Folder& folder, const std::filesystem::path& archive,
                                      const ExportChoices& choices);

}  // namespace tare::launcher
