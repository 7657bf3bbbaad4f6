#include "trainer/record.hpp"

#include <set>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "analysis/runlog/figures.hpp"
#include "analysis/runlog/provenance.hpp"

namespace tare::trainer {
namespace {

void add_steps(runlog::RunLog& log, const runlog::StepTable& marks) {
  for (const auto& rank : marks) {
    for (const auto* phase : runlog::kPhases) log.steps[phase].emplace_back();
    auto& totals = log.steps["total"].emplace_back();
    for (size_t start = 0; start + 1 < rank.size(); start += runlog::kPhases.size()) {
      for (size_t mark = start; const auto* phase : runlog::kPhases) {
        log.steps[phase].back().push_back(rank[mark + 1] - rank[mark]);
        ++mark;
      }
      totals.push_back(rank[start + runlog::kPhases.size()] - rank[start]);
    }
  }
}

// The distinct values of each observation.
std::map<std::string, std::set<std::string>> pool(const std::vector<runlog::Labels>& ranks) {
  std::map<std::string, std::set<std::string>> values;
  for (const auto& rank : ranks) {
    for (const auto& [name, value] : rank) values[name].insert(value);
  }
  return values;
}

runlog::Labels factors_of(const Workload& workload, size_t nodes) {
  const auto& options = workload.options;
  runlog::Labels factors{
      {"model", options.model},
      {"data", workload.is_synthetic() ? options.data : std::filesystem::canonical(options.data).string()},
      {"batch_size", std::to_string(options.batch_size)},
      {"device", options.device},
      {"precision", options.precision},
      {"strategy", options.strategy},
      {"weight_decay", fmt::to_string(options.weight_decay)},
      {"nodes", std::to_string(nodes)},
      {"ranks_per_node", fmt::to_string(workload.shard.ranks / static_cast<double>(nodes))}};
  factors[options.epochs ? "epochs" : "steps"] = std::to_string(options.epochs.value_or(options.steps));
  // Defaults that follow from other factors are left out, so that those can be compared on their own.
  if (options.optimizer) factors["optimizer"] = name_of(*options.optimizer);
  if (options.learning_rate) factors["lr"] = fmt::to_string(*options.learning_rate);
  if (options.dropout) factors["dropout"] = fmt::to_string(*options.dropout);
  if (options.warmup) factors["warmup"] = std::to_string(*options.warmup);
  if (options.threads) factors["threads"] = std::to_string(*options.threads);
  return factors;
}

}  // namespace

runlog::RunLog record_run(const Workload& workload, const World& world, const StepRecord& steps,
                          runlog::Labels observed) {
  observed.merge(runlog::observe_rank());
  const auto observations = world.gather(nlohmann::json(observed).dump());
  const auto marks = world.gather(steps.marks);
  runlog::RunLog log{.warmup_steps = workload.warmup_steps, .steps = {{"loss", world.gather(steps.losses)}}};
  if (world.rank() != 0) return log;

  for (const auto& text : observations) log.ranks.push_back(nlohmann::json::parse(text));
  add_steps(log, marks);
  if (workload.steps() > 0) runlog::derive_figures(log, workload.shard.global_batch());

  auto& summary = log.summary;
  auto seen = pool(log.ranks);
  summary.ranks = world.size();
  summary.runtime = log.ranks[0].at("container");
  summary.factors = factors_of(workload, seen.at("host").size());
  summary.figures["nodes"] = static_cast<double>(seen.at("host").size());
  summary.figures["machines"] = static_cast<double>(seen.at("machine").size());
  summary.figures["first_step_unix_s"] =
      std::chrono::duration<double>(steps.began.time_since_epoch()).count();
  for (const char* per_rank_only : {"machine", "affinity", "user_namespace"}) seen.erase(per_rank_only);
  for (const auto& [name, values] : seen)
    summary.provenance[name] = fmt::format("{}", fmt::join(values, ", "));
  summary.provenance["mpi_version"] = World::library_version();
  summary.provenance["tare_version"] = TARE_VERSION;
  summary.provenance["optimizer"] =
      fmt::format("{} at {}", name_of(workload.optimizer), workload.learning_rate);
  summary.provenance["seed"] = std::to_string(workload.options.seed);
  return log;
}

}  // namespace tare::trainer
