tare_add_suites(kernels SUITES conformance)

add_test(NAME kernels.conformance.avx2 COMMAND test-kernels)
set_tests_properties(kernels.conformance.avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2 LABELS kernels)
