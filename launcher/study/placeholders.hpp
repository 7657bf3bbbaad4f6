#pragma once

#include <map>
#include <set>
#include <string>

// In a command's word, {name} stands for a factor's value and {{name}} for the text {name}. All other braces
// are text, and so is a shell's ${name} unless it names a factor.
namespace tare::launcher {

// Throws std::invalid_argument for a name that has no value. Adds the names that it fills in to `used`.
std::string fill_placeholders(std::string_view word, const std::map<std::string, std::string>& values,
                              std::set<std::string>* used = nullptr);

// The word that stands for exactly this text.
std::string escape_placeholders(std::string text);

}  // namespace tare::launcher
