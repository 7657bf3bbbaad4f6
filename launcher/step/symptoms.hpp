#pragma once

#include <string_view>

namespace tare::launcher {

// A known way for a run to fail.
struct Symptom {
  const char* pattern;  // over its output
  const char* remedy;
  bool passes = false;  // the next try may well succeed, so it does not count against its cell
};

// Null for any other.
const Symptom* symptom_in(std::string_view output);

}  // namespace tare::launcher
