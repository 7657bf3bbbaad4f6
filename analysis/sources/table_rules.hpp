#pragma once

#include <string_view>

// What the usual words in a table of runs say about a row or a column.
namespace tare::analysis {

// Such as "Total" or "mean".
bool is_summary_word(std::string_view text);
// Whether this column gives a run's state or exit status, and this text says that the run failed.
bool marks_failure(std::string_view column, std::string_view text);
bool tells_outcome(std::string_view column);
// Such as "repeat" or "trial".
bool counts_repeats(std::string_view column);
// Such as "Overhead (%)": a column that was worked out from the others.
bool is_derived(std::string_view column);

}  // namespace tare::analysis
