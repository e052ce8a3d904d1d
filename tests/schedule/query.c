// The public queries for dependences and footprints.
#include "harness/check.h"

#include <string.h>

static const char source[] = SOURCE(void f(long n, float a[n], float sum[1], const int idx[n], float h[9]) {
  L: for (long i = 2; i < n; i++) {
    A: a[i] = a[i - 2];
    sum[0] += a[i];
    h[idx[i]] = 1;
  }
});

Test(query, dependences) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  ft_dependence found[3];
  const char *statement;
  cr_assert_eq(ft_schedule_dependences(s, "L", NULL, 0), 3);
  cr_assert_eq(ft_schedule_dependences(s, "L", found, 3), 3);
  ft_schedule_find_all(s, "A", &statement, 1);
  cr_expect_str_eq(found[0].var, "a");
  cr_expect_str_eq(found[0].source, statement);
  cr_expect(found[0].kind == FT_DEPENDENCE_FLOW && found[0].certain && !found[0].reduction);
  cr_expect(found[0].distance.least == 2 && found[0].distance.greatest == 2);
  cr_expect(found[1].reduction && found[1].distance.greatest == INT64_MAX);
  cr_expect(found[2].kind == FT_DEPENDENCE_OUTPUT && !found[2].certain);
  cr_expect(strstr(found[2].description, "idx[i]"));
  cr_expect_eq(ft_schedule_dependences(s, "A", found, 3), -1);
  cr_expect(strstr(ft_error_message(ctx), "not a <For>"));
  cr_expect_eq(ft_schedule_dependences(s, "L", NULL, 1), -1);
  cr_expect_eq(ft_schedule_status(s), FT_OK);
  ft_context_free(ctx);
}

Test(query, footprint) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  ft_footprint f;
  cr_assert_eq(ft_schedule_footprint(s, "L", "a", FT_ACCESS_WRITE, &f), FT_OK);
  cr_expect(f.exact && f.rank == 1 && f.spans[0].max_length == -1);
  cr_expect_str_eq(f.spans[0].begin, "2");
  cr_expect_str_eq(f.spans[0].end, "n");
  cr_assert_eq(ft_schedule_footprint(s, ft_split(s, "L", 8).inner, "a", FT_ACCESS_ANY, &f), FT_OK);
  cr_expect_eq(f.spans[0].max_length, 10);
  cr_assert_eq(ft_schedule_footprint(s, "A", "h", FT_ACCESS_READ, &f), FT_OK);
  cr_expect(f.empty);
  cr_expect_eq(ft_schedule_footprint(s, "A", "nothing", FT_ACCESS_ANY, &f), FT_INVALID);
  cr_expect_eq(ft_schedule_footprint(s, "A", "a", FT_ACCESS_ANY, NULL), FT_INVALID);
  ft_context_free(ctx);
}
