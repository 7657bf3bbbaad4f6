#pragma once

#include <string>

namespace tare::launcher {

// One word of a shell command that stands for exactly this text.
std::string shell_quote(std::string_view text);

// A string of a study file.
std::string toml_string(std::string_view text);

// An option for an #SBATCH line, which sbatch does not read as a shell would.
std::string sbatch_option(std::string_view name, std::string_view value);

// Text that is to stand for itself in a pattern for --output.
std::string literal_in_output_pattern(std::string_view text);

}  // namespace tare::launcher
