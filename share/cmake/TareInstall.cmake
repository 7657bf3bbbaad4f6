# What lies beside the programs, in the build folder and in an installation.

set(shared templates share/examples share/include share/sites)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/tare")
foreach(folder IN LISTS shared)
  cmake_path(GET folder FILENAME name)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${PROJECT_BINARY_DIR}/share/tare/${name}" SYMBOLIC)
endforeach()
install(DIRECTORY ${shared} DESTINATION share/tare USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
