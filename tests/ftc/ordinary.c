// Inputs are made up for rows, for globals and for structs that are passed by value.
#include "shell.h"

static void set_up(void) {
  enter_folder();
  save("k.c",
       "struct body { double x, v; float *w; };\nstruct node { struct node *next; };\n"
       "typedef struct { int n; float *x; } View;\ndouble *weights, cells[100];\nint block;\n"
       "void rows(int n, float ***u, float ***v, struct body **p) {\n"
       "  for (int i = 1; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)\n"
       "    v[i][j][k] = u[i - 1][j][k] + u[i][j + 1][k];\n"
       "  for (int i = 0; i < n; i++) { p[i]->x += p[i]->v; p[i]->w[2] = 1; }\n}\n"
       "void globals(void) { for (int i = 0; i < 99 / block; i++) cells[i] += weights[i]; }\n"
       "void view(View v) { for (int i = 0; i < v.n; i++) v.x[i] *= 2; }\n"
       "int length(struct node *p) { int n = 0; for (; p; p = p->next) n++; return n; }\n");
}

TestSuite(ordinary, .init = set_up, .fini = leave_folder);

Test(ordinary, is_verified) {
  EXPECT_RUN("ftc verify k.c -f rows --auto -a n=20", 0, "values agree");
  EXPECT_RUN("ftc verify k.c -f globals --auto -a block=3", 0, "100 values agree");
  EXPECT_RUN("ftc verify k.c -f view --auto -a v.n=33", 0, "33 values agree");
}

Test(ordinary, a_global_of_another_file_takes_a_hint) {
  save("far.c", "extern int n;\n"
                "void f(float *y) { for (int i = 0; i < n; i++) y[i] += 1; }\n");
  EXPECT_RUN("ftc compile far.c --auto --threads 2 -a n=500000 --emit sched", 0, "500000 trips");
  EXPECT_RUN("ftc compile far.c --auto -a m=5 --emit sched", 1, "no integer parameter `m`");
}

Test(ordinary, refusals) {
  EXPECT_RUN("ftc run k.c -f length", 1, "cannot be made up");
  EXPECT_RUN("ftc compile k.c -f rows --grad backward --wrt u --of v --emit ir", 1,
             "cannot follow the pointers");
  EXPECT_RUN("ftc compile k.c -f rows --emit sdfg", 1, "cannot follow the pointers");
}
