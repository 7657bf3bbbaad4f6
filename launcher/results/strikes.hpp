#pragma once

#include <algorithm>
#include <filesystem>
#include <string>

namespace tare::launcher {

// The failures in a row of each arm of a cell. A fault that repeats stops the cell, before its other blocks
// spend node-hours on it. They are folders, so that allocations on any node can count without a lock.
class Strikes {
 public:
  static constexpr int kOut = 3;

  explicit Strikes(const std::filesystem::path& cell) : folder_(cell / ".strikes") {}

  void add(const std::string& arm, const std::string& run) const {
    std::error_code full;
    std::filesystem::create_directories(folder_ / arm / run, full);
  }

  // Of one arm, or of all.
  void forget(const std::string& arm = "") const {
    std::error_code raced;
    std::filesystem::remove_all(folder_ / arm, raced);
  }

  [[nodiscard]] bool stop_cell() const {
    std::error_code absent;
    return std::ranges::any_of(std::filesystem::directory_iterator(folder_, absent), [&](const auto& arm) {
      return std::ranges::distance(std::filesystem::directory_iterator(arm, absent)) >= kOut;
    });
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace tare::launcher
