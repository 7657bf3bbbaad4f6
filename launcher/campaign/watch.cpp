#include "launcher/campaign/watch.hpp"

#include <algorithm>
#include <iostream>
#include <thread>

#include <fmt/ranges.h>
#include <indicators/progress_bar.hpp>
#include <unistd.h>

#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The estimated seconds of the runs that are not done.
double work_left(const Progress& progress, const Estimates& estimates) {
  double seconds = 0;
  for (const auto& [block, runs, state] : progress.entries()) {
    // Each run bears its share of the one that warms up.
    seconds += estimates.at(block.cell->id) * static_cast<double>((runs - state.logs) * (runs + 1)) /
               static_cast<double>(runs);
  }
  return seconds;
}

// Corrects the plan's estimate by the pace since the first run ended, which leaves the first wait in the
// queue out.
class Pace {
 public:
  explicit Pace(double work) : work_at_start_(work) {}

  int seconds_left(double work) {
    if (!running_ && work < work_at_start_) {
      running_ = true;
      started_ = Clock::now();
      work_at_start_ = work;
    }
    const bool measured = running_ && work < work_at_start_;
    const double slowness = measured ? Seconds(Clock::now() - started_).count() / (work_at_start_ - work) : 1;
    return static_cast<int>(std::min(work * slowness, 1e9));
  }

 private:
  double work_at_start_;
  bool running_ = false;
  Clock::time_point started_;
};

// A bar on a terminal; in a file, a line now and then.
class Display {
 public:
  Display() = default;
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display() {
    if (on_terminal_) std::cerr << '\n';
  }

  void show(size_t done, size_t total, const std::string& text) {
    if (on_terminal_) {
      bar_.set_option(indicators::option::PostfixText(text));
      bar_.set_progress(99 * done / total);  // at 100 the bar would end its line
    } else if (done != shown_ && (done == total || Clock::now() >= next_line_)) {
      std::cerr << text << '\n';
      shown_ = done;
      next_line_ = Clock::now() + 10s;
    }
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) == 1;
  indicators::ProgressBar bar_{indicators::option::BarWidth(16), indicators::option::Stream(std::cerr)};
  std::optional<size_t> shown_;
  Clock::time_point next_line_;
};

}  // namespace

std::string describe(const std::vector<ActiveJob>& jobs) {
  std::map<std::string, int, std::greater<>> counts;
  for (const auto& job : jobs) ++counts[job.state];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state));
  return jobs.empty() ? "no job active" : fmt::to_string(fmt::join(parts, ", "));
}

void cancel(const Scheduler& scheduler, const std::vector<ActiveJob>& jobs) {
  scheduler.cancel(jobs);
  for (auto pause = 50ms; pause < 10s && !scheduler.active_jobs().empty(); pause *= 2)
    std::this_thread::sleep_for(pause);
}

void watch(const Scheduler& scheduler, Progress& progress, const Estimates& estimates) {
  const auto start = Clock::now();
  Pace pace(work_left(progress, estimates));
  Display display;
  auto last_answer = start;
  for (bool active = true; active && !interrupted();) {
    std::string queue;
    try {
      const auto jobs = scheduler.active_jobs();
      active = !jobs.empty();
      queue = describe(jobs);
      last_answer = Clock::now();
    } catch (const Unreachable&) {
      if (Clock::now() - last_answer > 1h) throw;
      queue = "no answer from Slurm";
    }
    progress.refresh();
    const size_t done = progress.runs_done();
    const auto left = format_duration(pace.seconds_left(work_left(progress, estimates)));
    display.show(
        done, progress.runs(),
        fmt::format("{}/{} runs, {}{}", done, progress.runs(), active ? left + " left, " : "", queue));
    // Backs off, to be gentle on the controller and the file system.
    if (active) pause_for(std::clamp<Seconds>((Clock::now() - start) / 30, 300ms, 30s));
  }
}

}  // namespace tare::launcher
