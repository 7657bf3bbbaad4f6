add_library(tare_kernels STATIC
  cpu/backend.cpp cpu/convolution.cpp cpu/loss.cpp cpu/memory.cpp cpu/normalization.cpp
  cpu/onednn_sequence.cpp cpu/pooling.cpp)
# The first two let loops with comparisons and square roots be vectorised, and change no result.
target_compile_options(tare_kernels PRIVATE -fno-math-errno -fno-trapping-math $<$<CONFIG:Release>:-O3>)
target_link_libraries(tare_kernels PUBLIC tare_options PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
