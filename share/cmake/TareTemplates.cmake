# Compiles templates/FILE into TARGET as tare::templates::NAME, declared in "templates/FILE.hpp", so
# that the programs work from wherever they are copied to.
function(tare_embed_template target file name)
  set(source "${PROJECT_SOURCE_DIR}/templates/${file}")
  file(READ "${source}" text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/templates/${file}.hpp" @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace tare::templates {
inline constexpr std::string_view @name@ = R"template(@text@)template";
}
]])
  target_include_directories(${target} SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/generated")
endfunction()
