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

# Gives TARGET tare::kCommit, declared in "commit.hpp". Each build looks again.
function(tare_embed_commit target)
  set(header "${PROJECT_BINARY_DIR}/generated/commit.hpp")
  add_custom_target(tare_commit BYPRODUCTS "${header}" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND "${CMAKE_COMMAND}" "-DHEADER=${header}" -P share/cmake/WriteCommit.cmake VERBATIM)
  add_dependencies(${target} tare_commit)
  target_include_directories(${target} SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/generated")
endfunction()
