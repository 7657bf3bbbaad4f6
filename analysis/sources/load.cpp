#include <algorithm>

#include <fmt/format.h>
#include <sys/stat.h>

#include "analysis/common/files.hpp"
#include "analysis/common/text.hpp"
#include "analysis/runlog/failure.hpp"
#include "analysis/runlog/roster.hpp"
#include "analysis/sources/path_pattern.hpp"
#include "analysis/sources/sources.hpp"

namespace tare::analysis {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestFile = size_t{1} << 30;
constexpr std::string_view kByteOrderMark = "\ufeff";
constexpr size_t kMostFiles = 5'000'000;

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }
bool is_hdf5(const fs::path& path) { return extension_of(path) == ".h5" || extension_of(path) == ".hdf5"; }

bool is_table(const fs::path& path) { return extension_of(path) == ".csv" || extension_of(path) == ".tsv"; }

std::string read_within_limit(const fs::path& path) {
  if (fs::is_character_file(path) || (fs::is_regular_file(path) && fs::file_size(path) > kLargestFile)) {
    throw std::runtime_error(fmt::format("not a file of up to {} GiB", kLargestFile >> 30));
  }
  return read_text(path);
}

using Reader = void (*)(const SourceFile&, std::string_view, Collector&);

class Loader {
 public:
  explicit Loader(const Query& query) : collector_(query) {
    if (query.path_pattern) pattern_.emplace(*query.path_pattern);
  }

  void add(const fs::path& path) {
    if (!fs::exists(path))
      throw std::invalid_argument(fmt::format("{}: no such file or folder", path.string()));
    if (fs::is_directory(path)) {
      walk(path, "", /*in_results=*/false);
    } else if (is_new(path)) {
      read(path, path.lexically_normal(), /*named=*/true);
    }
  }

  Measurements finish() {
    read_run_logs(runs_, collector_);
    return collector_.finish();
  }

 private:
  // A file may be named twice, or be reached through a link.
  bool is_new(const fs::path& path) {
    struct stat status{};
    if (seen_.size() >= kMostFiles)
      throw std::invalid_argument(fmt::format("more than {} files", kMostFiles));
    return stat(path.c_str(), &status) != 0 || seen_.emplace(status.st_dev, status.st_ino).second;
  }

  // `relative` is the folder's path below the one that the user named, up to a results folder.
  void walk(const fs::path& folder, const fs::path& relative, bool in_results) {
    if (!is_new(folder)) return;
    std::error_code error;
    std::vector entries(fs::directory_iterator(folder, error), fs::directory_iterator());
    if (error) collector_.exclude(folder, error.message());
    std::ranges::sort(entries, std::less{});
    const bool is_results =
        std::ranges::count(entries, folder / runlog::kRosterFile, &fs::directory_entry::path) > 0;
    if (is_results) runs_.rosters.push_back(folder / runlog::kRosterFile);
    in_results |= is_results;
    for (const auto& entry : entries) {
      const auto name = entry.path().filename().string();
      if (in_results && name.ends_with(runlog::kClaimExtension)) check_claim(entry.path(), relative, entries);
      if (name.starts_with('.') || (is_results && (name == "images" || name == "work"))) continue;
      const auto below = in_results ? relative : relative / name;
      if (entry.is_directory(error)) {
        walk(entry, below, in_results);
      } else if (entry.is_regular_file(error) && is_wanted(entry.path(), in_results) && is_new(entry)) {
        read(entry, below, /*named=*/false);
      }
    }
  }

  // A run that died with its node left no record of its own.
  void check_claim(const fs::path& claim, const fs::path& relative,
                   const std::vector<fs::directory_entry>& beside) {
    const auto arm = claim.stem().string().substr(1);
    const auto is_outcome = [&](const fs::directory_entry& entry) {
      return entry.path().stem() == arm && is_wanted(entry.path(), /*in_results=*/true);
    };
    if (arm != runlog::kWarmUp && std::ranges::none_of(beside, is_outcome))
      runs_.unfinished.push_back({claim.parent_path() / arm, labels_of(relative).value_or(Labels{})});
  }

  [[nodiscard]] bool is_wanted(const fs::path& path, bool in_results) const {
    const auto extension = extension_of(path);
    if (is_hdf5(path) || extension == runlog::kFailureExtension) return true;
    if (in_results) return false;
    if (is_table(path)) return collector_.query().value.has_value();
    return extension == ".json" || extension == ".log" || extension == ".out" || extension == ".txt";
  }

  // Null for a file that is not another benchmark's log, or a table that the user asked for.
  [[nodiscard]] Reader reader_for(const fs::path& path, std::string_view text, bool named) const {
    if (path.filename() == "metric.log") return read_tf_metrics;
    if (is_hyperfine(text)) return read_hyperfine;
    if (is_tf_console(text)) return read_tf_console;
    return is_table(path) || (named && collector_.query().value) ? read_table : nullptr;
  }

  [[nodiscard]] std::optional<Labels> labels_of(const fs::path& relative) const {
    return pattern_ ? pattern_->match(relative) : Labels{};
  }

  [[nodiscard]] SourceFile labelled(const fs::path& path, const fs::path& relative) const {
    const auto labels = labels_of(relative);
    if (!labels) throw std::runtime_error(fmt::format("'{}' does not fit --path-pattern", relative.string()));
    return {path, *labels};
  }

  void read(const fs::path& path, const fs::path& relative, bool named) {
    try {
      if (extension_of(path) == runlog::kFailureExtension) {
        runs_.failures.push_back({path, labels_of(relative).value_or(Labels{})});
        return;
      }
      const auto content = is_hdf5(path) ? "" : read_within_limit(path);
      std::string_view text = content;
      if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
      if (const auto reader = is_hdf5(path) ? nullptr : reader_for(path, text, named)) {
        const auto file = labelled(path, relative);
        const auto [original, is_first] = contents_.try_emplace({hash_text(text), file.labels}, path);
        if (!is_first) throw std::runtime_error("a copy of " + original->second.string());
        reader(file, text, collector_);
      } else if (named || is_hdf5(path)) {
        runs_.logs.push_back(labelled(path, relative));
      }
    } catch (const std::runtime_error& error) {
      collector_.exclude(path, error.what());
    }
  }

  Collector collector_;
  std::optional<PathPattern> pattern_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  std::map<std::pair<std::string, Labels>, fs::path> contents_;
  RunFiles runs_;
};

}  // namespace

Measurements load(const std::vector<fs::path>& paths, const Query& query) {
  Loader loader(query);
  for (const auto& path : paths) loader.add(path);
  return loader.finish();
}

}  // namespace tare::analysis
