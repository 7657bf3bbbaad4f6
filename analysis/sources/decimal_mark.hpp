#pragma once

#include <optional>
#include <string>

namespace tare::analysis {

// A number written with this decimal mark ('.' or ','), and perhaps with its thousands grouped.
std::optional<double> read_decimal(std::string_view text, char mark);

// Works out which mark a column uses, from all of its values: 1,234 alone could be either.
class DecimalMarkVote {
 public:
  // True once a value has settled it.
  bool settles(std::string_view text);
  // Nothing if the column is ambiguous.
  [[nodiscard]] std::optional<char> mark(char separator) const;
  [[nodiscard]] const std::string& doubtful_value() const { return doubtful_; }

 private:
  std::optional<char> settled_;
  std::string doubtful_;
  bool saw_point_ = false;
  bool saw_comma_ = false;
  bool saw_whole_number_ = false;
};

}  // namespace tare::analysis
