#pragma once

#include "launcher/results/journal.hpp"

// How far a study is, by its journal and not by the scheduler's job states.
namespace tare::launcher {

struct BlockState {
  struct Attempt {
    std::string name;
    std::vector<double> costs;  // by arm; 0 without a log

    [[nodiscard]] size_t logs() const;
  };

  std::vector<Attempt> attempts;
  std::vector<std::filesystem::path> failures;
  double node_hours = 0;

  [[nodiscard]] size_t logs() const;
  // The attempt that has all its arms, if any.
  [[nodiscard]] const Attempt* finished() const;
};

struct CellProgress {
  Cell cell;
  std::vector<std::string> arms;
  std::vector<BlockState> blocks;
  double longest_run_s = 0;
  double longest_cut_off_s = 0;
  bool stopped = false;  // by a fault that repeats

  [[nodiscard]] size_t finished() const;
  [[nodiscard]] size_t failures() const;
  [[nodiscard]] double node_hours(size_t first_blocks = SIZE_MAX) const;
  // Over the finished blocks among the first, the logarithm of the arm's cost, less the baseline's unless it
  // is the baseline.
  [[nodiscard]] std::vector<double> contrast(const std::string& arm, const std::string& baseline,
                                             size_t first_blocks = SIZE_MAX) const;
};

struct Progress {
  Progress(const Folder& folder, const Manifest& manifest);

  std::vector<CellProgress> cells;
  size_t runs = 0;
  size_t runs_done = 0;
  size_t blocks = 0;
  size_t blocks_finished = 0;
  size_t failures = 0;
  double node_hours = 0;
};

}  // namespace tare::launcher
