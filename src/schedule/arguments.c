// Checks a step's arguments against its parameters, and finds what they name.
#include "schedule/arguments.h"

#include "ast/walk.h"
#include "selector/selector.h"

#include <inttypes.h>

bool param_is_number(const StepParam *param) {
  return param->kind == ARG_INT || param->kind == ARG_BOOL || param->kind == ARG_WORD;
}

bool argument_is_given(const StepParam *param, const StepArg *arg) {
  return !(param->optional || param->keyword) || arg->given || arg->text || arg->number ||
         arg->count;
}

int argument_count(const StepParam *param, const StepArg *arg) {
  if (!param->repeated)
    return argument_is_given(param, arg);
  return arg->count > 0 && (arg->texts || arg->numbers || arg->ints) ? arg->count : 0;
}

const char *argument_text(const StepParam *param, const StepArg *arg, int k) {
  return param->repeated ? arg->texts[k] : arg->text;
}

int64_t argument_number(const StepParam *param, const StepArg *arg, int k) {
  return !param->repeated ? arg->number : arg->numbers ? arg->numbers[k] : arg->ints[k];
}

static int64_t checked_number(Step *step, const StepParam *param, int64_t number) {
  if (param->kind == ARG_WORD) {
    for (int i = 0; param->words[i]; i++)
      if (i == number)
        return number;
    refuse(step, FT_INVALID, NULL, "%" PRId64 " is not a value of `%s`", number, param->key);
  }
  bool has_range = param->least || param->most;
  if (has_range && number < param->least)
    refuse(step, FT_INVALID, NULL, "`%s` must be at least %" PRId64, param->key, param->least);
  if (has_range && number > param->most)
    refuse(step, FT_INVALID, NULL, "`%s` must be at most %" PRId64, param->key, param->most);
  return number;
}

static void read_value(Step *step, const StepParam *param, const StepArg *arg, Operand *operand) {
  int count = argument_count(param, arg);
  if (!count && argument_is_given(param, arg))
    refuse(step, FT_INVALID, NULL, "`%s` needs at least one value", param->key);
  operand->number = param->fallback;
  for (int k = 0; k < count; k++) {
    if (param_is_number(param)) {
      operand->number = checked_number(step, param, argument_number(param, arg, k));
      PUSH(step->scratch, operand->numbers, operand->number);
    } else if (!(operand->text = argument_text(param, arg, k))) {
      refuse(step, FT_INVALID, NULL, "the argument `%s` is null", param->key);
    }
  }
}

void read_values(Step *step, const StepCall *call, const StepArg **focus) {
  for (int i = 0; i < primitive_param_count(call->primitive); i++) {
    *focus = &call->args[i];
    read_value(step, &call->primitive->params[i], *focus, &step->args[i]);
  }
  *focus = NULL;
}

static void check_statement(Step *step, const StepParam *param, const char *selector, Stmt *s) {
  if (param->kind == ARG_LOOP && s->kind != FT_STMT_FOR)
    refuse(step, FT_INVALID, s, "`%s` is a <%s>, not a counted loop%s", selector,
           ft_stmt_kind_name(s->kind),
           s->kind == FT_STMT_WHILE ? "\nnote: a loop is counted if its step is constant, and its "
                                      "body neither changes its bounds nor leaves it early"
                                    : "");
  EACH (ancestor, step_path(step, s))
    if (ancestor != s && ancestor->kind == FT_STMT_MATMUL)
      refuse(step, FT_INVALID, s, "`%s` has been replaced by a library call", selector);
}

static void find_statements(Step *step, const StepParam *param, const StepArg *arg,
                            Operand *operand) {
  for (int k = 0; k < argument_count(param, arg); k++) {
    const char *selector = argument_text(param, arg, k);
    StmtList found = {0};
    if (param->kind == ARG_STMTS)
      found = select_all(step->scratch, step->func, selector);
    if (!found.count)
      found = stmt_list(step->scratch, select_one(step->scratch, step->func, selector));
    EACH (s, found) {
      check_statement(step, param, selector, s);
      PUSH(step->scratch, operand->stmts, s);
    }
  }
  operand->stmt = operand->stmts.count ? operand->stmts.at[0] : NULL;
}

static Var *variable_named(Step *step, Stmt *from, const char *name) {
  GUARD(step->ctx, NULL);
  return select_var(step->scratch, step->func, from, name);
}

// A statement stands for the one outer variable that it writes.
static Var *variable_written_by(Step *step, const char *selector) {
  StmtList found = select_all(step->scratch, step->func, selector);
  VarList outer = vars_free(step->scratch, found), written = {0};
  EACH (var, vars_written(step->scratch, found))
    if (CONTAINS(outer, var))
      PUSH(step->scratch, written, var);
  if (found.count != 1 || written.count != 1)
    fail_again(step->ctx);
  ft_error_clear(step->ctx);
  return written.at[0];
}

static void find_variable(Step *step, Stmt *from, Operand *operand) {
  operand->var = variable_named(step, from, operand->text);
  if (!operand->var && ft_error_status(step->ctx) != FT_INVALID)
    fail_again(step->ctx);
  if (!operand->var)
    operand->var = variable_written_by(step, operand->text);
  if (operand->var->kind == VAR_LOCAL)
    operand->stmt = stmt_find_def(step->func->root, operand->var);
}

Stmt *first_statement(Primitive *primitive, const Operand *operands) {
  for (int i = 0; i < primitive_param_count(primitive); i++)
    if (param_is_selector(&primitive->params[i]) && operands[i].stmt)
      return operands[i].stmt;
  return NULL;
}

void find_operands(Step *step, const StepCall *call, const StepArg **focus) {
  const StepParam *params = call->primitive->params;
  int count = primitive_param_count(call->primitive);
  for (int i = 0; i < count; i++) {
    *focus = &call->args[i];
    if (param_is_selector(&params[i]))
      find_statements(step, &params[i], *focus, &step->args[i]);
  }
  for (int i = 0; i < count; i++) {
    *focus = &call->args[i];
    if (params[i].kind == ARG_VAR && step->args[i].text)
      find_variable(step, first_statement(call->primitive, step->args), &step->args[i]);
  }
  *focus = NULL;
}

static Stmt *first_missing(Step *step, StmtList named) {
  EACH (s, named)
    if (!stmt_find(step->func->root, s->tag->id))
      return s;
  return NULL;
}

// Steps rely on there being no jumps. An extremum is left as written if the caller names a part.
static void structure_around(Step *step, Stmt *s, StmtList named) {
  Func *before = step->func;
  step_structure_jumps(step, s);
  Stmt *jump = step->func != before ? first_missing(step, named) : NULL;
  if (jump)
    refuse(step, FT_UNSUPPORTED, jump,
           "`%s` does not survive when jumps are turned into branches\nnote: name a statement "
           "beside it",
           step_name(step, jump));
  before = step->func;
  step_structure_extrema(step, s);
  if (step->func != before && first_missing(step, named))
    step->func = before;
  step_guard_bounds(step, s);
}

void structure_operands(Step *step) {
  Func *start = step->func;
  StmtList named = {0};
  for (int i = 0; i < MAX_STEP_PARAMS; i++)
    APPEND(step->scratch, named, step->args[i].stmts);
  EACH (s, named)
    structure_around(step, s, named);
  for (int i = 0; i < MAX_STEP_PARAMS && step->func != start; i++) {
    Operand *operand = &step->args[i];
    StmtList current = {0};
    EACH (s, operand->stmts)
      PUSH(step->scratch, current, step_current(step, s));
    operand->stmts = current;
    if (operand->stmt)
      operand->stmt = step_current(step, operand->stmt);
  }
}
