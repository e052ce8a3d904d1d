add_library(tuner_hazards MODULE hazards/hazards.c)
set_target_properties(tuner_hazards PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# Its crash must reach the tuner as the signal that it is.
target_compile_options(tuner_hazards PRIVATE -fno-sanitize=all)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_criterion_test(tuner ${sources} ../ftc/shell.c)
add_dependencies(test_tuner ftc ft-tune-worker tuner_hazards)

if(TARGET ft-tune-mpi AND MPIEXEC_EXECUTABLE AND NOT FT_SANITIZE)
  add_test(NAME tuner_mpi
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/two_ranks ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:ftc>)
  set_tests_properties(tuner_mpi PROPERTIES TIMEOUT 600 LABELS slow)
endif()
