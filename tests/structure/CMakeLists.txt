add_test(NAME structure COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${PROJECT_SOURCE_DIR})
set_tests_properties(structure PROPERTIES TIMEOUT 120 LABELS docs)
