// Whether a kernel agrees with its unscheduled loops, on the arguments of a call.
#include "ast/walk.h"
#include "measure/comparison.h"
#include "support/openmp.h"

#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
  ft_call *call;
  Arena *arena;
  Snapshot inputs;
  ft_kernel *reference, *kernel;
  Comparison comparison;
  StringList impure; // the outside functions that may keep a state
} Verifier;

static Output output_of(Verifier *v, Saved saved) {
  Type type = saved.array->buffer->var->type;
  size_t size = ft_type_size(type);
  Cells cells = array_cells(v->arena, v->call, saved.array, saved.memory.bytes);
  for (int64_t i = 0; i < cells.count && cells.offsets; i++)
    memmove(saved.copy + i * size, saved.copy + cells.offsets[i] * size, size);
  return (Output){type, cells.count, saved.copy};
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
    PUSH(v->arena, outputs, (Output){type, 1, (char *)stored});
  }
  return outputs;
}

static Outputs run_rounding(void *verifier, bool reference, int mode) {
  Verifier *v = verifier;
  const ft_kernel *kernel = reference ? v->reference : v->kernel;
  ft_outcome outcome;
  int usual = fegetround(), threads = openmp_max_threads();
  openmp_set_threads(1);
  fesetround(mode);
  ft_status status = call_kernel(v->call, kernel, v->call->values, &outcome);
  fesetround(usual);
  openmp_set_threads(threads);
  Outputs outputs = collect(v, outcome.result);
  return status ? (Outputs){0} : outputs;
}

static bool same_bits(Output x, Output y, int64_t i) {
  return output_element(x, i).u == output_element(y, i).u ||
         (isnan(output_number(x, i)) && isnan(output_number(y, i)));
}

static const char *element_name(const Verifier *v, int k, int64_t i) {
  if (k == v->inputs.count)
    return "the result";
  const Array *array = v->inputs.at[k].array;
  int param = array->buffer->is_field ? -1 : array->param;
  const DLTensor *tensor = ft_call_tensor(v->call, param);
  const char *index = "";
  for (int d = tensor ? tensor->ndim - 1 : 0; d > 0; i /= tensor->shape[d--])
    index = format(v->arena, "[%" PRId64 "]%s", i % tensor->shape[d], index);
  return format(v->arena, "%s[%" PRId64 "]%s", array->name, i, index);
}

static const char *element_text(Arena *a, Output output, int64_t i) {
  Value value = output_element(output, i);
  if (type_is_float(output.type))
    return format(a, "%.*g", type_decimal_digits(output.type), value.f);
  return type_is_signed(output.type) ? format(a, "%" PRId64, value.i)
                                     : format(a, "%" PRIu64, value.u);
}

static _Noreturn void disagree(const Verifier *v, int k, ft_difference d) {
  Arena *a = v->arena;
  Output expected = v->comparison.expected.at[k];
  int64_t i = (int64_t)d.first;
  const char *allowed = d.allowed ? format(a, " (rounding would explain %.2g)", d.allowed) : "";
  const char *others = d.count > 1 ? format(a, "\nnote: %zu of its %" PRId64 " elements differ",
                                            d.count, expected.count)
                                   : "";
  fail(v->call->ctx, FT_MISMATCH, "mismatch: %s is %s, but the unscheduled loops give %s%s%s",
       element_name(v, k, i), element_text(a, v->comparison.actual.at[k], i),
       element_text(a, expected, i), allowed, others);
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
  Output first = v->comparison.expected.at[k];
  Output second = collect(v, variant_run_reference(v->call, v->reference)).at[k];
  for (int64_t i = 0; i < first.count; i++)
    if (!same_bits(first, second, i))
      fail(v->call->ctx, FT_UNPROVED,
           "nothing can be verified: two runs of the unscheduled loops differ at %s, since they "
           "call `%s`; pass the values that change in an array",
           element_name(v, k, i), join(v->arena, v->impure, "`, `"));
}

static void compare(Verifier *v, int k) {
  Output expected = v->comparison.expected.at[k], actual = v->comparison.actual.at[k];
  ft_difference d = compare_output(&v->comparison, k);
  if (d.count || v->comparison.has_rerun)
    require_repeatable(v, k);
  if (d.count)
    disagree(v, k, d);
  v->comparison.agreement.compared += expected.count;
  v->comparison.agreement.worst = fmax(v->comparison.agreement.worst, d.worst);
  for (int64_t i = 0; i < expected.count; i++) {
    v->comparison.agreement.different += !same_bits(expected, actual, i);
    v->comparison.agreement.not_finite += !isfinite(output_number(expected, i));
  }
}

ft_status ft_call_verify(ft_call *call, ft_kernel *kernel, ft_agreement *agreement) {
  if (!call)
    return FT_INVALID;
  GUARD(call->ctx, ft_error_status(call->ctx));
  call_prepare(call);
  call_require_kernel(call, kernel);
  SCRATCH(a, call->ctx);
  Verifier v = {call, a, snapshot_protect(a, call), variant_reference(call, a, 0), kernel};
  Comparison *c = &v.comparison;
  *c = (Comparison){a, .rerun = run_rounding, .data = &v};
  c->expected = collect(&v, variant_run_reference(call, v.reference));
  ft_outcome outcome = call_invoke(call, kernel, call->values);
  c->actual = collect(&v, outcome.result);
  c->agreement.used_fallback = outcome.used_fallback;
  unsigned fp = ft_kernel_fp(kernel);
  double inexact = 0;
  EACH (output, c->expected)
    if (type_is_float(output.type) && (fp & FT_FP_STRICT) != FT_FP_STRICT)
      inexact += (double)output.count;
  c->options = call_tolerance(call, inexact);
  c->options.fp = fp;
  for (int k = 0; k < c->expected.count; k++)
    compare(&v, k);
  if (agreement)
    *agreement = c->agreement;
  return FT_OK;
}
