#include "analysis/sources/table_rules.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "analysis/common/text.hpp"

namespace tare::analysis {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return same_column(word, text); });
}

bool gives_status(std::string_view column) {
  return is_one_of(column, {"exit_code", "exitcode", "exit_status", "return_code", "returncode"});
}

}  // namespace

bool is_summary_word(std::string_view text) {
  return is_one_of(text, {"total", "totals", "sum", "mean", "average", "avg", "median", "geomean", "std",
                          "stdev", "stddev", "std_dev"});
}

bool tells_outcome(std::string_view column) {
  return gives_status(column) || is_one_of(column, {"state", "status"});
}

bool marks_failure(std::string_view column, std::string_view text) {
  // Slurm writes 0:0, for the status and the signal.
  if (gives_status(column)) return text.find_first_of("123456789") != std::string_view::npos;
  static const RE2 failure(
      R"((?i)^(?:fail|err|tim(?:ed?)[ _-]?(?:out|limit)|cancel|kill|crash|abort|oom|out.of.mem|(?:node|boot).fail|)"
      R"(preempt|running|pending|seg(?:v|f|mentation)|sig[a-z]{3,4}$|core.dump|hung|hang|invalid|incomplete|deadline|dnf|nok$|bad$))");
  return tells_outcome(column) && RE2::PartialMatch({text.data(), text.size()}, failure);
}

bool counts_repeats(std::string_view column) {
  return is_one_of(
      column, {"repeat", "repetition", "rep", "run", "run_id", "trial", "try", "iteration", "sample", "#"});
}

bool is_derived(std::string_view column) {
  const auto words = split(column, " _-()[]");
  return column.find('%') != std::string_view::npos ||
         std::ranges::any_of(words, [](const std::string& word) {
           return is_one_of(word, {"overhead", "ratio", "speedup", "slowdown", "diff", "difference", "delta",
                                   "std", "stdev", "stddev", "sd", "error"});
         });
}

}  // namespace tare::analysis
