#include "analysis/common/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/ranges.h>

namespace tare::analysis {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  const auto is_space = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return result;
}

std::string capitalized(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() && std::isfinite(value) ? std::optional(value)
                                                                           : std::nullopt;
}

bool natural_less(const std::string& one, const std::string& other) {
  const auto first = to_number(one);
  const auto second = to_number(other);
  if (first.has_value() != second.has_value()) return first.has_value();
  return first != second ? first < second : strverscmp(one.c_str(), other.c_str()) < 0;
}

bool same_label(std::string_view one, std::string_view other) {
  const auto number = to_number(one);
  return number && *number == std::floor(*number) ? number == to_number(other)
                                                  : lower_case(one) == lower_case(other);
}

bool same_column(std::string_view one, std::string_view other) {
  const auto plain = [](unsigned char letter) {
    return letter == ' ' || letter == '-' ? '_' : std::tolower(letter);
  };
  return std::ranges::equal(one, other, {}, plain, plain);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe(const std::vector<std::string>& columns, const std::vector<std::string>& labels) {
  std::vector<std::string> parts;
  parts.reserve(columns.size());
  for (const auto& column : columns) parts.push_back(fmt::format("{}={}", column, labels.at(parts.size())));
  return fmt::to_string(fmt::join(parts, " "));
}

std::string listed(std::vector<std::string> items) {
  constexpr size_t kMost = 24;
  if (const size_t count = items.size(); count > kMost) {
    items.resize(kMost);
    items.push_back(fmt::format("and {} more", count - kMost));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

}  // namespace tare::analysis
