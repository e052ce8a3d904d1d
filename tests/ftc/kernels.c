// The commands that work on C files.
#include "shell.h"

static void set_up(void) {
  enter_folder();
  save("k.c", "#include \"k.h\"\n"
              "static void clear(int *y) { Z: *y = 0; }\n"
              "void rows(int m, int n, const int x[restrict m][n], int y[restrict m]) {\n"
              "  Li: Outer: for (int i = 0; i < m; i++) {\n"
              "    clear(&y[i]);\n"
              "    for (int j = 0; j < n; j++) y[i] += SCALE * x[i][j];\n"
              "  }\n"
              "}\n");
  save("k.h", "#ifndef SCALE\n#define SCALE 1\n#endif\n");
  save("k.sched", "io, ii = split(Li, 2)\nparallelize(io)\nvectorize(@j)\n");
  save("many.c", "#include <ft/language.h>\n"
                 "void count(int n, int x[2][n]) {\n"
                 "  for (int i = 0; i < 2 * n; i++) x[i / n][i % n] = i;\n"
                 "}\n"
                 "void scan(int n, int *x) { L: for (int i = 1; i < n; i++) x[i] += x[i - 1]; }\n"
                 "void liar(int n, int *x) {\n"
                 "  L: for (int i = 1; i < n; i++) { ft_no_deps(x); x[i] += x[i - 1]; }\n"
                 "}\n"
                 "void past(int n, int x[n]) { for (int i = 0; i <= n; i++) x[i] = 0; }\n"
                 "float half(float x) { return x / 2; }\n"
                 "int ratio(int x, int y) { return x / y; }\n"
                 "int length(const char *s) { int n = 0; while (s[n]) n++; return n; }\n");
  save("vector.sched", "vectorize(L)\n");
}

TestSuite(kernels, .init = set_up, .fini = leave_folder);

Test(kernels, usage) {
  EXPECT_RUN("ftc", 2, "usage: ftc");
  EXPECT_RUN("ftc --version", 0, "ftc 0.");
  EXPECT_RUN("ftc frobnicate", 2, "unknown command");
  EXPECT_RUN("for c in $(ftc --help | sed -n 's/^  \\([a-z]*\\) .*/\\1/p'); do"
             "  ftc $c --help | grep -q \"^usage: ftc $c\" || exit; echo $c; done",
             0, "compile\nselect\nrun\nverify\nbench\n");
  EXPECT_RUN("ftc select k.c", 2, "SELECTOR is missing");
  EXPECT_RUN("ftc select k.c Li extra", 2, "unexpected argument");
  EXPECT_RUN("ftc verify k.c --fast", 2, "unknown option `--fast`");
  EXPECT_RUN("ftc verify k.c -s", 2, "must be followed");
  EXPECT_RUN("ftc verify k.c --arg m", 2, "NAME=VALUE");
  EXPECT_RUN("ftc verify k.c --arg m=1 --arg m=2", 2, "twice");
  EXPECT_RUN("ftc bench k.c --seconds soon", 2, "takes a number");
  EXPECT_RUN("ftc compile k.c --emit exe -o k", 2, "obj, c");
  EXPECT_RUN("ftc steps split", 0, "outer, inner = split(");
  json_decref(shell_json("ftc steps --json"));
}

Test(kernels, select) {
  cr_expect_str_eq(shell("ftc select k.c '->|'")->out,
                   "#2\t<Store>\tZ\tk.c:2\n#4\t<ReduceTo>\t\tk.c:6\n");
  cr_expect_str_eq(shell("ftc select k.c '->>Z&<For>'")->out, "#1\t<For>\tLi,Outer\tk.c:4\n");
  EXPECT_RUN("ftc select -s k.sched k.c ii", 0, "\t<For>\tii,$split.1{Li}\tk.c:4\n");
  EXPECT_RUN("ftc select k.c Nope | wc -c", 0, "0\n");
  EXPECT_RUN("ftc select k.c 'Li<-|'", 1, "Li<-|\n    ^");
  EXPECT_RUN("ftc select many.c L", 1, "scan");
  EXPECT_RUN("ftc select absent.c L", 1, "absent.c: error: cannot read");
  EXPECT_RUN("ftc select k.c Li >/dev/full", 1, "cannot write");
  json_t *matches = shell_json("ftc select k.c @j --json");
  cr_expect_eq(json_integer_value(json_object_get(json_array_get(matches, 0), "parent")), 1);
  json_decref(matches);
}

Test(kernels, compile) {
  save("main.c", "#include \"rows.h\"\n"
                 "int main(void) {\n"
                 "  const int x[3][2] = {{1, 2}, {3, 4}, {5, 6}};\n"
                 "  int y[3];\n"
                 "  rows(3, 2, x, y);\n"
                 "  return y[0] != 30 || y[2] != 110;\n"
                 "}\n");
  EXPECT_RUN(
      "ftc compile k.c -s k.sched -DSCALE=10 --emit obj -o rows.o && ftc compile k.c -o rows.h"
      " && cc main.c rows.o -fopenmp -lm && ./a.out",
      0, "");
  EXPECT_RUN("ftc compile k.c -s k.sched --emit=sched", 0, "io, ii = split(Li, 2)");
  EXPECT_RUN("ftc compile k.c -s k.sched --emit dot", 0, "digraph \"rows\"");
  EXPECT_RUN("ftc compile k.c --simplify -o k.sdfg && cat k.sdfg", 0, "MapEntry");
  EXPECT_RUN("ftc compile k.c --simplify --emit c", 2, "only for");
  EXPECT_RUN("ftc compile k.c --simplify --emit dot -o k.c", 1, "same file");
  EXPECT_RUN("ftc compile k.c --emit c -o ./k.c", 1, "same file");
  EXPECT_RUN("ftc compile k.c --emit header -o k.h", 1, "same file");
  EXPECT_RUN("ln k.sched link && ftc compile k.c -s k.sched --emit sched -o link", 1, "same file");
  EXPECT_RUN("echo old >kept.o; ftc compile many.c -f scan -s vector.sched -o kept.o", 1,
             "illegal");
  EXPECT_RUN("cat kept.o", 0, "old\n");
  save("bad.c", "void f(int *x) {\n  x[0] = ;\n}\n");
  EXPECT_RUN("ftc compile bad.c -o bad.o", 1, "bad.c:2:10: error: ");
}

Test(kernels, automatic_schedules_follow_the_sizes) {
  EXPECT_RUN("ftc compile k.c --auto --arg m=4000 --arg n=4000 --emit sched", 0, "vectorize(");
  EXPECT_RUN(
      "ftc compile k.c --auto --arg m=2 --arg n=16 --emit sched | grep -c ^parallelize | cat", 0,
      "0\n");
  EXPECT_RUN("ftc verify k.c --auto --arg m=70 --arg n=300", 0, "70 values agree");
}

Test(kernels, run) {
  EXPECT_RUN("ftc run many.c -f count --arg n=3 --out x=x.npy", 0, "x[2][3] = {0, 1, 2, 3, 4, 5}");
  EXPECT_RUN("ftc run k.c -s k.sched --arg x=x.npy --out y=y.npy", 0, "y[2] = {3, 12}");
  EXPECT_RUN("ftc run many.c -f scan --arg n=2 --arg x=y.npy", 0, "x[2] = {3, 15}");
  EXPECT_RUN("echo *.npy; ftc run many.c -f scan --arg n=0 --arg x=y.npy", 0,
             "x.npy y.npy\nx[2] = {3, 12}");
  EXPECT_RUN("ftc run many.c -f half --arg x=3 --out return=r.npy", 0, "return 1.5");
  EXPECT_RUN("ftc run many.c -f half --arg x=r.npy --json", 0, "\"result\": 0.75");
  EXPECT_RUN("ftc run many.c -f scan --arg n=1e1 --arg 'x=[12]'", 0, "x[12] = ");
  EXPECT_RUN("ftc run k.c --arg m=2", 1, "add --arg n=N");
  EXPECT_RUN("ftc run many.c -f length", 1, "add --arg 's=[N]'");
  EXPECT_RUN("ftc run k.c --arg x=y.npy", 1, "`x` has rank 1");
  EXPECT_RUN("ftc run k.c --arg x=k.c", 1, "k.c: error: this is not a .npy file");
  EXPECT_RUN("ftc run k.c --arg q=1", 1, "no parameter `q`");
  EXPECT_RUN("ftc run k.c --arg x=x.npy --out y=x.npy", 1, "same file");
  EXPECT_RUN("ftc run k.c --arg x=x.npy --out x=new.npy --out y=./new.npy", 2, "two outputs");
  EXPECT_RUN("ftc tune k.c --arg x=x.npy -o new.sched --record ./new.sched", 2, "a file each");
  EXPECT_RUN("ftc run k.c --arg x=x.npy --out m=m.npy", 1, "`m` is none");
  EXPECT_RUN("ftc run many.c -f scan --arg n=3 --arg x=y.npy", 1, "too short");
  EXPECT_RUN("ftc run many.c -f past --arg n=3 --check-bounds", 1, "many.c:9:");
#ifdef __x86_64__
  EXPECT_RUN("ftc run many.c -f ratio --arg y=0", 1, "divided an integer by zero");
#endif
}

Test(kernels, outside_functions_come_from_libraries) {
  save("outer.c", "int twice(int); int f(int x) { return twice(x) + 1; }\n");
  save("twice.c", "int twice(int x) { return 2 * x; }\n");
  EXPECT_RUN("ftc run outer.c --arg x=4", 1, "twice");
  EXPECT_RUN("cc -shared -fPIC twice.c -o twice.so && ftc run outer.c --arg x=4 --library twice.so",
             0, "return 9");
  EXPECT_RUN("ftc verify outer.c --library absent.so", 1, "cannot load");
}

Test(kernels, tune_is_quiet_in_a_pipe) {
  const Ran *ran = shell("ftc tune k.c --arg m=7 --arg n=33 --budget 1 -o tuned.sched");
  cr_expect(ran->status == 0 && !*ran->err, "%s", ran->err);
}

Test(kernels, verify_and_bench) {
  EXPECT_RUN("ftc verify k.c -s k.sched --arg m=7 --arg n=33", 0, "7 values agree");
  EXPECT_RUN("ftc verify many.c -f liar -s vector.sched --arg n=99", 1, "mismatch: x[");
  EXPECT_RUN("ftc bench many.c -f liar -s vector.sched --arg n=99", 1, "mismatch: x[");
  EXPECT_RUN("ftc bench many.c -f past --arg n=9", 1, "out of bounds");
  EXPECT_RUN("ftc verify many.c -f past --arg n=9 --json | cat", 0, "\"verified\": false");
  EXPECT_RUN("ftc bench k.c --arg m=7 --arg n=33 --seconds 0.01 --loops", 0, "LLVM at -O3");
  cr_expect_str_empty(shell("ftc bench k.c --arg m=7 --arg n=33 --seconds 0.01")->err);
  json_t *report = shell_json("ftc bench k.c --arg m=7 --arg n=33 --seconds 0.01 --json");
  double ours, theirs, speedup, bytes;
  cr_assert(!json_unpack(report, "{s{sf} s{sf} sf sf}", "scheduled", "median_seconds", &ours,
                         "baseline", "median_seconds", &theirs, "speedup", &speedup,
                         "bytes_written", &bytes));
  cr_expect(speedup == theirs / ours && bytes == 7 * 4);
  json_decref(report);
}

Test(kernels, fields_are_hints) {
  save("field.c", "struct m { int rows; float *at; };\n"
                  "void f(struct m *a) { for (int i = 0; i < a->rows; i++) a->at[i] *= 2; }\n");
  EXPECT_RUN("ftc compile field.c --auto --arg a.rows=9000000 --emit sched -o /dev/stdout", 0,
             "9000000 trips");
  EXPECT_RUN("ftc compile field.c --auto --arg 'a->rows=2' --emit sched -o /dev/stdout", 0,
             "vectorize(@i, 2)");
  EXPECT_RUN("ftc verify field.c --auto --arg a.rows=256", 0, "256 values agree");
}

Test(kernels, verify_fails_if_it_shows_nothing) {
  save("noise.c", "#include <stdlib.h>\n"
                  "void f(int n, float y[n]) { for (int i = 0; i < n; i++) y[i] = rand(); }\n");
  EXPECT_RUN("ftc verify noise.c --arg n=9", 1, "they call `rand`");
  EXPECT_RUN("ftc verify noise.c --arg n=9 --strict-fp", 1, "they call `rand`");
  save("stuck.c",
       "float f(int n) { float s = 32 * n; for (int i = 0; i < n; i++) s += 1; return s; }\n");
  save("stuck.sched", "vectorize(@i)\n");
  EXPECT_RUN("ftc verify stuck.c -s stuck.sched --arg n=1000000", 1, "no result could be verified");
}

Test(kernels, block_operations_have_names) {
  save("block.c", "void f(int n, float *restrict x, float *y) {\n"
                  "  memset(x, 0, n * sizeof *x); memcpy(y, x, n * sizeof *x); }\n");
  EXPECT_RUN("ftc select block.c '@memset'", 0, "<For>");
  EXPECT_RUN("ftc compile block.c --auto --emit sched -o /dev/stdout", 0, "@memcpy");
}
