// Loops bound to blocks and threads, and the code around them.
#include "harness/check.h"

#define GPU .gpu = "sm_80"
#define OVER_GRID(loop, threads)                                                                   \
  "B, T = split(" #loop ", " #threads ")\n"                                                        \
  "parallelize(B, scope=block.x)\nparallelize(T, scope=thread.x)\n"

static const char saxpy[] = SOURCE(void f(int n, float a, const float x[n], float y[n]) {
  L: for (int i = 0; i < n; i++) y[i] += a * x[i];
});

static const char scale[] = SOURCE(void f(int m, int n, const float r[m], float a[m][n]) {
  Li: for (int i = 0; i < m; i++) {
    float factor = r[i] + 1;
    Lj: for (int j = 0; j < n; j++) a[i][j] *= factor;
  }
});

Test(threads, take_one_trip_each) {
  CHECK(saxpy, OVER_GRID(L, 32), GPU, .sizes = "n=0; n=1; n=31; n=32; n=33; n=257",
        .shows = "thread.x");
  CHECK(saxpy, "parallelize(L, scope=block.z)", GPU);
  CHECK(SOURCE(void f(int n, int a[n]) { L: for (int i = n - 1; i > 2; i -= 3) a[i] = i; }), OVER_GRID(L, 4), GPU);
}

Test(threads, a_grid_too_large_for_the_card_is_cut) {
  CHECK(saxpy, "parallelize(L, scope=block.y)", GPU, .sizes = "n=65537");
}

Test(threads, blocks_repeat_what_lies_between_their_loops) {
  CHECK(scale, "parallelize(Li, scope=block.y)\n" OVER_GRID(Lj, 8), GPU);
  CHECK(SOURCE(void f(int n, float a[n][n]) {
    Li: for (int i = 0; i < n; i++) Lj: for (int j = 0; j <= i; j++) a[i][j] += i - j;
  }), "parallelize(Li, scope=block.y)\nparallelize(Lj, scope=block.x)", GPU);
}

Test(threads, the_host_runs_loops_around_launches) {
  CHECK(SOURCE(void f(int steps, int n, float a[n]) {
    float b[n];
    for (int t = 0; t < steps % 4; t++) {
      float weight = t + 1;
      b[0] = a[0];
      L1: for (int i = 1; i < n; i++) b[i] = a[i - 1] * weight;
      L2: for (int i = 0; i < n; i++) a[i] = b[i];
    }
  }), OVER_GRID(L1, 8) "parallelize(L2, scope=block.x)", GPU);
}

Test(threads, the_host_reads_what_steers_it) {
  CHECK(SOURCE(int f(int n, const int count[1], int a[n]) {
    int rounds = 0, total = 1;
    while (total && rounds < count[0]) {
      total = 0;
      L: for (int i = 0; i < n; i++) total += a[i] /= 2;
      if (total == 3) return -1;
      rounds++;
    }
    return rounds;
  }), "parallelize(L, scope=block.x)", GPU);
}

Test(threads, unbound_loops_run_on_one_thread) {
  CHECK(SOURCE(double f(int n, _Bool negate, const double x[n], double y[n]) {
    static const double weights[3] = {1, 2, 4};
    double sums[n + 1];
    sums[0] = 0;
    for (int i = 0; i < n; i++) y[i] = sums[i + 1] = sums[i] + weights[i % 3] * x[i];
    return negate ? -sums[n] : sums[n];
  }), "", GPU);
}

Test(threads, overlapping_arguments_take_the_plain_loops) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel =
      ft_compile(ft_parse(ctx, saxpy, NULL),
                 &(ft_options){.script = OVER_GRID(L, 32), .device = FT_DEVICE_EMULATOR});
  float cells[] = {1, 1, 1, 1, 1};
  ft_outcome outcome;
  ft_status status = ft_kernel_call(
      kernel, (ft_value[]){{.i = 4}, {.f = 2}, {.p = cells}, {.p = cells + 1}}, &outcome);
  cr_assert_eq(status, FT_OK, "%s", ft_error_message(ctx));
  cr_expect(outcome.used_fallback && cells[4] == 31);
  ft_context_free(ctx);
}

// The rows are 2 apart and 3 long, so the last one ends past where the analysis takes it to.
Test(threads, rows_that_overlap_are_copied_whole) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(void f(int n, int ld, int *a) {
    L: for (int i = 0; i < 2; i++) for (int j = 0; j < n; j++) a[i * ld + j] += j + 1;
  }), NULL);
  ft_kernel *kernel =
      ft_compile(program, &(ft_options){.script = OVER_GRID(L, 2), .device = FT_DEVICE_EMULATOR});
  int cells[5] = {0}, expected[] = {1, 2, 4, 2, 3};
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(kernel, (ft_value[]){{.i = 3}, {.i = 2}, {.p = cells}}, &outcome),
               FT_OK, "%s", ft_error_message(ctx));
  cr_expect(outcome.used_fallback);
  cr_expect_arr_eq(cells, expected, sizeof cells);
  ft_context_free(ctx);
}

// Returns whether the call took the plain loops.
static bool centre_rows_in_place(const char *script) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(void f(const int x[2][40], int y[2][40]) {
    Li: for (int i = 0; i < 2; i++) {
      int first = x[i][0];
      Lj: for (int j = 0; j < 40; j++) y[i][j] = x[i][j] - first;
    }
  }), NULL);
  ft_kernel *kernel =
      ft_compile(program, &(ft_options){.script = script, .device = FT_DEVICE_EMULATOR});
  int cells[2][40] = {{5}, {7}};
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(kernel, (ft_value[]){{.p = cells}, {.p = cells}}, &outcome), FT_OK,
               "%s", ft_error_message(ctx));
  for (int j = 0; j < 40; j++)
    cr_assert(cells[0][j] == (j ? -5 : 0) && cells[1][j] == (j ? -7 : 0));
  ft_context_free(ctx);
  return outcome.used_fallback;
}

Test(threads, wait_for_each_other_to_run_in_place) {
  cr_expect(
      !centre_rows_in_place("parallelize(Li, scope=block.x)\nparallelize(Lj, scope=thread.x)"));
  cr_expect(centre_rows_in_place("parallelize(Li, scope=block.y)\nparallelize(Lj, scope=block.x)"));
}

Test(threads, lanes_take_turns_at_scratch) {
  CHECK(SOURCE(void f(int m, int n, float a[m][n]) {
    Li: for (int i = 0; i < m; i++) Lj: for (int j = 0; j < n; j++) a[i][j] += i;
  }), "vectorize(Li, 4)\ncache(Lj, a)", GPU);
}

Test(threads, a_failed_assertion_reaches_the_host) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, "#include <assert.h>\n" SOURCE(void f(int n, int a[n]) {
    L: for (int i = 0; i < n; i++) { assert(a[i] > 0); a[i]--; }
  }), NULL);
  ft_kernel *kernel =
      ft_compile(program, &(ft_options){.script = OVER_GRID(L, 2), .device = FT_DEVICE_EMULATOR});
  ft_value args[] = {{.i = 3}, {.p = (int[]){2, 1, 2}}};
  cr_assert_eq(ft_kernel_call(kernel, args, NULL), FT_OK, "%s", ft_error_message(ctx));
  cr_expect_eq(ft_kernel_call(kernel, args, NULL), FT_ASSERTION);
  ft_context_free(ctx);
}

Test(threads, index_arrays_are_scanned_on_the_card) {
  CHECK(SOURCE(void f(int n, const int *at, const float *x, float *y) {
    L: for (int i = 0; i < n; i++) y[i] = x[at[i]];
  }), OVER_GRID(L, 16), GPU, .sizes = "n=300");
}

Test(threads, large_locals_get_slices_of_scratch) {
  static const char source[] = SOURCE(void f(int m, int n, float a[m][n]) {
    Li: for (int i = 0; i < m; i++) {
      float row[n];
      L1: for (int j = 0; j < n; j++) row[j] = a[i][j];
      L2: for (int j = 0; j < n; j++) a[i][j] = row[n - 1 - j];
    }
  });
  CHECK(source, OVER_GRID(Li, 4), GPU);
  CHECK(source,
        "parallelize(Li, scope=block.x)\nO, T = split(L1, 8)\nparallelize(T, scope=thread.x)", GPU,
        .sizes = "m=1030 n=2");
}

Test(threads, a_scan_finds_the_size_of_a_local) {
  CHECK(SOURCE(void f(int n, const int *restrict ptr, const float *restrict x, float *restrict y) {
    L: for (int i = 0; i < n; i++) {
      int count = ptr[i + 1] - ptr[i];
      float row[count + 1];
      row[0] = 0;
      for (int j = 0; j < count; j++) row[j + 1] = row[j] + x[ptr[i] + j];
      y[i] = row[count / 2];
    }
  }), OVER_GRID(L, 4), GPU);
}

Test(threads, vectors_are_whole_where_they_are_aligned) {
  static const char script[] = "O, V = split(L, 4)\nvectorize(V)\n" OVER_GRID(O, 8);
  CHECK(saxpy, script, GPU, .sizes = "n=64; n=4; n=66", .ptx = "ld.global.v4.f32");
  CHECK(saxpy, OVER_GRID(L, 64) "vectorize(T)", GPU, .sizes = "n=128; n=67",
        .ptx = "st.global.v4.f32");
}

Test(threads, only_what_no_thread_writes_is_read_as_constant) {
  CHECK(SOURCE(struct point { float x, y; };
  void f(int n, struct point p[restrict n]) {
    L: for (int i = 0; i < n; i++) p[i].y += p[i].x;
  }), OVER_GRID(L, 32), GPU, .ptx = "ld.global.f32");
}

Test(threads, need_the_proofs_of_the_cpu) {
  CHECK_REFUSED(FT_ILLEGAL, "a[", SOURCE(void f(int n, float a[n]) {
    L: for (int i = 1; i < n; i++) a[i] = a[i - 1];
  }), "parallelize(L, scope=block.x)", GPU);
}

Test(threads, refuse_what_the_card_cannot_run) {
  static const char square[] = SOURCE(void f(float a[70000][64]) {
    Li: for (int i = 0; i < 70000; i++) Lj: for (int j = 0; j < 64; j++) a[i][j] = 0;
  });
  CHECK_REFUSED(FT_UNSUPPORTED, "the device is the CPU", saxpy, "parallelize(L, scope=block.x)");
  CHECK_REFUSED(FT_UNSUPPORTED, "give a scope", saxpy, "parallelize(L)", GPU);
  CHECK_REFUSED(FT_LIMIT, "any number of trips", saxpy, "parallelize(L, scope=thread.x)", GPU);
  CHECK_REFUSED(FT_LIMIT, "2048 threads along thread.x, and may have 1024", saxpy,
                OVER_GRID(L, 2048), GPU);
  CHECK_REFUSED(FT_LIMIT, "70000 blocks along block.y, and may have 65535", square,
                "parallelize(Li, scope=block.y)", GPU);
  CHECK_REFUSED(
      FT_LIMIT, "64 x 32 x 1 = 2048 threads", square,
      "O, I = split(Li, 32)\nparallelize(I, scope=thread.y)\nparallelize(Lj, scope=thread.x)", GPU);
  CHECK_REFUSED(FT_LIMIT, "would take 320 registers", square,
                "O, I = split(Li, 5)\n" OVER_GRID(O, 32) "cache(I, a)", GPU);
  CHECK_REFUSED(FT_UNSUPPORTED, "bound to block.x", square,
                "parallelize(Li, scope=block.x)\nparallelize(Lj, scope=block.x)", GPU);
  CHECK_REFUSED(
      FT_UNSUPPORTED, "lies in a thread loop", square,
      "O, I = split(Li, 32)\nparallelize(I, scope=thread.y)\nparallelize(Lj, scope=block.x)", GPU);
  CHECK_REFUSED(FT_UNSUPPORTED, "would have to wait", SOURCE(void f(int n, float r[n], float a[n][n]) {
    Li: for (int i = 0; i < n; i++) { r[i] = i; Lj: for (int j = 0; j < n; j++) a[i][j] = r[i]; }
  }), "parallelize(Li, scope=block.y)\nparallelize(Lj, scope=block.x)", GPU);
}
