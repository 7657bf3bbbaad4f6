#pragma once

#include "analysis/runlog/run_log.hpp"
#include "trainer/workload.hpp"

namespace tare::trainer {

// How many marks Training::train makes for a profile.
size_t profile_marks(const Workload& workload);

// Each kernel's mean time over the timed steps, then each kind's.
void print_profile(const Workload& workload, const std::vector<double>& marks, const runlog::Figures& figures,
                   double peak_flops);

}  // namespace tare::trainer
