#pragma once

#include <cstdint>
#include <memory>

#include "launcher/os/process.hpp"
#include "launcher/plan/plan.hpp"

namespace tare::launcher {

// A job that waits or runs.
struct ActiveJob {
  std::string id;
  std::string state;
  bool continues = false;  // it runs `tare continue`, and no block
};

// The scheduler cannot be asked. Its jobs are then neither failed nor finished.
struct Unreachable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The queue takes no more of this user's jobs.
struct QueueFull : Unreachable {
  using Unreachable::Unreachable;
};

struct Submission {
  std::filesystem::path script;
  size_t tasks;  // the first so many of the script's
};

// Runs the jobs of one results folder.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // Refuses a study that could never start.
  [[nodiscard]] virtual Limits check(const StudyFile& file) const = 0;

  [[nodiscard]] virtual std::vector<std::string> directives(const Job& job, const Limits& limits) const = 0;
  // In a script: the number of the task that is running, and the words that start a run's ranks.
  [[nodiscard]] virtual std::string task_expression(const Limits& limits) const = 0;
  [[nodiscard]] virtual Command launcher(const Shape& shape, const std::string& mpi) const = 0;
  // The settings of `mpi` that it has.
  [[nodiscard]] virtual std::vector<std::string> mpi_settings() const = 0;
  // In a step: names this execution of its script; gives the address of each of its nodes; and the words that
  // start a process on each node, beside any run.
  [[nodiscard]] virtual std::string attempt() const = 0;
  [[nodiscard]] virtual std::vector<std::string> addresses(const Shape& shape) const = 0;
  [[nodiscard]] virtual Command on_each_node(const Shape& shape) const = 0;

  // Each waits for the one before it. Returns how many were taken. Throws QueueFull if none was.
  [[nodiscard]] virtual size_t submit(const std::vector<Submission>& submissions,
                                      const Limits& limits) const = 0;
  // Has the command run once the active jobs have ended, whether or not this user is logged in.
  virtual void continue_later(const Command& command) const = 0;
  // The job in which this process runs is not among them.
  [[nodiscard]] virtual std::vector<ActiveJob> active_jobs() const = 0;
  // Slurm holds a job whose launch failed on a node until someone releases it. Returns whether there was one.
  [[nodiscard]] virtual bool release_failed_launches() const { return false; }
  virtual void cancel(const std::vector<ActiveJob>& jobs) const = 0;
};

// What the jobs print goes to `output`, a folder that also tells these jobs from any others.
std::unique_ptr<Scheduler> make_slurm(const Study& study, const std::filesystem::path& output);
std::unique_ptr<Scheduler> make_local(const std::filesystem::path& output);

inline std::unique_ptr<Scheduler> make_scheduler(const Study& study, const std::filesystem::path& output) {
  return study.site.scheduler == "local" ? make_local(output) : make_slurm(study, output);
}

inline int64_t most_cpus_a_node(const Study& study) {
  int64_t most = 0;
  for (const auto& shape : shapes_of(study))
    most = std::max(most, int64_t{shape.ranks_per_node} * shape.cpus_per_rank);
  return most;
}

}  // namespace tare::launcher
