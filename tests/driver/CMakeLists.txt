# The host's side of a GPU call, against a stand-in for NVIDIA's driver.
add_library(stand_in_driver SHARED stand_in.c)
target_include_directories(stand_in_driver PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_in)
# Programs without a sanitizer load it too.
target_compile_options(stand_in_driver PRIVATE -fno-sanitize=all)
target_link_options(stand_in_driver PRIVATE -fno-sanitize=all)

add_criterion_test(driver calls.c interface.c)
add_dependencies(test_driver stand_in_driver ft-tune-worker)
