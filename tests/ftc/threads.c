// How many threads are planned for, and what decides it.
#include "shell.h"

static void set_up(void) {
  enter_folder();
  save("k.c", "#include <math.h>\n"
              "void grow(int n, const float x[restrict n], float y[restrict n]) {\n"
              "#pragma omp parallel for\n"
              "  for (int i = 0; i < n; i++) y[i] = expf(x[i]);\n"
              "}\n");
  save("k.sched", "parallelize(@i)\n");
}

TestSuite(threads, .init = set_up, .fini = leave_folder);

// Runs what follows on the first of the CPUs that the test may use.
#define ON_ONE_CPU "taskset -c $(taskset -cp $$ | sed 's/.*: //; s/[-,].*//') "

Test(threads, one_gives_serial_code) {
  EXPECT_RUN("for how in '' --auto '-s k.sched'; do for n in 1 2; do"
             "  ftc compile k.c $how -a n=4000000 --threads $n --emit c | grep -q 'pragma omp';"
             "  printf $?; done; done",
             0, "101010");
  EXPECT_RUN("ftc compile k.c --threads 1 -o k.o && nm -u k.o | grep -ci omp_ || true", 0, "0\n");
  EXPECT_RUN("ftc verify k.c -s k.sched --threads 1 -a n=1001", 0, "");
}

Test(threads, files_do_not_depend_on_the_cpus_that_build_them) {
  EXPECT_RUN(ON_ONE_CPU "ftc compile k.c --auto -a n=4000000 -o one.sched && cat one.sched", 0,
             "parallelize");
  EXPECT_RUN("ftc compile k.c --auto -a n=4000000 -o all.sched && cmp one.sched all.sched", 0, "");
}

Test(threads, a_formula_sees_them) {
  save("parts.sched", "split(@i, nparts=cores)\n");
  EXPECT_RUN("ftc compile k.c -s parts.sched --threads 7 --emit sched", 0, "nparts=7");
}

Test(threads, refusals) {
  EXPECT_RUN("ftc compile k.c --threads 0 --emit c", 2, "from 1 to 4096");
  EXPECT_RUN("ftc run k.c --threads 5000 -a n=1", 2, "from 1 to 4096");
  EXPECT_RUN("ftc select k.c @i --threads many", 2, "takes an integer");
}

// Whoever made the parent's team, a child and a grandchild get the right answer and do not hang.
Test(threads, a_forked_child_runs_parallel_kernels) {
  save("sum.c", "void sum(int n, const int x[restrict n], int y[restrict 1]) {\n"
                "  for (int i = 0; i < n; i++) y[0] += x[i];\n"
                "}\n");
  save("main.c", "#include <sys/wait.h>\n#include <unistd.h>\n"
                 "void sum(int n, const int *x, int *y);\n"
                 "static int x[100000] = {1, [99999] = 2};\n"
                 "static int is_wrong(int forks) {\n"
                 "  int y = 0, status = 0;\n"
                 "  alarm(20);\n"
                 "  if (forks && !fork()) _exit(is_wrong(forks - 1));\n"
                 "  if (forks) wait(&status);\n"
                 "  sum(100000, x, &y);\n"
                 "  return y != 3 || status;\n"
                 "}\n"
                 "int main(void) {\n"
                 "#pragma omp parallel\n"
                 "  getpid();\n"
                 "  return is_wrong(2) || is_wrong(1);\n"
                 "}\n");
  EXPECT_RUN("for k in out.o out.c; do ftc compile sum.c -s k.sched -o $k &&"
             "  gcc -Wall -Werror -fopenmp main.c $k -o main && OMP_NUM_THREADS=3 ./main;"
             "  printf $?; done",
             0, "00");
}

Test(threads, the_child_of_a_process_without_threads_keeps_its_team) {
  save("main.c", "#include <stdio.h>\n#include <stdlib.h>\n#include <sys/wait.h>\n"
                 "#include <unistd.h>\n"
                 "void grow(int n, const float *x, float *y);\n"
                 "static float x[100000], y[100000];\n"
                 "int main(void) {\n"
                 "  if (fork()) return wait(NULL) < 0;\n"
                 "  grow(100000, x, y);\n"
                 "  return system(\"printf $(ls /proc/$PPID/task | wc -l)\");\n"
                 "}\n");
  EXPECT_RUN("for k in out.o out.c; do ftc compile k.c -s k.sched -o $k &&"
             "  gcc -fopenmp main.c $k -lm -o main && OMP_NUM_THREADS=3 ./main; done",
             0, "33");
}
