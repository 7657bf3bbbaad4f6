#include "analysis/runlog/flat_json.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tare::runlog {
namespace {

bool skip(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

bool take(std::string_view& text, std::string& value) {
  if (!skip(text, '"')) return false;
  const auto* end = std::ranges::find_if(text, [](unsigned char letter) {
    return letter == '"' || letter == '\\' || letter < ' ' || letter > '~';
  });
  value.assign(text.begin(), end);
  text.remove_prefix(value.size());
  return skip(text, '"');
}

bool take(std::string_view& text, double& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  text.remove_prefix(end - text.begin());
  return error == std::errc() && std::isfinite(value);
}

template <typename Map>
std::optional<Map> flat(std::string_view text) {
  Map map;
  if (text == "{}") return map;
  for (char separator = '{'; skip(text, separator); separator = ',') {
    std::string key;
    typename Map::mapped_type value{};
    if (!take(text, key) || !skip(text, ':') || !take(text, value)) return std::nullopt;
    map.insert_or_assign(map.end(), std::move(key), std::move(value));
  }
  return text == "}" && !map.empty() ? std::optional(std::move(map)) : std::nullopt;
}

}  // namespace

std::optional<Figures> flat_figures(std::string_view text) { return flat<Figures>(text); }
std::optional<Labels> flat_labels(std::string_view text) { return flat<Labels>(text); }

}  // namespace tare::runlog
