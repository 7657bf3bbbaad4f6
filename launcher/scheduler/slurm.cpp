#include <algorithm>
#include <iostream>

#include <fmt/ranges.h>

#include "analysis/runlog/files.hpp"
#include "launcher/scheduler/scheduler.hpp"
#include "launcher/scheduler/slurm_query.hpp"
#include "launcher/script/quoting.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

void check_partition(const StudyFile& file, const std::string& name, const slurm::Partition& partition) {
  const Study& study = file.study;
  if (!partition.accepts_jobs)
    file.refuse("site.partition", fmt::format("the partition {} accepts no jobs", name));
  const int64_t cpus = int64_t{largest(study, "ranks_per_node")} * largest(study, "cpus_per_rank");
  const auto fitting = std::ranges::count_if(partition.node_cpus, [&](int has) { return has >= cpus; });
  if (fitting == 0) {
    file.refuse("scale", fmt::format("{} CPUs a node, but the largest node of the partition {} has {}", cpus,
                                     name, std::ranges::max(partition.node_cpus)));
  }
  const auto most = std::min<int64_t>(fitting, partition.most_nodes.value_or(fitting));
  for (const auto& nodes : study.scale.at("nodes")) {
    if (std::stoi(nodes) > most || std::stoi(nodes) < partition.fewest_nodes) {
      file.refuse("scale.nodes",
                  fmt::format("{} nodes, but the partition {} can give a job {} to {} with {}", nodes, name,
                              std::max(partition.fewest_nodes, 1), most, counted(cpus, "CPU")));
    }
  }
  if (const int longest = partition.longest_seconds.value_or(study.site.time); study.site.time > longest) {
    file.refuse("site.time", fmt::format("{} is past the limit of the partition {}, {}",
                                         format_duration(study.site.time), name, format_duration(longest)));
  }
}

void check_mpi_plugin(const StudyFile& file) {
  const auto [status, output, errors] =
      run({.command = {"srun", "--mpi=list"}, .timeout = std::chrono::minutes(2)});
  if (status != 0 || std::ranges::count(split(output + errors, " \t\n,"), file.study.site.mpi) > 0) return;
  file.refuse("site.mpi", fmt::format("this Slurm has no MPI plugin '{}'. srun --mpi=list says:\n{}",
                                      file.study.site.mpi, output + errors));
}

class Slurm final : public Scheduler {
 public:
  Slurm(const Study& study, fs::path output)
      : site_(study.site),
        output_(std::move(output)),
        // Jobs are found by name, so that those of a plain sbatch count, and those whose sbatch timed out.
        token_(fmt::format("-{:.10}", runlog::hash_text(output_.string()))),
        job_name_("tare-" + study.name + token_) {}

  [[nodiscard]] std::optional<int> check(const StudyFile& file) const override {
    if (!find_program("sbatch")) {
      throw Unreachable(R"(sbatch is not on PATH. Without Slurm, set scheduler = "local" under [site])");
    }
    std::vector<std::string> names;
    for (const auto& [name, partition] : slurm::partitions()) {
      names.push_back(name);
      if (site_.partition.empty() ? !partition.is_default : name != site_.partition) continue;
      check_partition(file, name, partition);
      check_mpi_plugin(file);
      return partition.longest_seconds;
    }
    file.refuse("site.partition",
                fmt::format("this cluster has no {}. It has {}",
                            site_.partition.empty() ? "default partition" : "partition " + site_.partition,
                            fmt::join(names, ", ")));
  }

  [[nodiscard]] std::vector<std::string> directives(const Job& job) const override {
    std::vector<std::string> lines{
        sbatch_option("job-name", job_name_),
        fmt::format("--array=0-{}%{}", job.allocations.size() - 1, site_.max_parallel),
        fmt::format("--nodes={}", job.shape.nodes),
        fmt::format("--ntasks-per-node={}", job.shape.ranks_per_node),
        fmt::format("--cpus-per-task={}", job.shape.cpus_per_rank),
        "--time=" + format_duration(job.time_limit)};
    if (site_.exclusive) lines.emplace_back("--exclusive");
    for (const auto& [option, value] : site_options()) lines.push_back(sbatch_option(option, value));
    for (const auto& option : site_.sbatch) {
      const auto equals = option.find('=');
      lines.push_back(equals == std::string::npos
                          ? option
                          : sbatch_option(option.substr(2, equals - 2), option.substr(equals + 1)));
    }
    lines.push_back(
        sbatch_option("output", literal_in_output_pattern(output_.string()) + "/slurm-%A_%a.out"));
    lines.emplace_back("--open-mode=append");
    return lines;
  }

  [[nodiscard]] std::string task_expression() const override { return "${SLURM_ARRAY_TASK_ID-}"; }

  // All said again, since srun does not inherit --cpus-per-task in every release.
  [[nodiscard]] Command launcher(const Shape& shape) const override {
    return {"srun",
            "--mpi=" + site_.mpi,
            fmt::format("--nodes={}", shape.nodes),
            fmt::format("--ntasks={}", shape.ranks()),
            fmt::format("--cpus-per-task={}", shape.cpus_per_rank),
            "--kill-on-bad-exit=1"};
  }

  // The restart count, since a requeued job keeps its number but may get other nodes.
  [[nodiscard]] std::string attempt() const override {
    const auto job = variable("SLURM_JOB_ID");
    const auto restarts = variable("SLURM_RESTART_COUNT");
    if (job.empty())
      throw std::invalid_argument("this study runs under Slurm: submit its scripts with sbatch");
    return fmt::format("job{}{}{}", job, restarts.empty() ? "" : ".", restarts);
  }

  void submit(const std::vector<Submission>& submissions) const override {
    Invocation sbatch{.environment = submission_environment()};
    std::string previous;
    for (const auto& submission : submissions) {
      sbatch.command = {"sbatch", "--parsable", submission.script};
      // In turn, so that max_parallel holds for the study as a whole.
      if (!previous.empty())
        sbatch.command.insert(sbatch.command.begin() + 1, "--dependency=afterany:" + previous);
      const auto answer = last_lines(output_of(sbatch), 1);  // "ID" or "ID;CLUSTER", after any banner
      previous = answer.substr(0, answer.find_first_not_of("0123456789"));
      if (previous.empty())
        throw std::runtime_error(fmt::format("sbatch named no job, but said '{}'", answer));
      std::cerr << fmt::format("Submitted job {}: {}\n", previous, submission.script.filename().string());
    }
  }

  [[nodiscard]] std::vector<ActiveJob> active_jobs() const override {
    std::vector<ActiveJob> jobs;
    for (const auto& [id, state, name] : slurm::queued_jobs()) {
      if (name.ends_with(token_)) jobs.push_back({id, state});
    }
    return jobs;
  }

  // The newest first, or cancelling one would start the next.
  void cancel(const std::vector<ActiveJob>& jobs) const override {
    std::map<int64_t, std::string, std::greater<>> distinct;
    for (const auto& job : jobs) distinct[std::stoll(job.id)] = job.id;
    std::vector<std::string> ids;
    ids.reserve(distinct.size());
    for (const auto& [number, id] : distinct) ids.push_back(id);
    slurm::cancel(ids);
  }

 private:
  [[nodiscard]] std::map<std::string, std::string> site_options() const {
    std::map<std::string, std::string> options{{"partition", site_.partition},
                                               {"account", site_.account},
                                               {"qos", site_.qos},
                                               {"constraint", site_.constraint}};
    std::erase_if(options, [](const auto& option) { return option.second.empty(); });
    return options;
  }

  // Without an enclosing job's variables, and without those that would outrank the script's own lines.
  [[nodiscard]] Environment submission_environment() const {
    auto environment = current_environment();
    std::erase_if(environment, [](const auto& entry) {
      const std::string& name = entry.first;
      return (name.starts_with("SLURM_") && !name.starts_with("SLURM_CONF") && name != "SLURM_JWT") ||
             name.starts_with("SRUN_") || name.starts_with("PMIX_SERVER_") || name == "PMIX_RANK";
    });
    for (const char* name :
         {"JOB_NAME", "ARRAY_INX", "TIMELIMIT", "OUTPUT", "ERROR", "EXCLUSIVE", "EXPORT", "WAIT"}) {
      environment.erase(fmt::format("SBATCH_{}", name));
    }
    for (const auto& option : site_options()) {
      auto name = "SBATCH_" + option.first;
      std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
      environment.erase(name);
    }
    for (const auto& [name, value] : environment) {
      if (name.starts_with("SBATCH_"))
        std::cerr << fmt::format("Note: {} is set, and applies to these jobs.\n", name);
    }
    return environment;
  }

  Site site_;
  fs::path output_;
  std::string token_;
  std::string job_name_;
};

}  // namespace

std::unique_ptr<Scheduler> make_slurm(const Study& study, const fs::path& output) {
  return std::make_unique<Slurm>(study, output);
}

}  // namespace tare::launcher
