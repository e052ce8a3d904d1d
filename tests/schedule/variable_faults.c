// Faults that other compilers have had in their steps on variables, with the right values.
#include "harness/check.h"

#include <stdio.h>

enum { CELLS = 16 };

typedef struct {
  const char *body; // of `void f(int x[16])`
  const char *script;
  int before[CELLS], after[CELLS];
  ft_status refusal; // of the script, if it is to be refused; the values must hold all the same
} Fault;

static void expect(Fault fault) {
  ft_context *ctx = ft_context_new();
  char source[512];
  snprintf(source, sizeof source, "void f(int x[%d]) { %s }", CELLS, fault.body);
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  cr_assert_eq(ft_apply_script(s, fault.script, NULL), fault.refusal, "%s: %s", fault.script,
               ft_error_message(ctx));
  ft_schedule_clear(s);
  ft_kernel *kernel = ft_compile(ft_schedule_program(s), &(ft_options){.poison = true});
  cr_assert(kernel, "%s", ft_error_message(ctx));
  cr_assert_eq(ft_kernel_call(kernel, &(ft_value){.p = fault.before}, NULL), FT_OK);
  for (int i = 0; i < CELLS; i++)
    cr_assert_eq(fault.before[i], fault.after[i], "x[%d] is %d in\n%s", i, fault.before[i],
                 ft_schedule_text(s));
  ft_context_free(ctx);
}

#define FACTORED "o, n = split(L, 4)\nrfactor(n)\nvectorize(n)"
#define ONE_TO_16 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
#define TWO_TO_16 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16

Test(variable_faults, factoring_keeps_the_tail_guard) {
  expect((Fault){"int s = 0; L: for (int k = 0; k < 13; k++) s += x[k]; x[0] = s;",
                 FACTORED,
                 {ONE_TO_16},
                 {91, TWO_TO_16}});
  expect((Fault){"int s = -99; L: for (int k = 0; k < 13; k++) if (x[k] - 20 > s) s = x[k] - 20;"
                 "x[0] = s;",
                 FACTORED,
                 {ONE_TO_16},
                 {-7, TWO_TO_16}});
  expect((Fault){"int s = 1; L: for (int k = 0; k < 5; k++) s *= x[k]; x[0] = s;",
                 FACTORED,
                 {ONE_TO_16},
                 {120, TWO_TO_16}});
}

Test(variable_faults, write_back_is_clipped) {
  static const char count[] = "L: for (int i = 0; i < 10; i++) x[i] = i + 1;";
  expect((Fault){count,
                 "o, n = split(L, 4)\ncache(o, x)",
                 {[10] = -1, -1},
                 {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -1, -1}});
  expect((Fault){count,
                 "o, n = split(L, 4)\ncache(n, x)",
                 {[10] = -1, -1},
                 {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -1, -1}});
  CHECK("void f(const int x[10], int y[10]) { L: for (int i = 0; i < 10; i++) y[i] = x[i]; }",
        "o, n = split(L, 4)\ncache(n, x)");
}

#define NINES 9, 9, 9, 9, 9, 9, 9, 9

Test(variable_faults, write_back_leaves_holes) {
  expect((Fault){"L: for (int i = 0; i < 4; i++) x[2 * i] = i;",
                 "cache(L, x)",
                 {NINES},
                 {0, 9, 1, 9, 2, 9, 3, 9}});
  expect((Fault){"L: for (int i = 0; i < 8; i++) if (x[8 + i]) x[i] = i / 2;",
                 "cache(L, x)",
                 {NINES, 1, 0, 1, 0, 1, 0, 1, 0},
                 {0, 9, 1, 9, 2, 9, 3, 9, 1, 0, 1, 0, 1, 0, 1, 0}});
  static const char interleaved[] =
      "P: for (int t = 0; t < 2; t++) L: for (int i = 0; i < 4; i++) x[2 * i + t] += 10 * t + i;";
  expect((Fault){interleaved, "parallelize(P)\ncache(L, x)", {0}, {0, 10, 1, 11, 2, 12, 3, 13}});
  expect((Fault){interleaved, "cache(L, x)\nparallelize(P)", {0}, {0, 10, 1, 11, 2, 12, 3, 13}});
}

Test(variable_faults, updates_are_not_assignments) {
  expect((Fault){"int t = 3; t += 4; x[0] = t;", "inline(t)", {0}, {7}, FT_UNSUPPORTED});
  expect((Fault){"int t = x[0]; t = t - 3; x[1] = t;", "inline(t)", {10}, {10, 7}, FT_UNSUPPORTED});
  expect((Fault){"int r = 20; B: { r -= x[0]; r -= x[1]; } x[2] = r;",
                 "cache_reduction(B, r)",
                 {5, 3},
                 {5, 3, 12}});
}

// The box of the writes alone is found to be larger than that of all the accesses.
Test(variable_faults, flags_stay_within_the_copy) {
  CHECK(SOURCE(void f(long n, long y[n + 5]) {
    L: for (long i = 0; i < 3; i++)
      M: for (long j = i; j < 3; j++)
        if (i != n + 1) {
          y[j] ^= y[0] + y[3];
        } else {
          long k = 0;
          while (k < n)
            y[i + 1] = k++;
        }
  }), "blend(M)\ncache(L, y)");
}
