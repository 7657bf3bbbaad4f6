#include "analysis/sources/tools/reading.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "analysis/common/files.hpp"
#include "analysis/common/text.hpp"

namespace tare::analysis {

std::vector<Line> lines_of(std::string_view text) {
  static const RE2 tagged(R"(.*?\[(?:[^\]]*,)?(\d+)\](?:\[[^\]]*\])*<std(?:out|err)>:)");
  static const RE2 bracketed(R"(\[([a-z]*\d+)\](?::| |$))");
  static const RE2 labelled(R"( *([\w.-]*\d):(?: |$))");
  std::vector<Line> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const auto line = text.substr(0, end);
    re2::StringPiece rest(line.data(), line.size());
    re2::StringPiece printer;
    for (const RE2* prefix : {&tagged, &bracketed, &labelled}) {
      if (RE2::Consume(&rest, *prefix, &printer)) break;
    }
    lines.push_back({trim({rest.data(), rest.size()}), {printer.data(), printer.size()}, end == text.size()});
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return lines;
}

std::vector<Line> lines_by_printer(std::string_view text) {
  auto lines = lines_of(text);
  std::ranges::stable_sort(lines, {}, &Line::printer);
  return lines;
}

std::optional<double> seconds_in(std::string_view unit) {
  static const std::map<std::string, double> units{
      {"fs", 1e-15},  {"ps", 1e-12},        {"ns", 1e-9},
      {"nsec", 1e-9}, {"nanosecond", 1e-9}, {"us", 1e-6},
      {"µs", 1e-6},   {"usec", 1e-6},       {"microsecond", 1e-6},
      {"ms", 1e-3},   {"msec", 1e-3},       {"millisecond", 1e-3},
      {"s", 1},       {"sec", 1},           {"second", 1},
      {"min", 60},    {"minute", 60},       {"h", 3600},
      {"hr", 3600},   {"hour", 3600},       {"d", 86400},
      {"day", 86400}};
  auto name = lower_case(trim(unit));
  if (!units.contains(name) && name.ends_with('s')) name.pop_back();
  const auto found = units.find(name);
  return found != units.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Better> better_for(std::string_view unit) {
  const size_t slash = std::min(unit.find('/'), unit.size());
  const auto above = seconds_in(unit.substr(0, slash));
  const auto below = seconds_in(unit.substr(std::min(slash + 1, unit.size())));
  // A time as short as a molecule's is simulated: ns/day is a rate, and days/ns a cost. Of s/day, either time
  // could be the simulated one.
  constexpr double kLongestSimulated = 1e-6;
  if (above && below) {
    if (std::min(*above, *below) > kLongestSimulated || std::max(*above, *below) < 1) return std::nullopt;
    return above < below ? Better::higher : Better::lower;
  }
  if (above) return Better::lower;
  if (below) return below > kLongestSimulated ? std::optional(Better::higher) : std::nullopt;
  return lower_case(unit).ends_with("flops") ? std::optional(Better::higher) : std::nullopt;
}

ToolFigure printed_figure(std::string name, std::string_view text, std::string unit, std::string heading) {
  auto digits = text.substr(0, text.find_first_of("eE"));
  digits.remove_prefix(std::min(digits.find_first_not_of("0."), digits.size()));
  const auto better = better_for(unit);
  return {.name = std::move(name),
          .value = to_number(text).value_or(0),
          .unit = std::move(unit),
          .better = better,
          .heading = std::move(heading),
          .is_coarse = digits.size() - std::ranges::count(digits, '.') < 3};
}

void identify_table(std::span<ToolRun> rows) {
  constexpr size_t kFewestRows = 8;
  if (rows.size() < kFewestRows) return;
  std::string content;
  for (const auto& row : rows) {
    for (const auto& [name, value] : row.work) content += value + ' ';
    for (const auto& figure : row.figures) content += fmt::format("{} ", figure.value);
  }
  const auto table = hash_text(content);
  for (size_t index = 0; auto& row : rows) row.identity = fmt::format("{} {}", table, index++);
}

std::optional<CsvRecords> header_with(std::string_view text, std::string_view field) {
  constexpr int kMostRowsAbove = 30;
  constexpr size_t kMostBytesAbove = 1 << 16;
  if (!has(text.substr(0, kMostBytesAbove), field)) return std::nullopt;
  for (const char separator : {'|', ',', ';', '\t'}) {
    CsvRecords records(text, separator);
    for (int row = 0; row < kMostRowsAbove && records.next(); ++row) {
      if (records.fields().size() > 1 && std::ranges::count(records.fields(), field) > 0) return records;
    }
  }
  return std::nullopt;
}

std::vector<Labels> rows_below(CsvRecords header) {
  const auto names = header.fields();
  std::vector<Labels> rows;
  for (auto& records = header; records.next();) {
    const auto& fields = records.fields();
    if (fields == names) continue;
    if (fields.size() > names.size() && !fields.back().empty()) {
      throw std::runtime_error(fmt::format("line {} has {}, but the header has {}", records.line(),
                                           counted(fields.size(), "field"), names.size()));
    }
    auto& row = rows.emplace_back();
    for (size_t index = 0; index < std::min(fields.size(), names.size()); ++index) {
      if (!names[index].empty()) row.emplace(names[index], records.unquoted(index));
    }
  }
  return rows;
}

nlohmann::json parse_json(std::string_view text) {
  return nlohmann::json::parse(text, [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    constexpr int kDeepest = 32;
    if (depth > kDeepest) throw std::runtime_error("JSON that is nested too deeply");
    return true;
  });
}

}  // namespace tare::analysis
