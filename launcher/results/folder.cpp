#include "launcher/results/folder.hpp"

#include <fmt/format.h>

#include "analysis/common/files.hpp"
#include "launcher/results/manifest_json.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int kFolderVersion = 2;

}  // namespace

Folder::Folder(const fs::path& root)
    : root_(fs::weakly_canonical(fs::absolute(root / ".")).lexically_normal()) {
  if (!root_.has_filename()) root_ = root_.parent_path();
  if (root_.string().find_first_of(":,\\\n\r") != std::string::npos) {
    throw std::invalid_argument(fmt::format(
        "the path of a results folder cannot hold a colon, a comma, a backslash or a line break, which Slurm "
        "and container runtimes read as separators: {}",
        root_.string()));
  }
}

Manifest read_manifest(const Folder& folder) {
  if (!fs::exists(folder.manifest())) {
    throw std::invalid_argument(
        fmt::format("{} is not a results folder: it has no study.json", folder.root().string()));
  }
  try {
    const auto stored = json::parse(read_text(folder.manifest()));
    if (stored.at("format_version") > kFolderVersion) {
      throw std::invalid_argument(folder.root().string() + " was written by a newer tare");
    }
    if (stored.at("study").at("runtimes").empty())
      throw std::invalid_argument(folder.manifest().string() + " names no runtime");
    Manifest manifest = stored;
    manifest.is_of_first_format = stored.at("format_version") == 1;
    return manifest;
  } catch (const json::exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is damaged, or not tare's: {}", folder.manifest().string(), error.what()));
  }
}

void write_manifest(const Folder& folder, const Manifest& manifest) {
  json stored = manifest;
  stored["format_version"] = kFolderVersion;
  publish_text(folder.manifest(), stored.dump(2) + '\n');
}

}  // namespace tare::launcher
