#pragma once

#include "analysis/runlog/run_log.hpp"
#include "launcher/step/run.hpp"

// The figures and labels that a study asks of a run that has ended well.
namespace tare::launcher {

// Throws std::runtime_error if the run lacks a figure, or has one that cannot be compared.
void add_metrics(const Run& run, runlog::Summary& summary);
void add_factors(const Run& run, runlog::Labels& factors);

}  // namespace tare::launcher
