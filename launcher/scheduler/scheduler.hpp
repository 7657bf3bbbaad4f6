#pragma once

#include <memory>

#include "launcher/os/process.hpp"
#include "launcher/plan/plan.hpp"

namespace tare::launcher {

// A job that waits or runs.
struct ActiveJob {
  std::string id;
  std::string state;
};

// The scheduler cannot be asked. Its jobs are then neither failed nor finished.
struct Unreachable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Submission {
  std::filesystem::path script;
  size_t tasks;
};

// Runs the jobs of one results folder.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // Refuses a study that could never start. Returns the longest time that a job may ask for, if limited.
  [[nodiscard]] virtual std::optional<int> check(const StudyFile& file) const = 0;

  [[nodiscard]] virtual std::vector<std::string> directives(const Job& job) const = 0;
  // In a script: the number of the task that is running, and the words that start a run's ranks.
  [[nodiscard]] virtual std::string task_expression() const = 0;
  [[nodiscard]] virtual Command launcher(const Shape& shape) const = 0;
  // In a step: names this execution of its script.
  [[nodiscard]] virtual std::string attempt() const = 0;

  // Each waits for the one before it.
  virtual void submit(const std::vector<Submission>& submissions) const = 0;
  [[nodiscard]] virtual std::vector<ActiveJob> active_jobs() const = 0;
  virtual void cancel(const std::vector<ActiveJob>& jobs) const = 0;
};

// What the jobs print goes to `output`, a folder that also tells these jobs from any others.
std::unique_ptr<Scheduler> make_slurm(const Study& study, const std::filesystem::path& output);
std::unique_ptr<Scheduler> make_local(const std::filesystem::path& output);

inline std::unique_ptr<Scheduler> make_scheduler(const Study& study, const std::filesystem::path& output) {
  return study.site.scheduler == "local" ? make_local(output) : make_slurm(study, output);
}

// The largest value of a key of [scale].
inline int largest(const Study& study, const std::string& key) {
  int result = 0;
  for (const auto& value : study.scale.at(key)) result = std::max(result, std::stoi(value));
  return result;
}

}  // namespace tare::launcher
