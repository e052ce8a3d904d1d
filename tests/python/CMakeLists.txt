# The Python package. These are skipped where scripts/test has not installed what they need.
if(NOT TARGET finetile_python)
  return()
endif()

function(add_python_test name label)
  add_test(NAME python_${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${name} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(python_${name} PROPERTIES TIMEOUT 1800 LABELS ${label} SKIP_RETURN_CODE 77)
endfunction()

add_python_test(numpy python)
add_python_test(torch slow)
add_python_test(install slow)
add_python_test(wheel slow)
