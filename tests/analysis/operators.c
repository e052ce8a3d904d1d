// Subscripts with operators that the model rewrites. Each pair of cases lies on the two sides of a
// clash, so a model that is too loose fails one and a model that is wrong fails the other.
#include "harness/check.h"

#define LOOP(statement)                                                                            \
  "void f(long n, unsigned a[4 * n + 40]) { L: for (long i = 0; i < n; i++) " #statement "; }"

static void expect_boundary(const char *free, const char *clashing) {
  CHECK(free, "reverse(L)");
  CHECK_REFUSED(FT_ILLEGAL, "a[", clashing, "reverse(L)");
}

Test(operators, shifts) {
  expect_boundary(LOOP(a[i << 2] = a[(i << 2) + 3] + 1), LOOP(a[i << 2] = a[(i << 2) + 4] + 1));
  expect_boundary(LOOP(a[4 * i >> 2] = i), LOOP(a[3 * i >> 2] = i));
}

Test(operators, masks) {
  expect_boundary(LOOP(a[4 * i & -4] = i), LOOP(a[3 * i & -4] = i));
  CHECK(LOOP(a[i + 13] = a[i & 12] + 1), "reverse(L)");
  CHECK_REFUSED(FT_UNPROVED, "not affine", LOOP(a[i + 12] = a[i & 12] + 1), "reverse(L)");
}

Test(operators, absolute_value) {
  expect_boundary(LOOP(a[ft_abs(i - n + 1)] = i), LOOP(a[ft_abs(i - n + 2)] = i));
}

Test(operators, truth_as_a_number) {
  expect_boundary(LOOP(a[i + (i > 5)] = i), LOOP(a[i - (i > 5)] = i));
}

Test(operators, choice_between_conditions) {
  expect_boundary(LOOP(if (n > 5 ? (bool)(i == 2) : (bool)(i == 0)) a[0] = i),
                  LOOP(if (n > 5 ? (bool)(i == 2) : (bool)(i <= 1)) a[0] = i));
}
