#pragma once

#include <cstdint>
#include <string_view>

namespace tare::launcher {

// A known way for a run to fail.
struct Symptom {
  enum class Cause : uint8_t { arm, surroundings };

  const char* pattern;  // over its output
  const char* remedy;
  bool passes = false;  // the next try may well succeed, so it does not count against its cell
  Cause cause = Cause::arm;
};

// Null for any other.
const Symptom* symptom_in(std::string_view output);

}  // namespace tare::launcher
