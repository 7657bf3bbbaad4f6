#pragma once

#include "analysis/runlog/run_log.hpp"

namespace tare::runlog {

// Works a run's figures out from its steps, so that a report need not read them.
void derive_figures(RunLog& log, double images_per_step);

// Fills the summary in with what the ranks saw: their number, their container, and each item's distinct
// values.
void pool_ranks(RunLog& log);

// Each step's time on the rank where it took longest, warm-up included.
std::vector<double> slowest_steps(const RunLog& log);

// Between the two nearest values, as NumPy's.
double quantile(std::vector<double> values, double share);

}  // namespace tare::runlog
