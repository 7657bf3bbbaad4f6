# `git archive` fills this in.
set(commit "$Format:%h$")
if(commit MATCHES "^\\$")
  set(commit "")
  if(EXISTS "${CMAKE_SOURCE_DIR}/.git")
    execute_process(COMMAND git describe --always --dirty --exclude=* OUTPUT_VARIABLE commit
      OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
endif()
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT "${HEADER}" @ONLY CONTENT [[
#pragma once
namespace tare {
inline constexpr const char* kCommit = "@commit@";
}
]])
