// ftc cc: programs keep their meaning, builds see no difference, and hot nests become kernels.
#include "shell.h"

#include <stdio.h>
#include <stdlib.h>

static void set_up(void) {
  enter_folder();
  setenv("OMP_NUM_THREADS", "3", true);
  setenv("OMP_WAIT_POLICY", "passive", true);
  save("mm.h", "void multiply(int n, const int *a, const int *b, int *c);\n");
  save("mm.c", "#include \"mm.h\"\n"
               "void multiply(int n, const int *a, const int *b, int *c) {\n"
               "  for (int i = 0; i < n; i++)\n"
               "    for (int j = 0; j < n; j++)\n"
               "      for (int k = 0; k < n; k++)\n"
               "        c[i * n + j] += a[i * n + k] * b[k * n + j];\n"
               "}\n");
  save("main.c", "#include \"mm.h\"\n"
                 "#include <stdio.h>\n"
                 "static int a[40000], b[40000], c[40000];\n"
                 "int main(void) {\n"
                 "  for (int n = 0; n < 200; n = 2 * n + 1) {\n"
                 "    for (int i = 0; i < n * n; i++) a[i] = i % 7, b[i] = i % 2;\n"
                 "    multiply(n, a, b, c);\n"
                 "    printf(\"%d %d\\n\", c[0], c[n * n / 2]);\n"
                 "  }\n"
                 "  multiply(64, a, b, a + 4095);\n"
                 "  printf(\"%d\\n\", a[4096]);\n"
                 "}\n");
}

TestSuite(cc, .init = set_up, .fini = leave_folder);

#define EACH_COMPILER(command) "for cc in gcc clang-19; do " command " || exit; done"
#define HAS_KERNEL(file) "nm " file " | grep -q ' t __ft_multiply_3$'"
#define IS_RIGHT(program)                                                                          \
  "gcc main.c mm.c -o plain && ./plain >expected && " program " | cmp - expected"

// The program prints the same with every nest taken that can be, and those are the ones it marks.
static void check_program(const char *name, const char *flags) {
  char command[2000];
  snprintf(command, sizeof command,
           EACH_COMPILER("cp $SOURCE/tests/fixtures/cc/%s p.c && $cc %s p.c -o plain -lm && "
                         "ftc cc --all --report $cc %s p.c -o ours -lm 2>notes && "
                         "./plain >expected && ./ours | diff - expected && "
                         "for kind in TAKEN:scheduled LEFT:left; do "
                         "  for line in $(grep -n \"// ${kind%%:*}$\" p.c | cut -d: -f1); do "
                         "    grep -q \"^p.c:$line:.*\\` ${kind#*:} \" notes || "
                         "    { echo $line; cat notes; exit 1; }; done; done"),
           name, flags, flags);
  EXPECT_RUN(command, 0, "");
}

Test(cc, variables_keep_their_values) {
  check_program("variables.c", "-O2");
}

// Without --all, so that the guards are evaluated.
Test(cc, what_surrounds_a_nest_keeps_its_meaning) {
  EXPECT_RUN(
      EACH_COMPILER("cp $SOURCE/tests/fixtures/cc/surroundings.c p.c && $cc -O2 p.c -o plain && "
                    "ftc cc --threads 2 $cc -O2 p.c -o ours && nm ours | grep -q __ft_guarded && "
                    "./plain >expected && ./ours | diff - expected"),
      0, "");
}

Test(cc, openmp_clauses_keep_their_meaning) {
  check_program("openmp.c", "-O2 -fopenmp");
}

Test(cc, the_object_has_the_same_visible_symbols) {
  EXPECT_RUN(
      EACH_COMPILER("$cc -O2 -g -fPIC -c mm.c -o theirs.o && ftc cc $cc -O2 -g -fPIC -c mm.c && "
                    "nm -gj --defined-only theirs.o >a && nm -gj --defined-only mm.o | cmp - a "
                    "&& " HAS_KERNEL("mm.o") " && $cc main.c mm.o && " IS_RIGHT(
                        "./a.out") " && "
                                   "$cc -shared mm.o -o mm.so && ! nm -D mm.so | grep __ft_"),
      0, "");
}

Test(cc, outputs_are_the_same_from_run_to_run) {
  EXPECT_RUN(EACH_COMPILER("for o in 1.o 2.o; do ftc cc --threads 2 $cc -O2 -g -c mm.c && mv mm.o "
                           "$o; done && " HAS_KERNEL("1.o") " && cmp 1.o 2.o"),
             0, "");
}

Test(cc, other_outputs_are_the_compilers_own) {
  EXPECT_RUN(
      EACH_COMPILER(
          "for how in '-E -o out' '-S -o out' '-MM -o out' '-c -MD -MP -MF out' "
          "'-c -Wp,-MMD,out' '-c -O0 -o out' '-c -Os -o out' '-c --coverage -S -o out' "
          "'-c -fsanitize=address -o out' '-c -x c++ -o out' '-c -frounding-math -o out'; do "
          "$cc -O2 -frandom-seed=1 $how mm.c && mv out theirs && "
          "ftc cc $cc -O2 -frandom-seed=1 $how mm.c && cmp out theirs || exit; done"),
      0, "");
  EXPECT_RUN("ftc cc gcc -O2 -c -x c - -o piped.o <mm.c && nm piped.o", 0, "T multiply");
  EXPECT_RUN("ftc cc gcc --version", 0, "Free Software");
}

Test(cc, diagnostics_and_status_are_the_compilers_own) {
  EXPECT_RUN("echo 'static int unused;' >>mm.c; " EACH_COMPILER(
                 "for how in -Wall '-Wall -Werror' -fno-such-flag; do rm -f mm.o; "
                 "$cc -O2 $how -c mm.c 2>theirs; echo $? $(ls mm.o) >>theirs; rm -f mm.o; "
                 "ftc cc $cc -O2 $how -c mm.c 2>ours; echo $? $(ls mm.o) >>ours; "
                 "cmp ours theirs || exit; done"),
             0, "");
  EXPECT_RUN("ftc cc no-such-compiler -O2 -c mm.c", 127, "cannot run `no-such-compiler`");
}

Test(cc, links_several_sources_and_reads_response_files) {
  save("inner", "-O2\r\n'-DNAME=a b'\r\n");
  save("outer", "@inner main.c \"with space/m\\\"m.c\" -I. -o 'the program'");
  EXPECT_RUN(
      "mkdir 'with space' && cp mm.c 'with space/m\"m.c' && " EACH_COMPILER(
          "ftc cc $cc @outer && " HAS_KERNEL("the\\ program") " && " IS_RIGHT("./the\\ program")),
      0, "");
  EXPECT_RUN("ftc cc gcc -O2 -c main.c mm.c && " HAS_KERNEL(
                 "mm.o") " && gcc main.o mm.o && " IS_RIGHT("./a.out"),
             0, "");
  EXPECT_RUN("cp mm.c mm.txt && ftc cc gcc -O2 -x c mm.txt main.c && " HAS_KERNEL("a.out"), 0, "");
}

Test(cc, link_time_optimization) {
  EXPECT_RUN("ftc cc gcc -O2 -flto -c main.c mm.c && gcc -O2 -flto main.o mm.o && " HAS_KERNEL(
                 "a.out") " && " IS_RIGHT("./a.out"),
             0, "");
  EXPECT_RUN("ftc cc gcc -O2 -flto main.c mm.c && " HAS_KERNEL("a.out") " && " IS_RIGHT("./a.out"),
             0, "");
}

Test(cc, threads_need_no_change_to_the_link_line) {
  EXPECT_RUN("ftc cc gcc -O2 -c mm.c && ! grep -qi gomp mm.o", 0, "");
  EXPECT_RUN("for how in '--threads 2 gcc' 'gcc -fopenmp'; do ftc cc $how -O2 -c mm.c && "
             "gcc main.c mm.o && " IS_RIGHT(
                 "./a.out") " && "
                            "OMP_DISPLAY_ENV=true ./a.out 2>&1 | grep -q OPENMP && "
                            "gcc -static main.c mm.o && " IS_RIGHT("./a.out") " || exit; done",
             0, "");
}

Test(cc, threads_may_merge_their_sums_under_locks) {
  save("count.c", "#include <stdio.h>\n"
                  "unsigned char x[4000000];\n"
                  "int counts[256];\n"
                  "int main(void) {\n"
                  "  for (int i = 0; i < 4000000; i++) x[i] = i % 100;\n"
                  "  puts(\"counts\");\n"
                  "  for (int i = 0; i < 4000000; i++) counts[x[i]]++;\n"
                  "  printf(\"%d\\n\", counts[7]);\n"
                  "}\n");
  EXPECT_RUN("ftc cc --all --threads 2 gcc -O2 -c count.c && grep -q omp_set_lock count.o && "
             "for how in '' -static; do gcc $how count.o && ./a.out || exit; done",
             0, "counts\n40000\ncounts\n40000\n");
}

#ifdef __x86_64__
Test(cc, vectors_follow_the_compilers_flags) {
  EXPECT_RUN("for how in '' -march=x86-64-v3 '-mavx2 -mfma' -march=skylake-avx512 '-march=haswell "
             "-mno-avx'; do "
             "ftc cc gcc -O2 $how -c mm.c && objdump --disassemble mm.o >text && "
             "printf '%s ' $(grep -o '[xyz]mm' text | sort | tail -1); done",
             0, "xmm ymm ymm zmm xmm ");
}

// Packing a short sum's operands pays only where they are used very often.
Test(cc, only_calls_that_gain_reach_the_kernel) {
  save("gemm.c", "#include <stdlib.h>\n"
                 "void gemm(int m, int n, int l, const float *a, const float *b, float *c) {\n"
                 "  for (int i = 0; i < m; i++)\n"
                 "    for (int k = 0; k < l; k++)\n"
                 "      for (int j = 0; j < n; j++)\n"
                 "        c[i * n + j] += a[i * l + k] * b[k * n + j];\n"
                 "}\n"
                 "int main(int count, char **words) {\n"
                 "  int n = atoi(words[1]), l = atoi(words[2]);\n"
                 "  gemm(n, n, l, calloc(n * l, 4), calloc(n * l, 4), calloc(n * n, 4));\n"
                 "}\n");
  EXPECT_RUN(
      "ftc cc gcc -O3 -ffast-math gemm.c && for sizes in '4 4' '128 128' '64 32' '2048 32'; do "
      "printf '%s ' $(gdb -batch -nx -ex 'break __ft_gemm_3' -ex \"run $sizes\" ./a.out 2>&1 | "
      "grep -c '^Breakpoint 1,'); done",
      0, "0 1 0 1 ");
}
#endif

Test(cc, floating_point_freedoms_come_from_the_flags) {
  save("dot.c", "#include <stdio.h>\n"
                "float x[9000];\n"
                "int main(int n, char **argv) {\n"
                "  float s = 0;\n"
                "  while (n < 9000) x[n] = 1.0f / n, n += !!argv;\n"
                "  puts(\"\");\n"
                "#pragma omp simd reduction(+ : s)\n"
                "  for (int i = 0; i < n; i++) s += x[i] * x[i];\n"
                "  printf(\"%a\\n\", s);\n"
                "}\n");
  EXPECT_RUN(
      EACH_COMPILER(
          "$cc -O2 dot.c && ./a.out >expected && ftc cc --all $cc -O2 dot.c && "
          "./a.out | cmp - expected && for how in -ffast-math -fopenmp-simd; do "
          "ftc cc --all --report $cc -O2 $how dot.c 2>&1 | grep -q ':8:.*vectorize' || exit; done"),
      0, "");
}

Test(cc, a_failure_of_ours_costs_only_the_speed_up) {
  EXPECT_RUN("gcc -O2 -c mm.c -o theirs.o && ftc cc --report --budget 0.001 gcc -O2 -c mm.c 2>&1 "
             "&& cmp mm.o theirs.o",
             0, "--budget would allow more");
  EXPECT_RUN(
      "mkdir tools && printf '#!/bin/sh\\nexit 1\\n' >tools/objcopy && chmod +x tools/objcopy && "
      "ftc cc --report gcc -Btools -O2 -c mm.c 2>&1 && cmp mm.o theirs.o",
      0, "could not make its kernels local");
  save("nested.c", "void f(int n, int *a) {\n"
                   "  int g(int i) { return i * n; }\n"
                   "  for (int i = 0; i < n; i++) a[i] = g(i);\n"
                   "}\n"
                   "#include \"mm.c\"\n");
  EXPECT_RUN("ftc cc --report gcc -O2 -c nested.c 2>&1 && " HAS_KERNEL("nested.o"), 0,
             "cannot read all of `f`");
}

Test(cc, leaves_no_temporary_files) {
  save("slow",
       "#!/bin/sh\ncase \"$*\" in *-E*) exec gcc \"$@\";; esac\ntouch started\nexec sleep 20\n");
  EXPECT_RUN("chmod +x slow; mkdir tmp; export TMPDIR=$PWD/tmp; ftc cc gcc -O2 -c mm.c; "
             "ftc cc ./slow -O2 -c mm.c & until test -e started; do sleep 0.05; done; "
             "kill $!; wait $!; echo status $? $(ls tmp).",
             0, "status 143 .");
}

Test(cc, reports) {
  EXPECT_RUN("ftc cc --report gcc -O2 -c mm.c 2>&1", 0,
             "mm.c:3:3: note: loop nest in `multiply` scheduled with ");
  EXPECT_RUN("ftc cc --report gcc -O2 -c main.c 2>&1", 0,
             "it calls `multiply`, which this file does not define (line 7)");
  EXPECT_RUN("ftc cc --report gcc -c mm.c 2>&1", 0, "-O2 would help");
  json_t *notes = shell_json("ftc cc --json notes gcc -O2 -c mm.c && cat notes");
  json_t *nest = json_array_get(json_object_get(notes, "nests"), 0);
  cr_expect(json_is_true(json_object_get(nest, "taken")));
  cr_expect(json_number_value(json_object_get(nest, "gain")) > 1);
  cr_expect(strstr(json_string_value(json_object_get(nest, "script")), "vectorize("));
  json_decref(notes);
}

#define WITH_PRAGMA(text)                                                                          \
  "sed '2a #pragma ft " text "' mm.c >p.c && ftc cc --report gcc -O2 -Wall -Werror -c p.c 2>&1"

Test(cc, pragmas) {
  EXPECT_RUN(WITH_PRAGMA("off") " && ! nm p.o | grep __ft", 0, "`#pragma ft off` says so");
  EXPECT_RUN(WITH_PRAGMA("sizes n=2"), 0, "too little work");
  EXPECT_RUN(WITH_PRAGMA("step reorder(@k, @j)") " && gcc main.c p.o && " IS_RIGHT("./a.out"), 0,
             "scheduled with reorder:");
  save("own.sched", "unroll(@k, 2)\n");
  EXPECT_RUN(WITH_PRAGMA("script \"own.sched\""), 0, "scheduled with unroll:");
  EXPECT_RUN(WITH_PRAGMA("script gone.sched"), 0, "warning: loop nest in `multiply` left");
  EXPECT_RUN(WITH_PRAGMA("sizes m=2"), 0, "warning: loop nest in `multiply` left");
  EXPECT_RUN(WITH_PRAGMA("of"), 0, "`#pragma ft` takes `off`");
}

Test(cc, refusals) {
  EXPECT_RUN("ftc cc", 2, "COMPILER is missing");
  EXPECT_RUN("ftc cc -O2 gcc", 2, "unknown option `-O2`");
  EXPECT_RUN("ftc cc --threads 0 gcc", 2, "from 1 to 4096");
  EXPECT_RUN("ftc cc --json", 2, "must be followed by a value");
}

Test(cc, settings_apply_where_they_are_in_force) {
  EXPECT_RUN(
      "printf '#pragma GCC push_options\\n#pragma GCC optimize(\"O0\")\\n' >p.c && "
      "sed s/multiply/first/ mm.c | tail -n +2 >>p.c && echo '#pragma GCC pop_options' >>p.c && "
      "echo '#include \"mm.c\"' >>p.c && ftc cc --report gcc -O2 -c p.c 2>&1 && " HAS_KERNEL("p.o"),
      0, "`first` left to the compiler: a kernel cannot follow `#pragma GCC optimize");
}

Test(cc, a_helper_that_another_library_replaces_is_called) {
  save("lib.c", "int weight(int i) { return i; }\n"
                "void fill(int *y) { for (int i = 0; i < 9; i++) y[i] = weight(i); }\n");
  save("user.c", "#include <stdio.h>\n"
                 "void fill(int *y);\n"
                 "#ifdef OWN\nint weight(int i) { return -i; }\n#endif\n"
                 "int main(void) { int y[9]; fill(y); printf(\"%d \", y[8]); }\n");
  EXPECT_RUN("ftc cc --all gcc -O2 -fPIC -shared lib.c -o lib.so && nm lib.so | grep -q ' t "
             "__ft_fill_2$' && "
             "for own in -UOWN -DOWN; do gcc $own user.c ./lib.so && ./a.out; done",
             0, "8 -8 ");
}

#define USE "ftc cc --report --use profile gcc -O2 -c mm.c 2>&1"

Test(cc, learns_from_a_run) {
  EXPECT_RUN(
      EACH_COMPILER(
          "rm -rf profile; ftc cc --record profile $cc -O2 -std=c99 -Wall -Werror -c mm.c && "
          "gcc main.c mm.o && " IS_RIGHT(
              "./a.out") " && grep -q '\"calls\":1,[^{]*{\"n\":127}' profile/*"),
      0, "");
  EXPECT_RUN(USE " && mv mm.o 1.o && " USE
                 " && cmp mm.o 1.o && gcc main.c mm.o && " IS_RIGHT("./a.out"),
             0, "when timed");
  EXPECT_RUN("sed -i '1a \\\\n' mm.c && " USE, 0, "when timed");
  EXPECT_RUN("sed -i 's/+=/-=/' mm.c && " USE, 0, "by the model; its profile is stale");
}

Test(cc, reads_a_profile_of_version_1) {
  const char *fixture = "profile-v1.jsonl";
  setenv("FIXTURE", fixture, true);
#define WITH_PROFILE(filter)                                                                       \
  "mkdir -p profile; " filter " <$SOURCE/tests/fixtures/$FIXTURE >profile/mm.c.multiply.1.jsonl; "
  EXPECT_RUN(
      WITH_PROFILE("sed 's/$/\\r/'") "ftc cc --json notes --use profile gcc -O2 -c mm.c; cat notes",
      0, "\"sizes\":\"n=96\"");
  EXPECT_RUN(WITH_PROFILE("head -c 100") USE, 0, "by the model; its profile has a damaged line");
  EXPECT_RUN(WITH_PROFILE("sed 's/\"version\":1/\"version\":2/'") USE, 0, "another version");
  EXPECT_RUN(WITH_PROFILE("sed 's/\\[.*/[]}/'") USE, 0, "it did not run");
  EXPECT_RUN(WITH_PROFILE("sed 's/\"n\":[0-9]*/\"n\":-5/g'") USE, 0, "left to the compiler");
  EXPECT_RUN("rm -r profile; " USE, 0, "cannot read the profile");
}
