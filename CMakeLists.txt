cmake_minimum_required(VERSION 3.21)
project(Finetile VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Checked loop schedules for tensor kernels written in C")

option(FT_DEVELOP "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FT_INSTALL "Add the rules that install and package Finetile" ${PROJECT_IS_TOP_LEVEL})
option(FT_PYTHON "Build the Python package, if Python is there" ${PROJECT_IS_TOP_LEVEL})
option(FT_WERROR "Treat warnings as errors" OFF)
option(FT_SANITIZE "Build with ASan and UBSan" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

foreach(folder tools/ftc tools/tuner)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

if(FT_PYTHON AND NOT FT_SANITIZE)
  add_subdirectory(python)
endif()

add_executable(Finetile::ftc ALIAS ftc)
include(cmake/FinetileKernel.cmake)
include(cmake/FinetileOptimize.cmake)
if(FT_INSTALL)
  include(cmake/Install.cmake)
endif()

if(FT_DEVELOP)
  enable_testing()
  foreach(folder tests examples bench)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endif()
