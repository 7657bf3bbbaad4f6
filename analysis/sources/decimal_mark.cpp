#include "analysis/sources/decimal_mark.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

#include "analysis/common/text.hpp"

namespace tare::analysis {

std::optional<double> read_decimal(std::string_view text, char mark) {
  if (const auto plain = to_number(text); plain && (mark == '.' || text.find('.') == std::string_view::npos))
    return plain;
  std::string number(text);
  for (const char* other_gap : {"\u00a0", "\u202f", "'", "\u2019"})
    boost::algorithm::replace_all(number, other_gap, " ");
  const size_t whole_end = std::min(number.find(mark), number.size());
  if (whole_end < number.size()) number[whole_end] = '.';
  // Only a gap before three digits groups thousands, and none follows a leading zero.
  const auto is_gap = [&](size_t place) {
    return number[place] == ' ' || number[place] == (mark == '.' ? ',' : '.');
  };
  size_t group_end = whole_end;
  for (; group_end > 4 && is_gap(group_end - 4); group_end -= 4) number.erase(group_end - 4, 1);
  const bool grouped = group_end < whole_end;
  if (grouped && (group_end > 3 || number.starts_with('0'))) return std::nullopt;
  const size_t gaps = (whole_end - group_end) / 4;
  return number.substr(0, whole_end - gaps).find('.') == std::string::npos ? to_number(number) : std::nullopt;
}

bool DecimalMarkVote::settles(std::string_view text) {
  const auto with_point = read_decimal(text, '.');
  const auto with_comma = read_decimal(text, ',');
  if (with_point.has_value() != with_comma.has_value()) {
    settled_ = with_point ? '.' : ',';
  } else if (with_point == with_comma) {
    saw_whole_number_ |= with_point.has_value();
  } else {
    doubtful_ = text;
    (text.find('.') != std::string_view::npos ? saw_point_ : saw_comma_) = true;
  }
  return settled_.has_value();
}

std::optional<char> DecimalMarkVote::mark(char separator) const {
  if (settled_) return settled_;
  // Semicolons separate fields just where the comma is the decimal mark.
  if (saw_comma_) return separator == ';' && !saw_point_ ? std::optional(',') : std::nullopt;
  // 987 beside 1.234 reads as grouped thousands, unless commas separate the fields.
  return saw_point_ && saw_whole_number_ && separator != ',' ? std::nullopt : std::optional('.');
}

}  // namespace tare::analysis
