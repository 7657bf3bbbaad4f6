#include "launcher/prepare/extension.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/ranges.h>

#include "launcher/results/manifest_json.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// By their keys in a study file: all that decides what a run measures, but for factors and repeats.
// Time limits, accounts and the like are left out, since a study may need others to get through.
std::map<std::string, json> fixed_settings(const Manifest& manifest) {
  const Study& study = manifest.study;
  std::map<std::string, json> settings{
      {"name", study.name},
      {"workload.command", {{"words", study.command}, {"hashes", manifest.program_hashes}}},
      {"workload.directory", {{"path", study.directory}}},
      {"workload.metric", {{"metrics", study.metrics}}},
      {"scale.gpus_per_node", study.gpus_per_node},
      {"design.warm_up", study.warm_up},
      {"site.gpu_type", study.site.gpu_type},
      {"site.bind_cpus", study.site.bind_cpus},
      {"site.interface", study.site.interface},
      {"site.modules", study.site.modules},
      {"site.env", study.site.env},
      {"workload.probes", !study.builtins.empty()},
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
      settings[table + ".image"] = "one with the hash " + manifest.image_hashes.at(runtime.name);
  }
  return settings;
}

bool only_adds_values(const std::string& key, const json& before, const json& after) {
  if (!(key.starts_with("workload.") || key.starts_with("scale.")) || !before.is_array() || !after.is_array())
    return false;
  return std::ranges::includes(after.get<std::set<std::string>>(), before.get<std::set<std::string>>());
}

}  // namespace

std::optional<std::pair<std::string, std::string>> breaking_change(const Manifest& old,
                                                                   const Manifest& next) {
  if (next.study.repeats < old.study.repeats) {
    return {{"design.repeats", fmt::format("lowered from {} to {}", old.study.repeats, next.study.repeats)}};
  }
  if (!old.blocks.empty() && (next.study.repeats != old.study.repeats || next.study.precision == 0))
    return {{"design.repeats", "the first wave, which has decided the second, was changed"}};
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

std::string describe_extension(const Study& old, const Study& next) {
  std::vector<std::string> gains;
  if (next.repeats > old.repeats)
    gains.push_back(fmt::format("repeats from {} to {}", old.repeats, next.repeats));
  if (next.precision != old.precision) gains.push_back(fmt::format("to a precision of {}%", next.precision));
  for (const auto factors : {&Study::workload, &Study::scale}) {
    for (const auto& [key, values] : next.*factors) {
      for (const auto& value : values) {
        if ((old.*factors).contains(key) && std::ranges::count((old.*factors).at(key), value) == 0)
          gains.push_back(fmt::format("by {}={}", key, value));
      }
    }
  }
  if (gains.empty()) return "";
  return fmt::format("The study {} was extended after its first results: {}.", next.name,
                     fmt::join(gains, ", "));
}

// A hidden folder holds a run that is under way, with whatever its program writes.
bool has_logs(const fs::path& folder) {
  std::error_code absent;
  for (fs::recursive_directory_iterator entry(folder, absent); entry != end(entry); entry.increment(absent)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->path().extension() == ".h5") {
      return true;
    }
  }
  return false;
}

Manifest as_far_as_run(const Folder& folder, Manifest manifest) {
  Study& study = manifest.study;
  const auto cells = cells_of(study);
  const int planned = std::exchange(study.repeats, 0);
  study.workload.clear();
  study.scale.clear();
  for (const Cell& cell : cells) {
    if (!has_logs(folder.runs() / cell.id)) continue;
    for (int block = planned; block > study.repeats; --block) {
      if (has_logs(folder.block({&cell, block}))) study.repeats = block;
    }
    for (const auto& [values, factors] :
         {std::pair{&cell.workload, &study.workload}, {&cell.scale, &study.scale}}) {
      for (const auto& [key, value] : *values) {
        if (std::ranges::count((*factors)[key], value) == 0) (*factors)[key].push_back(value);
      }
    }
  }
  return manifest;
}

}  // namespace tare::launcher
