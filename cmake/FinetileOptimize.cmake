# finetile_optimize(TARGET [REPORT] [THREADS count])
#
# Compiles the target's C sources through `ftc cc`. A launcher that the target has already, such as
# ccache, still stands before the compiler.
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

function(finetile_optimize target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "REPORT" "THREADS" "")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "finetile_optimize(${target}) takes REPORT and THREADS count; it got: ${ARGN}")
  endif()
  # A launcher cannot be a generator expression before CMake 3.25.
  get_target_property(is_imported Finetile::ftc IMPORTED)
  if(is_imported)
    get_target_property(launcher Finetile::ftc LOCATION)
  else()
    get_target_property(folder Finetile::ftc RUNTIME_OUTPUT_DIRECTORY)
    set(launcher "${folder}/ftc")
    add_dependencies(${target} ftc)
  endif()
  list(APPEND launcher cc)
  if(arg_REPORT)
    list(APPEND launcher --report)
  endif()
  if(DEFINED arg_THREADS)
    list(APPEND launcher --threads "${arg_THREADS}")
  endif()
  get_property(earlier TARGET ${target} PROPERTY C_COMPILER_LAUNCHER)
  set_property(TARGET ${target} PROPERTY C_COMPILER_LAUNCHER ${launcher} ${earlier})
endfunction()

cmake_policy(POP)
