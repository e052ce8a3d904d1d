file(GLOB sources CONFIGURE_DEPENDS *.c)
add_criterion_test(codegen ${sources})

# Every kernel by every route, more values for the vector maths, and AArch64 under qemu.
add_test(NAME codegen_slow COMMAND test_codegen --jobs 1)
set_tests_properties(codegen_slow PROPERTIES ENVIRONMENT FT_TEST_SLOW=1 TIMEOUT 1800 LABELS slow)
