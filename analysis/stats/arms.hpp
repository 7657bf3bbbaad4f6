#pragma once

#include <functional>
#include <set>

#include "analysis/sources/measurements.hpp"
#include "analysis/stats/inference.hpp"

// Sorts runs into groups and arms, and holds one arm against another.
namespace tare::analysis {

// The runs of one runtime, or of whatever is compared, that did the same work.
struct Arm {
  std::string name;
  std::vector<Sample> samples;
  size_t failed = 0;  // further runs, which failed or timed out by their own fault
};

struct Group {
  std::vector<std::string> labels;  // one for each of the columns
  std::vector<Arm> arms;            // the baseline first
  std::vector<Arm> lost;            // the arms whose runs all failed

  [[nodiscard]] const Arm* find(const std::string& name) const;
};

struct Grouping {
  std::string compare;
  std::string baseline;
  std::vector<std::string> columns;
  std::vector<Group> groups;
  std::vector<Group> lost_groups;  // those that have lost arms only
};

// Sorted as people count.
Grouping group_runs(const Measurements& measurements, std::vector<std::string> columns, std::string compare,
                    std::string baseline);

// What is measured of a run, if the run has it.
using Measure = std::function<std::optional<double>(const Sample&)>;
std::optional<double> logarithm(const Sample& sample);
// One of the figures of a run's log.
Measure figure(std::string name);

// The distinct values of an item of provenance.
std::set<std::string> recorded(const std::vector<Sample>& samples, const std::string& item);
// The mean seconds of each of runlog::kPhases, or nothing if the runs do not have them.
std::vector<double> mean_phases(const Arm& arm);

// One value a replicate: a block's runs are averaged first, and a run outside any block stands alone.
struct Replicate {
  int block;
  double value;
  bool in_first_wave = true;
};
std::vector<Replicate> replicates_of(const std::vector<Sample>& samples, const Measure& measure);
std::vector<double> values_of(const std::vector<Replicate>& replicates);
// By two stages, where a first wave decided on further ones.
Estimate mean_over(const std::vector<Replicate>& replicates);

// The arm less the baseline: paired over the complete blocks alone where there are two or more, else Welch.
struct Contrast {
  Estimate difference;
  size_t n = 0;
  size_t n_baseline = 0;
  std::vector<Replicate> pairs;  // each complete block's difference; empty unless paired

  // The runs that went into it.
  [[nodiscard]] std::vector<Sample> used(const Arm& arm) const;
};
std::optional<Contrast> contrast(const Arm& arm, const Arm& baseline, const Measure& measure);

}  // namespace tare::analysis
