file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)

add_library(finetile_objects OBJECT ${sources})
set_target_properties(finetile_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(finetile_objects PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(finetile_objects PUBLIC finetile_dependencies)

add_library(finetile SHARED $<TARGET_OBJECTS:finetile_objects>)
add_library(Finetile::finetile ALIAS finetile)
set_target_properties(finetile PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(finetile PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(finetile PRIVATE $<BUILD_INTERFACE:finetile_dependencies>)
target_link_options(finetile PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:--no-undefined)
