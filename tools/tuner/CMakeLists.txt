# What the tuner loads at run time. It looks beside the library, where these are built, and then in
# the folder that they are installed in.
set(companions ${CMAKE_INSTALL_LIBEXECDIR}/finetile)
file(RELATIVE_PATH from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/finetile)
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_LIBEXECDIR}/finetile ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/tuner/launch.c TARGET_DIRECTORY finetile_objects
  PROPERTIES COMPILE_DEFINITIONS COMPANION_FOLDER="${from_library}")

add_executable(ft-tune-worker worker.c)
target_link_libraries(ft-tune-worker PRIVATE finetile)
set_target_properties(ft-tune-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH "$ORIGIN/${to_library};$ORIGIN")
add_dependencies(ftc ft-tune-worker)
if(FT_INSTALL)
  install(TARGETS ft-tune-worker DESTINATION ${companions})
endif()

option(FT_MPI "Let tuning run under mpirun, if MPI is installed" ON)
find_program(FT_MPI_COMPILER mpicc)
if(FT_MPI AND FT_MPI_COMPILER)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(FT_MPI AND MPI_C_FOUND)
  add_library(ft-tune-mpi MODULE mpi.c)
  target_include_directories(ft-tune-mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(ft-tune-mpi PRIVATE MPI::MPI_C)
  set_target_properties(ft-tune-mpi PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(ftc ft-tune-mpi)
  if(FT_INSTALL)
    install(TARGETS ft-tune-mpi DESTINATION ${companions})
  endif()
endif()
