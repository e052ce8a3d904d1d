set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
# Without contraction, the interpreter and the C references round as strict mode does.
add_compile_options(-Wall -Wextra -ffp-contract=off)
# Option structs are zero by default, and a guard reads no local after it has caught a failure.
add_compile_options(-Wno-missing-field-initializers $<$<C_COMPILER_ID:GNU>:-Wno-clobbered>)

if(FT_WERROR)
  add_compile_options(-Werror)
endif()

if(FT_SANITIZE)
  # Kernels may have zero extents, which the VLA check would report in their C references.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=vla-bound
                      -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
