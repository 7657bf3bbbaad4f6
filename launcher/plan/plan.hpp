#pragma once

#include <optional>
#include <span>

#include "launcher/plan/cells.hpp"

namespace tare::launcher {

struct Block {
  const Cell* cell;
  int number;
};

struct Allocation {
  std::vector<Block> blocks;
  size_t runs = 0;     // without those that warm up
  double seconds = 0;  // estimated
};

// One script: a job array whose tasks are allocations of one shape.
struct Job {
  std::string name;
  Shape shape;
  int time_limit = 0;
  std::vector<Allocation> allocations;
};

// Estimated seconds of one run, by cell.
using Estimates = std::map<std::string, double>;

// A rough figure from the work alone. Time limits leave room for it to be several times too low.
double estimate_seconds(double flops_per_rank, const Shape& shape);
int run_timeout(const Study& study, double estimate);

// `longest` is the partition's time limit, in seconds.
std::vector<Job> plan_jobs(const Study& study, std::span<const Block> blocks, const Estimates& estimates,
                           std::optional<int> longest);

}  // namespace tare::launcher
