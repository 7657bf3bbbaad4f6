#include "launcher/campaign/progress.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/runlog/failure.hpp"
#include "analysis/runlog/run_log.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

bool is_sound_log(const fs::path& path) {
  try {
    return fs::exists(path) && runlog::read_summary(path).design.has_value();
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

BlockState inspect_block(const fs::path& block, const std::vector<Arm>& arms) {
  BlockState state;
  std::error_code absent;
  for (const auto& attempt : fs::directory_iterator(block, absent)) {
    size_t logs = 0;
    for (const auto& arm : arms) {
      const auto stem = (attempt.path() / arm.name).string();
      const fs::path failure = stem + std::string(runlog::kFailureExtension);
      if (is_sound_log(stem + ".h5")) {
        ++logs;
      } else if (fs::exists(failure)) {
        state.failures.push_back(failure);
      }
    }
    state.logs = std::max(state.logs, logs);
  }
  state.finished = state.logs == arms.size();
  return state;
}

Progress::Progress(Folder folder, const Study& study) : folder_(std::move(folder)), cells_(cells_of(study)) {
  for (const Cell& cell : cells_) {
    if (!arms_.contains(cell.shape)) arms_[cell.shape] = arms_of(study, cell.shape);
    for (int number = 1; number <= study.repeats; ++number) {
      entries_.push_back({.block = {&cell, number}, .runs = arms_[cell.shape].size()});
    }
  }
  refresh();
}

void Progress::refresh() {
  const Cell* cell = nullptr;
  bool begun = false;
  for (auto& [block, runs, state] : entries_) {
    if (state.finished) continue;
    if (block.cell != cell) begun = fs::exists(folder_.runs() / block.cell->id);
    cell = block.cell;
    if (begun) state = inspect_block(folder_.block(block), arms_.at(cell->shape));
  }
}

std::vector<Block> Progress::unfinished() const {
  std::vector<Block> blocks;
  for (const auto& entry : entries_) {
    if (!entry.state.finished) blocks.push_back(entry.block);
  }
  return blocks;
}

size_t Progress::runs() const {
  return std::transform_reduce(entries_.begin(), entries_.end(), size_t{0}, std::plus{},
                               [](const Entry& entry) { return entry.runs; });
}

size_t Progress::runs_done() const {
  return std::transform_reduce(entries_.begin(), entries_.end(), size_t{0}, std::plus{},
                               [](const Entry& entry) { return entry.state.logs; });
}

}  // namespace tare::launcher
