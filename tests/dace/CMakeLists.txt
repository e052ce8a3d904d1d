# Exported graphs in the real DaCe.
if(NOT FT_SANITIZE)
  add_test(NAME dace COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check)
  add_test(NAME dace_suite COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check --suite)
  set_tests_properties(dace dace_suite PROPERTIES
    ENVIRONMENT FT_BUILD=${PROJECT_BINARY_DIR} RESOURCE_LOCK venv-dace TIMEOUT 1800)
  set_tests_properties(dace_suite PROPERTIES LABELS slow)
endif()
