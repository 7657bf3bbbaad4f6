#pragma once

#include <string>
#include <vector>

namespace tare::analysis {

// The records of delimited text, by RFC 4180 but with any line ending and with spaces around fields.
class CsvRecords {
 public:
  // In place of a separator, for tables that are aligned: any run of spaces, or only one of two or more.
  static constexpr char kSpaces = ' ';
  static constexpr char kWideGaps = '\0';

  CsvRecords(std::string_view text, char separator) : text_(text), separator_(separator) {}

  // Skips records whose fields are all empty, and ruled lines. False at the end.
  bool next();

  // Where tabs were doubled to align the columns.
  void drop_empty_fields() { std::erase(fields_, ""); }

  // Trimmed, and without their quotes. A quote inside stays doubled: see `unquoted`.
  [[nodiscard]] const std::vector<std::string_view>& fields() const { return fields_; }
  [[nodiscard]] std::string unquoted(size_t field) const;
  // On which the record starts.
  [[nodiscard]] size_t line() const;
  [[nodiscard]] char separator() const { return separator_; }

 private:
  void read_delimited();
  void read_aligned();

  std::string_view text_;
  char separator_;
  size_t start_ = 0;
  size_t end_ = 0;
  std::vector<std::string_view> fields_;
};

}  // namespace tare::analysis
