# A project of someone else's. With FINETILE_GIT it fetches Finetile; otherwise it finds it.
cmake_minimum_required(VERSION 3.21)
project(User C)

if(FINETILE_GIT)
  include(FetchContent)
  FetchContent_Declare(Finetile GIT_REPOSITORY ${FINETILE_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(Finetile)
else()
  find_package(Finetile 0.1 REQUIRED)
endif()

add_executable(jit jit.c)
target_link_libraries(jit PRIVATE Finetile::finetile)

finetile_add_kernel(scale scale.c SCHEDULE scale.sched AUTO SIZES n=100 DEFINITIONS OFFSET=1)
add_executable(ahead ahead.c)
target_link_libraries(ahead PRIVATE scale)

add_executable(whole whole.c)
target_compile_options(whole PRIVATE -O2)
finetile_optimize(whole REPORT)
