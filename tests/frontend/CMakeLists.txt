file(GLOB sources CONFIGURE_DEPENDS *.c)
add_criterion_test(frontend ${sources})
set_source_files_properties(other_rules.c PROPERTIES
  COMPILE_OPTIONS "-funsigned-char;-fshort-enums;-fwrapv;-fno-strict-aliasing")
