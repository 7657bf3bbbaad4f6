add_library(tare_kernels STATIC
  conformance/bench.cpp conformance/checks.cpp
  cpu/backend.cpp cpu/convolution.cpp cpu/copying.cpp cpu/loss.cpp cpu/memory.cpp cpu/normalization.cpp
  cpu/onednn_pass.cpp cpu/pooling.cpp cpu/response.cpp cpu/winograd.cpp)
# The first two let loops with comparisons and square roots be vectorised, and change no result.
target_compile_options(tare_kernels PRIVATE -fno-math-errno -fno-trapping-math $<$<CONFIG:Release>:-O3>)
set_source_files_properties(conformance/bench.cpp conformance/checks.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
# One target for each vector width. The kernels need that width at compile time, which rules out SVE.
target_compile_definitions(tare_kernels PUBLIC
  "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR)")
target_link_libraries(tare_kernels PUBLIC tare_options hwy::hwy PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
