// A schedule is planned for large sizes, and a call with small ones is better off with the
// compiler's loops. So each call first tests its sizes, in code that the compiler can fold where it
// knows them.
#include "worker.h"

enum { LEAST_TRIPS = 4096, LARGEST_PROBE = 512 };
// In a call with so many trips, a size that is small leaves the others very large.
enum { HUGE_TRIPS = 1 << 26, HUGE_SIZE = 1 << 15 };
static const double least_gain = 1.1;

static bool pays_at(ft_schedule *s, ft_auto_options options, const char *name, int value) {
  ft_estimate estimate;
  options.sizes = formatted("%s %s=%d", options.sizes, name, value);
  return !ft_schedule_estimate(s, &options, &estimate) &&
         estimate.plain_seconds >= least_gain * estimate.seconds;
}

// With the other sizes as they were planned; 1 if the size is not one that must be large.
static int least_value(ft_schedule *s, ft_auto_options options, const char *name) {
  for (int value = 1; value <= LARGEST_PROBE; value *= 2)
    if (pays_at(s, options, name, value))
      return value;
  return 1;
}

// The same, if it is lower where all other sizes without hints are huge.
static int least_in_huge_call(const NestPlan *nest, ft_schedule *s, ft_auto_options options,
                              const char *name, int least) {
  // Of two values in the list, the later counts.
  for (int i = 0; i < nest->outline->size_count; i++)
    if (nest->outline->sizes[i].bounds_loop)
      options.sizes = formatted("%s=%d %s", nest->outline->sizes[i].name, HUGE_SIZE, options.sizes);
  while (least > 1 && pays_at(s, options, name, least / 2))
    least /= 2;
  return least;
}

const char *guard_for(const NestPlan *nest, ft_schedule *s, ft_auto_options options) {
  const char *guard = "", *work = nest->outline->work;
  for (int i = 0; i < nest->outline->size_count; i++) {
    ft_outline_size size = nest->outline->sizes[i];
    int least = size.bounds_loop ? least_value(s, options, size.name) : 1;
    int lower = least_in_huge_call(nest, s, options, size.name, least);
    if (lower < least)
      guard = formatted("%s%s >= (%s >= %d ? %d : %d) && ", guard, size.value, work, HUGE_TRIPS,
                        lower, least);
    else if (least > 1)
      guard = formatted("%s%s >= %d && ", guard, size.value, least);
  }
  return formatted("%s%s >= %d", guard, work, LEAST_TRIPS);
}

const char *guard_with_timings(const NestPlan *nest, const Record *timed) {
  const char *guard = nest->guard;
  for (int i = timed->count - 1; i >= 0; i--) {
    const Shape *shape = &timed->shapes[i];
    const char *is_shape = "1";
    for (int k = 0; k < nest->outline->size_count; k++) {
      ft_outline_size size = nest->outline->sizes[k];
      long long value;
      if (size.bounds_loop && shape_value(shape, size.name, &value))
        is_shape = formatted("%s && (long)%s == %lldL", is_shape, size.value, value);
    }
    if (shape->gain)
      guard = formatted("(%s ? %d : %s)", is_shape, shape->gain >= LEAST_TIMED_GAIN, guard);
  }
  return guard;
}
