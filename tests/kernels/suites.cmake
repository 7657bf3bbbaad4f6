tare_add_suites(kernels SUITES conformance gpu_reports)
target_sources(test-kernels PRIVATE "${PROJECT_SOURCE_DIR}/kernels/cuda/reports.cpp")

add_test(NAME kernels.conformance.avx2 COMMAND test-kernels --run_test=conformance_test)
set_tests_properties(kernels.conformance.avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2 LABELS kernels)

if(TARE_HAS_CUDA)
  # In a folder that no program looks in, unless a test names it.
  add_library(tare-cuda-emulated MODULE EXCLUDE_FROM_ALL
    kernels/emulator/cublas.cpp kernels/emulator/cudnn.cpp kernels/emulator/launch.cpp kernels/emulator/nccl.cpp
    kernels/emulator/runtime.cpp)
  target_link_libraries(tare-cuda-emulated PRIVATE tare_cuda_host MPI::MPI_CXX)
  target_link_options(tare-cuda-emulated PRIVATE LINKER:--no-undefined)
  target_compile_options(tare-cuda-emulated PRIVATE -fno-strict-aliasing)
  set_target_properties(tare-cuda-emulated PROPERTIES
    OUTPUT_NAME tare-cuda LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/emulated")
  add_dependencies(tests tare-cuda-emulated)
endif()
