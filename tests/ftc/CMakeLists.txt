file(GLOB sources CONFIGURE_DEPENDS *.c)
add_criterion_test(ftc ${sources})
add_dependencies(test_ftc ftc)
