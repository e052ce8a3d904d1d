// First comes ft_compare, with the mean number of operations for an element as the length. No such
// formula knows about cancellation, a badly conditioned step, or a long sum that rounds the same
// way each time. So where it objects, each side's own rounding error is measured, by running it
// again rounding up and rounding down. An operation's nearest result is half an ulp off the mean of
// those two, on the side of its error. A result's distance from the mean of the two runs, its
// drift, thus builds up as its error does, by chance or steadily, and is magnified as that is.
#include "measure/comparison.h"
#include "ast/walk.h"

#include <fenv.h>
#include <math.h>

Value output_element(Output output, int64_t i) {
  return value_load(output.type, output.data + i * ft_type_size(output.type));
}

double output_number(Output output, int64_t i) {
  Value value = output_element(output, i);
  if (!type_is_float(output.type))
    value_convert(FT_F64, output.type, value, &value);
  return value.f;
}

static void measure_rounding(Comparison *c, bool reference) {
  Roundings r = {reference ? c->expected : c->rerun(c->data, false, FE_TONEAREST)};
  r.up = c->rerun(c->data, reference, FE_UPWARD);
  r.down = c->rerun(c->data, reference, FE_DOWNWARD);
  if (r.nearest.count && r.up.count && r.down.count)
    PUSH(c->arena, c->roundings, r);
}

static double finite_or_zero(double x) {
  return isfinite(x) ? x : 0;
}

// These two give the larger of the two sides', for element i of output k.
static double drift(const Comparison *c, int k, int64_t i) {
  double most = 0;
  EACH (r, c->roundings) {
    double mean = output_number(r.up.at[k], i) / 2 + output_number(r.down.at[k], i) / 2;
    most = fmax(most, finite_or_zero(fabs(output_number(r.nearest.at[k], i) - mean)));
  }
  return most;
}

static double gap(const Comparison *c, int k, int64_t i) {
  double most = 0;
  EACH (r, c->roundings)
    most = fmax(
        most, finite_or_zero(fabs(output_number(r.up.at[k], i) - output_number(r.down.at[k], i))));
  return most;
}

// One element's drift may be small by chance. So the array's typical drift counts too, and so does
// the part of the gap between the two runs that errors in random directions would make.
static double measured_allowance(const Comparison *c, int k, int64_t i, double typical_drift) {
  if (!type_is_float(c->expected.at[k].type))
    return fmax(gap(c, k, i), 2 * drift(c, k, i));
  return 4 * fmax(drift(c, k, i), typical_drift) +
         8 * gap(c, k, i) / sqrt((double)c->options.length);
}

// Whether rounding changes it outright, as it does a count of trips at the edge of a fractal. Only
// the reference can show that: a wrong kernel may be as erratic as it likes.
static bool is_erratic(const Comparison *all, int k, int64_t i, double magnitude) {
  Comparison reference = {.expected = all->expected, .roundings = all->roundings}, *c = &reference;
  c->roundings.count = all->roundings.count && all->roundings.at[0].nearest.at == all->expected.at;
  if (!type_is_float(c->expected.at[k].type))
    return drift(c, k, i) > 0 || gap(c, k, i) > 0;
  return drift(c, k, i) > 1e-3 * fmax(fabs(output_number(c->expected.at[k], i)), magnitude);
}

// A few such elements say nothing of the kernel, and are passed over. If they are many, none is.
static int64_t count_excused(const Comparison *c, int k, double magnitude) {
  int64_t erratic = 0;
  for (int64_t i = 0; i < c->expected.at[k].count; i++)
    erratic += is_erratic(c, k, i, magnitude);
  return erratic <= c->expected.at[k].count / 20 ? erratic : 0;
}

static ft_difference compare_measured(Comparison *c, int k) {
  Output expected = c->expected.at[k], actual = c->actual.at[k];
  if (!c->has_rerun) {
    c->has_rerun = true;
    measure_rounding(c, true);
    measure_rounding(c, false);
  }
  double typical_drift = 0, count = (double)expected.count;
  ft_compare_options options = c->options;
  for (int64_t i = 0; i < expected.count; i++) {
    typical_drift += drift(c, k, i) / count;
    options.magnitude =
        hypot(options.magnitude, finite_or_zero(output_number(expected, i)) / sqrt(count));
  }
  int64_t excused = count_excused(c, k, options.magnitude);
  ft_difference all = {0}, one;
  for (int64_t i = 0; i < expected.count; i++) {
    size_t offset = i * ft_type_size(expected.type);
    bool agrees =
        ft_compare(expected.type, expected.data + offset, actual.data + offset, 1, &options, &one);
    if (agrees && !one.worst)
      continue;
    if (!agrees && excused && is_erratic(c, k, i, options.magnitude)) {
      c->agreement.unverified++;
      continue;
    }
    double error = fabs(output_number(expected, i) - output_number(actual, i));
    double allowed =
        (agrees ? error / one.worst : one.allowed) + measured_allowance(c, k, i, typical_drift);
    if (agrees || (allowed > 0 && error <= allowed)) {
      all.worst = fmax(all.worst, error / allowed);
      // An allowance that is a good part of the value shows nothing.
      bool is_loose = !type_is_float(expected.type) ||
                      error > 0.01 * fmax(fabs(output_number(expected, i)), options.magnitude);
      c->agreement.unverified += !agrees && is_loose;
      c->agreement.sensitive += !agrees && !is_loose;
    } else if (!all.count++) {
      all.first = i;
      all.allowed = isfinite(error) ? allowed : 0;
    }
  }
  // Rounding one way throughout finds nearly all of the erratic elements, but not every one.
  if ((int64_t)all.count <= excused / 100) {
    c->agreement.unverified += (int64_t)all.count;
    all.count = 0;
  }
  return all;
}

ft_difference compare_output(Comparison *c, int k) {
  Output expected = c->expected.at[k];
  ft_difference d;
  bool agrees = ft_compare(expected.type, expected.data, c->actual.at[k].data, expected.count,
                           &c->options, &d);
  return agrees || (c->options.fp & FT_FP_STRICT) == FT_FP_STRICT ? d : compare_measured(c, k);
}

static bool note_precision(void *rounding, Expr *e) {
  Type *coarsest = rounding;
  if (e->kind == EXPR_OP && type_is_float(e->type) && e->type != FT_F64 &&
      (!*coarsest || type_epsilon(e->type) > type_epsilon(*coarsest)))
    *coarsest = e->type;
  return true;
}

ft_compare_options call_tolerance(ft_call *call, double elements) {
  ft_compare_options options = {.rounding = FT_VOID};
  walk_stmt(&(Walker){.expr = note_precision, .data = &options.rounding}, call->func->root);
  options.length = 1 + (elements ? (int64_t)(call_count(call).float_ops / elements) : 0);
  return options;
}
