find_package(LibArchive REQUIRED)
find_package(re2 REQUIRED)

# What runs as each rank, also inside images that are not tare's: it may need no library but C's.
add_library(tare_rank STATIC rank/binding.cpp rank/node.cpp
  ../analysis/common/files.cpp ../analysis/runlog/provenance.cpp)
target_include_directories(tare_rank PUBLIC "${PROJECT_SOURCE_DIR}")
target_include_directories(tare_rank SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
target_compile_definitions(tare_rank PRIVATE XXH_INLINE_ALL)
target_link_libraries(tare_rank PUBLIC tare_warnings fmt::fmt-header-only)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" TARE_HAS_STATIC_RUNTIME)
target_link_options(tare_rank INTERFACE "$<$<BOOL:${TARE_HAS_STATIC_RUNTIME}>:-static-libstdc++;-static-libgcc>")
foreach(name rank observe)
  add_executable(tare-${name} rank/${name}_main.cpp)
  target_link_libraries(tare-${name} PRIVATE tare_rank)
  install(TARGETS tare-${name})
endforeach()

# Each source file is part of the library, except for the commands and the programs that stand apart.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(FILTER sources EXCLUDE REGEX "^cli/|^witness/|_main.cpp$")
add_library(tare_launcher STATIC ${sources})
target_link_libraries(tare_launcher
  PUBLIC tare_analysis
  PRIVATE indicators::indicators LibArchive::LibArchive pantor::inja re2::re2 tomlplusplus::tomlplusplus)
tare_embed_template(tare_launcher job.sbatch kJobSbatch)
tare_embed_template(tare_launcher study.toml kStudyToml)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(tare ${commands})
target_link_libraries(tare PRIVATE tare_launcher CLI11::CLI11)
tare_embed_commit(tare)
install(TARGETS tare)

if(TARE_LIBSLURM AND SLURM_INCLUDE_DIR AND SLURM_LIBRARY)
  add_executable(tare-slurm scheduler/helper_main.cpp)
  target_include_directories(tare-slurm SYSTEM PRIVATE "${SLURM_INCLUDE_DIR}")
  target_link_libraries(tare-slurm PRIVATE tare_options "${SLURM_LIBRARY}")
  install(TARGETS tare-slurm)
else()
  message(STATUS "No libslurm headers: tare will call squeue, sinfo and scancel")
endif()
