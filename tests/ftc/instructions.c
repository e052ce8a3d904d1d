// Listing and verifying instructions.
#include "shell.h"

static void set_up(void) {
  enter_folder();
  save("own.c", "#include <ft/language.h>\n"
                "#include <stdint.h>\n"
                "static void most(uint8_t r[16], const uint8_t a[16], const uint8_t b[16]) {\n"
                "  for (int i = 0; i < 16; i++) r[i] = a[i] > b[i] ? a[i] : b[i];\n"
                "}\n"
                "FT_INSTRUCTION(most, \"\", 0.5, FORM, \"\");\n"
                "void f(int n, const uint8_t x[n], const uint8_t y[n], uint8_t z[n]) {\n"
                "  L: for (int i = 0; i < n; i++) z[i] = x[i] < y[i] ? y[i] : x[i];\n"
                "}\n");
  save("own.sched", "tensorize(L, most)\n");
}

TestSuite(instructions, .init = set_up, .fini = leave_folder);

Test(instructions, stars_follow_the_cpu) {
  EXPECT_RUN("ftc instructions --target x86_64 --cpu znver5", 0, "* avx512vnni_dot_u8_i8 ");
  EXPECT_RUN("ftc instructions --target x86_64 --cpu skylake-avx512", 0, "  avx512vnni_dot_u8_i8 ");
  EXPECT_RUN("ftc instructions --target aarch64 --cpu neoverse-v2", 0, "* neon_matmul_i8 ");
  EXPECT_RUN("ftc instructions neon_dot_u8", 0, "features: dotprod");
  EXPECT_RUN("ftc instructions own.c -D 'FORM=\"llvm.umax.v16i8\"'", 0, "* most ");
}

Test(instructions, verify_finds_a_wrong_intrinsic) {
  EXPECT_RUN("ftc verify own.c -s own.sched -a n=99 -D 'FORM=\"llvm.umax.v16i8\"'", 0,
             "the instruction most agrees with its meaning");
  EXPECT_RUN("ftc verify own.c -s own.sched -a n=99 -D 'FORM=\"llvm.smax.v16i8\"'", 1,
             "and its meaning");
}
