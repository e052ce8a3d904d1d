# Finetile as other projects meet it: its shared library, its headers, and its packages.
if(NOT FT_SANITIZE)
  function(add_package_test name label)
    add_test(NAME package_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${name}
             ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
    set_tests_properties(package_${name} PROPERTIES TIMEOUT 1800 LABELS ${label})
  endfunction()

  add_package_test(exports package)
  add_package_test(symbols package)
  add_package_test(headers package)
  add_package_test(openmp package)
  if(FT_INSTALL)
    add_package_test(installed package)
    add_package_test(deb slow)
  endif()
  add_package_test(fetched slow)
endif()

# libLLVM exports a copy of isl, and comes first in this program's search order.
add_executable(test_llvm_first llvm_first.c)
target_include_directories(test_llvm_first SYSTEM PRIVATE ${FT_LLVM_INCLUDE_DIR})
target_link_libraries(test_llvm_first PRIVATE ${FT_LLVM_LIBRARY} finetile)
add_test(NAME llvm_first COMMAND test_llvm_first)
set_tests_properties(llvm_first PROPERTIES LABELS c)
