#pragma once

#include <cstdint>

#include "analysis/stats/arms.hpp"

namespace tare::analysis {

enum class Verdict : uint8_t { confounded, equivalent, slower, faster, inconclusive };
std::string name_of(Verdict verdict);
// Throws std::invalid_argument.
Verdict verdict_named(std::string_view name);

// Extra time for the same work. It points into its grouping.
struct Overhead {
  const Group* group;
  const Arm* arm;
  const Arm* baseline;
  size_t n;
  size_t n_baseline;
  bool paired;
  size_t unpaired_runs;  // left out of a paired row, since their blocks lack the other arm
  Estimate log_time;     // the logarithm of the arm's time over the baseline's
  std::optional<double> p_holm;
  Verdict verdict = Verdict::inconclusive;
  std::optional<int> repeats_to_settle;
  std::optional<size_t> node_sets;
  std::vector<std::string> notes;
};

double percent(double log_ratio);

// A row for each arm but the baseline, in the groups that have the baseline. Holm's correction covers
// those of them that have a p.
std::vector<Overhead> overheads(const Grouping& grouping, Better better, double margin_pct);
size_t holm_family(const std::vector<Overhead>& rows);

}  // namespace tare::analysis
