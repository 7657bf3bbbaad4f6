#pragma once

#include <optional>
#include <string>
#include <vector>

// Labels, numbers and lists as people write them.
namespace tare::analysis {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string capitalized(std::string text);
// Leaves out empty pieces.
std::vector<std::string> split(std::string_view text, std::string_view separators);
// All of the text, as a finite number.
std::optional<double> to_number(std::string_view text);

// Numbers by value, before other text, in which runs of digits also go by value.
bool natural_less(const std::string& one, const std::string& other);
// Whatever the letter case, and 2 is 2.0. But 1.10 is not 1.1, as versions go.
bool same_label(std::string_view one, std::string_view other);
// Also whether words are joined by spaces, hyphens or underscores.
bool same_column(std::string_view one, std::string_view other);

// "1 run", "2 runs".
std::string counted(size_t count, std::string_view noun);
// "model=resnet50 nodes=2".
std::string describe(const std::vector<std::string>& columns, const std::vector<std::string>& labels);
// "a, b, c", cut short if there are many.
std::string listed(std::vector<std::string> items);
template <typename Range>
std::string listed(const Range& items) {
  return listed(std::vector<std::string>(items.begin(), items.end()));
}

}  // namespace tare::analysis
