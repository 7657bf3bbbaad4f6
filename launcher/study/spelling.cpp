#include "launcher/study/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "analysis/common/text.hpp"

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

}  // namespace

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && text.size() <= 64 && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text, [&](unsigned char letter) {
           return std::isalnum(letter) != 0 || punctuation.find(letter) != std::string_view::npos;
         });
}

// A name that contains what was typed, as batch_size does batch, is nearer than any other.
std::string nearest(std::string_view typed, const std::vector<std::string>& known) {
  return std::ranges::min(known, {}, [&](const std::string& name) {
    return std::pair(typed.size() < 3 || name.find(typed) == std::string::npos, edit_distance(typed, name));
  });
}

bool nearly_spells(std::string_view typed, std::string_view known) {
  const auto word = analysis::lower_case(typed);
  if (word == known || word + 's' == known || word == std::string(known) + 's') return true;
  const size_t distance = edit_distance(word, known);
  const bool swaps_two = distance == 2 && std::ranges::is_permutation(word, known);
  if (known.size() < 6) return swaps_two && known.size() == 5;
  return distance == 1 || swaps_two || (distance == 2 && (known.size() >= 9 || word.starts_with(known)));
}

}  // namespace tare::launcher
