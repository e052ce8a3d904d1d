// The library under strain: many compiles, many threads, and memory that runs out.
#include "harness/check.h"
#include "harness/emitted.h"
#include "support/file.h"
#include "support/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

FT_KERNEL(smooth,
  void smooth(long n, const float x[restrict n + 1], float y[restrict n]) {
    float doubled[n + 1];
    for (long i = 0; i < n + 1; i++)
      doubled[i] = 2 * x[i];
    L: for (long i = 0; i < n; i++)
      y[i] = doubled[i] + doubled[i + 1];
  });

static const char script[] = "o, i = split(L, 16)\nparallelize(o)\nvectorize(i)";

static bool smooths(const ft_kernel *k, long n, float scale) {
  float *x = calloc(n + 1, sizeof *x), *y = calloc(n + 1, sizeof *y);
  for (long i = 0; i <= n; i++)
    x[i] = scale * (float)i;
  FT_ENTRY(k, smooth)(n, x, y);
  bool right = true;
  for (long i = 0; i < n; i++)
    right &= y[i] == scale * (float)(4 * i + 2);
  free(x);
  free(y);
  return right;
}

// Counts the blocks that are out, and fails one allocation.
typedef struct {
  long live, made, fail_at;
} Ledger;

static void *ledger_allocate(void *user, size_t size) {
  Ledger *ledger = user;
  if (++ledger->made == ledger->fail_at)
    return NULL;
  ledger->live++;
  return malloc(size);
}

static void ledger_release(void *user, void *block) {
  ((Ledger *)user)->live--;
  free(block);
}

static int count_mappings(ft_context *ctx) {
  SCRATCH(a, ctx);
  int count = 0;
  for (const char *at = file_read(a, "/proc/self/maps", 1 << 24).at; (at = strstr(at, " r-xp "));
       at++)
    count++;
  return count;
}

// bench/strain.c runs 10,000 rounds, and watches all of the process's memory.
Test(strain, compiling_and_freeing_leaves_nothing) {
  Ledger ledger = {0};
  ft_context *ctx = ft_context_new_with(&(ft_allocator){ledger_allocate, ledger_release, &ledger});
  long blocks = 0, mappings = 0;
  for (int round = 0; round < 60; round++) {
    ft_kernel *k = FT_OPTIMIZE(ctx, smooth, .script = script, .effort = FT_EFFORT_LOW);
    cr_assert(k && smooths(k, round, 1), "%s", ft_error_message(ctx));
    ft_kernel_free(k);
    if (round == 5)
      blocks = ledger.live, mappings = count_mappings(ctx);
  }
  cr_assert_eq(ledger.live, blocks);
  cr_assert_eq(count_mappings(ctx), mappings);
  ft_context_free(ctx);
  cr_assert_eq(ledger.live, 0);
}

static void on_8_threads(void *(*work)(void *), void *data) {
  pthread_t threads[8];
  for (int i = 0; i < COUNT_OF(threads); i++)
    pthread_create(&threads[i], NULL, work, data);
  for (int i = 0; i < COUNT_OF(threads); i++) {
    void *problem;
    pthread_join(threads[i], &problem);
    cr_expect_null(problem, "%s", (char *)problem);
  }
}

static void *compile_in_own_context(void *unused) {
  (void)unused;
  bool right = true;
  for (int round = 0; round < 3; round++) {
    ft_context *ctx = ft_context_new();
    ft_kernel *k = FT_OPTIMIZE(ctx, smooth, .script = script);
    right &= k && smooths(k, 100, 1);
    ft_context_free(ctx);
  }
  return right ? NULL : "a kernel was refused, or is wrong";
}

Test(strain, threads_compile_at_once) {
  on_8_threads(compile_in_own_context, NULL);
}

static void *call_often(void *k) {
  float own_scale = (float)(1 << (pthread_self() >> 12) % 7);
  for (int round = 0; round < 20; round++)
    if (!smooths(k, round % 2 ? 100 : 100000, own_scale))
      return "a result is wrong";
  return NULL;
}

Test(strain, threads_call_one_kernel) {
  ft_context *ctx = ft_context_new();
  ft_kernel *k = FT_OPTIMIZE(ctx, smooth, .script = script);
  cr_assert(k, "%s", ft_error_message(ctx));
  on_8_threads(call_often, k);
  ft_context_free(ctx);
}

// Whether a run in which that allocation fails got as far as it.
static bool survives_failure_at(long position, const ft_options *options) {
  Ledger ledger = {.fail_at = position};
  ft_context *ctx = ft_context_new_with(&(ft_allocator){ledger_allocate, ledger_release, &ledger});
  ft_kernel *k = ctx ? ft_optimize(ctx, FT_SOURCE(smooth), options) : NULL;
  bool reached = ledger.made >= position;
  if (ctx && !k) {
    cr_assert_eq(ft_error_status(ctx), FT_NO_MEMORY, "allocation %ld: %s", position,
                 ft_error_message(ctx));
    if (position % 8 == 0) // the context must still work
      cr_assert(k = ft_optimize(ctx, FT_SOURCE(smooth), options), "%s", ft_error_message(ctx));
  }
  cr_assert(!k || smooths(k, 37, 1));
  ft_context_free(ctx);
  cr_assert_eq(ledger.live, 0, "allocation %ld leaked", position);
  return reached;
}

Test(strain, each_allocation_fails_in_turn) {
  ft_options options = {.script = "vectorize(L)", .effort = FT_EFFORT_LOW};
  long position = 1;
  while (survives_failure_at(position, &options))
    position++;
  cr_assert_gt(position, 30);
}
