find_package(LibArchive REQUIRED)
find_package(re2 REQUIRED)

# What runs as each rank, also inside images that are not tare's: it may need no library but C's.
add_library(tare_rank STATIC rank/binding.cpp rank/node.cpp
  ../analysis/runlog/files.cpp ../analysis/runlog/provenance.cpp)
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

add_library(tare_launcher STATIC
  campaign/anonymizer.cpp campaign/artifact.cpp campaign/campaign.cpp campaign/draft.cpp campaign/drive.cpp
  campaign/estimates.cpp campaign/folder.cpp campaign/growth.cpp campaign/images.cpp campaign/journal.cpp
  campaign/launch.cpp campaign/metrics.cpp campaign/progress.cpp
  campaign/rehearsal.cpp campaign/rehearsal_table.cpp campaign/round.cpp campaign/round_summary.cpp
  campaign/scripts.cpp campaign/status.cpp campaign/survey.cpp campaign/watch.cpp
  os/archive.cpp os/descriptor.cpp os/folders.cpp os/interruption.cpp os/lock.cpp os/process.cpp
  plan/cells.cpp plan/plan.cpp plan/waves.cpp
  rank/binding.cpp rank/node.cpp
  runtime/apptainer.cpp runtime/charliecloud.cpp runtime/enroot.cpp runtime/image.cpp runtime/libraries.cpp
  runtime/podman.cpp runtime/prefix.cpp runtime/runtime.cpp runtime/twin.cpp runtime/udocker.cpp
  scheduler/local.cpp scheduler/slurm.cpp scheduler/slurm_fit.cpp scheduler/slurm_query.cpp
  script/quoting.cpp script/script.cpp script/templates.cpp
  step/finish.cpp step/observed.cpp step/output.cpp step/printout.cpp step/rendezvous.cpp step/run.cpp
  step/staging.cpp step/step.cpp step/symptoms.cpp step/verify.cpp
  study/placeholders.cpp study/site.cpp study/study.cpp study/value.cpp study/workload.cpp
  text.cpp)
target_link_libraries(tare_launcher
  PUBLIC tare_analysis
  PRIVATE indicators::indicators LibArchive::LibArchive pantor::inja re2::re2 tomlplusplus::tomlplusplus)
tare_embed_template(tare_launcher job.sbatch kJobSbatch)
tare_embed_template(tare_launcher study.toml kStudyToml)

add_executable(tare
  cli/cancel.cpp cli/check.cpp cli/compare.cpp cli/export.cpp cli/image.cpp cli/init.cpp cli/main.cpp cli/plan.cpp
  cli/report.cpp cli/report_options.cpp cli/run.cpp cli/status.cpp cli/version.cpp)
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
