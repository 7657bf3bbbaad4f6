#include "launcher/export/artifact.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "analysis/report/report.hpp"
#include "analysis/runlog/failure.hpp"
#include "analysis/runlog/roster.hpp"
#include "launcher/export/anonymizer.hpp"
#include "launcher/os/archive.hpp"
#include "launcher/prepare/extension.hpp"
#include "launcher/rank/node.hpp"
#include "launcher/script/quoting.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTop = "tare-study";
constexpr const char* kHashes = "HASHES";

void start_paths_at(const fs::path& root, analysis::Measurements& measurements) {
  for (auto* omissions : {&measurements.excluded, &measurements.missing}) {
    for (auto& run : *omissions) {
      for (auto* text : {&run.path, &run.reason})
        *text = *text == root ? "." : replaced(*text, root.string() + '/', "");
    }
  }
}

// As `xxhsum -H3` prints them.
std::string hashes_below(const fs::path& root) {
  std::string lines;
  for (const auto& path : std::set<fs::path>(fs::recursive_directory_iterator(root), {})) {
    if (fs::is_regular_file(path) && path != root / kHashes)
      lines += fmt::format("XXH3 ({}) = {}\n", path.lexically_relative(root).string(), hash_file(path));
  }
  return lines;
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

// Without programs, images and what only a running study needs.
std::vector<fs::path> records_of(const Folder& folder) {
  std::vector<fs::path> records{folder.manifest(), folder.root() / runlog::kRosterFile};
  for (const auto& top : {folder.scripts(), folder.runs(), folder.output(), folder.journal()}) {
    std::error_code absent;
    for (fs::recursive_directory_iterator entry(top, absent); entry != end(entry); ++entry) {
      const bool is_hidden = entry->path().filename().string().starts_with('.');
      if (is_hidden) entry.disable_recursion_pending();
      if (is_hidden ? entry->path().extension() == runlog::kClaimExtension : entry->is_regular_file())
        records.push_back(*entry);
    }
  }
  return records;
}

std::string guide(const Study& study, const fs::path& archive, bool anonymized) {
  return fmt::format(
      "The study {}, as tare {} ran it.\n\n"
      "study.toml, study.json  the study, with its runtimes' versions and its images' hashes\n"
      "scripts/                the job scripts\n"
      "runs/                   a log a run, with the hashes of its program and libraries\n"
      "report.*                the tables\n"
      "HASHES                  of each file, for `xxhsum --check`\n\n"
      "To remake the tables, in the format of the file's extension:\n\n"
      "    tare report {} --baseline {} -o report.html\n{}",
      study.name, TARE_VERSION, shell_quote(archive.filename().string()), study.baseline(),
      anonymized ? "\nUser, account and host names are replaced, and what the runs printed is left out.\n"
                 : "");
}

}  // namespace

void write_reports(const Folder& folder, const Study& study, const std::vector<std::string>& extensions) {
  analysis::Query query;
  auto measurements = analysis::load({folder.root()}, query);
  start_paths_at(folder.root(), measurements);
  query.baseline = study.baseline();
  const analysis::Analysis analysis(std::move(measurements), query);
  for (const auto& extension : extensions) {
    const auto file = folder.root() / ("report" + extension);
    publish_text(file, write_report(analysis, {.format = analysis::format_of(file),
                                               .page_template = study.site.report_template}));
  }
}

void export_study(const Folder& folder, const fs::path& archive, bool anonymize) {
  const auto manifest = read_manifest(folder);
  if (!has_logs(folder.runs())) throw std::invalid_argument(folder.root().string() + " has no run to export");
  const TemporaryFolder work;
  const Folder copy(work.path() / kTop);
  std::vector<fs::path> files;
  for (const auto& record : records_of(folder)) {
    const auto place = copy.root() / record.lexically_relative(folder.root());
    const bool is_folder = fs::is_directory(record);
    fs::create_directories(is_folder ? place : place.parent_path());
    if (is_folder) continue;
    files.push_back(record);
    if (!anonymize) fs::copy_file(record, place);
  }
  if (anonymize) Anonymizer(folder, manifest.study, std::move(files)).copy_to(copy.root());
  const auto stored = read_manifest(copy);
  publish_text(copy.root() / "study.toml", stored.text);
  publish_text(copy.root() / "README", guide(stored.study, archive, anonymize));
  write_reports(copy, stored.study, {".txt", ".html", ".tex", ".json"});
  publish_text(copy.root() / kHashes, hashes_below(copy.root()));
  publish(archive, [&](const fs::path& draft) { make_archive(work.path(), draft, /*compressed=*/true); });
}

Sources::Sources(std::vector<fs::path> paths) : paths_(std::move(paths)) {
  for (auto& path : paths_) {
    if (!fs::is_regular_file(path) ||
        !(path.string().ends_with(".tar.gz") || path.extension() == ".tgz" || path.extension() == ".tar"))
      continue;
    const auto& place = unpacked_.emplace_back().path();
    try {
      extract(path, place, [](const std::string& name) { return name.starts_with(kTop); });
      check_hashes(place / kTop);
    } catch (const std::runtime_error& error) {
      throw std::invalid_argument(fmt::format("cannot read {}: {}", path.string(), error.what()));
    }
    path = place / kTop;
  }
}

analysis::Measurements Sources::load(const analysis::Query& query) const {
  auto measurements = analysis::load(paths_, query);
  for (const auto& folder : unpacked_) start_paths_at(folder.path() / kTop, measurements);
  return measurements;
}

}  // namespace tare::launcher
