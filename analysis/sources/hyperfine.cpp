#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/common/text.hpp"
#include "analysis/sources/sources.hpp"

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

// hyperfine keeps only the commands with their parameters filled in, but lists them in the same
// order for each combination. The first combination gives each its name.
class CommandNames {
 public:
  std::string name(const json& result, const Labels& parameters) {
    const size_t place = places_[parameters]++;
    if (place < names_.size()) return names_[place];
    auto command = result.at("command").get<std::string>();
    if (parameters.empty()) return names_.emplace_back(command);
    for (const auto& [parameter, value] : parameters) {
      if (!value.empty()) boost::algorithm::replace_last(command, value, '{' + parameter + '}');
    }
    if (std::ranges::count(names_, command) > 0) command = result.at("command");
    return names_.emplace_back(command);
  }

 private:
  std::map<Labels, size_t> places_;
  std::vector<std::string> names_;
};

void add_result(const SourceFile& file, const json& result, CommandNames& names, Collector& collector) {
  const auto parameters = parameters_of(result);
  Labels labels = file.labels;
  labels.insert(parameters.begin(), parameters.end());
  const auto command = names.name(result, parameters);
  // The commands are what is compared, unless something else is.
  const auto& compared = collector.query().compare;
  const bool has_arms =
      std::ranges::any_of(labels, [&](const auto& entry) { return same_column(entry.first, compared); });
  labels.try_emplace(has_arms || compared != kRuntime ? "command" : compared, command);

  const auto times = result.contains("times") ? result["times"] : json::array({result.at("mean")});
  const auto statuses = result.value("exit_codes", json::array());
  for (size_t run = 0; run < times.size(); ++run) {
    const double seconds = times.at(run);
    if (run < statuses.size() && statuses[run] != 0) {
      collector.exclude(file.path,
                        fmt::format("run {} of '{}' ended with status {}", run + 1, command,
                                    statuses[run].is_null() ? "of a signal" : statuses[run].dump()));
    } else if (seconds <= 0) {
      throw std::invalid_argument(
          fmt::format("{}: run {} of '{}' took {} s. For commands so quick, give hyperfine --shell=none",
                      file.path.string(), run + 1, command, seconds));
    } else {
      collector.add_outside(labels, seconds, nullptr);
    }
  }
}

}  // namespace

bool is_hyperfine(std::string_view text) {
  return trim(text).starts_with('{') && text.substr(0, 200).find(R"("results")") != std::string_view::npos &&
         text.find(R"("command")") != std::string_view::npos;
}

void read_hyperfine(const SourceFile& file, std::string_view text, Collector& collector) try {
  const auto document = json::parse(text, [](int depth, json::parse_event_t, json&) {
    constexpr int kDeepest = 32;
    if (depth > kDeepest) throw std::runtime_error("JSON that is nested too deeply");
    return true;
  });
  collector.measure("seconds", Better::lower);
  CommandNames names;
  for (const auto& result : document.at("results")) add_result(file, result, names, collector);
} catch (const json::exception& error) {
  throw std::runtime_error(fmt::format("not hyperfine's JSON, or damaged: {}", error.what()));
}

}  // namespace tare::analysis
