# The finetile package: Python over ctypes, and one small extension for calls. In a build folder it
# is python/finetile, with links to the sources. In a wheel the library lies inside it.
if(SKBUILD)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(NOT Python_FOUND)
  message(STATUS "Without the headers of Python 3.11 or later, the Python package is left out")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/finetile)
add_library(finetile_python MODULE native/caller.c native/tensors.c)
target_link_libraries(finetile_python PRIVATE finetile Python::Module)
target_compile_definitions(finetile_python PRIVATE Py_LIMITED_API=0x030b0000)
set_target_properties(finetile_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
  C_VISIBILITY_PRESET hidden)
add_dependencies(finetile_python ft-tune-worker)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/finetile
  finetile/*.py finetile/*.pyi finetile/py.typed)
foreach(module ${modules})
  get_filename_component(folder ${package}/${module} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/finetile/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  # A wheel holds no links, so the library has only the name that programs ask for.
  set_target_properties(finetile PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  # Through this the library finds the copy of OpenMP that scripts/wheel adds under another name.
  add_library(ft-openmp MODULE native/openmp.c)
  target_link_libraries(ft-openmp PRIVATE ${OpenMP_C_LIBRARIES})
  set_target_properties(ft-openmp PROPERTIES PREFIX "")
  # auditwheel refuses a module that names no C library, and the optimised one calls none.
  target_link_options(finetile_python PRIVATE LINKER:--no-as-needed)
  set(parts finetile finetile_python ft-tune-worker ftc ftc-commands ft-openmp)
  set_target_properties(${parts} PROPERTIES INSTALL_RPATH "$ORIGIN")
  add_dependencies(finetile_python ftc ft-openmp)
  install(TARGETS ${parts} LIBRARY DESTINATION finetile NAMELINK_SKIP RUNTIME DESTINATION finetile)
  install(FILES finetile_ftc.py DESTINATION .)
endif()
