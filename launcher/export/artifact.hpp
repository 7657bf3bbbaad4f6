#pragma once

#include <deque>

#include "analysis/sources/measurements.hpp"
#include "launcher/os/folders.hpp"
#include "launcher/results/folder.hpp"

// What a study leaves for its readers: reports, and one archive from which they can be made again.
namespace tare::launcher {

// The folder's report.EXTENSION for each extension. Paths in them start at the folder.
void write_reports(const Folder& folder, const Study& study, const std::vector<std::string>& extensions);

void export_study(const Folder& folder, const std::filesystem::path& archive, bool anonymize);

// The paths of a report, with exported archives unpacked for as long as it lives.
class Sources {
 public:
  // Throws std::invalid_argument for an archive that is damaged or was changed.
  explicit Sources(std::vector<std::filesystem::path> paths);

  [[nodiscard]] analysis::Measurements load(const analysis::Query& query) const;

 private:
  std::vector<std::filesystem::path> paths_;
  std::deque<TemporaryFolder> unpacked_;
};

}  // namespace tare::launcher
