// Whether a kernel agrees with its unscheduled loops.
//
// First comes ft_compare, with the mean number of operations for an element as the length. No such
// formula knows about cancellation, a badly conditioned step, or a long sum that rounds the same
// way each time. So where it objects, each side's own rounding error is measured, by running it
// again rounding up and rounding down. An operation's nearest result is half an ulp off the mean of
// those two, on the side of its error. A result's distance from the mean of the two runs, its
// drift, thus builds up as its error does, by chance or steadily, and is magnified as that is.
#include "ast/walk.h"
#include "call/snapshot.h"

#include <fenv.h>
#include <ft/compare.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

// From the OpenMP runtime that runs the kernels.
int omp_get_max_threads(void);
void omp_set_num_threads(int count);

// What a run left in one buffer, or returned.
typedef struct {
  const Array *array; // null for the result
  Type type;
  int64_t count;
  const char *data;
} Output;
typedef LIST(Output) Outputs;

// One kernel's outputs under each way of rounding.
typedef struct {
  Outputs nearest, up, down;
} Roundings;

typedef struct {
  ft_call *call;
  Arena *arena;
  Snapshot inputs;
  ft_kernel *reference, *kernel;
  Outputs expected, actual;
  LIST(Roundings) roundings; // of both, once they are needed
  ft_compare_options options;
  ft_agreement agreement;
  StringList impure; // the outside functions that may keep a state
} Verifier;

static Output output_of(Verifier *v, Saved saved) {
  Type type = saved.array->buffer->var->type;
  size_t size = ft_type_size(type);
  Cells cells = array_cells(v->arena, v->call, saved.array, saved.memory.bytes);
  for (int64_t i = 0; i < cells.count && cells.offsets; i++)
    memmove(saved.copy + i * size, saved.copy + cells.offsets[i] * size, size);
  return (Output){saved.array, type, cells.count, saved.copy};
}

// Collects what the last run left, and puts the inputs back.
static Outputs collect(Verifier *v, Value result) {
  Outputs outputs = {0};
  EACH (saved, snapshot_take(v->arena, v->call))
    PUSH(v->arena, outputs, output_of(v, saved));
  snapshot_restore(v->inputs);
  Type type = v->call->func->result;
  if (type != FT_VOID) {
    Value *stored = NEW(v->arena, Value);
    value_store(type, stored, result);
    PUSH(v->arena, outputs, (Output){NULL, type, 1, (char *)stored});
  }
  return outputs;
}

// On one thread, since rounding is set for each, and so that a race cannot pass for rounding. A run
// that fails shows nothing, and gives no outputs.
static Outputs run_rounding(Verifier *v, const ft_kernel *kernel, int mode) {
  ft_outcome outcome;
  int usual = fegetround(), threads = omp_get_max_threads();
  omp_set_num_threads(1);
  fesetround(mode);
  ft_status status = ft_kernel_call(kernel, v->call->values, &outcome);
  fesetround(usual);
  omp_set_num_threads(threads);
  Outputs outputs = collect(v, outcome.result);
  return status ? (Outputs){0} : outputs;
}

static void measure_rounding(Verifier *v, const ft_kernel *kernel) {
  Roundings r = {kernel == v->reference ? v->expected : run_rounding(v, kernel, FE_TONEAREST)};
  r.up = run_rounding(v, kernel, FE_UPWARD);
  r.down = run_rounding(v, kernel, FE_DOWNWARD);
  if (r.nearest.count && r.up.count && r.down.count)
    PUSH(v->arena, v->roundings, r);
}

static Value element(Output output, int64_t i) {
  return value_load(output.type, output.data + i * ft_type_size(output.type));
}

static double number(Output output, int64_t i) {
  Value value = element(output, i);
  if (!type_is_float(output.type))
    value_convert(FT_F64, output.type, value, &value);
  return value.f;
}

static bool same_bits(Output x, Output y, int64_t i) {
  return element(x, i).u == element(y, i).u || (isnan(number(x, i)) && isnan(number(y, i)));
}

static double finite_or_zero(double x) {
  return isfinite(x) ? x : 0;
}

// These two give the larger of the two sides', for element i of output k.
static double drift(const Verifier *v, int k, int64_t i) {
  double most = 0;
  EACH (r, v->roundings) {
    double mean = number(r.up.at[k], i) / 2 + number(r.down.at[k], i) / 2;
    most = fmax(most, finite_or_zero(fabs(number(r.nearest.at[k], i) - mean)));
  }
  return most;
}

static double gap(const Verifier *v, int k, int64_t i) {
  double most = 0;
  EACH (r, v->roundings)
    most = fmax(most, finite_or_zero(fabs(number(r.up.at[k], i) - number(r.down.at[k], i))));
  return most;
}

// One element's drift may be small by chance. So the array's typical drift counts too, and so does
// the part of the gap between the two runs that errors in random directions would make.
static double measured_allowance(const Verifier *v, int k, int64_t i, double typical_drift) {
  if (!type_is_float(v->expected.at[k].type))
    return fmax(gap(v, k, i), 2 * drift(v, k, i));
  return 4 * fmax(drift(v, k, i), typical_drift) +
         8 * gap(v, k, i) / sqrt((double)v->options.length);
}

// Whether rounding changes it outright, as it does a count of trips at the edge of a fractal. Only
// the reference can show that: a wrong kernel may be as erratic as it likes.
static bool is_erratic(const Verifier *all, int k, int64_t i, double magnitude) {
  Verifier reference = {.expected = all->expected, .roundings = all->roundings}, *v = &reference;
  v->roundings.count = all->roundings.count && all->roundings.at[0].nearest.at == all->expected.at;
  if (!type_is_float(v->expected.at[k].type))
    return drift(v, k, i) > 0 || gap(v, k, i) > 0;
  return drift(v, k, i) > 1e-3 * fmax(fabs(number(v->expected.at[k], i)), magnitude);
}

// A few such elements say nothing of the kernel, and are passed over. If they are many, none is.
static int64_t count_excused(const Verifier *v, int k, double magnitude) {
  int64_t erratic = 0;
  for (int64_t i = 0; i < v->expected.at[k].count; i++)
    erratic += is_erratic(v, k, i, magnitude);
  return erratic <= v->expected.at[k].count / 20 ? erratic : 0;
}

static const char *element_name(const Verifier *v, Output output, int64_t i) {
  if (!output.array)
    return "the result";
  const Buffer *buffer = output.array->buffer;
  int param = buffer->is_field ? -1 : output.array->param;
  const DLTensor *tensor = ft_call_tensor(v->call, param);
  const char *index = "";
  for (int d = tensor ? tensor->ndim - 1 : 0; d > 0; i /= tensor->shape[d--])
    index = format(v->arena, "[%" PRId64 "]%s", i % tensor->shape[d], index);
  return format(v->arena, "%s[%" PRId64 "]%s", output.array->name, i, index);
}

static const char *element_text(Arena *a, Output output, int64_t i) {
  Value value = element(output, i);
  if (type_is_float(output.type))
    return format(a, "%.*g", output.type == FT_F32 ? 9 : 17, value.f);
  return type_is_signed(output.type) ? format(a, "%" PRId64, value.i)
                                     : format(a, "%" PRIu64, value.u);
}

static _Noreturn void disagree(const Verifier *v, int k, ft_difference d) {
  Arena *a = v->arena;
  Output expected = v->expected.at[k];
  int64_t i = (int64_t)d.first;
  const char *allowed = d.allowed ? format(a, " (rounding would explain %.2g)", d.allowed) : "";
  const char *others = d.count > 1 ? format(a, "\nnote: %zu of its %" PRId64 " elements differ",
                                            d.count, expected.count)
                                   : "";
  fail(v->call->ctx, FT_MISMATCH, "mismatch: %s is %s, but the unscheduled loops give %s%s%s",
       element_name(v, expected, i), element_text(a, v->actual.at[k], i),
       element_text(a, expected, i), allowed, others);
}

static ft_difference compare_measured(Verifier *v, int k) {
  Output expected = v->expected.at[k], actual = v->actual.at[k];
  if (!v->roundings.count) {
    measure_rounding(v, v->reference);
    measure_rounding(v, v->kernel);
  }
  double typical_drift = 0, count = (double)expected.count;
  ft_compare_options options = v->options;
  for (int64_t i = 0; i < expected.count; i++) {
    typical_drift += drift(v, k, i) / count;
    options.magnitude = hypot(options.magnitude, finite_or_zero(number(expected, i)) / sqrt(count));
  }
  int64_t excused = count_excused(v, k, options.magnitude);
  ft_difference all = {0}, one;
  for (int64_t i = 0; i < expected.count; i++) {
    size_t offset = i * ft_type_size(expected.type);
    bool agrees =
        ft_compare(expected.type, expected.data + offset, actual.data + offset, 1, &options, &one);
    if (agrees && !one.worst)
      continue;
    if (!agrees && excused && is_erratic(v, k, i, options.magnitude)) {
      v->agreement.unverified++;
      continue;
    }
    double error = fabs(number(expected, i) - number(actual, i));
    double allowed =
        (agrees ? error / one.worst : one.allowed) + measured_allowance(v, k, i, typical_drift);
    if (agrees || (allowed > 0 && error <= allowed)) {
      all.worst = fmax(all.worst, error / allowed);
      // An allowance that is a good part of the value shows nothing.
      bool is_loose = !type_is_float(expected.type) ||
                      error > 0.01 * fmax(fabs(number(expected, i)), options.magnitude);
      v->agreement.unverified += !agrees && is_loose;
      v->agreement.sensitive += !agrees && !is_loose;
    } else if (!all.count++) {
      all.first = i;
      all.allowed = isfinite(error) ? allowed : 0;
    }
  }
  // Rounding one way throughout finds nearly all of the erratic elements, but not every one.
  if ((int64_t)all.count <= excused / 100) {
    v->agreement.unverified += (int64_t)all.count;
    all.count = 0;
  }
  return all;
}

static bool note_impure(void *data, Expr *e) {
  Verifier *v = data;
  if (e->kind != EXPR_CALL || e->callee->pure)
    return true;
  if (!CONTAINS(v->impure, e->callee->name))
    PUSH(v->arena, v->impure, e->callee->name);
  return true;
}

// A difference means nothing if the loops differ from themselves, as they do if they call rand().
static void require_repeatable(Verifier *v, int k) {
  walk_stmt(&(Walker){.expr = note_impure, .data = v}, v->call->func->root);
  if (!v->impure.count)
    return;
  Output first = v->expected.at[k];
  Output second = collect(v, variant_run_reference(v->call, v->reference)).at[k];
  for (int64_t i = 0; i < first.count; i++)
    if (!same_bits(first, second, i))
      fail(v->call->ctx, FT_UNPROVED,
           "nothing can be verified: two runs of the unscheduled loops differ at %s, since they "
           "call `%s`; pass the values that change in an array",
           element_name(v, first, i), join(v->arena, v->impure, "`, `"));
}

static void compare(Verifier *v, int k) {
  Output expected = v->expected.at[k], actual = v->actual.at[k];
  ft_difference d;
  bool agrees =
      ft_compare(expected.type, expected.data, actual.data, expected.count, &v->options, &d);
  if (!agrees)
    require_repeatable(v, k);
  if (!agrees && (v->options.fp & FT_FP_STRICT) != FT_FP_STRICT)
    d = compare_measured(v, k);
  if (d.count)
    disagree(v, k, d);
  v->agreement.compared += expected.count;
  v->agreement.worst = fmax(v->agreement.worst, d.worst);
  for (int64_t i = 0; i < expected.count; i++) {
    v->agreement.different += !same_bits(expected, actual, i);
    v->agreement.not_finite += !isfinite(number(expected, i));
  }
}

static bool find_single_precision(void *found, Expr *e) {
  *(bool *)found |= e->kind == EXPR_OP && e->type == FT_F32;
  return true;
}

static void choose_tolerance(Verifier *v) {
  bool rounds_to_float = false;
  Stmt *root = v->call->func->root;
  walk_stmt(&(Walker){.expr = find_single_precision, .data = &rounds_to_float}, root);
  v->options.rounding = rounds_to_float ? FT_F32 : FT_VOID;
  double elements = 0;
  EACH (output, v->expected)
    elements += type_is_float(output.type) ? (double)output.count : 0;
  bool is_exact = !elements || (v->options.fp & FT_FP_STRICT) == FT_FP_STRICT;
  v->options.length = is_exact ? 1 : 1 + (int64_t)(call_count(v->call).float_ops / elements);
}

ft_status ft_call_verify(ft_call *call, ft_kernel *kernel, ft_agreement *agreement) {
  if (!call)
    return FT_INVALID;
  GUARD(call->ctx, ft_error_status(call->ctx));
  call_prepare(call);
  call_require_kernel(call, kernel);
  SCRATCH(a, call->ctx);
  Verifier v = {call,
                a,
                snapshot_protect(a, call),
                variant_reference(call, a, 0),
                kernel,
                .options.fp = ft_kernel_fp(kernel)};
  v.expected = collect(&v, variant_run_reference(call, v.reference));
  ft_outcome outcome = call_invoke(call, kernel, call->values);
  v.actual = collect(&v, outcome.result);
  v.agreement.used_fallback = outcome.used_fallback;
  choose_tolerance(&v);
  for (int k = 0; k < v.expected.count; k++)
    compare(&v, k);
  if (agreement)
    *agreement = v.agreement;
  return FT_OK;
}
