// Copies in shared memory, their stages, and barriers.
#include "harness/check.h"

#include <stdio.h>

#define GPU .gpu = "sm_80"

static const char product[] = SOURCE(void f(int m, int n, int k, const float a[m][k], const float b[k][n], float c[m][n]) {
  Li: for (int i = 0; i < m; i++) Lj: for (int j = 0; j < n; j++) Lk: for (int p = 0; p < k; p++)
    c[i][j] += a[i][p] * b[p][j];
});
static const char sizes[] = "m=16 n=16 k=16; m=9 n=17 k=44; m=8 n=12 k=40";

#define TILES "Io, Jo, Ko, Ii, Ji, Ki = tile(Li, Lj, Lk, 8, 8, 8)\n"
#define BIND                                                                                       \
  "parallelize(Io, scope=block.y)\nparallelize(Jo, scope=block.x)\n"                               \
  "parallelize(Ii, scope=thread.y)\nparallelize(Ji, scope=thread.x)\n"
#define AROUND_THREADS TILES BIND "A = cache(Ii, a, memory=shared)\ncache(Ii, b, memory=shared)\n"
#define IN_THREADS                                                                                 \
  TILES "reorder(Ii, Ji, Ko)\n" BIND "cache(Ko, c)\n"                                              \
        "A = cache(Ki, a, memory=shared)\ncache(Ki, b, memory=shared)\n"

Test(shared, copies_lie_around_thread_loops_or_in_them) {
  CHECK(product, AROUND_THREADS, GPU, .sizes = sizes, .shows = "shared", .ptx = "ld.shared");
  CHECK(product, IN_THREADS, GPU, .sizes = sizes, .shows = "a_c[8][8]", .ptx = "ld.shared");
  CHECK(product, IN_THREADS "var_reorder(A, 1, 0)\nvar_pad(A, 1, 1)", GPU, .sizes = sizes);
}

Test(shared, a_written_copy_goes_back) {
  CHECK(product, TILES BIND "cache(Ko, c, memory=shared)", GPU, .sizes = sizes);
  CHECK(product, TILES "reorder(Ii, Ji, Ko)\n" BIND "cache(Ko, c, memory=shared)", GPU,
        .sizes = sizes, .lacks = "bar.sync");
}

Test(shared, copies_start_some_trips_ahead) {
  CHECK(product, AROUND_THREADS "pipeline(Ko, 2)", GPU, .sizes = sizes,
        .ptx = "cp.async.wait_group 0");
  CHECK(product, IN_THREADS "pipeline(Ko)", GPU, .sizes = sizes,
        .ptx = "cp.async.ca.shared.global");
  CHECK_REFUSED(FT_UNSUPPORTED, "ahead of its trip", product,
                TILES BIND "cache(Ii, c, memory=shared)\npipeline(Ko)", GPU);
}

Test(shared, steps_may_come_in_any_order) {
  CHECK(product, TILES "cache(Ii, a, memory=shared)\npipeline(Ko)\n" BIND, GPU, .sizes = sizes,
        .ptx = "cp.async.ca");
  CHECK(product,
        AROUND_THREADS
        "parallelize($cache.fill.0{A}, scope=thread.x)\nparallelize($cache.fill.1{A}, "
        "scope=thread.y)\npipeline(Ko)",
        GPU, .sizes = sizes);
}

Test(shared, threads_keep_tiles_in_registers) {
  CHECK(product,
        "Io, Jo, Ko, I, J, Ki = tile(Li, Lj, Lk, 8, 16, 4)\nIi, Ir = split(I, 2)\nJi, Jr = "
        "split(J, 4)\n"
        "reorder(Ii, Ji, Ko, Ki, Ir, Jr)\n" BIND
        "cache(Ko, c)\ncache(Ki, a, memory=shared)\ncache(Ki, b, memory=shared)\n"
        "unroll(Ir)\nvectorize(Jr)\nunroll(Ki)\npipeline(Ko)",
        GPU, .sizes = sizes, .ptx = "ld.shared.v4.f32", .lacks = ".local");
}

Test(shared, a_transpose_turns_its_tile) {
  CHECK(SOURCE(void f(int m, int n, const float a[m][n], float b[n][m]) {
    Lj: for (int j = 0; j < n; j++) Li: for (int i = 0; i < m; i++) b[j][i] = a[i][j];
  }), "Io, Jo, Ii, Ji = tile(Lj, Li, 16, 16)\n" BIND "cache(Ii, a, memory=shared)", GPU);
}

Test(shared, barriers_follow_dependences) {
  static const char source[] = SOURCE(void f(int n, int steps, float a[n][16], float b[n][16]) {
    Li: for (int i = 0; i < n; i++)
      for (int t = 0; t < steps % 4; t++) {
        L1: for (int j = 0; j < 16; j++) b[i][j] = a[i][j] + 1;
        L2: for (int j = 0; j < 16; j++) a[i][j] = b[i][SECOND];
      }
  });
  static const char script[] = "parallelize(Li, scope=block.x)\nparallelize(L1, "
                               "scope=thread.x)\nparallelize(L2, scope=thread.x)";
  char text[sizeof source + 32];
  snprintf(text, sizeof text, "#define SECOND j\n%s", source);
  CHECK(text, script, GPU, .lacks = "bar.sync");
  snprintf(text, sizeof text, "#define SECOND 15 - j\n%s", source);
  CHECK(text, script, GPU, .ptx = "bar.sync");
}

Test(shared, one_thread_runs_what_lies_between_thread_loops) {
  CHECK(SOURCE(void f(int n, int a[n][8], int count[n]) {
    Li: for (int i = 0; i < n; i++) {
      count[i] = 0;
      while (a[i][0] > 0) {
        int first = a[i][0];
        L: for (int j = 0; j < 8; j++) a[i][j] -= first / 2 + 1;
        if (++count[i] > a[i][7] + 2) break;
      }
    }
  }), "parallelize(Li, scope=block.x)\nparallelize(L, scope=thread.x)", GPU);
}

Test(shared, a_barrier_under_divergent_control_is_refused) {
  static const char source[] = SOURCE(void f(int n, const int length[n], const float x[8], float y[n]) {
    L: for (int i = 0; i < n; i++)
      for (int r = 0; r < length[i]; r++) Lk: for (int k = 0; k < 8; k++) y[i] += x[k];
  });
  CHECK_REFUSED(FT_UNSUPPORTED, "divergent control", source,
                "B, T = split(L, 32)\nparallelize(T, scope=thread.x)\ncache(Lk, x, memory=shared)",
                GPU);
  CHECK_REFUSED(FT_UNSUPPORTED, "divergent control", source,
                "cache(Lk, x, memory=shared)\nB, T = split(L, 32)\nparallelize(T, scope=thread.x)",
                GPU);
}

Test(shared, has_the_size_of_the_card) {
  static const char script[] =
      "Io, Jo, Ko, Ii, Ji, Ki = tile(Li, Lj, Lk, 256, 4, 200)\n" BIND "cache(Ii, a, memory=shared)";
  CHECK_REFUSED(FT_LIMIT, "204800 bytes of shared memory, and on sm_80 it may have 166912", product,
                script, GPU);
  CHECK_REFUSED(FT_LIMIT, "may have any size", product, TILES BIND "cache(Ko, a, memory=shared)",
                GPU);
  CHECK_REFUSED(FT_UNSUPPORTED, "the device is the CPU", product, "cache(Lk, a, memory=shared)");
}
