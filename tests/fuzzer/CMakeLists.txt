# The schedule fuzzer; docs/fuzzing.md describes it.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(schedule_fuzzer ${sources})
target_link_libraries(schedule_fuzzer PRIVATE harness)
set_target_properties(schedule_fuzzer PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_test(NAME fuzzer COMMAND schedule_fuzzer --seed 1 --chains 400)
add_test(NAME fuzzer_object COMMAND schedule_fuzzer --seed 2 --chains 20 --backend object)
add_test(NAME fuzzer_c COMMAND schedule_fuzzer --seed 3 --chains 20 --backend c)
add_test(NAME fuzzer_long COMMAND schedule_fuzzer --seed 1000 --chains 800 --every-step)
set_tests_properties(fuzzer fuzzer_object fuzzer_c PROPERTIES TIMEOUT 600 LABELS c)
set_tests_properties(fuzzer_long PROPERTIES TIMEOUT 3600 LABELS slow)

# isl's scheduler can run without end on nests like these. The last step must be refused in time.
add_test(NAME runaway_search
  COMMAND schedule_fuzzer --replay ${PROJECT_SOURCE_DIR}/tests/fixtures/runaway_search)
set_tests_properties(runaway_search PROPERTIES TIMEOUT 600 LABELS slow
  PASS_REGULAR_EXPRESSION "pluto_fuse.*unproved: ")

# Steps on top of time tiling, whose bounds grow very long.
add_test(NAME slow_auto_schedule
  COMMAND schedule_fuzzer --replay ${PROJECT_SOURCE_DIR}/tests/fixtures/slow_auto_schedule)
set_tests_properties(slow_auto_schedule PROPERTIES TIMEOUT 600 LABELS slow)
add_test(NAME slow_lowering COMMAND ftc compile slow_lowering.c -s slow_lowering.sched
  -o ${CMAKE_CURRENT_BINARY_DIR}/slow_lowering.o
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/fixtures)
set_tests_properties(slow_lowering PROPERTIES TIMEOUT 600 LABELS slow)
