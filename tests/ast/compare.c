#include <criterion/criterion.h>
#include <ft/compare.h>
#include <math.h>

static bool agree(float expected, float actual, ft_compare_options options) {
  return ft_compare(FT_F32, &expected, &actual, 1, &options, NULL);
}

Test(compare, the_bound_grows_with_the_length) {
  cr_assert(agree(1, 1 + 1e-6F, (ft_compare_options){0}));
  cr_assert(!agree(1, 1 + 1e-5F, (ft_compare_options){0}));
  cr_assert(agree(1, 1 + 1e-5F, (ft_compare_options){.length = 1000}));
  cr_assert(!agree(1, 1.001F, (ft_compare_options){.length = 1000}));
  cr_assert(agree(0, 1e-6F, (ft_compare_options){.magnitude = 1}));
}

Test(compare, strict_mode_and_special_values_are_exact) {
  ft_compare_options strict = {FT_FP_STRICT}, loose = {.length = 1 << 20};
  cr_assert(!agree(1, nextafterf(1, 2), strict) && !agree(0.0F, -0.0F, strict));
  cr_assert(agree(NAN, -NAN, strict) && agree(0.0F, -0.0F, loose));
  cr_assert(!agree(NAN, 1, loose) && !agree(1, NAN, loose) && !agree(INFINITY, 3e38F, loose));
}

Test(compare, reports_the_first_difference) {
  int64_t expected[] = {1, INT64_MAX, 3, 4}, actual[] = {1, INT64_MAX - 1, 3, 5};
  ft_difference d;
  cr_assert(!ft_compare(FT_I64, expected, actual, 4, NULL, &d));
  cr_assert(d.count == 2 && d.first == 1);
}
