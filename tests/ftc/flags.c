// A C compiler's flags, and the target, decide what the text means.
#include "shell.h"

TestSuite(flags, .init = enter_folder, .fini = leave_folder);

Test(flags, reach_the_preprocessor_in_order) {
  save("k.c", "#include <width.h>\n"
              "long k(void) {\n#ifdef GONE\n  return -1;\n#endif\n"
              "  return __STDC_VERSION__ + WIDTH * FIRST + _OPENMP;\n}\n");
  save("first.h", "#define FIRST 1000000\n");
  EXPECT_RUN("mkdir inc && echo '#define WIDTH 7' > inc/width.h && ftc run k.c -std=c11 -DGONE"
             " -UGONE -include first.h -isystem inc -g -O2 -Wall -Werror -fPIC -funroll-loops"
             " -fopenmp -fno-tree-vectorize -pedantic",
             0, "7402623");
}

Test(flags, short_options_keep_their_meaning) {
  save("k.c", "int one(void) { return 1; }\nint two(void) { return 22; }\n");
  save("td", "");
  EXPECT_RUN("ftc run k.c -ftwo -std", 0, "22");
  EXPECT_RUN("ftc run k.c -f two -include", 2, "must be followed");
}

Test(flags, change_types) {
  save("k.c", "enum e { A };\nstruct s { char c; int i; };\n"
              "int k(int x) { return (char)x * 100 + sizeof(enum e) * 10 + sizeof(struct s); }\n");
  EXPECT_RUN("ftc run k.c -a x=200 -fsigned-char", 0, "-5552");
  EXPECT_RUN("ftc run k.c -a x=200 -funsigned-char -fshort-enums -fpack-struct", 0, "20015");
}

Test(flags, the_target_and_the_cpu_have_their_macros) {
  save("k.c", "int k(void) {\n#if defined(__AVX2__)\n  return 111;\n#elif defined(__aarch64__)\n"
              "  return (char)222;\n#else\n  return 333;\n#endif\n}\n");
  EXPECT_RUN("ftc compile k.c --emit ir --target x86_64 --cpu x86-64-v3", 0, "111");
  EXPECT_RUN("ftc compile k.c --emit ir --target x86_64 -march=haswell", 0, "111");
  EXPECT_RUN("ftc compile k.c --emit ir --target x86_64 --cpu x86-64 -mavx2", 0, "111");
  EXPECT_RUN("ftc compile k.c --emit ir --target x86_64 --cpu x86-64", 0, "333");
  EXPECT_RUN("ftc compile k.c --emit ir --target aarch64-linux-gnu", 0, "222");
}

Test(flags, refusals) {
  save("k.c", "int k(void) { return 1; }\n");
  EXPECT_RUN("ftc run k.c -m32", 1, "cannot follow the compiler's flag `-m32`");
  EXPECT_RUN("ftc run k.c -fsingle-precision-constant", 1, "cannot follow");
  EXPECT_RUN("ftc run k.c -std=c++17", 1, "c++17");
}
