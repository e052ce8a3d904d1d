// Faults that other schedulers have had in their loop steps, each with its right values.
#include "harness/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_PARAMS = 4, CELLS = 64 };

// In "x=5 0 7; n=3", the numbers given for a name. Returns how many there are.
static int numbers_for(const char *values, const char *name, int *numbers) {
  char key[32];
  snprintf(key, sizeof key, "%s=", name);
  char *at = strstr(values, key);
  int count = 0;
  for (at = at ? at + strlen(key) : NULL; at && *at && *at != ';'; count++)
    numbers[count] = (int)strtol(at, &at, 10);
  return count;
}

static ft_kernel *compiled(ft_context *ctx, const char *source, const char *script) {
  ft_kernel *k =
      ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.script = script, .poison = true});
  cr_assert(k, "%s: %s", script, ft_error_message(ctx));
  return k;
}

// Runs a kernel over ints, which are zero unless given.
static void expect(const char *source, const char *script, const char *given, const char *right) {
  ft_context *ctx = ft_context_new();
  ft_kernel *k = compiled(ctx, source, script);
  ft_program *program = ft_kernel_program(k);
  int cells[MOST_PARAMS][CELLS] = {0}, wanted[CELLS], checked = 0;
  ft_value args[MOST_PARAMS];
  for (int p = 0; p < ft_program_param_count(program); p++) {
    numbers_for(given, ft_program_param_name(program, p), cells[p]);
    args[p] =
        ft_program_param_rank(program, p) ? (ft_value){.p = cells[p]} : (ft_value){cells[p][0]};
  }
  cr_assert_eq(ft_kernel_call(k, args, NULL), FT_OK);
  for (int p = 0; p < ft_program_param_count(program); p++) {
    const char *name = ft_program_param_name(program, p);
    for (int i = 0, count = numbers_for(right, name, wanted); i < count; i++, checked++)
      cr_assert_eq(cells[p][i], wanted[i], "after %s, cell %d of %s is %d, not %d\n%s", script, i,
                   name, cells[p][i], wanted[i], ft_program_text(program));
  }
  cr_assert(checked);
  ft_context_free(ctx);
}

Test(loop_faults, statements_between_loops) {
  const char *local = SOURCE(void f(int y[2][2]) {
    Li: for (int i = 0; i < 2; i++) {
      int t = 10 * (i + 1);
      Lj: for (int j = 0; j < 2; j++) y[i][j] = t + j;
    }
  });
  expect(local, "reorder(Lj, Li)", "", "y=10 11 20 21");
  expect(local, "reorder(Lj, Li, mode=move_in)", "", "y=10 11 20 21");
  CHECK_REFUSED(FT_INVALID, "not perfect", local, "reorder(Lj, Li, mode=perfect)");

  const char *trailing = SOURCE(void f(int m, int s[2], int z[2]) {
    Li: for (int i = 0; i < 2; i++) {
      Lj: for (int j = 0; j < m; j++) s[i] += i + j + 1;
      z[i] = s[i];
    }
  });
  expect(trailing, "reorder(Lj, Li, mode=move_in)", "m=3", "z=6 9");
  expect(trailing, "merge(Li, Lj)", "m=3", "z=6 9");
  expect(trailing, "reorder(Lj, Li, mode=move_in)", "m=0; s=4 5", "z=4 5");
  expect(trailing, "merge(Li, Lj)", "m=-1; s=4 5", "z=4 5");
}

Test(loop_faults, legal_steps_are_accepted) {
  expect(SOURCE(void f(int v[2]) {
           Li: for (int i = 0; i < 3; i++) Lj: for (int j = 0; j < 2; j++) v[j] = 2 * v[j] + 1;
         }), "reorder(Lj, Li)", "v=0 1", "v=7 15");
  expect(SOURCE(void f(int a[3], int b[3]) {
           for (int t = 1; t < 3; t++) { A: a[t] = b[t - 1] + 1; B: b[t] = a[t - 1] * 2; }
         }), "swap(B, A)", "a=1 0 0; b=5 0 0", "a=1 6 3; b=5 2 12");
}

Test(loop_faults, illegal_steps_are_refused) {
  const char *indirect = SOURCE(void f(const int p[2][2], const int q[2][2], int y[3][3]) {
    Li: for (int i = 0; i < 2; i++)
      Lj: for (int j = 0; j < 2; j++) y[p[i][j] + i][q[i][j] + j] = 10 * i + j;
  });
  CHECK_REFUSED(FT_UNPROVED, "unproved", indirect, "reorder(Lj, Li)");
  expect(indirect, "split(Lj, 2)", "p=0 1 0 0; q=0 0 1 1", "y=0 0 0 0 10 11");

  const char *overtaking = SOURCE(void f(int A[3], int T[3]) {
    P: for (int i = 0; i < 3; i++) T[i] = A[0] * (i + 2);
    C: for (int i = 0; i < 3; i++) A[i] = T[i];
  });
  CHECK_REFUSED(FT_ILLEGAL, "A[0]", overtaking, "fuse(P, C)");
  expect(overtaking, "unroll(P)", "A=2 3 4", "A=4 6 8");

  const char *opaque = SOURCE(void f(int p, int q, int G[1][4][4]) {
    I: for (int i = 1; i < 4; i++)
      J: for (int j = 0; j < 3; j++) G[p * q][i][j] = G[p * q][i - 1][j + 1] + 100;
  });
  const char *scripts[] = {"reorder(J, I)", "tile(I, J, 2, 2)", "unroll_and_jam(I, 2)"};
  for (int i = 0; i < 3; i++) {
    ft_context *ctx = ft_context_new();
    ft_status status =
        ft_apply_script(ft_schedule_new(ft_parse(ctx, opaque, NULL), NULL), scripts[i], NULL);
    cr_assert(status == FT_ILLEGAL || status == FT_UNPROVED, "%s", scripts[i]);
    ft_context_free(ctx);
  }
  expect(opaque, "split(J, 2)", "G=0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15",
         "G=0 1 2 3 101 102 103 7 202 203 107 11 303 207 111 15");
}

Test(loop_faults, fission_through_a_branch) {
  const char *crossing = SOURCE(void f(const int x[3], int y[3]) {
    L: for (int i = 0; i < 3; i++) { int t = x[i]; if (t > 1) S: y[i] = 1; }
  });
  expect(crossing, "fission(L, before=S)", "x=5 0 7", "y=1 0 1");
  CHECK_REFUSED(FT_UNSUPPORTED, "`t`", crossing, "fission(L, before=S, allow_enlarge=false)");
  expect(SOURCE(void f(int A[4], int B[4], int C[4]) {
           L: for (int i = 0; i < 4; i++) if (i < 2) { S: A[i] += 1; B[i] += 1; } else C[i] += 1;
         }), "fission(L, after=S)", "", "A=1 1 0 0; B=1 1 0 0; C=0 0 1 1");
  expect(SOURCE(void f(int A[4], int B[4], int C[4]) {
           L: for (int i = 0; i < 4; i++) if (A[i]) { S: A[i] = 0; B[i] += 1; } else C[i] += 1;
         }), "fission(L, after=S)", "A=1 1 0 0", "A=0 0 0 0; B=1 1 0 0; C=0 0 1 1");
}

Test(loop_faults, names_and_bounds) {
  expect(SOURCE(void f(int u[2], int w[2][3]) {
           L1: for (int k = 0; k < 2; k++) u[k] = k;
           L2: for (int m = 0; m < 2; m++) for (int k = 0; k < 3; k++) w[m][k] = 10 * m + k;
         }), "fuse(L1, L2)", "", "u=0 1; w=0 1 2 10 11 12");
  expect(SOURCE(void f(int n[1]) {
           for (int i = 0; i < 3; i++)
             for (int j = 0; j < 2147483647; j++) if (j < (10 - 4 * i < 4 ? 10 - 4 * i : 4)) n[0] += 1;
         }), "separate_tail()", "", "n=10");
  expect(SOURCE(void f(int H[7]) { L: for (int i = 0; i < 6; i += 2) H[i] += 1; }),
         "split(L, 2, shift=1)", "", "H=1 0 1 0 1 0 0");
  expect(SOURCE(void f(int H[24]) { L: for (int i = 0; i < 20; i++) H[i] += 1; }),
         "o, n = split(L, 6)\nsplit(n, 4)", "", "H=1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 0 0 0 0");
  const char *triangle = SOURCE(void f(int C[4]) {
    I: for (int i = 0; i < 4; i++) J: for (int j = 0; j < i + 1; j++) C[j] += 1;
  });
  expect(triangle, "reorder(J, I)", "", "C=4 3 2 1");
  expect(triangle, "io, ii = split(I, 3)\njo, ji = split(J, 3)\nreorder(jo, io, ji, ii)", "",
         "C=4 3 2 1");
}

Test(loop_faults, index_arithmetic) {
  const char *floors = SOURCE(void f(int Q[8], int R[8]) {
    L: for (int i = 0; i < 8; i++) { Q[i] = ft_floor_div(i - 3, 4); R[i] = ft_floor_mod(i - 3, 4); }
  });
  const char *truncates = SOURCE(void f(int Q[8], int R[8]) {
    L: for (int i = 0; i < 8; i++) { Q[i] = (i - 3) / 4; R[i] = (i - 3) % 4; }
  });
  const char *scripts[] = {"", "split(L, 3)", "unroll(L)", "unroll(L, immediate=true)",
                           "vectorize(L)"};
  for (int i = 0; i < 5; i++) {
    expect(floors, scripts[i], "", "Q=-1 -1 -1 0 0 0 0 1; R=1 2 3 0 1 2 3 0");
    expect(truncates, scripts[i], "", "Q=0 0 0 0 0 0 0 1; R=-3 -2 -1 0 1 2 3 0");
  }
  expect(SOURCE(void f(const int T[8], int Y[4]) {
           L: for (int i = 0; i < 4; i++) Y[i] = T[(3 * i + 2) % 8];
         }), "vectorize(L)", "T=0 1 2 3 4 5 6 7", "Y=2 5 0 3");
}

Test(loop_faults, reductions_in_lanes_and_threads) {
  expect(SOURCE(void f(int s[1]) { L: for (int i = 0; i < 16; i++) s[0] += i; }), "vectorize(L)", "",
         "s=120");
  const char *histogram = SOURCE(void f(const int K[8], int H[3]) {
    L: for (int i = 0; i < 8; i++) H[K[i]] += 1;
  });
  const char *scripts[] = {"vectorize(L)", "parallelize(L)", "parallelize(L)\nvectorize(L, 4)"};
  for (int i = 0; i < 3; i++)
    expect(histogram, scripts[i], "K=0 2 0 0 1 2 0 0", "H=5 1 2");
}

Test(loop_faults, overlapping_arguments) {
  ft_context *ctx = ft_context_new();
  ft_kernel *k = compiled(ctx, SOURCE(void f(const int *In, int *Out) {
                            L: for (int i = 0; i < 4; i++) Out[i] = In[i] + 1;
                          }), "vectorize(L)");
  int buffer[5] = {0};
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(k, (ft_value[]){{.p = buffer}, {.p = buffer + 1}}, &outcome), FT_OK);
  cr_assert(outcome.used_fallback);
  cr_assert_arr_eq(buffer, ((int[]){0, 1, 2, 3, 4}), sizeof buffer);
  ft_context_free(ctx);
}

Test(loop_faults, offsets_past_32_bits) {
  size_t size = (size_t)66000 * 66000;
  char *bytes =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED)
    cr_skip_test("4 GiB of address space cannot be mapped");
  const char *source = SOURCE(void f(char B[66000][66000]) {
    L: for (int i = 65998; i < 66000; i++) M: for (int j = 65998; j < 66000; j++) B[i][j] = 7;
  });
  const char *scripts[] = {"unroll(L)", "unroll(L, immediate=true)", "merge(L, M)"};
  for (int i = 0; i < 3; i++) {
    ft_context *ctx = ft_context_new();
    bytes[4355999999] = 0;
    cr_assert_eq(ft_kernel_call(compiled(ctx, source, scripts[i]), &(ft_value){.p = bytes}, NULL),
                 FT_OK);
    cr_assert_eq(bytes[4355999999], 7);
    cr_assert_eq(bytes[61032703], 0);
    ft_context_free(ctx);
  }
  munmap(bytes, size);
}
