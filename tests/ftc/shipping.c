// What ftc compile makes can be shipped and debugged.
#include "shell.h"

static void set_up(void) {
  enter_folder();
  save("k.c", "#include <assert.h>\n"
              "typedef struct { int n; float by; } Scaling;\n"
              "static float twice(float x) { return 2 * x; }\n"
              "void scale(const Scaling *s, float *y) {\n"
              "  assert(s->n >= 0 && (s->n < 1000));\n"
              "  for (int i = 0; i < s->n; i++)\n"
              "    y[i] = y[i] > 0 ? twice(y[i]) * s->by : 0;\n"
              "}\n"
              "long total(const Scaling *s, int m, const short *x) {\n"
              "  long sum = 0;\n"
              "  for (int j = 0; j < m; j++)\n"
              "    sum += x[j] > s->n ? x[j] : 0;\n"
              "  return sum;\n"
              "}\n"
              "int width(void) {\n"
              "#if defined __AVX512F__\n  return 64;\n"
              "#elif defined __AVX2__\n  return 32;\n"
              "#else\n  return 16;\n#endif\n"
              "}\n");
  save("main.c", "#include \"k.h\"\n"
                 "#include <stdio.h>\n"
                 "int main(int argc, char **argv) {\n"
                 "  float y[37] = {[36] = 3};\n"
                 "  short x[37] = {50, [36] = 40};\n"
                 "  Scaling s = {argc > 1 ? -1 : 37, 5};\n"
                 "  scale(&s, argv ? y : 0);\n"
                 "  printf(\"%g %ld\\n\", y[36], total(&s, 37, x));\n"
                 "}\n");
}

TestSuite(shipping, .init = set_up, .fini = leave_folder);

#define BOTH "ftc compile k.c -f scale -f total -f twice --auto -a m=999 --threads 1 "
#define HEADER BOTH "-o k.h && "

Test(shipping, several_kernels_in_a_file) {
  EXPECT_RUN(
      HEADER
      "! grep 'twice(' k.h && " BOTH "-o one.o && " BOTH "-o out.c && "
      "gcc -O2 -Wall -Wextra -Werror -c out.c -o two.o && for o in one.o two.o; do "
      "gcc main.c $o && ./a.out && nm $o | grep -q ' t twice$' && nm -gj --defined-only $o; done",
      0, "30 90\nscale\ntotal\n30 90\nscale\ntotal\n");
  EXPECT_RUN("ftc compile k.c -f twice -o k.o && nm k.o", 0, "T twice");
}

Test(shipping, each_kernel_has_its_own_script) {
  save("i.sched", "vectorize(@i)\n");
  save("j.sched", "unroll(@j, 2)\n");
  EXPECT_RUN(
      HEADER
      "ftc compile k.c -f scale -s i.sched -f total -s j.sched -o k.o && gcc main.c k.o && ./a.out",
      0, "30 90");
  EXPECT_RUN("ftc compile k.c -s i.sched -f scale -f total -o k.o", 1, "@i");
}

Test(shipping, refusals) {
  EXPECT_RUN("ftc compile k.c -f scale -f scale -o k.o", 1, "would define `scale` twice");
  EXPECT_RUN("ftc compile k.c -f scale -f total --emit ir", 1, "shows one kernel");
  EXPECT_RUN("ftc compile k.c -f scale -f total -a q=1 -o k.o", 1, "q");
  EXPECT_RUN("ftc verify k.c -f scale -f total", 2, "given twice");
#define FOR_CPUS(list) "ftc compile k.c -f total --target x86_64 --cpu " list
  EXPECT_RUN(FOR_CPUS("haswell,znver3 -o k.o"), 1, "the same features");
  EXPECT_RUN(FOR_CPUS("haswell, -o k.o"), 2, "an empty name");
  EXPECT_RUN(FOR_CPUS("haswell,x86-64 -o out.c"), 1, "emit an object");
  save("bare.c", "int one(void) { return 1; }\n"); // AArch64's headers may not be installed
  EXPECT_RUN("ftc compile bare.c --target aarch64 --cpu generic,neoverse-v2 -o k.o", 1,
             "an object of its own");
}

#ifdef __x86_64__
Test(shipping, the_best_version_for_the_cpu_runs) {
  save("w.c", "int width(void);\n"
              "int main(void) {\n"
              "  return width() != (__builtin_cpu_supports(\"avx512vl\") ? 64\n"
              "                     : __builtin_cpu_supports(\"avx2\") ? 32 : 16);\n"
              "}\n");
  EXPECT_RUN(HEADER BOTH "-f width --cpu x86-64-v4,x86-64,sapphirerapids,haswell -g -o k.o && "
                         "gcc w.c k.o && ./a.out && gcc -static main.c k.o && ./a.out && "
                         "gcc -shared k.o -o k.so && gcc main.c ./k.so && ./a.out && "
                         "for r in xmm ymm zmm; do objdump -d k.o | grep -q $r || exit; done",
             0, "30 90\n30 90\n");
  // A CPU's name would allow instructions that are not tested for.
  EXPECT_RUN(BOTH "--cpu znver3,core2 --emit llvm | grep -c 'target-cpu\"=\"[^x]' || true", 0,
             "0\n");
}
#endif

Test(shipping, a_failed_assertion_prints_its_place) {
  static const char message[] = "k.c:5: scale: Assertion `s->n >= 0 && (s->n < 1000)' failed.\n";
  EXPECT_RUN(HEADER BOTH "-o k.o && gcc main.c k.o && ./a.out bad", 134, message);
  EXPECT_RUN(BOTH "-o out.c && clang-19 -Wall -Wextra -Werror main.c out.c && ./a.out bad", 134,
             message);
}

// The lines that the code of an object comes from, each once.
#define LINES_OF(object)                                                                           \
  "objdump -dl " object " | grep -o '[km]*\\.c:[0-9]*' | sort -u | tr '\\n' ' '"

Test(shipping, line_tables) {
  EXPECT_RUN("ftc compile k.c -f total --auto -g -o k.o && " LINES_OF("k.o"), 0, "k.c:11 k.c:12 ");
  EXPECT_RUN("addr2line -e k.o 0x$(nm k.o | sed -n 's/ T total//p')", 0, "/k.c:");
  EXPECT_RUN(
      "ftc compile k.c -f total --auto -g -o out.c && gcc -g -O2 -c out.c && " LINES_OF("out.o"), 0,
      "k.c:11 k.c:12 ");
  EXPECT_RUN("ftc compile k.c -f total -o k.o && ! grep -q debug_line k.o", 0, "");
  EXPECT_RUN("ftc cc --all gcc -O2 -g -DNDEBUG -c k.c && objdump -dl k.o | sed -n "
             "'/<__ft_total_11.*>:$/,/^$/p'",
             0, "k.c:12");
}

Test(shipping, a_debugger_sees_the_lines_of_a_jit_kernel) {
  EXPECT_RUN("ftc verify k.c -f total --auto -g -a m=100 -a s.n=0", 0, "");
  EXPECT_RUN(
      "gdb -q -batch -nx -ex 'set breakpoint pending on' -ex 'break k.c:12' -ex run -ex 'bt 1' "
      "--args ftc run k.c -f total -g -a m=100 -a s.n=0 2>&1",
      0, "total () at k.c:12");
  EXPECT_RUN("JITDUMPDIR=$PWD ftc run k.c -f total -g -a m=100 -a s.n=0 && grep -rl k.c .debug", 0,
             ".dump");
}
