# finetile_add_kernel(NAME [SOURCE] FILE.c
#                     [FUNCTION name] [SCHEDULE FILE.sched] [STRICT_FP]
#                     [AUTO [SIZES NAME=VALUE...]] [THREADS count] [CPU name] [TRIPLE triple]
#                     [DEFINITIONS NAME=VALUE...] [INCLUDE_DIRECTORIES folder...])
#
# Runs ftc during the build, and makes the static library NAME. Whatever links it can include
# "NAME.h", and needs neither Finetile nor LLVM when it runs.
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

function(finetile_add_kernel name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "AUTO;STRICT_FP"
                        "SOURCE;FUNCTION;SCHEDULE;THREADS;CPU;TRIPLE"
                        "SIZES;DEFINITIONS;INCLUDE_DIRECTORIES")
  set(source ${arg_SOURCE} ${arg_UNPARSED_ARGUMENTS})
  list(LENGTH source source_count)
  if(NOT source_count EQUAL 1 OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "finetile_add_kernel(${name}) takes one C file, and a value after each "
                        "keyword; it got: ${ARGN}")
  endif()
  get_filename_component(source "${source}" ABSOLUTE)

  list(TRANSFORM arg_DEFINITIONS PREPEND -D OUTPUT_VARIABLE preprocessing)
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    get_filename_component(folder "${folder}" ABSOLUTE)
    list(APPEND preprocessing "-I${folder}")
  endforeach()
  set(options ${preprocessing})
  set(schedule)
  if(DEFINED arg_SCHEDULE)
    get_filename_component(schedule "${arg_SCHEDULE}" ABSOLUTE)
    list(APPEND options -s "${schedule}")
  endif()
  if(DEFINED arg_FUNCTION)
    list(APPEND options -f "${arg_FUNCTION}")
  endif()
  if(DEFINED arg_THREADS)
    list(APPEND options --threads "${arg_THREADS}")
  endif()
  if(DEFINED arg_CPU)
    list(APPEND options --cpu "${arg_CPU}")
  endif()
  if(DEFINED arg_TRIPLE)
    list(APPEND options --target "${arg_TRIPLE}")
  endif()
  if(arg_AUTO)
    list(APPEND options --auto)
  endif()
  foreach(size IN LISTS arg_SIZES)
    list(APPEND options --arg "${size}")
  endforeach()
  if(arg_STRICT_FP)
    list(APPEND options --strict-fp)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.kernel")
  set(stem "${folder}/${name}")
  file(MAKE_DIRECTORY "${folder}")
  # The C compiler lists the headers that the source includes, so that a change to one is seen.
  add_custom_command(OUTPUT "${stem}.o" "${stem}.h"
    COMMAND Finetile::ftc compile "${source}" ${options} --emit obj -o "${stem}.o"
    COMMAND Finetile::ftc compile "${source}" ${options} --emit header -o "${stem}.h"
    COMMAND "${CMAKE_C_COMPILER}" -M -MQ "${stem}.o" -MF "${stem}.d" ${preprocessing}
            "-I$<JOIN:$<TARGET_PROPERTY:Finetile::finetile,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
            "${source}"
    DEPENDS Finetile::ftc Finetile::finetile "${source}" ${schedule}
    DEPFILE "${stem}.d"
    COMMENT "Compiling the kernel ${name} with ftc"
    COMMAND_EXPAND_LISTS VERBATIM)

  find_package(OpenMP REQUIRED QUIET COMPONENTS C)
  add_library(${name} STATIC "${stem}.o" "${stem}.h")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${name} INTERFACE ${OpenMP_C_LIBRARIES} m)
endfunction()

cmake_policy(POP)
