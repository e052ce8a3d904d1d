# ftc is a client of the public headers and the shared library, like any other.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(ftc ${sources})
target_link_libraries(ftc PRIVATE finetile PkgConfig::FT_JANSSON ${OpenMP_C_LIBRARIES} m)
set_target_properties(ftc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
