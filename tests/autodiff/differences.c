#include "autodiff/differences.h"
#include "harness/trial.h"
#include "program/interpret.h"
#include "support/map.h"
#include "support/text.h"

#include <math.h>
#include <string.h>

static const double step = 1e-6;

// Each parameter that has a derivative, and then the result, as a row of doubles.
typedef struct {
  double *direction, *weights; // zeros, unless it is an input or an output
  size_t count;
  bool has_gradient, is_input, is_scalar, is_written;
} Row;

typedef struct {
  Arena *arena;
  ft_context *ctx;
  Problem problem;
  ft_program *program;
  Random random;
  Trial *start;
  Row *rows;
  Map written; // the addresses of cells
  int count;   // of parameters
} Checker;

ft_program *parsed(ft_context *ctx, const char *source) {
  ft_program *program = ft_parse(ctx, source, NULL);
  cr_assert(program, "%s", ft_error_message(ctx));
  return program;
}

ft_gradient *gradient_of(ft_context *ctx, const char *source, const ft_grad_options *options) {
  ft_gradient *gradient = ft_grad(parsed(ctx, source), options);
  cr_assert(gradient, "%s\n%s", ft_error_message(ctx), source);
  return gradient;
}

static ft_value result_of(ft_program *program, const ft_value *args, bool compiled) {
  ft_context *ctx = ft_program_context(program);
  ft_outcome outcome = {0};
  ft_status status = FT_INVALID;
  if (compiled) {
    ft_kernel *kernel =
        ft_compile(program, &(ft_options){.script = "auto_schedule()", .poison = true});
    status = kernel ? ft_kernel_call(kernel, args, &outcome) : status;
    ft_kernel_free(kernel);
  } else {
    status = ft_interpret(program, args, &outcome.result);
  }
  if (status)
    cr_assert_fail("%s\n%s", ft_error_message(ctx), ft_program_text(program));
  return outcome.result;
}

void run(ft_program *program, const ft_value *args) {
  result_of(program, args, false);
}

static double uniform(Checker *c, double low, double high) {
  return low + (high - low) * (double)random_between(&c->random, 0, 1 << 30) / (1 << 30);
}

static double *random_row(Checker *c, size_t count, bool is_zero) {
  double *row = NEW_ARRAY(c->arena, double, count + 1);
  for (size_t k = 0; k < count && !is_zero; k++)
    row[k] = uniform(c, -1, 1);
  return row;
}

static double dot(const double *x, const double *y, size_t count) {
  double sum = 0;
  for (size_t k = 0; k < count; k++)
    sum += x[k] * y[k];
  return sum;
}

static double *cells(const Checker *c, Trial *trial, int i) {
  return i == c->count          ? &trial->result.f
         : c->rows[i].is_scalar ? &trial->args[i].f
                                : trial->args[i].p;
}

static bool is_listed(const char *const *names, const char *name) {
  for (; names && *names; names++)
    if (!strcmp(*names, name))
      return true;
  return false;
}

// Where the inputs are left to the default, every parameter moves, so none may be overlooked.
static void draw_row(Checker *c, int i, const ft_gradient *gradient) {
  Problem p = c->problem;
  const char *name = i < c->count ? ft_program_param_name(c->program, i) : "return";
  Type type =
      i < c->count ? ft_program_param_type(c->program, i) : ft_program_result_type(c->program);
  Row *row = &c->rows[i];
  row->is_scalar = !ft_program_param_rank(c->program, i);
  if (type != FT_F64 && (type != FT_VOID || row->is_scalar))
    return;
  row->count = row->is_scalar ? 1 : c->start->bytes[i] / sizeof(double);
  row->has_gradient = ft_gradient_param(gradient, name) >= 0;
  row->is_input = ft_gradient_is_input(gradient, name);
  row->is_written = i == c->count || ft_program_param_is_written(c->program, i);
  bool moves = p.options.inputs ? is_listed(p.options.inputs, name) : i < c->count;
  bool counts = row->is_written && (!p.options.outputs || row->has_gradient);
  row->direction = random_row(c, row->count, !moves);
  row->weights = random_row(c, row->count, !counts);
  size_t side = p.dominant && ft_program_param_rank(c->program, i) == 2
                    ? (size_t)sqrt((double)row->count)
                    : 0;
  for (size_t k = 0; k < row->count; k++)
    cells(c, c->start, i)[k] = (p.low == p.high ? uniform(c, -1, 1) : uniform(c, p.low, p.high)) +
                               (side && k % (side + 1) == 0 ? 2. * (double)side : 0);
}

// A cell of an output that the kernel does not write passes its value through. It has a derivative
// only if the array is an input, which it need not be, so it gets no weight.
static void note_write(void *data, const Touch *touch) {
  Checker *c = data;
  if (touch->is_write && touch->var->kind == VAR_BUFFER)
    map_put(c->arena, &c->written, touch->address, touch->address);
}

static void weigh_only_written_cells(Checker *c) {
  Trial *trial = trial_copy(c->arena, c->start);
  c->written = (Map){0};
  interpret(c->ctx, c->program->func, trial->args, &(InterpretOptions){note_write, c});
  for (int i = 0; i < c->count; i++)
    for (size_t k = 0; c->rows[i].is_written && k < c->rows[i].count; k++)
      if (!map_get(&c->written, cells(c, trial, i) + k))
        c->rows[i].weights[k] = 0;
}

static double weighted_outputs(Checker *c, double distance) {
  Trial *moved = trial_copy(c->arena, c->start);
  for (int i = 0; i < c->count; i++)
    for (size_t k = 0; k < c->rows[i].count; k++)
      cells(c, moved, i)[k] += distance * c->rows[i].direction[k];
  moved->result = result_of(c->program, moved->args, false);
  double sum = 0;
  for (int i = 0; i <= c->count; i++)
    sum += dot(c->rows[i].weights, cells(c, moved, i), c->rows[i].count);
  return sum;
}

static void expect_same_results(Checker *c, const Trial *actual, ft_program *from, unsigned fp) {
  Trial *expected = trial_copy(c->arena, c->start);
  expected->result = result_of(c->program, expected->args, false);
  const char *problem = trial_compare(c->arena, expected, actual, fp);
  cr_assert_null(problem, "%s\n%s", problem, ft_program_text(from));
}

static Value *arguments_for(Checker *c, ft_program *program, const Trial *trial) {
  Value *args = NEW_ARRAY(c->arena, Value, ft_program_param_count(program));
  memcpy(args, trial->args, c->count * sizeof *args);
  return args;
}

static double by_forward_mode(Checker *c, ft_program *tangent) {
  Trial *trial = trial_copy(c->arena, c->start);
  Value *args = arguments_for(c, tangent, trial);
  for (int i = 0, at = c->count; i <= c->count; i++)
    if (c->rows[i].has_gradient)
      args[at++].p = c->rows[i].is_input ? arena_copy(c->arena, c->rows[i].direction,
                                                      c->rows[i].count + 1, sizeof(double))
                                         : random_row(c, c->rows[i].count, true);
  trial->result = result_of(tangent, args, false);
  expect_same_results(c, trial, tangent, FT_FP_STRICT);
  double sum = 0;
  for (int i = 0, at = c->count; i <= c->count; i++)
    if (c->rows[i].has_gradient)
      sum += dot(c->rows[i].weights, args[at++].p, c->rows[i].count);
  return sum;
}

// Full of NaNs.
static void *new_tape(Checker *c, Func *forward, const Value *args, int position) {
  Param param = forward->params.at[position];
  size_t bytes = ft_type_size(param.element);
  EACH (extent, param.extents) {
    int64_t length = interpret_expr(c->ctx, forward, args, extent).i;
    cr_assert_geq(length, 0);
    bytes *= length;
  }
  return memset(arena_alloc(c->arena, bytes + 1, 1), 0xff, bytes);
}

static double by_reverse_mode(Checker *c, ft_gradient *gradient, bool compiled) {
  ft_program *forward = ft_gradient_forward(gradient), *backward = ft_gradient_backward(gradient);
  Trial *trial = trial_copy(c->arena, c->start);
  Value *args = arguments_for(c, backward, trial);
  int first = c->count + ft_gradient_tape_count(gradient);
  for (int i = c->count; i < first; i++)
    args[i].p = new_tape(c, forward->func, args, i);
  trial->result = result_of(forward, args, compiled);
  // The gradient of an input starts as the direction, to show that it is added to.
  double sum = 0;
  for (int i = 0, at = first; i <= c->count; i++) {
    Row row = c->rows[i];
    if (row.has_gradient && i == c->count)
      args[at++].f = row.weights[0];
    else if (row.has_gradient)
      args[at++].p = arena_copy(c->arena, row.is_written ? row.weights : row.direction,
                                row.count + 1, sizeof(double));
    sum -= row.has_gradient && !row.is_written ? dot(row.direction, row.direction, row.count) : 0;
  }
  result_of(backward, args, compiled);
  expect_same_results(c, trial, forward, compiled ? 0 : FT_FP_STRICT);
  for (int i = 0, at = first; i < c->count; i++)
    if (c->rows[i].has_gradient)
      sum += dot(c->rows[i].direction, args[at++].p, c->rows[i].is_input ? c->rows[i].count : 0);
  return sum;
}

static void expect_close(Checker *c, double actual, double expected, double tolerance,
                         const char *who, ft_program *first, ft_program *second) {
  if (!(fabs(actual - expected) <= tolerance * (1 + fabs(expected))))
    cr_assert_fail("%s gives %.15g, not %.15g, at %s\n%s\n%s\n%s", who, actual, expected,
                   trial_describe(c->arena, c->start), c->problem.source, ft_program_text(first),
                   second ? ft_program_text(second) : "");
}

static void check_at(Checker *c, const char *sizes, ft_gradient **gradients, ft_program *tangent) {
  c->start = trial_new(c->arena, c->program->func, &c->random, sizes, 5);
  cr_assert(c->start);
  c->rows = NEW_ARRAY(c->arena, Row, c->count + 1);
  for (int i = 0; i <= c->count; i++)
    draw_row(c, i, gradients[0]);
  weigh_only_written_cells(c);
  double expected = (weighted_outputs(c, step) - weighted_outputs(c, -step)) / (2 * step);
  double tolerance = 2e-6;
  if (tangent) {
    double actual = by_forward_mode(c, tangent);
    if (!c->problem.has_kinks)
      expect_close(c, actual, expected, tolerance, "forward mode", tangent, NULL);
    expected = actual;
    tolerance = 1e-10;
  }
  for (int mode = 0; mode <= FT_TAPE_NOTHING; mode++)
    for (int compiled = 0; compiled <= (c->problem.compiled && !mode); compiled++)
      expect_close(c, by_reverse_mode(c, gradients[mode], compiled), expected, tolerance,
                   format(c->arena, "tape mode %d%s", mode, compiled ? ", compiled," : ""),
                   ft_gradient_forward(gradients[mode]), ft_gradient_backward(gradients[mode]));
}

static void check_in(ft_context *ctx, Problem problem) {
  GUARD(ctx, criterion_abort_test());
  SCRATCH(a, ctx);
  Checker c = {a, ctx, problem, parsed(ctx, problem.source)};
  c.count = ft_program_param_count(c.program);
  ft_gradient *gradients[FT_TAPE_NOTHING + 1];
  for (problem.options.tape = 0; problem.options.tape <= FT_TAPE_NOTHING; problem.options.tape++) {
    gradients[problem.options.tape] = ft_grad(c.program, &problem.options);
    cr_assert(gradients[problem.options.tape], "%s\n%s", ft_error_message(ctx), problem.source);
  }
  bool has_tangent = !problem.options.rules || problem.options.rules->function;
  ft_program *tangent = has_tangent ? ft_tangent(c.program, &problem.options) : NULL;
  cr_assert(tangent || !has_tangent, "%s\n%s", ft_error_message(ctx), problem.source);
  for (const char *at = problem.sizes ? problem.sizes : ""; at; at = strchr(at, ';')) {
    at += strspn(at, "; ");
    check_at(&c, at, gradients, tangent);
    c.problem.compiled = false;
  }
}

void check_gradient(ft_context *ctx, Problem problem) {
  ft_context *own = ctx ? NULL : ft_context_new();
  check_in(ctx ? ctx : own, problem);
  ft_context_free(own);
}
