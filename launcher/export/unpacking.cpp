#include "launcher/export/unpacking.hpp"

#include <algorithm>
#include <iostream>
#include <set>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/ranges.h>

#include "analysis/common/files.hpp"
#include "launcher/export/own_inputs.hpp"
#include "launcher/os/archive.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

bool is_archive(const fs::path& path) {
  return fs::is_regular_file(path) &&
         (path.string().ends_with(".tar.gz") || path.extension() == ".tgz" || path.extension() == ".tar");
}

void check_hashes(const fs::path& root) {
  if (!fs::exists(root / kHashes)) throw std::runtime_error("it is not an archive of `tare export`");
  const auto stored = split(read_text(root / kHashes), "\n");
  const auto found = split(hashes_below(root), "\n");
  const auto [expected, actual] = std::ranges::mismatch(stored, found);
  if (expected == stored.end() && actual == found.end()) return;
  const auto& line = expected == stored.end() || found.size() > stored.size() ? *actual : *expected;
  throw std::runtime_error(
      fmt::format("it was changed since it was exported, at {}", line.substr(0, line.rfind(" = "))));
}

fs::path unpack(const fs::path& archive, const fs::path& place) try {
  extract(archive, place, [](const std::string& name) { return name.starts_with(kArchiveTop); });
  check_hashes(place / kArchiveTop);
  return place / kArchiveTop;
} catch (const std::runtime_error& error) {
  throw std::invalid_argument(fmt::format("cannot read {}: {}", archive.string(), error.what()));
}

// The folder remembers its archive by the hash, so that what a user has filled in there is kept.
void unpack_inputs(const fs::path& archive, const fs::path& folder, const fs::path& list) {
  const auto origin = folder / ".archive";
  if (fs::exists(origin) && read_text(origin) == hash_file(archive)) return;
  if (fs::exists(folder))
    throw std::invalid_argument(fmt::format(
        "{} exists, and is not from this archive. Choose another folder with -o", folder.string()));
  fs::create_directories(folder.parent_path());
  const TemporaryFolder work(folder.parent_path());
  const auto top = unpack(archive, work.path());
  if (!fs::exists(top / kInputsFolder / kStudyFile))
    throw std::invalid_argument(
        archive.string() +
        " is from an earlier tare, and holds no inputs. Unpack it, and run its study.toml");
  fs::rename(top / kInputsList, top / kInputsFolder / list.filename());
  publish_text(top / kInputsFolder / origin.filename(), hash_file(archive));
  fs::rename(top / kInputsFolder, folder);
  std::cerr << fmt::format("The archive's study and its files are now in {}\n", folder.string());
}

}  // namespace

std::string hashes_below(const fs::path& root) {
  std::set<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  files.erase(root / kHashes);
  std::string lines;
  for (const auto& path : files)
    lines += fmt::format("XXH3 ({}) = {}\n", path.native().substr(root.native().size() + 1), hash_file(path));
  return lines;
}

void start_paths_at(const fs::path& root, analysis::Measurements& measurements) {
  for (auto* omissions : {&measurements.excluded, &measurements.missing}) {
    for (auto& omission : *omissions) {
      for (auto* text : {&omission.path, &omission.reason})
        *text = *text == root ? "." : boost::algorithm::replace_all_copy(*text, root.string() + '/', "");
    }
  }
}

Sources::Sources(std::vector<fs::path> paths) : paths_(std::move(paths)) {
  for (auto& path : paths_) {
    if (is_archive(path)) path = unpack(path, unpacked_.emplace_back().path());
  }
}

analysis::Measurements Sources::load(const analysis::Query& query) const {
  auto measurements = analysis::load(paths_, query);
  for (const auto& folder : unpacked_) start_paths_at(folder.path() / kArchiveTop, measurements);
  return measurements;
}

fs::path study_file_of(const fs::path& study, const fs::path& results) {
  if (!is_archive(study)) return study;
  const fs::path folder = Folder(results).root().string() + "-inputs";
  const auto list = folder / ".inputs.json";
  unpack_inputs(study, folder, list);
  std::vector<std::string> steps;
  if (read_text(folder / kStudyFile).find(kWithheld) != std::string::npos)
    steps.push_back(
        fmt::format("In {}, put the real value in place of each {}, and remove any brackets around it.",
                    (folder / kStudyFile).string(), kWithheld));
  for (const auto& input : read_listed_inputs(list)) {
    if (!input.is_own()) continue;
    const auto file = folder / input.path;
    if (!fs::exists(file)) {
      steps.push_back(fmt::format("Add {} ({} bytes), which is left out since {}.", file.string(), input.size,
                                  input.left_out));
    } else if (!input.hash.empty() && hash_file(file) != input.hash) {
      std::cerr << fmt::format("Note: {} differs from the file that the archived runs read.\n",
                               file.string());
    }
  }
  if (steps.empty()) return folder / kStudyFile;
  throw std::invalid_argument(fmt::format(
      "the archive does not hold all that the study needs.\n  {}\nThen run the same command again",
      fmt::join(steps, "\n  ")));
}

}  // namespace tare::launcher
