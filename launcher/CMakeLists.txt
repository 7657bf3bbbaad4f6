add_library(tare_launcher STATIC
  campaign/campaign.cpp campaign/folder.cpp campaign/images.cpp campaign/progress.cpp campaign/scripts.cpp
  campaign/survey.cpp campaign/watch.cpp
  os/process.cpp
  plan/cells.cpp plan/plan.cpp
  runtime/apptainer.cpp runtime/runtime.cpp runtime/twin.cpp runtime/udocker.cpp
  scheduler/local.cpp scheduler/slurm.cpp scheduler/slurm_query.cpp
  script/quoting.cpp script/script.cpp
  step/step.cpp
  study/study.cpp study/value.cpp
  text.cpp)
target_link_libraries(tare_launcher
  PUBLIC tare_analysis
  PRIVATE indicators::indicators pantor::inja tomlplusplus::tomlplusplus)
tare_embed_template(tare_launcher job.sbatch kJobSbatch)

add_executable(tare
  cli/cancel.cpp cli/image.cpp cli/main.cpp cli/plan.cpp cli/report.cpp cli/run.cpp cli/status.cpp)
target_link_libraries(tare PRIVATE tare_launcher CLI11::CLI11)
install(TARGETS tare)

add_executable(tare-rank step/rank_main.cpp)
target_link_libraries(tare-rank PRIVATE tare_options)
install(TARGETS tare-rank)

if(SLURM_INCLUDE_DIR AND SLURM_LIBRARY)
  add_executable(tare-slurm scheduler/helper_main.cpp)
  target_include_directories(tare-slurm SYSTEM PRIVATE "${SLURM_INCLUDE_DIR}")
  target_link_libraries(tare-slurm PRIVATE tare_options "${SLURM_LIBRARY}")
  install(TARGETS tare-slurm)
else()
  message(STATUS "No libslurm headers: tare will call squeue, sinfo and scancel")
endif()
