#include "launcher/init/first_study.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "analysis/runlog/provenance.hpp"
#include "launcher/os/installation.hpp"
#include "launcher/runtime/runtime.hpp"
#include "launcher/scheduler/slurm_query.hpp"
#include "launcher/script/quoting.hpp"
#include "launcher/script/templates.hpp"
#include "launcher/text.hpp"
#include "templates/study.toml.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string module_for(const std::string& kind) {
  for (const auto& folder : split(variable("MODULEPATH"), ":")) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder, absent)) {
      if (auto name = entry.path().stem().string(); analysis::lower_case(name).starts_with(kind)) return name;
    }
  }
  return "";
}

json find_runtimes() {
  auto runtimes = json::array();
  for (const auto& kind : container_kinds()) {
    try {
      const auto version = make_runtime({.name = kind, .kind = kind})->check();
      // Podman often works on a login node and not in a job, which lacks a user's session.
      runtimes.push_back({{"name", kind},
                          {"usable", kind != "podman"},
                          {"remark", version + (kind == "podman" ? "; try it with `tare check`" : "")}});
    } catch (const RuntimeError&) {
      if (const auto module = module_for(kind); !module.empty())
        runtimes.push_back(
            {{"name", kind}, {"usable", false}, {"remark", fmt::format("after `module load {}`", module)}});
    }
  }
  return runtimes;
}

slurm::Node largest_node(const slurm::Partition& partition) {
  return std::ranges::max(partition.nodes, {},
                          [](const slurm::Node& node) { return std::pair(node.gpus, node.cpus); });
}

std::string describe(const std::string& name, const slurm::Partition& partition) {
  const auto node = largest_node(partition);
  return fmt::format(
      "{}: {} with up to {} and {}, {}{}", name, counted(partition.nodes.size(), "node"),
      counted(node.cpus, "CPU"), counted(node.gpus, "GPU"),
      partition.longest_seconds ? "for " + format_duration(*partition.longest_seconds) : "no time limit",
      partition.accepts_jobs ? "" : ", closed");
}

void describe_cluster(const std::map<std::string, slurm::Partition>& partitions, const std::string& wanted,
                      json& values) {
  std::vector<std::string> names;
  for (const auto& [name, partition] : partitions) {
    names.push_back(name);
    values["partitions"].push_back(describe(name, partition));
  }
  const auto chosen = wanted.empty() ? std::ranges::max_element(partitions, {},
                                                                [](const auto& entry) {
                                                                  return std::pair(entry.second.accepts_jobs,
                                                                                   entry.second.is_default);
                                                                })
                                     : partitions.find(wanted);
  if (chosen == partitions.end())
    throw std::invalid_argument(
        fmt::format("there is no partition {}. There are {}", wanted, analysis::listed(names)));
  const auto& [name, partition] = *chosen;
  // The smallest, so that any of the partition's nodes will do.
  const int gpus =
      fs::exists(installed_gpu_module()) ? std::ranges::min(partition.nodes, {}, &slurm::Node::gpus).gpus : 0;
  const int fewest = std::max(partition.fewest_nodes, 1);
  const int most =
      std::min(static_cast<int>(partition.nodes.size()), partition.most_nodes.value_or(2 * fewest));
  const auto plugins = slurm::mpi_plugins();
  const bool has_pmix = plugins.empty() || std::ranges::count(plugins, "pmix") > 0;
  std::vector<std::string> limits;
  for (const auto& [key, value] : slurm::settings()) {
    if (key == "MaxArraySize" || key == "MaxJobCount") limits.push_back(fmt::format("{}={}", key, value));
  }
  values.update(
      {{"partition", toml_string(name)},
       {"nodes", std::set{fewest, std::clamp(most, fewest, 2 * fewest)}},
       {"gpus", gpus},
       {"cpus",
        std::max(std::ranges::min(partition.nodes, {}, &slurm::Node::cpus).cpus / std::max(gpus, 1), 1)},
       {"mpi", toml_string(has_pmix ? "pmix" : plugins.back())},
       {"plugins", plugins},
       {"limits", fmt::to_string(fmt::join(limits, " and "))}});
}

}  // namespace

std::string first_study(const std::string& starter, const std::string& partition) {
  json values{{"starter", starter},
              {"runtimes", starter.empty() ? find_runtimes() : json::array()},
              {"partitions", json::array()},
              {"modules", json::array()},
              {"nodes", {1}},
              {"gpus", 0},
              {"cpus", runlog::allowed_cpus().size()}};
  for (const auto& module : split(variable("LOADEDMODULES"), ":"))
    values["modules"].push_back(toml_string(module));
  if (const auto partitions = slurm::reachable_partitions(); !partitions.empty() || !partition.empty())
    describe_cluster(partitions, partition, values);
  return fill_template(templates::kStudyToml, values);
}

}  // namespace tare::launcher
