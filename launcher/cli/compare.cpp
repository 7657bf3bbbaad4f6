#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "analysis/common/files.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/scheduler/slurm_query.hpp"
#include "launcher/script/quoting.hpp"
#include "launcher/study/placeholders.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

std::string runtime_table(const std::string& written, const std::string& image) {
  constexpr std::string_view kUdocker = "udocker-";
  const auto kind = analysis::lower_case(written);
  const auto mode = kind.starts_with(kUdocker) ? analysis::capitalized(kind.substr(kUdocker.size())) : "";
  const auto name = mode.empty() ? kind : fmt::format("{}{}", kUdocker, mode);
  auto text = fmt::format("[runtime.{}]\n", toml_string(name));
  if (!mode.empty()) text += fmt::format("kind = 'udocker'\nmode = {}\n", toml_string(mode));
  if (name == "native" || image.empty()) return text;
  return text + fmt::format("image = {}\n",
                            toml_string(image.find("://") == std::string::npos ? fs::absolute(image).string()
                                                                               : image));
}

std::string study_of(const CompareOptions& options) {
  Command words;
  for (const auto& word : options.command) words.push_back(toml_string(escape_placeholders(word)));
  auto text = fmt::format("name = 'compare'\n\n[workload]\ncommand = [{}]\nfolder = {}\nprobes = {}\n",
                          fmt::join(words, ", "), toml_string(fs::current_path().string()), options.probes);
  if (!options.metric.empty())
    text += fmt::format("metric = {{ pattern = {}, better = '{}' }}\n", toml_string(options.metric),
                        options.better);
  text += fmt::format("\n[scale]\nnodes = {}\nranks_per_node = {}\ncpus_per_rank = {}\n\n", options.nodes,
                      options.ranks_per_node, std::max(options.cpus_per_rank, 1));
  if (options.runtimes.size() == 1 && analysis::lower_case(options.runtimes[0]) != "native")
    text += runtime_table("native", "");
  for (const auto& name : options.runtimes) text += runtime_table(name, options.image);
  const bool local = options.local || (options.partition.empty() && slurm::reachable_partitions().empty());
  text += fmt::format("\n[design]\nrepeats = {}\n\n[site]\nscheduler = '{}'\nbind_cpus = {}\n",
                      options.repeats, local ? "local" : "slurm", options.cpus_per_rank > 0);
  return options.partition.empty() ? text
                                   : text + fmt::format("partition = {}\n", toml_string(options.partition));
}

// The user has written no study, so "FILE:LINE: KEY: " gives way to the option that made that key.
std::string in_terms_of_options(const std::string& message, const fs::path& study) {
  if (!message.starts_with(study.string() + ':')) return message;
  auto rest = message.substr(message.find(": ", study.string().size()) + 2);
  const auto key = rest.substr(0, rest.find(": "));
  auto reason = rest.substr(std::min(key.size() + 2, rest.size()));
  if (key == "workload.command") return reason;
  if (key.starts_with("runtime.")) return (key.ends_with(".image") ? "--image: " : "--runtime: ") + reason;
  if (key.starts_with("workload.metric")) return "--metric: " + reason;
  if (!key.starts_with("scale.") && key != "site.partition" && key != "design.repeats") return rest;
  return fmt::format("--{}: {}", replaced(key.substr(key.find('.') + 1), "_", "-"), reason);
}

}  // namespace

int compare_command(const CompareOptions& options) {
  if (options.command.empty()) throw std::invalid_argument("compare needs a command after --");
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const auto results =
      options.results.empty() ? fs::path(fmt::format("tare-compare-{:%Y%m%d-%H%M%S}", now)) : options.results;
  const auto study = results / "compare.toml";
  const auto text = study_of(options);
  const auto earlier = fs::exists(study) ? read_text(study) : "";
  const bool is_new = fs::create_directories(results);
  publish_text(study, text);
  try {
    return run_command({.study = study, .results = results});
  } catch (const std::invalid_argument& error) {
    if (!earlier.empty()) publish_text(study, earlier);
    if (is_new && !fs::exists(results / "runs")) fs::remove_all(results);
    throw std::invalid_argument(in_terms_of_options(error.what(), study));
  }
}

}  // namespace tare::launcher
