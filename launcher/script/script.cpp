#include "launcher/script/script.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "launcher/script/quoting.hpp"
#include "launcher/script/templates.hpp"
#include "templates/job.sbatch.hpp"

namespace tare::launcher {
namespace {

std::string word_of(std::string_view text, const std::string& results) {
  const auto start = text.find(results + '/');
  if (start == std::string_view::npos) return shell_quote(text);
  return (start > 0 ? shell_quote(text.substr(0, start)) : "") + R"("$results")" +
         shell_quote(text.substr(start + results.size()));
}

std::string comment(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return text;
}

}  // namespace

std::string shell_line(const Command& command, const std::string& results) {
  std::string line;
  for (const auto& word : command) line.append(line.empty() ? "" : " ").append(word_of(word, results));
  return line;
}

std::string render(const Script& script) {
  auto allocations = nlohmann::json::array();
  for (const auto& allocation : script.allocations) {
    auto& blocks = allocations.emplace_back();
    for (const auto& [title, runs] : allocation)
      blocks.push_back({{"title", comment(title)}, {"runs", runs}});
  }
  return fill_template(script.own_template.empty() ? templates::kJobSbatch : script.own_template,
                       {{"study", comment(script.study)},
                        {"results", shell_quote(script.results)},
                        {"directives", script.directives},
                        {"task", script.task},
                        {"modules", shell_line(script.modules, script.results)},
                        {"stages", script.stages},
                        {"allocations", std::move(allocations)}});
}

}  // namespace tare::launcher
