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

# It also carries the host's side of a GPU call as bitcode, for the objects that it emits.
set(paths host.h driver.h host.c arrays.c reads.c stream.c driver.c cuda.c)
list(TRANSFORM paths PREPEND ${PROJECT_SOURCE_DIR}/src/runtime/gpu/)
list(TRANSFORM paths PREPEND --include= OUTPUT_VARIABLE includes)
add_custom_command(OUTPUT gpu_host_bitcode.c
  COMMAND ${FT_CLANG} -std=c11 -Os -fPIC -fcf-protection=none -D_GNU_SOURCE -DFT_IN_OBJECT
          -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src ${includes}
          -emit-llvm -c -xc /dev/null -o gpu_host.bc
  COMMAND ${CMAKE_COMMAND} -DINPUT=gpu_host.bc -DOUTPUT=gpu_host_bitcode.c
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedBitcode.cmake
  DEPENDS ${paths} ${PROJECT_SOURCE_DIR}/src/lower/device/array_uses.h
          ${PROJECT_SOURCE_DIR}/cmake/EmbedBitcode.cmake)
target_sources(finetile_objects PRIVATE ${PROJECT_BINARY_DIR}/gpu_host_bitcode.c)
