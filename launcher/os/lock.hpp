#pragma once

#include <filesystem>
#include <latch>
#include <thread>

namespace tare::launcher {

// Keeps other launchers out of a folder, also on a shared file system without locks, and is not left behind
// by one that is killed. Turns are numbered links, since making one is atomic and taking a stale one away is
// not. A holder on another host counts as dead once it has not touched its link for a minute.
class Lock {
 public:
  // Waits for its turn.
  explicit Lock(const std::filesystem::path& folder);
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  std::filesystem::path turn_;
  std::latch has_started_{1};
  std::jthread heartbeat_;
};

}  // namespace tare::launcher
