#pragma once

#include "analysis/runlog/run_log.hpp"
#include "kernels/backend.hpp"
#include "trainer/exchange/world.hpp"
#include "trainer/workload.hpp"

namespace tare::trainer {

struct Device {
  std::unique_ptr<kernels::Backend> backend;
  kernels::Collectives* collectives = nullptr;  // the back end's own, where they are to be used
  runlog::Labels notes;                         // for the run log
};

// Every rank calls it. Asking for a GPU that is not there is an error, never a run on the CPU.
Device open_device(const Options& options, const World& world, const kernels::Choices& choices = {},
                   bool measure = false);

// Refuses a batch that the device has no room for, and names the largest that it has.
void check_batch_fits(const Workload& workload, const kernels::Backend& backend);

// A line for each.
std::string describe_backends();

}  // namespace tare::trainer
