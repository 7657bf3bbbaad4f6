#include "launcher/script/script.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "launcher/script/quoting.hpp"
#include "launcher/script/templates.hpp"
#include "templates/job.sbatch.hpp"

namespace tare::launcher {
namespace {

// Paths in the results folder go through the script's variable, which keeps lines short.
std::string word_of(std::string_view text, const std::string& results) {
  const auto start = text.find(results + '/');
  if (start == std::string_view::npos) return shell_quote(text);
  return (start > 0 ? shell_quote(text.substr(0, start)) : "") + R"("$results")" +
         shell_quote(text.substr(start + results.size()));
}

std::string line_of(const Command& command, const std::string& results) {
  std::string line;
  for (const auto& word : command) line.append(line.empty() ? "" : " ").append(word_of(word, results));
  return line;
}

std::string comment(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return text;
}

}  // namespace

std::string render(const Script& script) {
  auto allocations = nlohmann::json::array();
  for (const auto& allocation : script.allocations) {
    auto& blocks = allocations.emplace_back();
    for (const auto& block : allocation) {
      auto runs = nlohmann::json::array();
      for (const auto& command : block.runs) runs.push_back(line_of(command, script.results));
      blocks.push_back({{"title", comment(block.title)}, {"runs", std::move(runs)}});
    }
  }
  return fill_template(script.own_template.empty() ? templates::kJobSbatch : script.own_template,
                       {{"study", comment(script.study)},
                        {"results", shell_quote(script.results)},
                        {"directives", script.directives},
                        {"task", script.task},
                        {"modules", line_of(script.modules, script.results)},
                        {"stages", script.stages},
                        {"allocations", std::move(allocations)}});
}

}  // namespace tare::launcher
