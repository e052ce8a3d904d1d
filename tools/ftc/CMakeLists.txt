# ftc is a client of the public headers and the shared library, like any other. The program itself is
# a launcher, which loads the module of commands if it needs the library.
set(common messages.c cc/words.c cc/process.c)
file(GLOB launcher CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} launcher.c cc/*.c)
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c cc/worker/*.c)
list(REMOVE_ITEM launcher ${common})
list(REMOVE_ITEM commands ${common} launcher.c)
set(CMAKE_C_VISIBILITY_PRESET hidden)

add_library(ftc_common OBJECT ${common})
target_link_libraries(ftc_common PUBLIC PkgConfig::FT_JANSSON ${CMAKE_DL_LIBS})
target_include_directories(ftc_common PUBLIC ${PROJECT_SOURCE_DIR}/include)
set_target_properties(ftc_common PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(ftc-commands MODULE ${commands})
target_link_libraries(ftc-commands PRIVATE ftc_common finetile ${OpenMP_C_LIBRARIES} m)
target_link_options(ftc-commands PRIVATE LINKER:--no-undefined)
set_target_properties(ftc-commands PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(ftc ${launcher})
target_link_libraries(ftc PRIVATE ftc_common)
target_compile_definitions(ftc PRIVATE COMMANDS_MODULE="$<TARGET_FILE_NAME:ftc-commands>")
add_dependencies(ftc ftc-commands)
if(FT_SANITIZE)
  # ASan calls dlopen for us, and only the old kind of search path applies to another's calls.
  target_link_options(ftc PRIVATE LINKER:--disable-new-dtags)
endif()
set_target_properties(ftc PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} BUILD_RPATH ${PROJECT_BINARY_DIR})
