# The schedule fuzzer; docs/fuzzing.md describes it.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(schedule_fuzzer ${sources})
target_link_libraries(schedule_fuzzer PRIVATE harness)
set_target_properties(schedule_fuzzer PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_test(NAME fuzzer COMMAND schedule_fuzzer --seed 1 --chains 400)
add_test(NAME fuzzer_object COMMAND schedule_fuzzer --seed 2 --chains 20 --backend object)
add_test(NAME fuzzer_c COMMAND schedule_fuzzer --seed 3 --chains 20 --backend c)
add_test(NAME fuzzer_gpu COMMAND schedule_fuzzer --seed 4 --chains 300 --backend emulator)
add_test(NAME fuzzer_long COMMAND schedule_fuzzer --seed 1000 --chains 800 --every-step)
set_tests_properties(fuzzer fuzzer_object fuzzer_c fuzzer_gpu PROPERTIES TIMEOUT 600 LABELS c)
set_tests_properties(fuzzer_long PROPERTIES TIMEOUT 3600 LABELS slow)

# isl's scheduler never ends on the last step, which must be refused in time.
add_test(NAME runaway_search
  COMMAND schedule_fuzzer --replay ${PROJECT_SOURCE_DIR}/tests/fixtures/runaway_search)
set_tests_properties(runaway_search PROPERTIES TIMEOUT 600 LABELS slow
  PASS_REGULAR_EXPRESSION "pluto_fuse.*no schedule within its budget")

# Steps on top of time tiling, whose bounds grow very long.
add_test(NAME slow_auto_schedule
  COMMAND schedule_fuzzer --replay ${PROJECT_SOURCE_DIR}/tests/fixtures/slow_auto_schedule)
set_tests_properties(slow_auto_schedule PROPERTIES TIMEOUT 600 LABELS slow)
add_test(NAME slow_lowering
  COMMAND schedule_fuzzer --replay ${PROJECT_SOURCE_DIR}/tests/fixtures/slow_lowering)
set_tests_properties(slow_lowering PROPERTIES TIMEOUT 600 LABELS slow)

# On a GPU: barriers in twenty loops, a copy of cells with 64 quotients in their bounds, and the
# emulation of a guard with thousands of terms. Each once took more than the fuzzer allows.
foreach(name deep_launch many_quotients long_guard)
  add_test(NAME ${name} COMMAND schedule_fuzzer --replay ${PROJECT_SOURCE_DIR}/tests/fixtures/${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 LABELS slow)
endforeach()

# A vector of every other cell must not load those between, which the next thread of a GPU writes.
add_test(NAME interleaved_threads
  COMMAND schedule_fuzzer --replay ${PROJECT_SOURCE_DIR}/tests/fixtures/interleaved_threads)

# In emitted C, a masked store of narrowed lanes must not touch the page after the array's end.
add_test(NAME narrowed_tail
  COMMAND schedule_fuzzer --replay ${PROJECT_SOURCE_DIR}/tests/fixtures/narrowed_tail)

# Each prefetch loads the array to find its addresses, which the next must not ask for in turn.
add_test(NAME stacked_prefetches
  COMMAND schedule_fuzzer --replay ${PROJECT_SOURCE_DIR}/tests/fixtures/stacked_prefetches)
set_tests_properties(stacked_prefetches PROPERTIES TIMEOUT 600 LABELS slow)
