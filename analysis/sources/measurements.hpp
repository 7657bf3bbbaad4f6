#pragma once

#include <deque>

#include "analysis/query.hpp"
#include "analysis/runlog/run_log.hpp"

namespace tare::analysis {

using runlog::Labels;

// What a log tells beyond its figure. A row of a table has none.
struct Details {
  std::filesystem::path path;
  bool own = false;  // written by tare
  std::optional<double> startup_s;
  std::optional<double> unix_time;
  std::optional<runlog::Design> design;
  runlog::Figures figures;
  Labels provenance;
};

// One run.
struct Sample {
  static constexpr int kNoBlock = -1;

  double value;
  int block = kNoBlock;
  const Details* details = nullptr;
};

// A file or run that is not in the figures.
struct Omission {
  std::string path;
  std::string reason;
};

// The runs that a query selects, by the labels that tell their work apart.
struct Measurements {
  std::map<Labels, std::vector<Sample>> series;
  std::map<Labels, std::vector<Sample>> probes;  // runs of the probes, whose figures are in their details
  std::deque<Details> details;
  std::vector<std::string> group_columns;  // all labels of an overhead row but the compared one
  std::string value_name;
  std::string unit;
  Better better = Better::higher;
  std::vector<Omission> excluded;
  std::vector<Omission> missing;
  std::vector<std::string> remarks;
  std::vector<std::filesystem::path> inputs;  // the files that held runs, which no output may replace

  Measurements() = default;
  Measurements(Measurements&&) = default;  // never copied: samples point into `details`
};

// Reads results folders, run logs, tables and other benchmarks' logs. Throws std::invalid_argument.
Measurements load(const std::vector<std::filesystem::path>& paths, const Query& query);

// Empty where it is absent.
inline const std::string& label(const Labels& labels, const std::string& column) {
  static const std::string none;
  const auto found = labels.find(column);
  return found != labels.end() ? found->second : none;
}

}  // namespace tare::analysis
