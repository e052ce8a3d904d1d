# One test for each page.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page ${pages})
  get_filename_component(name ${page} NAME_WE)
  add_test(NAME docs_${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${page})
  set_tests_properties(docs_${name} PROPERTIES TIMEOUT 120 LABELS docs)
endforeach()

add_test(NAME docs_current
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/current ${PROJECT_SOURCE_DIR} $<TARGET_FILE:ftc>)
set_tests_properties(docs_current PROPERTIES TIMEOUT 120 LABELS docs)
