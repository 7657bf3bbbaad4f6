#include "launcher/plan/plan.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace tare::launcher {
namespace {

constexpr double kStartupSeconds = 2;
constexpr double kFlopsPerCpuSecond = 50e9;
constexpr double kHeadroom = 3;
constexpr int kShortestLimit = 10 * 60;
constexpr int kLongestLimit = 365 * 24 * 3600;
// Without a `time`, allocations stay short enough to be backfilled.
constexpr int kDefaultBudget = 3600;
// Within Slurm's defaults for MaxArraySize and, at under 2 kB a line, max_script_size.
constexpr size_t kMostTasks = 1000;
constexpr size_t kMostLines = 2000;

size_t lines(const Allocation& allocation) { return allocation.runs + allocation.blocks.size(); }

int whole_minutes(double seconds) {
  return 60 * static_cast<int>(std::ceil(std::clamp<double>(seconds, kShortestLimit, kLongestLimit) / 60));
}

// An allocation never holds two blocks of one cell: repeats must meet other nodes and minutes.
std::vector<Allocation> pack(const std::map<int, std::vector<Block>>& rounds, size_t arms,
                             const Estimates& estimates, int budget) {
  std::vector<Allocation> allocations;
  for (const auto& [number, blocks] : rounds) {
    allocations.emplace_back();
    for (const Block& block : blocks) {
      const double seconds = estimates.at(block.cell->id) * static_cast<double>(arms + 1);
      const Allocation& open = allocations.back();
      if (!open.blocks.empty() &&
          ((open.seconds + seconds) * kHeadroom > budget || lines(open) + arms >= kMostLines)) {
        allocations.emplace_back();
      }
      allocations.back().blocks.push_back(block);
      allocations.back().runs += arms;
      allocations.back().seconds += seconds;
    }
  }
  return allocations;
}

}  // namespace

double estimate_seconds(double flops_per_rank, const Shape& shape) {
  return kStartupSeconds + flops_per_rank / (kFlopsPerCpuSecond * shape.cpus_per_rank);
}

int run_timeout(const Study& study, double estimate) {
  constexpr double kPatience = 20;
  return study.timeout > 0 ? study.timeout : whole_minutes(kPatience * estimate);
}

std::vector<Job> plan_jobs(const Study& study, std::span<const Block> blocks, const Estimates& estimates,
                           std::optional<int> longest) {
  std::map<Shape, std::map<int, std::vector<Block>>> shapes;
  for (const Block& block : blocks) shapes[block.cell->shape][block.number].push_back(block);
  const int time = study.site.time;
  const int cap = longest.value_or(kLongestLimit);

  std::vector<Job> jobs;
  for (const auto& [shape, rounds] : shapes) {
    int part = 0;
    size_t script_lines = 0;
    for (auto& allocation : pack(rounds, arms_of(study, shape).size(), estimates,
                                 time > 0 ? time : std::min(kDefaultBudget, cap))) {
      if (part == 0 || jobs.back().allocations.size() == kMostTasks ||
          script_lines + lines(allocation) > kMostLines) {
        jobs.push_back({.name = fmt::format("nodes{}-ranks{}-cpus{}-part{}", shape.nodes,
                                            shape.ranks_per_node, shape.cpus_per_rank, ++part),
                        .shape = shape});
        script_lines = 0;
      }
      Job& job = jobs.back();
      job.time_limit =
          time > 0 ? time : std::clamp(whole_minutes(kHeadroom * allocation.seconds), job.time_limit, cap);
      script_lines += lines(allocation);
      job.allocations.push_back(std::move(allocation));
    }
  }
  return jobs;
}

}  // namespace tare::launcher
