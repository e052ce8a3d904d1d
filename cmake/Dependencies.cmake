find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(FT_FFI REQUIRED IMPORTED_TARGET libffi)
pkg_check_modules(FT_JANSSON REQUIRED IMPORTED_TARGET jansson)

# Only LLVM's C API is used, so llvm-config says all that is needed and no C++ compiler is.
find_program(FT_LLVM_CONFIG NAMES llvm-config-19 REQUIRED)
execute_process(COMMAND ${FT_LLVM_CONFIG} --includedir
  OUTPUT_VARIABLE FT_LLVM_INCLUDE_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${FT_LLVM_CONFIG} --libdir
  OUTPUT_VARIABLE FT_LLVM_LIBRARY_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_library(FT_LLVM_LIBRARY NAMES LLVM-19 LLVM HINTS ${FT_LLVM_LIBRARY_DIR} REQUIRED)
find_library(FT_CLANG_LIBRARY NAMES clang-19 clang HINTS ${FT_LLVM_LIBRARY_DIR} REQUIRED)
find_program(FT_CLANG NAMES clang-19 REQUIRED) # it makes bitcode that the library carries

# libLLVM exports Polly's copy of isl, which would replace a shared libisl in any application
# that links LLVM first. A private static copy cannot be replaced.
find_library(FT_ISL_LIBRARY NAMES libisl.a REQUIRED)
find_library(FT_GMP_LIBRARY NAMES gmp REQUIRED)

add_library(finetile_dependencies INTERFACE)
target_include_directories(finetile_dependencies SYSTEM INTERFACE ${FT_LLVM_INCLUDE_DIR})
target_link_libraries(finetile_dependencies INTERFACE
  ${FT_ISL_LIBRARY} ${FT_GMP_LIBRARY} ${FT_CLANG_LIBRARY} ${FT_LLVM_LIBRARY}
  PkgConfig::FT_FFI PkgConfig::FT_JANSSON Threads::Threads
  m ${CMAKE_DL_LIBS})
