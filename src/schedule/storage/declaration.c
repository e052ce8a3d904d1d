// var_pad, var_align and set_mem_type: how a local is stored. They change only its declaration.
#include "schedule/storage/variable.h"

#include <ft/variables.h>

enum { MAX_ALIGNMENT = 4096, MAX_PADDING = 1 << 20 };

static void redeclare(Step *step, struct ft_stmt fields) {
  Stmt *def = stmt_new(step->arena, fields);
  require_fit(step, def);
  step_replace(step, def, STMTS(def));
}

static void pad(Step *step) {
  Arena *a = step->arena;
  struct ft_stmt def = *require_local(step, &step->args[0]);
  int dim = require_dimension(step, def.var, step->args[1].number);
  int64_t extra = step->args[2].number, multiple = step->args[3].number;
  require_unshared(step, step->func->root->body, def.var);
  Expr *extent = def.index.at[dim];
  if (multiple)
    extent = expr_scale(a, expr_ceil_div(a, extent, multiple), multiple);
  def.index = exprs_splice(a, def.index, dim, 1, EXPRS(expr_offset(a, extent, extra)));
  redeclare(step, def);
}

static void align(Step *step) {
  struct ft_stmt def = *require_local(step, &step->args[0]);
  int bytes = (int)step->args[1].number, natural = (int)ft_type_size(def.var->type);
  if (bytes & (bytes - 1))
    refuse(step, FT_INVALID, NULL, "%d is not a power of two", bytes);
  def.alignment = bytes > natural ? bytes : natural;
  redeclare(step, def);
}

static void set_mem_type(Step *step) {
  struct ft_stmt def = *require_local(step, &step->args[0]);
  def.memory = (ft_mem_type)step->args[1].number;
  redeclare(step, def);
}

Primitive var_pad_step = {
    .name = "var_pad",
    .help = "Rounds a dimension of a local up to a multiple, and then adds unused entries to it.",
    .params = {{"var", ARG_VAR},
               {"dim", ARG_INT},
               {"extra", ARG_INT, .optional = true, .most = MAX_PADDING},
               {"multiple", ARG_INT, .keyword = true, .least = 1, .most = MAX_PADDING}},
    .run = pad,
};

Primitive var_align_step = {
    .name = "var_align",
    .help = "Starts a local at a multiple of so many bytes.",
    .params = {{"var", ARG_VAR}, {"bytes", ARG_INT, .least = 1, .most = MAX_ALIGNMENT}},
    .run = align,
};

Primitive set_mem_type_step = {
    .name = "set_mem_type",
    .help = "Puts a local on the stack or on the heap.",
    .params = {{"var", ARG_VAR}, {"memory", ARG_WORD, .words = MEMORY_WORDS}},
    .run = set_mem_type,
};

void ft_var_pad(ft_schedule *s, const char *var, int dim, int64_t extra, int64_t multiple) {
  APPLY(s, var_pad, {var}, {.number = dim}, {.number = extra}, {.number = multiple});
}

void ft_var_align(ft_schedule *s, const char *var, int bytes) {
  APPLY(s, var_align, {var}, {.number = bytes});
}

void ft_set_mem_type(ft_schedule *s, const char *var, ft_mem_type memory) {
  APPLY(s, set_mem_type, {var}, {.number = memory});
}
