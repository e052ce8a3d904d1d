# Each file is a libFuzzer target, build-fuzz/tests/fuzz/fuzz_NAME, which scripts/fuzz builds and
# runs. Any other build only compiles them, so that they keep up with the library.
file(GLOB targets CONFIGURE_DEPENDS *.c)

if(NOT CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  add_library(fuzz_targets OBJECT ${targets})
  target_link_libraries(fuzz_targets PRIVATE finetile_internal)
  return()
endif()

foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE finetile_internal)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
