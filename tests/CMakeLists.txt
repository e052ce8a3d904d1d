# Each folder is one Criterion program, build/tests/test_FOLDER, unless it has a CMakeLists.txt
# of its own. Tests link the library's objects, so they may use internal headers.
pkg_check_modules(FT_CRITERION REQUIRED IMPORTED_TARGET criterion)

add_library(finetile_internal STATIC)
target_link_libraries(finetile_internal PUBLIC finetile_objects ${OpenMP_C_LIBRARIES})

file(GLOB harness CONFIGURE_DEPENDS harness/*.c)
add_library(harness STATIC ${harness})
target_include_directories(harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(harness PUBLIC finetile_internal PkgConfig::FT_CRITERION)

# In one generated file, so that all other objects are the same in every build folder.
configure_file(harness/paths.c.in paths.c)
target_sources(harness PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/paths.c)

function(add_criterion_test name)
  add_executable(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE harness)
  set_target_properties(test_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND test_${name} --jobs 1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 LABELS c)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders harness fixtures CMakeLists.txt)
foreach(folder ${folders})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  elseif(sources)
    add_criterion_test(${folder} ${sources})
  endif()
endforeach()
