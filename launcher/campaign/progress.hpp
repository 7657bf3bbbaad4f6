#pragma once

#include "launcher/campaign/folder.hpp"

// The logs are the truth about what is done, not the scheduler's job states.
namespace tare::launcher {

struct BlockState {
  size_t logs = 0;  // sound ones, in its fullest attempt
  bool finished = false;
  std::vector<std::filesystem::path> failures;
};

BlockState inspect_block(const std::filesystem::path& block, const std::vector<Arm>& arms);

class Progress {
 public:
  struct Entry {
    Block block;
    size_t runs;
    BlockState state;
  };

  Progress(Folder folder, const Study& study);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Looks again at the blocks that were not finished.
  void refresh();

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] std::vector<Block> unfinished() const;
  [[nodiscard]] size_t runs() const;
  [[nodiscard]] size_t runs_done() const;

 private:
  Folder folder_;
  std::vector<Cell> cells_;
  std::map<Shape, std::vector<Arm>> arms_;
  std::vector<Entry> entries_;
};

}  // namespace tare::launcher
