#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "analysis/runlog/files.hpp"
#include "launcher/cli/commands.hpp"
#include "launcher/scheduler/slurm_query.hpp"
#include "launcher/script/quoting.hpp"
#include "launcher/study/placeholders.hpp"
#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

std::string runtime_table(const std::string& name, const std::string& image) {
  constexpr std::string_view kUdocker = "udocker-";
  auto text = fmt::format("[runtime.{}]\n", toml_string(name));
  if (name.starts_with(kUdocker)) {
    const auto mode = analysis::capitalized(name.substr(kUdocker.size()));
    text += fmt::format("kind = 'udocker'\nmode = {}\n", toml_string(mode));
  }
  if (name == "native" || image.empty()) return text;
  return text + fmt::format("image = {}\n",
                            toml_string(image.find("://") == std::string::npos ? fs::absolute(image).string()
                                                                               : image));
}

std::string study_of(const CompareOptions& options) {
  Command words;
  for (const auto& word : options.command) words.push_back(toml_string(escape_placeholders(word)));
  auto text = fmt::format("name = 'compare'\n\n[workload]\ncommand = [{}]\ndirectory = {}\nprobes = {}\n",
                          fmt::join(words, ", "), toml_string(fs::current_path().string()), options.probes);
  if (!options.metric.empty())
    text += fmt::format("metric = {{ pattern = {}, better = '{}' }}\n", toml_string(options.metric),
                        options.better);
  text += fmt::format("\n[scale]\nnodes = {}\nranks_per_node = {}\ncpus_per_rank = {}\n\n", options.nodes,
                      options.ranks_per_node, std::max(options.cpus_per_rank, 1));
  for (const auto& name : options.runtimes) text += runtime_table(name, options.image);
  const bool local = options.local || (options.partition.empty() && slurm::reachable_partitions().empty());
  text += fmt::format("\n[design]\nrepeats = {}\n\n[site]\nscheduler = '{}'\nbind_cpus = {}\n",
                      options.repeats, local ? "local" : "slurm", options.cpus_per_rank > 0);
  return options.partition.empty() ? text
                                   : text + fmt::format("partition = {}\n", toml_string(options.partition));
}

}  // namespace

int compare_command(const CompareOptions& options) {
  if (options.command.empty()) throw std::invalid_argument("compare needs a command after --");
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const auto results =
      options.results.empty() ? fs::path(fmt::format("tare-compare-{:%Y%m%d-%H%M%S}", now)) : options.results;
  const auto study = results / "compare.toml";
  const auto text = study_of(options);
  const auto earlier = fs::exists(study) ? runlog::read_text(study) : "";
  const bool is_new = fs::create_directories(results);
  runlog::publish_text(study, text);
  try {
    return run_command({.study = study, .results = results});
  } catch (const std::invalid_argument&) {
    if (!earlier.empty()) runlog::publish_text(study, earlier);
    if (is_new && !fs::exists(results / "runs")) fs::remove_all(results);
    throw;
  }
}

}  // namespace tare::launcher
