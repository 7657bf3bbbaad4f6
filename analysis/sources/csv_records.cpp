#include "analysis/sources/csv_records.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <boost/spirit/home/x3.hpp>

#include "analysis/common/text.hpp"

namespace tare::analysis {

void CsvRecords::read_delimited() {
  namespace x3 = boost::spirit::x3;
  const auto keep = [this](auto& context) {
    fields_.push_back(trim({x3::_attr(context).begin(), x3::_attr(context).end()}));
  };
  const auto take_back = [this](auto& /*context*/) { fields_.pop_back(); };
  const auto ends_field = x3::lit(separator_) | '\n' | '\r' | x3::eoi;
  const auto quoted = *x3::lit(' ') >> '"' >> x3::raw[*(x3::lit("\"\"") | ~x3::char_('"'))][keep] >>
                      (('"' >> *x3::lit(' ') >> &ends_field) | (x3::eps[take_back] >> x3::eps(false)));
  const auto plain = x3::raw[*(x3::char_ - ends_field)][keep];
  const auto record = (quoted | plain) % x3::lit(separator_) >> (x3::eol | x3::eoi);

  const char* place = text_.data() + start_;
  x3::parse(place, text_.data() + text_.size(), record);
  end_ = place - text_.data();
}

void CsvRecords::read_aligned() {
  end_ = std::min(text_.find_first_of("\r\n", start_), text_.size());
  auto rest = trim(text_.substr(start_, end_ - start_));
  end_ += text_.substr(end_).starts_with("\r\n") ? 2 : 1;
  // A header is often written as a comment.
  if (rest.starts_with('#')) rest = trim(rest.substr(1));
  const auto gap_in = [&](std::string_view line) -> size_t {
    const auto is_gap = [&](char one, char next) {
      return one == '\t' || (one == ' ' && (next == ' ' || separator_ == kSpaces));
    };
    return std::ranges::adjacent_find(line, is_gap) - line.begin();
  };
  while (!rest.empty()) {
    const size_t gap = gap_in(rest);
    fields_.push_back(trim(rest.substr(0, gap)));
    rest = trim(rest.substr(gap));
  }
}

bool CsvRecords::next() {
  const auto is_rule = [](std::string_view field) {
    return field.empty() || (field.size() > 1 && field.find_first_not_of("-=+: ") == std::string_view::npos);
  };
  while (end_ < text_.size()) {
    fields_.clear();
    start_ = end_;
    separator_ == kSpaces || separator_ == kWideGaps ? read_aligned() : read_delimited();
    if (!std::ranges::all_of(fields_, is_rule)) return true;
  }
  return false;
}

std::string CsvRecords::unquoted(size_t field) const {
  return field < fields_.size()
             ? boost::algorithm::replace_all_copy(std::string(fields_[field]), "\"\"", "\"")
             : "";
}

size_t CsvRecords::line() const {
  const auto before = text_.substr(0, start_);
  return 1 + std::max(std::ranges::count(before, '\n'), std::ranges::count(before, '\r'));
}

}  // namespace tare::analysis
