# The suite on a GPU. `gpu_suite` needs no card; `gpu_pack` is a part of scripts/gpu-check.
add_benchmark(gpu_suite emulate.c)
target_link_libraries(bench_gpu_suite PRIVATE bench_suite_cases)
add_test(NAME gpu_suite COMMAND bench_gpu_suite)
set_tests_properties(gpu_suite PROPERTIES TIMEOUT 1800 LABELS gpu)

add_executable(gpu_pack pack.c)
target_link_libraries(gpu_pack PRIVATE bench_suite_cases PkgConfig::FT_JANSSON)
set_target_properties(gpu_pack PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_test(NAME gpu_check COMMAND ${PROJECT_SOURCE_DIR}/scripts/gpu-check --rehearse
  --out ${CMAKE_CURRENT_BINARY_DIR}/rehearsal spmv softmax cholesky exact_bf16)
set_tests_properties(gpu_check PROPERTIES TIMEOUT 1800 LABELS slow RUN_SERIAL ON)

# It needs only two programs of NVIDIA's packages, and nothing that those require.
add_test(NAME gpu_code COMMAND ${PROJECT_SOURCE_DIR}/scripts/bench gpu_code)
set_tests_properties(gpu_code PROPERTIES TIMEOUT 3600 LABELS slow RUN_SERIAL ON
  ENVIRONMENT PIP_NO_DEPS=1)
