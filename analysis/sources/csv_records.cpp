#include "analysis/sources/csv_records.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <boost/spirit/home/x3.hpp>

#include "analysis/common/text.hpp"

namespace tare::analysis {

bool CsvRecords::next() {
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

  while (end_ < text_.size()) {
    fields_.clear();
    start_ = end_;
    const char* place = text_.data() + start_;
    x3::parse(place, text_.data() + text_.size(), record);
    end_ = place - text_.data();
    if (!std::ranges::all_of(fields_, &std::string_view::empty)) return true;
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
