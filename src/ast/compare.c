#include "ast/type.h"

#include <ft/compare.h>
#include <math.h>

static Value element(Type type, const void *array, size_t i) {
  return value_load(type, (const char *)array + i * ft_type_size(type));
}

// Scaled by the largest element, so that squaring cannot overflow.
static double root_mean_square(Type type, const void *array, size_t count) {
  double largest = 0, sum = 0;
  size_t finite = 0;
  for (size_t i = 0; i < count; i++) {
    double x = fabs(element(type, array, i).f);
    if (isfinite(x) && x > largest)
      largest = x;
  }
  for (size_t i = 0; i < count && largest > 0; i++) {
    double x = element(type, array, i).f / largest;
    if (isfinite(x)) {
      sum += x * x;
      finite++;
    }
  }
  return finite ? largest * sqrt(sum / (double)finite) : 0;
}

static double as_number(Type type, Value v) {
  value_convert(FT_F64, type, v, &v);
  return v.f;
}

bool ft_compare(ft_type type, const void *expected, const void *actual, size_t count,
                const ft_compare_options *options, ft_difference *difference) {
  ft_compare_options o = options ? *options : (ft_compare_options){0};
  ft_difference d = {0};
  if (count && (!expected || !actual || !ft_type_size(type))) {
    d.count = count;
    count = 0;
  }
  bool exact = ft_type_kind(type) != FT_KIND_FLOAT || (o.fp & FT_FP_STRICT) == FT_FP_STRICT;
  bool is_coarser =
      ft_type_kind(o.rounding) == FT_KIND_FLOAT && ft_type_size(o.rounding) <= ft_type_size(type);
  Type coarsest = exact ? FT_F64 : is_coarser ? o.rounding : type;
  // 16-bit floats are computed with as floats, and rounded only where they are stored.
  double relative =
      (16 + 4 * sqrt(fmax((double)o.length, 0))) * type_epsilon(type_promote(coarsest)) +
      (type_is_half(coarsest) ? 2 * type_epsilon(coarsest) : 0);
  // Below the least normal number, the spacing of floats stops shrinking.
  double scale = exact ? 0
                       : fmax(fmax(root_mean_square(type, expected, count), o.magnitude),
                              type_least_normal(coarsest));

  for (size_t i = 0; i < count; i++) {
    Value x = element(type, expected, i), y = element(type, actual, i);
    if (x.u == y.u || (type_is_float(type) && isnan(x.f) && isnan(y.f)))
      continue;
    double allowed = 0;
    if (!exact && isfinite(x.f) && isfinite(y.f)) {
      allowed = relative * fmax(fabs(x.f), scale);
      d.worst = fmax(d.worst, fabs(x.f - y.f) / allowed);
      if (fabs(x.f - y.f) <= allowed)
        continue;
    }
    if (!d.count++)
      d = (ft_difference){1, i, as_number(type, x), as_number(type, y), allowed, d.worst};
  }
  if (difference)
    *difference = d;
  return !d.count;
}
