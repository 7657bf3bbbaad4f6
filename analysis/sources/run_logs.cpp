#include <algorithm>

#include <fmt/format.h>

#include "analysis/common/text.hpp"
#include "analysis/runlog/failure.hpp"
#include "analysis/runlog/many_logs.hpp"
#include "analysis/runlog/probes.hpp"
#include "analysis/runlog/roster.hpp"
#include "analysis/sources/sources.hpp"

namespace tare::analysis {
namespace {

struct Log {
  const SourceFile* file;
  runlog::Summary summary;
};

// A study's cell and block.
using BlockKey = std::tuple<std::string, std::string, int>;

double start_of(const Log& log) {
  const auto found = log.summary.figures.find("first_step_unix_s");
  return found != log.summary.figures.end() ? found->second : 0;
}

std::vector<Log> read_each_once(const std::vector<SourceFile>& files, Collector& collector) {
  std::vector<Log> logs;
  logs.reserve(files.size());
  std::map<std::string, const SourceFile*> originals;
  std::vector<std::filesystem::path> paths(files.size());
  std::ranges::transform(files, paths.begin(), &SourceFile::path);
  auto readings = runlog::read_summaries(paths);
  for (auto reading = readings.begin(); const auto& file : files) {
    auto& [summary, fault] = *reading++;
    try {
      if (!fault.empty()) throw std::runtime_error(fault);
      Log log{&file, std::move(summary)};
      const auto& design = log.summary.design;
      const auto identity = design ? fmt::format("{} {} {} {} {}", design->study, design->cell, design->block,
                                                 design->attempt, log.summary.runtime)
                                   : fmt::format("{} {} {}", start_of(log),
                                                 log.summary.figure(log.summary.headline().name).value_or(0),
                                                 log.summary.runtime);
      if (const auto [original, is_new] = originals.try_emplace(identity, &file); !is_new) {
        throw std::runtime_error("a copy of " + original->second->path.string());
      }
      logs.push_back(std::move(log));
    } catch (const std::runtime_error& error) {
      collector.exclude(file.path, error.what());
    }
  }
  return logs;
}

// A block counts once: by its fullest attempt, and of those by the earliest.
std::map<BlockKey, std::string> choose_attempts(const std::vector<Log>& logs) {
  std::map<BlockKey, std::map<std::string, std::pair<int, double>>> merits;
  for (const auto& log : logs) {
    if (const auto& design = log.summary.design) {
      auto& merit = merits[{design->study, design->cell, design->block}][design->attempt];
      merit = {merit.first + 1, -start_of(log)};
    }
  }
  std::map<BlockKey, std::string> chosen;
  for (const auto& [block, attempts] : merits) {
    chosen[block] =
        std::ranges::max_element(attempts, {}, [](const auto& attempt) { return attempt.second; })->first;
  }
  return chosen;
}

runlog::Metric chosen_metric(const runlog::Summary& summary, const Query& query) {
  if (!query.value) return summary.headline();
  auto names = runlog::known_metric_names();
  std::erase_if(names, [&](const std::string& name) { return !summary.figure(name); });
  for (const auto& metric : summary.metrics) {
    if (same_column(metric.name, *query.value)) return metric;
    if (std::ranges::count(names, metric.name) == 0) names.push_back(metric.name);
  }
  for (const auto& name : runlog::known_metric_names()) {
    if (same_column(name, *query.value)) return runlog::known_metric(name).value_or(runlog::Metric{});
  }
  throw std::invalid_argument(
      fmt::format("--value {} is no figure of these logs. They have {}", *query.value, listed(names)));
}

void add(Log log, Collector& collector) {
  auto& summary = log.summary;
  Labels labels = log.file->labels;
  labels.merge(summary.factors);
  labels.try_emplace(std::string(kRuntime), summary.runtime);
  labels["ranks"] = std::to_string(summary.ranks);
  int block = Sample::kNoBlock;
  if (const auto& design = summary.design) {
    labels.try_emplace("study", design->name);
    block = collector.block(fmt::format("{} {} {}", design->study, design->cell, design->block));
  } else if (const auto& column = collector.query().block; column && labels.contains(*column)) {
    collector.saw_column(*column);
    block = collector.block(labels.extract(*column).mapped());
  }
  // A label from the path that --by leaves out is no factor, as for outside data.
  for (const auto& [column, value] : log.file->labels) {
    if (!collector.needs(column) && column != kRuntime && !summary.factors.contains(column))
      labels.erase(column);
  }
  std::vector<Sample>* series = nullptr;
  double value = 1;
  if (label(labels, "workload") == runlog::kProbes) {
    series = collector.probe_series(labels);
  } else {
    if (!labels.contains("command")) labels.try_emplace(std::string(kFramework), kOwnFramework);
    const auto metric = chosen_metric(summary, collector.query());
    collector.measure(metric.name, metric.higher_is_better ? Better::higher : Better::lower, metric.unit);
    series = collector.own_series(labels);
    value = summary.figure(metric.name).value_or(0);
    if (series != nullptr && value <= 0)
      throw std::invalid_argument(
          fmt::format("{} has no {} above zero, which ratios need. Leave such runs out with --where",
                      log.file->path.string(), metric.name));
  }
  if (series == nullptr) return;
  const double start = start_of(log);
  series->push_back({value, block,
                     collector.keep({.path = log.file->path,
                                     .own = true,
                                     .startup_s = summary.startup_s,
                                     .unix_time = start > 0 ? std::optional(start) : std::nullopt,
                                     .design = std::move(summary.design),
                                     .figures = std::move(summary.figures),
                                     .provenance = std::move(summary.provenance)})});
}

// How many blocks each study's cell and arm has.
using Counts = std::map<std::tuple<std::string, std::string, std::string>, int>;

void list_missing(const std::filesystem::path& path, Counts& counts, Collector& collector) {
  try {
    const auto roster = runlog::read_roster(path);
    for (const auto& remark : roster.remarks) collector.remark(remark);
    for (const auto& cell : roster.cells) {
      for (const auto& arm : cell.arms) {
        const int lacking = cell.blocks - counts[{roster.study, cell.id, arm}];
        if (lacking <= 0) continue;
        collector.miss(path.parent_path(), fmt::format("{} lacks {} of its {} runs at {}", arm, lacking,
                                                       cell.blocks, cell.description));
      }
    }
  } catch (const std::runtime_error& error) {
    collector.exclude(path, error.what());
  }
}

}  // namespace

void read_run_logs(const RunFiles& files, Collector& collector) {
  for (const auto& file : files.failures) {
    try {
      collector.exclude(file.path, "the run failed: " + runlog::read_failure(file.path).reason);
    } catch (const std::runtime_error& error) {
      collector.exclude(file.path, error.what());
    }
  }
  for (const auto& file : files.unfinished)
    collector.exclude(file.path, "the run has not ended, or was cut off with its job or node");
  auto sound = read_each_once(files.logs, collector);
  const auto attempts = choose_attempts(sound);
  Counts counts;
  for (auto& log : sound) {
    if (const auto& design = log.summary.design) {
      if (const auto& chosen = attempts.at({design->study, design->cell, design->block});
          chosen != design->attempt) {
        collector.exclude(log.file->path,
                          fmt::format("block {} counts by its attempt {}", design->block, chosen));
        continue;
      }
      ++counts[{design->study, design->cell, log.summary.runtime}];
    }
    add(std::move(log), collector);
  }
  for (const auto& roster : files.rosters) list_missing(roster, counts, collector);
}

}  // namespace tare::analysis
