# The differential fuzzer; docs/fuzzing.md describes it. It is a client of the shared library.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(differential_fuzzer ${sources})
target_link_libraries(differential_fuzzer PRIVATE finetile ${OpenMP_C_LIBRARIES} ${CMAKE_DL_LIBS} m)
# The code that gcc compiles calls functions of the fuzzer.
set_target_properties(differential_fuzzer PROPERTIES ENABLE_EXPORTS ON
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_test(NAME differential COMMAND differential_fuzzer --seed 1 --kernels 1000 --seconds 60)
add_test(NAME differential_gpu COMMAND differential_fuzzer --gpu --seed 2 --kernels 200 --seconds 30)

# Cases that once failed.
file(GLOB found CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/fixtures/differential/*.c)
add_test(NAME differential_found COMMAND differential_fuzzer --replay ${found})
set_tests_properties(differential differential_gpu differential_found PROPERTIES TIMEOUT 900 LABELS c
  ENVIRONMENT OMP_WAIT_POLICY=passive)
