// Symbolic expressions and memlets for DaCe.
//
// DaCe reasons about `int_floor` as Python's `//` and compiles it as C's `/`. The two agree unless
// the dividend is negative, so every quotient and remainder is written with one that never is.
#include "dataflow/sdfg.h"

#include <inttypes.h>

static const char *at_least_zero(SdfgWriter *w, Facts *facts, Expr *x) {
  return format(w->arena, "Max(%s, 0)", sdfg_python(w, facts, x));
}

static const char *quotient(SdfgWriter *w, Facts *facts, Op op, Expr *x, int64_t divisor) {
  Arena *a = w->arena;
  if (op == FT_OP_CEIL_DIV)
    x = simplify_expr(a, NULL, expr_offset(a, x, divisor - 1));
  if (facts_prove(a, facts, expr_compare(a, FT_OP_GE, x, expr_int(a, 0))))
    return format(a, "int_floor(%s, %" PRId64 ")", sdfg_python(w, facts, x), divisor);
  Expr *opposite = expr_offset(a, expr_scale(a, x, -1), op == FT_OP_DIV ? 0 : divisor - 1);
  const char *above = at_least_zero(w, facts, x), *below = at_least_zero(w, facts, opposite);
  return format(a, "(int_floor(%s, %" PRId64 ") - int_floor(%s, %" PRId64 "))", above, divisor,
                below, divisor);
}

static const char *operation(SdfgWriter *w, Facts *facts, Expr *e) {
  Arena *a = w->arena;
  Expr *y = LAST(e->args);
  const char *x = sdfg_python(w, facts, e->args.at[0]);
  switch (e->op) {
  case FT_OP_CAST:
  case FT_OP_FIT: return x;
  case FT_OP_NEG: return format(a, "(-%s)", x);
  case FT_OP_NOT: return format(a, "(not %s)", x);
  case FT_OP_MIN: return format(a, "Min(%s, %s)", x, sdfg_python(w, facts, y));
  case FT_OP_MAX: return format(a, "Max(%s, %s)", x, sdfg_python(w, facts, y));
  case FT_OP_DIV:
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV: return quotient(w, facts, e->op, e->args.at[0], y->value.i);
  case FT_OP_REM:
  case FT_OP_FLOOR_MOD:
    return format(a, "(%s - %" PRId64 " * %s)", x, y->value.i,
                  quotient(w, facts, e->op == FT_OP_REM ? FT_OP_DIV : FT_OP_FLOOR_DIV,
                           e->args.at[0], y->value.i));
  default: {
    const OpInfo *info = op_info(e->op);
    return format(a, "(%s %s %s)", x, info->op_class == CLASS_LOGIC ? info->name : info->spelling,
                  sdfg_python(w, facts, y));
  }
  }
}

const char *sdfg_python(SdfgWriter *w, Facts *facts, Expr *e) {
  if (e->kind == EXPR_OP)
    return operation(w, facts, e);
  if (e->kind != EXPR_CONST)
    return sdfg_name(w, tree_data(w->tree, e->var));
  if (e->type == FT_BOOL)
    return e->value.i ? "True" : "False";
  return format(w->arena, "%" PRId64, e->value.i);
}

const char *sdfg_ranges(SdfgWriter *w, Facts *facts, const Range *ranges, int count) {
  Arena *a = w->arena;
  StringList items = {0};
  for (int d = 0; d < count; d++) {
    const char *first = sdfg_python(w, facts, ranges[d].first);
    PUSH(a, items,
         format(a,
                "{\"start\": \"%s\", \"end\": \"%s\", \"step\": \"%" PRId64 "\", \"tile\": \"1\"}",
                first, sdfg_python(w, facts, ranges[d].last), ranges[d].step));
  }
  return format(a, "{\"type\": \"Range\", \"ranges\": [%s]}", join(a, items, ", "));
}

// DaCe refuses an end that it can see to be out of bounds, even where no access is ever made.
static bool is_usable(const SdfgWriter *w, Memlet *m, int d) {
  Arena *a = w->arena;
  const Export *export = sdfg_export(w, m->data);
  if (export->is_raw || !m->data->shape.count)
    return false;
  Range range = m->subset[d];
  return range.first && range.last &&
         !facts_prove(a, NULL, expr_compare(a, FT_OP_LT, range.first, expr_int(a, 0))) &&
         !facts_prove(a, NULL, expr_compare(a, FT_OP_GE, range.last, export->shape.at[d]));
}

bool sdfg_fixes(const SdfgWriter *w, Memlet *m, int d) {
  return is_usable(w, m, d) && m->subset[d].first == m->subset[d].last;
}

bool sdfg_passes_value(const SdfgWriter *w, Memlet *m) {
  for (int d = 0; d < m->data->shape.count; d++)
    if (!sdfg_fixes(w, m, d))
      return false;
  return !m->dynamic && !sdfg_export(w, m->data)->is_raw;
}

static const char *reduction_lambda(Arena *a, Op op, Type type) {
  const OpInfo *info = op_info(op);
  if (type_is_float(type) && (op == FT_OP_MIN || op == FT_OP_MAX))
    return format(a, "lambda a, b: b if b %s a else a", op == FT_OP_MIN ? "<" : ">");
  if (op == FT_OP_MIN || op == FT_OP_MAX || info->op_class == CLASS_EXACT_MATH)
    return format(a, "lambda a, b: %s(a, b)", info->name);
  return format(a, "lambda a, b: a %s b",
                info->op_class == CLASS_LOGIC ? info->name : info->spelling);
}

const char *sdfg_memlet(SdfgWriter *w, Memlet *m, MemletEnd end) {
  Arena *a = w->arena;
  if (!m)
    return "{\"type\": \"Memlet\", \"attributes\": {\"data\": null, \"volume\": \"0\"}}";
  const Export *export = sdfg_export(w, m->data);
  Range subset[MAX_RANK];
  for (int d = 0; d < export->shape.count; d++) {
    bool keeps = end == MEMLET_AT_TASKLET ? sdfg_fixes(w, m, d)
                                          : end == MEMLET_BETWEEN && is_usable(w, m, d);
    Expr *last = simplify_expr(a, NULL, expr_offset(a, export->shape.at[d], -1));
    subset[d] = keeps ? m->subset[d] : (Range){expr_int(a, 0), last, 1};
  }
  bool is_pointer = export->is_raw || (end == MEMLET_AT_TASKLET && !sdfg_passes_value(w, m));
  Text text = {a};
  text_printf(&text, "{\"type\": \"Memlet\", \"attributes\": {\"data\": \"%s\", \"subset\": %s, ",
              sdfg_name(w, m->data), sdfg_ranges(w, m->facts, subset, export->shape.count));
  text_printf(&text, "\"volume\": \"%s\", \"dynamic\": %s",
              m->volume ? sdfg_python(w, m->facts, m->volume) : "0",
              m->dynamic || is_pointer ? "true" : "false");
  if (m->reduction && !is_pointer)
    text_printf(&text, ", \"wcr\": \"%s\"", reduction_lambda(a, m->reduction, export->type));
  text_add(&text, "}}");
  return text_string(&text);
}
