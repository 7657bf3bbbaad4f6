#include "launcher/study/limits.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tare::launcher {

size_t bytes_of(const std::vector<Case>& cases) {
  size_t most = 0;
  for (const auto& values : cases) {
    size_t bytes = 0;
    for (const auto& [key, value] : values) bytes += key.size() + value.size();
    most = std::max(most, bytes);
  }
  return most;
}

void check_cells_fit(const Value& table, double cells, size_t bytes_each) {
  if (cells > kMostCells) table.refuse(fmt::format("{:.0f} cells; the limit is {}", cells, kMostCells));
  if (cells * static_cast<double>(bytes_each) > kMostText)
    table.refuse(fmt::format("the values of its {:.0f} cells take more than the limit of {} MiB", cells,
                             kMostText >> 20));
}

void check_size(const Value& root, const Study& study) {
  constexpr size_t kMostRuntimes = 64;
  auto cells = static_cast<double>(std::max<size_t>(study.cases.size(), 1));
  size_t bytes = bytes_of(study.cases);
  for (const auto* factors : {&study.workload, &study.scale}) {
    for (const auto& [key, values] : *factors) {
      cells *= static_cast<double>(values.size());
      bytes += key.size() + std::ranges::max(values, {}, &std::string::size).size();
    }
  }
  const double runs = cells * study.most_blocks() * static_cast<double>(study.runtimes.size());
  if (cells > kMostCells || runs > kMostRuns || study.runtimes.size() > kMostRuntimes) {
    root.refuse(fmt::format("{:.0f} runs in {:.0f} cells under {} runtimes; the limits are {}, {} and {}",
                            runs, cells, study.runtimes.size(), kMostRuns, kMostCells, kMostRuntimes));
  }
  check_cells_fit(root, cells, bytes);
}

}  // namespace tare::launcher
