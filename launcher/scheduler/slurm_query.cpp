#include "launcher/scheduler/slurm_query.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "launcher/scheduler/scheduler.hpp"
#include "launcher/text.hpp"

namespace tare::launcher::slurm {
namespace {

constexpr int kHelperGotNoAnswer = 3;
constexpr std::chrono::minutes kPatience{2};

// The helper prints what the command would.
std::vector<std::string> ask(Command request, const Command& command) try {
  // Slurm would wait a minute for the file to appear.
  if (const auto file = variable("SLURM_CONF"); !file.empty() && !std::filesystem::exists(file)) {
    throw std::runtime_error(fmt::format("SLURM_CONF names {}, which does not exist", file));
  }
  auto environment = current_environment();
  // A user's default filters would hide jobs and partitions.
  std::erase_if(environment, [](const auto& entry) {
    return entry.first.starts_with("SQUEUE_") || entry.first.starts_with("SINFO_") ||
           entry.first.starts_with("SCANCEL_");
  });
  if (const auto helper = find_program(sibling_program("tare-slurm"))) {
    request.insert(request.begin(), *helper);
    const auto outcome = run({.command = request, .environment = environment, .timeout = kPatience});
    if (outcome.status == 0) return split(outcome.output, "\n");
    if (outcome.status == kHelperGotNoAnswer) throw std::runtime_error(last_lines(outcome.errors, 1));
  }
  return split(output_of({.command = command, .environment = environment, .timeout = kPatience}), "\n");
} catch (const std::runtime_error& error) {
  throw Unreachable(fmt::format("Slurm cannot be reached: {}", error.what()));
}

// sinfo writes 2048 as 2K.
std::optional<int> node_count(const std::string& text) {
  if (text.empty() || std::isdigit(text[0]) == 0) return std::nullopt;
  return static_cast<int>(std::stod(text) * (text.ends_with('K') ? 1024 : 1));
}

}  // namespace

std::vector<QueuedJob> queued_jobs() {
  std::vector<QueuedJob> jobs;
  for (const auto& line : ask({"jobs"}, {"squeue", "--noheader", "--all", fmt::format("--user={}", getuid()),
                                         "--format=%F|%T|%j"})) {
    // A name may hold the separator. Only its end matters.
    const auto fields = split(line, "|");
    if (fields.size() >= 3) jobs.push_back({fields[0], fields[1], fields.back()});
  }
  return jobs;
}

std::map<std::string, Partition> partitions() {
  std::map<std::string, Partition> found;
  for (const auto& line :
       ask({"nodes"}, {"sinfo", "--noheader", "--all", "--Node", "--format=%P|%a|%l|%s|%c|%N"})) {
    const auto fields = split(line, "|");
    if (fields.size() < 5) continue;
    const bool is_default = fields[0].ends_with('*');
    Partition& partition = found[fields[0].substr(0, fields[0].size() - (is_default ? 1 : 0))];
    const auto sizes = split(fields[3], "-");
    partition.is_default = is_default;
    partition.accepts_jobs = fields[1] == "up" || fields[1] == "down";
    partition.longest_seconds = parse_duration(fields[2]);
    partition.fewest_nodes = node_count(sizes.front()).value_or(0);
    partition.most_nodes = node_count(sizes.back());
    partition.node_cpus.push_back(std::stoi(fields[4]));
  }
  return found;
}

void cancel(const std::vector<std::string>& array_ids) {
  const auto with_ids = [&](Command words) {
    words.insert(words.end(), array_ids.begin(), array_ids.end());
    return words;
  };
  ask(with_ids({"cancel"}), with_ids({"scancel", "--quiet"}));
}

}  // namespace tare::launcher::slurm
