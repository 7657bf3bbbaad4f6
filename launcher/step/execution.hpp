#pragma once

#include "analysis/runlog/failure.hpp"
#include "launcher/os/process.hpp"
#include "launcher/step/run.hpp"

// Starts one run's ranks, timed or observed, and waits for their end.
namespace tare::launcher {

// Any other error that ends a run is the run's own fault.
struct RunError : std::runtime_error {
  RunError(const std::string& reason, runlog::Failure::Kind how) : std::runtime_error(reason), kind(how) {}
  runlog::Failure::Kind kind;
};

// The environment with the arm's own modules in place of the site's.
Environment with_modules(const Run& run, const Environment& environment);

// Runs the study's `prepare`, and then `words`, which are the run's line of the script. The run's working
// folder must be there. Returns when the ranks were launched, in seconds of Unix time. Throws
// std::runtime_error if the run fails.
double execute(const Run& run, const Command& words, const Environment& environment, bool with_witness);

// Where an observed run's `prepare` leaves the list of its files, as a rank 0 does.
inline std::filesystem::path preparation_folder(const Run& run) { return run.trial / "prepare"; }

}  // namespace tare::launcher
