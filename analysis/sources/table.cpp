#include <algorithm>

#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include "analysis/common/text.hpp"
#include "analysis/sources/csv_records.hpp"
#include "analysis/sources/decimal_mark.hpp"
#include "analysis/sources/sources.hpp"

namespace tare::analysis {
namespace {

constexpr int kMostTitleRows = 100;
constexpr size_t kMostColumns = 10'000;

[[noreturn]] void refuse(const SourceFile& file, const CsvRecords& records, std::string_view reason) {
  throw std::invalid_argument(fmt::format("{}:{}: {}", file.path.string(), records.line(), reason));
}

// The header is the row that names --value, under whichever separator gives it the most columns.
CsvRecords find_header(const SourceFile& file, std::string_view text, const Query& query) {
  const auto value = query.value.value_or("");
  std::optional<CsvRecords> best;
  std::pair<bool, ptrdiff_t> best_merit;
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvRecords records(text, separator);
    for (int row = 0; row < kMostTitleRows && records.next(); ++row) {
      const auto& fields = records.fields();
      if (fields.size() > kMostColumns)
        refuse(file, records, fmt::format("more than {} columns", kMostColumns));
      const std::pair merit(
          std::ranges::any_of(fields,
                              [&](auto field) { return !field.empty() && same_column(field, value); }),
          std::ranges::count_if(fields, [](auto field) { return !field.empty() && !to_number(field); }));
      if (!best || merit > best_merit) {
        best = records;
        best_merit = merit;
      }
    }
  }
  if (!best) throw std::invalid_argument(file.path.string() + " is empty");
  if (best_merit.first) return *best;
  auto columns = best->fields();
  std::erase(columns, "");
  refuse(file, *best,
         fmt::format("{}. The columns are {}. A table has one row a run, with its runtime in a column",
                     query.value ? fmt::format("there is no column '{}'", value)
                                 : "name the column of figures with --value",
                     listed(columns)));
}

// What pandas calls an index column after reading it back.
bool is_unnamed(const std::string& name) { return name.empty() || lower_case(name).starts_with("unnamed: "); }

class TableReader {
 public:
  TableReader(const SourceFile& file, const CsvRecords& header, Collector& collector)
      : file_(&file), collector_(&collector), records_(header), header_(header.fields()) {
    const Query& query = collector.query();
    std::set<std::string> used;
    for (size_t index = 0; index < header_.size(); ++index) {
      const auto name = collector.column(header.unquoted(index));
      const bool is_value = same_column(name, query.value.value_or(""));
      if (!is_value && (name == kRuntime || !collector.is_grouping(name))) may_mark_summary_.push_back(index);
      if (is_unnamed(name)) continue;
      collector.saw_column(name);
      if (is_value) {
        value_ = index;
      } else if (name == query.block) {
        block_ = index;
        if (query.where.contains(name)) labels_.emplace_back(index, name);
      } else if (collector.needs(name)) {
        labels_.emplace_back(index, name);
      } else {
        continue;
      }
      if (!used.insert(name).second) refuse(file, header, fmt::format("two columns are named '{}'", name));
    }
    mark_ = vote_on_mark();
  }

  void read() {
    std::unordered_map<std::string, std::vector<Sample>*> known;
    std::string key;
    size_t rows = 0;
    while (records_.next()) {
      if (is_header_again(records_)) continue;
      check_width();
      check_not_summary(rows == 0);
      key.clear();
      for (const auto& [index, name] : labels_) key.append(field(records_, index)).push_back('\0');
      auto series = known.find(key);
      if (series == known.end()) series = known.emplace(key, collector_->outside_series(labels())).first;
      if (series->second != nullptr) series->second->push_back({value(), block()});
      ++rows;
    }
    if (rows == 0) refuse(*file_, records_, "no rows follow the header");
  }

 private:
  static std::string_view field(const CsvRecords& records, size_t index) {
    return index < records.fields().size() ? records.fields()[index] : "";
  }

  // As where files were joined.
  [[nodiscard]] bool is_header_again(const CsvRecords& records) const {
    return field(records, value_) == header_[value_];
  }

  [[nodiscard]] char vote_on_mark() const {
    DecimalMarkVote vote;
    for (auto records = records_; records.next() && !vote.settles(field(records, value_));) {
    }
    if (const auto mark = vote.mark(records_.separator())) return *mark;
    auto records = records_;
    while (records.next() && field(records, value_) != vote.doubtful_value()) {
    }
    refuse(*file_, records,
           fmt::format("'{}' could have decimals or thousands, and no other value tells. Save the "
                       "column with decimal points and without grouping",
                       vote.doubtful_value()));
  }

  // A field too many or too few would shift the figure into another column.
  void check_width() const {
    const auto& fields = records_.fields();
    const auto& longer = fields.size() > header_.size() ? fields : header_;
    const auto shared = static_cast<ptrdiff_t>(std::min(fields.size(), header_.size()));
    if (std::all_of(longer.begin() + shared, longer.end(), [](auto extra) { return extra.empty(); })) return;
    refuse(*file_, records_,
           fmt::format("{}, but the header has {}. Is this a note, or a separator inside a field "
                       "without quotes?",
                       counted(fields.size(), "field"), header_.size()));
  }

  // "Total" for a runtime, or in a column that has numbers, such as the repeat's.
  void check_not_summary(bool is_first_row) {
    if (is_first_row) {
      std::erase_if(may_mark_summary_, [&](size_t index) {
        return !same_column(header_[index], kRuntime) && !to_number(field(records_, index));
      });
    }
    constexpr std::array<std::string_view, 6> kWords{"total", "sum", "mean", "average", "avg", "median"};
    for (const size_t index : may_mark_summary_) {
      const auto text = field(records_, index);
      if (std::ranges::none_of(kWords, [&](auto word) { return same_column(word, text); })) continue;
      refuse(*file_, records_,
             fmt::format("'{}' marks a summary of other rows, not a run. Remove the row", text));
    }
  }

  [[nodiscard]] Labels labels() const {
    const Query& query = collector_->query();
    Labels result;
    for (const auto& [name, text] : file_->labels) result[collector_->column(name)] = text;
    for (const auto& [index, name] : labels_) {
      auto text = records_.unquoted(index);
      // As below a merged cell. Such rows would be pooled, whatever they belong to.
      if (text.empty() && collector_->is_grouping(name)) {
        refuse(*file_, records_, fmt::format("its {} is empty. Each row needs its own labels", name));
      }
      if (name == query.scale) {
        const double number = read_decimal(text, mark_).value_or(to_number(text).value_or(0));
        if (number <= 0)
          refuse(*file_, records_, fmt::format("its {} is '{}', not a positive number", name, text));
        text = fmt::to_string(number);
      }
      result.try_emplace(name, text);
    }
    return result;
  }

  [[nodiscard]] double value() const {
    const auto text = field(records_, value_);
    const double number = read_decimal(text, mark_).value_or(0);
    if (number > 0) return number;
    const bool other_mark = read_decimal(text, mark_ == '.' ? ',' : '.').value_or(0) > 0;
    refuse(
        *file_, records_,
        fmt::format("its {} is '{}', {}", header_[value_], text,
                    other_mark ? "with another decimal mark than the rows before" : "not a positive number"));
  }

  [[nodiscard]] int block() const {
    const auto& column = collector_->query().block;
    if (!column) return Sample::kNoBlock;
    const auto name = block_ ? field(records_, *block_) : label(file_->labels, *column);
    if (block_ && name.empty()) refuse(*file_, records_, fmt::format("its {} is empty", *column));
    return name.empty() ? Sample::kNoBlock : collector_->block(name);
  }

  const SourceFile* file_;
  Collector* collector_;
  CsvRecords records_;
  std::vector<std::string_view> header_;
  std::vector<std::pair<size_t, std::string>> labels_;
  std::vector<size_t> may_mark_summary_;
  size_t value_ = 0;
  std::optional<size_t> block_;
  char mark_ = '.';
};

}  // namespace

void read_table(const SourceFile& file, std::string_view text, Collector& collector) {
  const Query& query = collector.query();
  try {
    boost::locale::conv::utf_to_utf<char>(text.begin(), text.end(), boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw std::invalid_argument(file.path.string() + " is not UTF-8 text. Save it as \"CSV UTF-8\"");
  }
  const auto header = find_header(file, text, query);
  if (!query.better) throw std::invalid_argument("say whether --better is higher or lower for this column");
  collector.measure(query.value.value_or(""), *query.better);
  TableReader(file, header, collector).read();
}

}  // namespace tare::analysis
