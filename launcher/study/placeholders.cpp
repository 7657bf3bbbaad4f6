#include "launcher/study/placeholders.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "analysis/common/text.hpp"
#include "launcher/study/value.hpp"

namespace tare::launcher {
namespace {

// The name in braces that starts here, or nothing.
std::string_view name_at(std::string_view text, size_t brace) {
  const size_t end = text.find_first_of("{}", brace + 1);
  if (text[brace] != '{' || end == std::string_view::npos || text[end] != '}') return {};
  const auto name = text.substr(brace + 1, end - brace - 1);
  return is_word(name, "_") ? name : std::string_view{};
}

}  // namespace

std::string fill_placeholders(std::string_view word, const std::map<std::string, std::string>& values,
                              std::set<std::string>* used) {
  std::string result;
  for (size_t place = 0; place < word.size(); ++place) {
    const std::string name(name_at(word, place));
    const size_t after = place + name.size() + 2;
    if (name.empty() || (result.ends_with('$') && !values.contains(name))) {
      result += word[place];
    } else if (place > 0 && word[place - 1] == '{' && word.substr(after).starts_with('}')) {
      result += name + '}';
      place = after;
    } else if (values.contains(name)) {
      result += values.at(name);
      if (used != nullptr) used->insert(name);
      place = after - 1;
    } else {
      std::vector<std::string> names;
      names.reserve(values.size());
      for (const auto& [known, value] : values) names.push_back(known);
      throw std::invalid_argument(
          fmt::format("unknown placeholder {{{0}}}. There are {1}; for the text itself write {{{{{0}}}}}",
                      name, analysis::listed(names)));
    }
  }
  return result;
}

std::string escape_placeholders(std::string text) {
  for (size_t place = 0; place < text.size(); ++place) {
    if (const size_t length = name_at(text, place).size(); length > 0) {
      text.insert(place + length + 1, "}").insert(place, "{");
      place += length + 3;
    }
  }
  return text;
}

}  // namespace tare::launcher
