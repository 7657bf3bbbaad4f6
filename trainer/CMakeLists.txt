add_library(tare_trainer STATIC
  data/dataset.cpp data/hdf5.cpp data/idx.cpp data/loader.cpp data/synthetic.cpp
  exchange/allreduce.cpp exchange/world.cpp
  model/activation_layout.cpp model/fusion.cpp model/graph.cpp model/inception.cpp model/models.cpp
  model/network.cpp model/weight_file.cpp model/weight_layout.cpp
  dry_run.cpp kernel_file.cpp options.cpp profile.cpp record.cpp training.cpp workload.cpp)
target_link_libraries(tare_trainer
  PUBLIC tare_kernels tare_runlog
  PRIVATE CLI11::CLI11 MPI::MPI_CXX Threads::Threads ZLIB::ZLIB)

add_executable(tare-train main.cpp)
target_link_libraries(tare-train PRIVATE tare_trainer)
install(TARGETS tare-train)
