#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tare::analysis {

enum class Better : uint8_t { higher, lower };

inline constexpr std::string_view kRuntime = "runtime";
inline constexpr std::string_view kFramework = "framework";
inline constexpr const char* kOwnFramework = "tare-train";

// What a report is asked: the options of `tare report` that decide its figures.
struct Query {
  std::string compare{kRuntime};
  std::optional<std::string> baseline;
  std::optional<std::string> scale;
  bool scale_against_baseline = false;
  std::optional<double> margin_pct;
  std::map<std::string, std::vector<std::string>> where;  // a run must have one of each column's values
  std::optional<std::string> value;                       // a table's column, or one of a log's figures
  std::optional<Better> better;

  // For outside data.
  std::optional<std::vector<std::string>> by;
  std::optional<std::string> block;
  std::optional<std::string> path_pattern;

  [[nodiscard]] std::string baseline_name() const {
    return baseline.value_or(compare == kFramework ? kOwnFramework : "native");
  }
};

}  // namespace tare::analysis
