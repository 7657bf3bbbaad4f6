#pragma once

#include "analysis/stats/overhead.hpp"
#include "analysis/stats/scaling.hpp"

namespace tare::analysis {

// Measurements with the comparisons that tables, figures and text are made from.
struct Analysis {
  // Throws std::invalid_argument for a baseline that no run has.
  Analysis(Measurements loaded, Query asked);
  Analysis(const Analysis&) = delete;  // the rows point into the grouping

  Query query;
  Measurements measurements;
  Grouping grouping;
  double margin_pct;
  std::vector<Overhead> overhead;
  Scaling scaling;
  Grouping probe_grouping;
  std::vector<Overhead> probes;
  std::vector<Omission> missing;

  [[nodiscard]] std::vector<Sample> all_samples() const;
  // Why a regression gate that forbids these verdicts trips. Empty if it does not.
  [[nodiscard]] std::vector<std::string> gate(const std::vector<Verdict>& forbidden) const;
};

}  // namespace tare::analysis
