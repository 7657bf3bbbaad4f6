#include "launcher/study/value.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>
#include <utility>

#include <fmt/ranges.h>

#include "launcher/text.hpp"

namespace tare::launcher {
namespace {

size_t edit_distance(std::string_view typed, std::string_view known) {
  std::vector<size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : typed) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replace = diagonal + (std::tolower(letter) == std::tolower(known[column - 1]) ? 0 : 1);
      diagonal = std::exchange(row[column], std::min({replace, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
}

// A name that contains what was typed, as batch_size does batch, is nearer than any other.
std::string nearest(std::string_view typed, const std::vector<std::string>& known) {
  return std::ranges::min(known, {}, [&](const std::string& name) {
    return std::pair(typed.size() < 3 || name.find(typed) == std::string::npos, edit_distance(typed, name));
  });
}

}  // namespace

Value::Value(const toml::node& node, std::string key, StudyFile& file)
    : node_(&node), key_(std::move(key)), file_(&file) {
  if (!key_.empty())
    file.places.try_emplace(key_, fmt::format("{}:{}", file.places[""], node.source().begin.line));
}

void Value::refuse(std::string_view reason) const { file_->refuse(key_, reason); }

void Value::refuse_type(std::string_view wanted) const {
  std::ostringstream found;
  found << node_->type();
  refuse(
      fmt::format("expected {}, found {}", wanted, node_->is_array() ? "a list" : "the type " + found.str()));
}

std::string Value::text() const {
  const auto value = node_->value_exact<std::string>();
  if (!value) refuse_type("a string in quotes");
  if (std::ranges::any_of(*value, [](unsigned char letter) { return std::iscntrl(letter) != 0; })) {
    refuse("holds a line break or another control character");
  }
  return *value;
}

std::string Value::choice(const std::vector<std::string>& choices) const {
  auto value = text();
  if (std::ranges::count(choices, value) == 0) {
    refuse(fmt::format("'{}' is not one of {}. Did you mean '{}'?", value, fmt::join(choices, ", "),
                       nearest(value, choices)));
  }
  return value;
}

int64_t Value::integer() const {
  if (!node_->is_integer()) refuse_type("an integer");
  return node_->as_integer()->get();
}

int Value::integer(int least, int most) const {
  const int64_t value = integer();
  if (value < least || value > most) refuse(fmt::format("{} is not from {} to {}", value, least, most));
  return static_cast<int>(value);
}

double Value::number() const {
  const auto value = node_->value<double>();
  if (!node_->is_number() || !value || !std::isfinite(*value)) refuse_type("a finite number");
  return *value;
}

bool Value::flag() const {
  if (!node_->is_boolean()) refuse_type("true or false");
  return node_->as_boolean()->get();
}

int Value::duration() const {
  const int seconds = parse_duration(text()).value_or(0);
  if (seconds <= 0)
    refuse(fmt::format(R"('{}' is not a duration such as "00:10:00" or "1-12:00:00")", text()));
  return seconds;
}

std::vector<std::string> Value::each(const std::function<std::string(const Value&)>& convert) const {
  if (!node_->is_array()) return {convert(*this)};
  std::vector<std::string> values;
  for (const auto& element : *node_->as_array()) values.push_back(convert(Value(element, key_, *file_)));
  return values;
}

std::vector<std::pair<std::string, Value>> Value::entries() const {
  if (!node_->is_table()) refuse_type("a table");
  std::vector<std::pair<std::string, Value>> result;
  for (const auto& [name, node] : *node_->as_table()) {
    result.emplace_back(
        name.str(), Value(node, fmt::format("{}{}{}", key_, key_.empty() ? "" : ".", name.str()), *file_));
  }
  return result;
}

void Value::read_table(const Readers& readers) const {
  for (const auto& [name, value] : entries()) {
    if (!readers.contains(name)) {
      std::vector<std::string> known;
      for (const auto& [key, reader] : readers) known.push_back(key);
      value.refuse(fmt::format("unknown key. Did you mean '{}'? The keys here are {}", nearest(name, known),
                               fmt::join(known, ", ")));
    }
    readers.at(name)(value);
  }
}

}  // namespace tare::launcher
