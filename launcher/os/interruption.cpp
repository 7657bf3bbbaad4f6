#include "launcher/os/interruption.hpp"

#include <atomic>
#include <csignal>
#include <thread>
#include <tuple>

namespace tare::launcher {
namespace {

std::atomic<bool> signal_arrived = false;

}  // namespace

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that was ignored, as under nohup, stays so.
    if (std::signal(signal, [](int) { signal_arrived = true; }) == SIG_IGN)
      std::ignore = std::signal(signal, SIG_IGN);
  }
}

bool interrupted() { return signal_arrived; }

void pause_for(Seconds duration) {
  const auto end = std::chrono::steady_clock::now() + duration;
  while (!interrupted() && std::chrono::steady_clock::now() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

}  // namespace tare::launcher
