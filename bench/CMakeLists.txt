# Each bench/NAME.c is a program, build/bench/bin/NAME, built with the timing code in common/. A folder
# with a CMakeLists.txt of its own calls add_benchmark itself. scripts/bench runs them.
add_library(bench_common STATIC common/bench.c ${PROJECT_SOURCE_DIR}/src/support/svg.c)
target_include_directories(bench_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_common PUBLIC finetile m)

# In one generated file, so that all other objects are the same in every build folder.
configure_file(common/paths.c.in paths.c)
target_sources(bench_common PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/paths.c)

# add_benchmark(NAME SOURCE...) makes the target bench_NAME.
function(add_benchmark name)
  add_executable(bench_${name} ${ARGN})
  target_link_libraries(bench_${name} PRIVATE bench_common)
  set_target_properties(bench_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
endfunction()

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(entry ${entries})
  if(entry MATCHES "^(.+)\\.c$")
    add_benchmark(${CMAKE_MATCH_1} ${entry})
  elseif(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${entry}/CMakeLists.txt)
    add_subdirectory(${entry})
  endif()
endforeach()
