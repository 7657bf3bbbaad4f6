#include "launcher/campaign/folder.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/runlog/files.hpp"

namespace tare::launcher {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RuntimeSpec, name, kind, mode, image, trainer, program, options, env,
                                   differs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, scheduler, partition, account, qos, constraint, sbatch, mpi,
                                   exclusive, time, max_parallel)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Study, name, workload, scale, runtimes, repeats, margin, seed, timeout,
                                   site)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, id, study, text, estimates, runtime_versions, image_hashes)

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int kFolderVersion = 1;

// By their keys in a study file: all that decides what a run measures, but for factors and repeats.
// Time limits, accounts and the like are left out, since a study may need others to get through.
std::map<std::string, json> fixed_settings(const Manifest& manifest) {
  const Study& study = manifest.study;
  std::map<std::string, json> settings{{"name", study.name},
                                       {"design.margin", study.margin},
                                       {"design.seed", study.seed},
                                       {"site.scheduler", study.site.scheduler},
                                       {"site.partition", study.site.partition},
                                       {"site.constraint", study.site.constraint},
                                       {"site.mpi", study.site.mpi},
                                       {"site.exclusive", study.site.exclusive}};
  for (const auto* factors : {&study.workload, &study.scale}) {
    for (const auto& [key, values] : *factors)
      settings[(factors == &study.scale ? "scale." : "workload.") + key] = values;
  }
  for (const auto& runtime : study.runtimes) {
    const auto table = "runtime." + runtime.name;
    const json keys = runtime;
    settings[table] = "present";
    for (const auto& [key, value] : keys.items()) settings[fmt::format("{}.{}", table, key)] = value;
    if (!runtime.image.empty())
      settings[table + ".image"] = "a file with the hash " + manifest.image_hashes.at(runtime.name);
  }
  return settings;
}

bool only_adds_values(const std::string& key, const json& before, const json& after) {
  if (!(key.starts_with("workload.") || key.starts_with("scale.")) || before.is_null() || after.is_null())
    return false;
  return std::ranges::includes(after.get<std::set<std::string>>(), before.get<std::set<std::string>>());
}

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
    const auto stored = json::parse(runlog::read_text(folder.manifest()));
    if (stored.at("format_version") > kFolderVersion) {
      throw std::invalid_argument(folder.root().string() + " was written by a newer tare");
    }
    return stored;
  } catch (const json::exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is damaged, or not tare's: {}", folder.manifest().string(), error.what()));
  }
}

void write_manifest(const Folder& folder, const Manifest& manifest) {
  json stored = manifest;
  stored["format_version"] = kFolderVersion;
  runlog::publish_text(folder.manifest(), stored.dump(2) + '\n');
}

std::optional<std::pair<std::string, std::string>> breaking_change(const Manifest& old,
                                                                   const Manifest& next) {
  if (next.study.repeats < old.study.repeats) {
    return {{"design.repeats", fmt::format("lowered from {} to {}", old.study.repeats, next.study.repeats)}};
  }
  auto before = fixed_settings(old);
  auto after = fixed_settings(next);
  for (const auto& [key, value] : before) after.try_emplace(key);
  const auto shown = [](const json& value) { return value.is_null() ? "absent" : value.dump(); };
  for (const auto& [key, value] : after) {
    if (before[key] != value && !only_adds_values(key, before[key], value)) {
      return {{key, fmt::format("changed from {} to {}", shown(before[key]), shown(value))}};
    }
  }
  return std::nullopt;
}

}  // namespace tare::launcher
