// hyperfine's JSON has the times of each command, for each combination of parameters.
#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "analysis/common/text.hpp"
#include "analysis/sources/tools/reading.hpp"

namespace tare::analysis {
namespace {

using nlohmann::json;

Labels parameters_of(const json& result) {
  Labels labels;
  const auto parameters = result.value("parameters", json::object());
  for (const auto& [name, value] : parameters.items())
    labels[name] = value.is_string() ? value.get<std::string>() : value.dump();
  return labels;
}

// The value counts only as a whole word or number: the 3 of python3 is no parameter.
void restore_placeholder(std::string& command, const std::string& parameter, const std::string& value) {
  if (value.empty()) return;
  const auto* other = to_number(value) ? R"([^\d])" : R"([^[:alnum:]])";
  for (const auto* before : {R"([^[:alnum:]])", other}) {
    const RE2 last(fmt::format("(?s)(.*{}|){}({}.*|)", before, RE2::QuoteMeta(value), other));
    if (std::string head, tail; RE2::FullMatch(command, last, &head, &tail)) {
      command = fmt::format("{}{{{}}}{}", head, parameter, tail);
      return;
    }
  }
}

// hyperfine keeps only the commands with their parameters filled in, but lists them in the same order for
// each combination. A command that is the same in all combinations is its own name, and the first names the
// others.
std::vector<std::string> command_names(const json& results) {
  std::map<Labels, size_t> places;
  std::vector<size_t> place_of;
  std::vector<std::vector<const json*>> commands;
  for (const auto& result : results) {
    const size_t place = place_of.emplace_back(places[parameters_of(result)]++);
    commands.resize(std::max(commands.size(), place + 1));
    commands[place].push_back(&result);
  }
  std::vector<std::string> names;
  for (const auto& same : commands) {
    const std::string written = same[0]->at("command");
    auto name = written;
    if (std::ranges::any_of(same, [&](const json* result) { return result->at("command") != written; })) {
      for (const auto& [parameter, value] : parameters_of(*same[0]))
        restore_placeholder(name, parameter, value);
    }
    names.push_back(std::ranges::count(names, name) > 0 ? written : name);
  }
  std::vector<std::string> by_result(place_of.size());
  std::ranges::transform(place_of, by_result.begin(), [&](size_t place) { return names[place]; });
  return by_result;
}

void add_result(const json& result, const std::string& command, const std::filesystem::path& path,
                std::vector<ToolRun>& runs) {
  ToolRun common{.unclear = parameters_of(result), .arm_column = "command"};
  common.unclear.try_emplace("command", command);
  const auto times = result.contains("times") ? result["times"] : json::array({result.at("mean")});
  const auto statuses = result.value("exit_codes", json::array());
  for (size_t index = 0; index < times.size(); ++index) {
    const double seconds = times.at(index);
    auto& run = runs.emplace_back(common);
    run.figures = {{"seconds", seconds, "", Better::lower}};
    if (index < statuses.size() && statuses[index] != 0) {
      run.fail(fmt::format("run {} of '{}' ended with status {}", index + 1, command,
                           statuses[index].is_null() ? "of a signal" : statuses[index].dump()));
    } else if (seconds <= 0) {
      throw std::invalid_argument(
          fmt::format("{}: run {} of '{}' took {} s. For commands so quick, give hyperfine --shell=none",
                      path.string(), index + 1, command, seconds));
    }
  }
}

}  // namespace

std::vector<ToolRun> read_hyperfine(std::string_view text, const std::filesystem::path& path) try {
  if (!trim(text).starts_with('{') || !has(text.substr(0, 200), R"("results")") || !has(text, R"("command")"))
    return {};
  const auto results = parse_json(text).at("results");
  const auto names = command_names(results);
  std::vector<ToolRun> runs;
  for (auto name = names.begin(); const auto& result : results) add_result(result, *name++, path, runs);
  return runs;
} catch (const json::exception& error) {
  throw std::runtime_error(fmt::format("not hyperfine's JSON, or damaged: {}", error.what()));
}

}  // namespace tare::analysis
