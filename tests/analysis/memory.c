// A failed allocation at any point of a query leaves nothing of isl's behind. isl would complain on
// standard error when its context is freed, and the sanitizer would report the leak.
#include "analysis/footprint.h"
#include "analysis/nest.h"
#include "analysis/proof.h"
#include "kernels.h"

#include <criterion/redirect.h>
#include <stdlib.h>

// Fails once, when the count comes down to 0.
static void *allocate(void *countdown, size_t size) {
  return --*(long *)countdown == 0 ? NULL : malloc(size);
}

static void release(void *countdown, void *block) {
  (void)countdown;
  free(block);
}

static bool ask(Subject k) {
  GUARD(k.ctx, false);
  SCRATCH(a, k.ctx);
  k.arena = a;
  Stmt *producer = subject_stmt(k, "P"), *consumer = subject_stmt(k, "C");
  Stmt *reader = consumer->body.at[0];
  cr_assert(footprint_of(a, k.func, STMTS(producer), subject_var(k, "t"), ACCESS_ALL).member);
  cr_assert(sole_writer(a, k.func, reader, reader->value).store);
  Remapping r = {k.func, STMTS(producer, consumer), {{STMTS(producer)}, {STMTS(consumer)}}, 2};
  cr_assert_null(remapping_search(a, &r, 0));
  return true;
}

Test(memory, every_allocation_may_fail, .init = cr_redirect_stderr) {
  long countdown = -1, failures = 0;
  ft_context *ctx = ft_context_new_with(&(ft_allocator){allocate, release, &countdown});
  Subject k = subject_in(ctx, SOURCE(void f(long n, int *t, int y[n]) {
    P: for (long i = 0; i <= n; i++) t[2 * i] = i;
    C: for (long i = 0; i < n; i++) y[i] = t[2 * i + 2];
  }), NULL);
  for (countdown = 1; !ask(k); countdown = ++failures + 1)
    cr_assert_eq(ft_error_status(ctx), FT_NO_MEMORY);
  cr_expect_gt(failures, 20);
  ft_context_free(ctx);
  cr_expect_stderr_eq_str("");
}
