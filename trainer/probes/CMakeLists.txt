add_executable(tare-probe main.cpp node.cpp ../exchange/ping.cpp)
target_link_libraries(tare-probe PRIVATE tare_trainer MPI::MPI_CXX Threads::Threads)
install(TARGETS tare-probe)
