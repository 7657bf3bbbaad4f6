#include "launcher/step/output.hpp"

#include <algorithm>
#include <fstream>
#include <functional>
#include <optional>
#include <set>

#include <fmt/ranges.h>
#include <re2/re2.h>

#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

namespace fs = std::filesystem;

// A carriage return ends one too, as progress bars have it. Of a very long line, only the end is kept.
void for_each_line(const fs::path& file, const std::function<void(std::string_view)>& take) {
  constexpr size_t kLongestLine = size_t{1} << 20;
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> chunk(size_t{1} << 16);
  std::string pending;
  while (stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
    size_t start = 0;
    size_t end = pending.size();
    pending.append(chunk.data(), stream.gcount());
    for (; (end = pending.find_first_of("\r\n", end)) != std::string::npos; start = ++end)
      take(std::string_view(pending).substr(start, end - start));
    pending.erase(0, pending.size() - start > kLongestLine ? pending.size() - chunk.size() : start);
  }
  take(pending);
}

// "1.2" of "1.2e+03", or "1" of "1,234.5" or "1:23", would be a plausible wrong figure.
double number_in(std::string_view line, std::string_view match, std::string_view group,
                 const std::string& name) {
  static const RE2 goes_on(R"(^(?:[eE][-+]?\d|[.,:]?\d))");
  const auto after = line.substr(match.end() - line.begin());
  const auto before = line.substr(0, match.begin() - line.begin());
  const bool is_cut =
      (group.end() == match.end() && RE2::PartialMatch(after, goes_on) &&
       (!after.starts_with(',') || group.find('.') == std::string_view::npos)) ||
      (group.begin() == match.begin() && RE2::PartialMatch(before, R"((?:\d[,:]?|\d[eE][-+]?|(?:^|\s)-)$)"));
  const auto number =
      analysis::to_number(analysis::trim(group.ends_with('.') ? group.substr(0, group.size() - 1) : group));
  if (number && !is_cut) return *number;
  throw std::runtime_error(fmt::format("the pattern of {} took '{:.40}' from '{:.120}', which is {}", name,
                                       group, line,
                                       number ? "only a part of the number" : "not a finite number"));
}

// Raises `most_matches` to this output's.
std::optional<double> metric_in(const MetricSpec& metric, const fs::path& output, int64_t& most_matches) {
  const RE2 pattern(metric.pattern);
  int64_t matches = 0;
  double sum = 0;
  double last = 0;
  std::exception_ptr last_error;
  for_each_line(output, [&](std::string_view line) {
    std::array<re2::StringPiece, 2> parts;
    for (size_t start = 0;
         start <= line.size() && pattern.Match(line, start, line.size(), RE2::UNANCHORED, parts.data(), 2);) {
      const size_t offset = parts[0].data() - line.data();
      start = offset + std::max<size_t>(parts[0].size(), 1);
      if (parts[1].empty() || ++matches <= metric.skip) continue;
      try {
        last = number_in(line, line.substr(offset, parts[0].size()),
                         line.substr(parts[1].data() - line.data(), parts[1].size()), metric.name);
        sum += last;
        last_error = nullptr;
      } catch (const std::runtime_error&) {
        if (metric.matches == "mean") throw;
        last_error = std::current_exception();  // a later match may be sound
      }
    }
  });
  most_matches = std::max(most_matches, matches);
  if (matches <= metric.skip) return std::nullopt;
  if (last_error) std::rethrow_exception(last_error);
  return metric.matches == "mean" ? sum / static_cast<double>(matches - metric.skip) : last;
}

}  // namespace

std::string excerpt_of(const fs::path& output) {
  constexpr std::streamoff kBytes = 4096;
  constexpr size_t kFirst = 3;
  constexpr size_t kLast = 15;
  std::ifstream file(output, std::ios::ate);
  const std::streamoff size = file.tellg();
  const auto piece = [&](std::streamoff start) {
    std::string text(std::clamp<std::streamoff>(size - start, 0, kBytes), '\0');
    file.seekg(start).read(text.data(), std::ssize(text));
    return text;
  };
  auto head = split(piece(0), "\r\n");
  if (size > kBytes || head.size() > kFirst + kLast) {
    head.resize(std::min(head.size(), kFirst));
    head.insert(head.end(), {"...", last_lines(piece(std::max<std::streamoff>(size - kBytes, 0)), kLast)});
  }
  return fmt::format("{}\n", fmt::join(head, "\n"));
}

double read_metric(const MetricSpec& metric, const std::vector<fs::path>& outputs) {
  int64_t matches = 0;
  std::vector<double> values;
  for (const auto& output : outputs) {
    if (const auto value = metric_in(metric, output, matches)) values.push_back(*value);
  }
  if (!values.empty()) return metric.better == "higher" ? std::ranges::min(values) : std::ranges::max(values);
  throw std::runtime_error(matches == 0 ? fmt::format("its output has no match of '{}'", metric.pattern)
                                        : fmt::format("its output has only {} of '{}', and {} are skipped",
                                                      matches, metric.pattern, metric.skip));
}

std::string not_found_in(const fs::path& output) {
  constexpr size_t kMostNames = 8;
  std::set<std::string> names;
  for_each_line(output, [&](std::string_view line) {
    if (!line.ends_with(" not found") && !line.ends_with("No such file or directory")) return;
    // Of dash and bash, env, and the loader.
    static const RE2 complaint(
        R"((?:\d+|sh|exec|eval): ([^\s:]+): (?:command )?not found$|env: (\S+): No such|libraries: (\S+): cannot open)");
    std::array<std::string, 3> name;
    if (names.size() < kMostNames && RE2::PartialMatch(line, complaint, name.data(), &name[1], &name[2]))
      names.insert(name[0] + name[1] + name[2]);
  });
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, " "));
}

}  // namespace tare::launcher
