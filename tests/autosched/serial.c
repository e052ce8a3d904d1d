// Loops that look serial get vectors unasked, and stay right at awkward sizes.
#include "harness/check.h"

#include <string.h>

// The log has each of the words, or with a `!` before it does not.
static void check_auto(const char *source, const char *const *words) {
  ft_context *ctx = ft_context_new();
  ft_schedule_options options = {.target = ft_target_named(ctx, "x86_64", "x86-64-v3")};
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), &options);
  cr_assert_eq(ft_apply_script(s, "auto_schedule(sizes=\"n=4000\", threads=1)", NULL), FT_OK, "%s",
               ft_schedule_message(s));
  const char *log = ft_schedule_log(s);
  for (; *words; words++)
    cr_expect((**words == '!') == !strstr(log, *words + (**words == '!')), "`%s` in\n%s", *words,
              log);
  check_case((Case){source, log, "n=97; n=513; n=1031"}, __FILE__, __LINE__);
  ft_context_free(ctx);
}

#define AUTO(source, ...) check_auto(source, (const char *const[]){__VA_ARGS__, NULL})

Test(serial, scalars_are_untangled) {
  AUTO(SOURCE(void f(int n, const float x[n], float y[n]) {
    float last = 0;
    for (int i = 0; i < n; i++) { y[i] = x[i] - last; last = x[i]; }
  }), "close_scalars", "vectorize");
  AUTO(SOURCE(int f(int n, const int x[n]) {
    int last = -1;
    for (int i = 0; i < n; i++) if (x[i] > 2) last = i;
    return last;
  }), "defer_stores", "vectorize");
}

Test(serial, vectors_keep_dependences) {
  AUTO(SOURCE(void f(int n, int x[n + 1]) {
    for (int i = 0; i < n; i++) x[i] = x[i + 1] + 1;
  }), "vectorize", "!sort_body");
  AUTO(SOURCE(void f(int n, int x[n + 1], int y[n + 1]) {
    for (int i = 1; i < n; i++) { x[i] = y[i - 1] + 1; y[i] = y[i + 1] * 2; }
  }), "sort_body", "fission", "vectorize");
  AUTO(SOURCE(void f(int n, int x[n]) {
    for (int i = 0; i < n; i++) x[i] = x[n - 1 - i] + 1;
  }), "peel", "vectorize");
  AUTO(SOURCE(void f(int n, int x[n]) {
    for (int i = 4; i < n; i++) x[i] += x[i - 4];
  }), "!vectorize");
}

Test(serial, conditions_are_tested_in_blocks) {
  AUTO(SOURCE(int f(int n, const float x[n]) {
    int at = 0;
    for (int i = 1; i < n; i++) if (x[i] > x[at]) at = i;
    return at;
  }), "skip_blocks", "vectorize");
  AUTO(SOURCE(int f(int n, const int x[n], int y[n]) {
    int at = -1, most = 0;
    for (int i = 0; i < n; i++) {
      y[i] = x[i] * 2 + i % 700;
      if (y[i] > most) { most = y[i]; at = i; }
    }
    return at;
  }), "fission", "skip_blocks");
  AUTO(SOURCE(int f(int n, const float x[restrict n], float y[restrict n]) {
    int kept = 0;
    for (int i = 0; i < n; i++) if (x[i] > 0) y[kept++] = x[i];
    return kept;
  }), "compact", "close_scalars", "vectorize");
}

Test(serial, a_search_looks_ahead_in_a_row) {
  AUTO(SOURCE(int f(int n, const float x[2][n]) {
    int i = 0;
    while (i < n && x[1][i] != 77) i++;
    return i;
  }), "look_ahead", "vectorize");
}
