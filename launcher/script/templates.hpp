#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

// inja, in the one place that must compile it. Errors are std::invalid_argument, and give the line's number.
namespace tare::launcher {

void check_template(std::string_view text);
std::string fill_template(std::string_view text, const nlohmann::json& values);

}  // namespace tare::launcher
