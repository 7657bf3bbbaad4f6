#include "launcher/script/templates.hpp"

#include <fmt/format.h>
#include <inja/inja.hpp>

namespace tare::launcher {

void check_template(std::string_view text) try {
  std::ignore = inja::Environment().parse(text);
} catch (const inja::InjaError& error) {
  throw std::invalid_argument(fmt::format("{}: {}", error.location.line, error.message));
}

std::string fill_template(std::string_view text, const nlohmann::json& values) try {
  return inja::render(text, values);
} catch (const inja::InjaError& error) {
  throw std::invalid_argument(fmt::format("line {} of the template: {}", error.location.line, error.message));
}

}  // namespace tare::launcher
