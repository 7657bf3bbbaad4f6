# Builds all host code with the sanitizers that TARE_SANITIZE names. Their reports go to BUILD/sanitizer.PID,
# since a rank that dies of one may just be retried.

set(TARE_SANITIZE "" CACHE STRING "Sanitizers to test with: address,undefined or thread")
if(NOT TARE_SANITIZE)
  return()
endif()

add_library(tare_sanitizer_options OBJECT tests/support/sanitizer_options.cpp)
target_compile_definitions(tare_sanitizer_options PRIVATE TARE_REPORTS="${PROJECT_BINARY_DIR}/sanitizer")
set_target_properties(tare_sanitizer_options PROPERTIES POSITION_INDEPENDENT_CODE ON)
link_libraries($<TARGET_OBJECTS:tare_sanitizer_options>)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${TARE_SANITIZE};-fno-sanitize-recover=all;-g1>")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${TARE_SANITIZE})
