file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)

add_library(finetile_objects OBJECT ${sources})
set_target_properties(finetile_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(finetile_objects PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(finetile_objects PUBLIC finetile_dependencies)

add_library(finetile SHARED $<TARGET_OBJECTS:finetile_objects> cmake/local_stderr.c)
add_library(Finetile::finetile ALIAS finetile)
set_target_properties(finetile PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(finetile PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(finetile PRIVATE $<BUILD_INTERFACE:finetile_dependencies>)
target_link_options(finetile PRIVATE LINKER:--wrap=stderr
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:--no-undefined)

# The front end carries the public headers, so kernels find <ft/...> wherever the library is.
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/ft/*)
add_custom_command(OUTPUT public_headers.c
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/include/ft -DOUTPUT=public_headers.c
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake
  DEPENDS ${public_headers} ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake)
target_sources(finetile_objects PRIVATE ${PROJECT_BINARY_DIR}/public_headers.c)
set_source_files_properties(src/frontend/unit.c PROPERTIES
  COMPILE_DEFINITIONS CLANG_RESOURCE_DIR="${FT_LLVM_LIBRARY_DIR}/clang/19")
