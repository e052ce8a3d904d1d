// Tasklets for DaCe are in C++, where division, remainder and conversions are C's. Each is printed
// from a copy of its expressions in which accesses have become uses of connectors.
#include "analysis/entry.h"
#include "ast/walk.h"
#include "dataflow/sdfg.h"
#include "program/print.h"
#include "support/json.h"

#include <string.h>

static const char helpers[] =
    "#include <math.h>\n"
    "#include <stdint.h>\n"
    "#include <stdlib.h>\n"
    "#define FT_HELPER template <class X, class Y> static inline auto\n"
    "FT_HELPER ft_min(X x, Y y) { return y < x ? y : x; }\n"
    "FT_HELPER ft_max(X x, Y y) { return y > x ? y : x; }\n"
    "FT_HELPER ft_floor_div(X x, Y y) { return x / y - (x % y && (x < 0) != (y < 0)); }\n"
    "FT_HELPER ft_ceil_div(X x, Y y) { return x / y + (x % y && (x < 0) == (y < 0)); }\n"
    "FT_HELPER ft_floor_mod(X x, Y y) { return x - ft_floor_div(x, y) * y; }\n"
    "template <class X> static inline X ft_abs(X x) { return x < 0 ? -x : x; }\n"
    "static inline float ft_abs(float x) { return fabsf(x); }\n"
    "static inline double ft_abs(double x) { return fabs(x); }\n";

typedef struct {
  SdfgWriter *writer;
  Arena *arena;
  const Item *item;
} Coder;

// An operand that prints as this text.
static Expr *verbatim(Arena *a, Type type, const char *text) {
  return expr_symbol(a, var_new(a, VAR_PARAM, text, type, 0));
}

static const char *cpp_type(Type type) {
  return type == FT_POINTER ? "const void *" : ft_type_name(type);
}

// The connector that an access goes through, and its memlet.
typedef struct {
  const char *name;
  Memlet *memlet;
} Port;

static Expr *translate(const Coder *c, Expr *e, const Port *raw);

static const char *offset_of(const Coder *c, Port port, Expr *access) {
  Arena *a = c->arena;
  const Data *data = tree_data(c->writer->tree, access->var);
  bool is_raw = sdfg_export(c->writer, data)->is_raw;
  Expr *offset = is_raw && data->buffer->offset ? data->buffer->offset : expr_int(a, 0);
  offset = translate(c, offset, &port);
  for (int d = 0; d < access->args.count; d++)
    if (is_raw || !sdfg_fixes(c->writer, port.memlet, d)) {
      Expr *at = translate(c, access->args.at[d], port.memlet->access == access ? NULL : &port);
      offset = expr_add(a, offset, expr_mul(a, at, translate(c, data->strides.at[d], &port)));
    }
  return print_expr(a, offset);
}

static const char *cell_of(const Coder *c, Port port, Expr *access) {
  Arena *a = c->arena;
  const Data *data = tree_data(c->writer->tree, access->var);
  if (sdfg_passes_value(c->writer, port.memlet))
    return port.name;
  const char *offset = offset_of(c, port, access);
  if (!sdfg_export(c->writer, data)->is_raw)
    return format(a, "%s[%s]", port.name, offset);
  Expr *base = data->buffer->base;
  return format(a, "((%s *)%s)[%s]", cpp_type(data->var->type),
                base && base->kind == EXPR_LOAD ? translate(c, base, &port)->var->name : port.name,
                offset);
}

static Port port_of(const Coder *c, Expr *access) {
  int i = 0;
  while (!c->item->reads.at[i]->access || !expr_equal(c->item->reads.at[i]->access, access))
    i++;
  return (Port){format(c->arena, "__in%d", i), c->item->reads.at[i]};
}

// The loads that describe raw data have no memlets, and go through the connector of that data.
static const char *read_layout(const Coder *c, Port port, Expr *load) {
  SdfgWriter *w = c->writer;
  const Data *data = port.memlet->data;
  if (strcmp(sdfg_export(w, tree_data(w->tree, load->var))->argument,
             sdfg_export(w, data)->argument) != 0)
    fail_at(arena_context(c->arena), FT_UNSUPPORTED, c->item->stmt->tag->place,
            "the layout of `%s` depends on `%s`, which DaCe cannot be told; pass that value as a "
            "parameter",
            data->var->name, print_expr(c->arena, load));
  return cell_of(c, port, load);
}

// The declaration has types alone, and a name of its own that no header has.
static Outside *declare(const Coder *c, Expr *call) {
  Arena *a = c->arena;
  StringList types = {0};
  EACH (arg, call->args)
    PUSH(a, types, cpp_type(arg->type));
  const char *name = format(a, "ft_outside_%s", call->callee->name);
  PUSH(a, c->writer->declarations,
       format(a, "%s %s(%s) asm(\"%s\");\n", cpp_type(call->type), name, join(a, types, ", "),
              call->callee->name));
  return MAKE(a, Outside, name);
}

// DaCe chooses the type of a symbol, so each use gives the one that is meant.
static Expr *symbol_as(const Coder *c, Type type, Data *symbol) {
  Expr *name = verbatim(c->arena, symbol->var->type, sdfg_name(c->writer, symbol));
  return expr_new(c->arena, (struct ft_expr){EXPR_OP, type, FT_OP_CAST, .args = EXPRS(name)});
}

// `raw` is the port whose data `e` describes; null for the tasklet's own expressions.
static Expr *translate(const Coder *c, Expr *e, const Port *raw) {
  Arena *a = c->arena;
  Expr *leaf = expr_is_op(e, FT_OP_CAST) && expr_is_symbolic(e) ? e->args.at[0] : e;
  Data *data = leaf->kind == EXPR_SYMBOL ? tree_data(c->writer->tree, leaf->var) : NULL;
  if (data && data->kind == FT_DATA_SYMBOL)
    return symbol_as(c, e->type, data);
  if (e->kind == EXPR_LOAD && raw)
    return verbatim(a, e->type, read_layout(c, *raw, e));
  if (data && e->type == FT_POINTER)
    return verbatim(a, e->type, format(a, "(const void *)%s", port_of(c, e).name));
  if (data || e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS) {
    Port port = port_of(c, e);
    return verbatim(a, e->type,
                    format(a, "%s%s", e->kind == EXPR_ADDRESS ? "&" : "",
                           cell_of(c, port, port.memlet->access)));
  }
  struct ft_expr copy = *e;
  copy.args = (ExprList){0};
  EACH (arg, e->args)
    PUSH(a, copy.args, translate(c, arg, raw));
  if (e->kind == EXPR_CALL)
    copy.callee = declare(c, e);
  return expr_new(a, copy);
}

const char *sdfg_tasklet_code(SdfgWriter *w, const Item *item) {
  Arena *a = w->arena;
  const Coder c = {w, a, item};
  if (!item->value)
    return format(a, "fputs(%s, stderr);\nabort();",
                  json_quote(a, format(a, "%s: an assertion is false\n", w->tree->func->name)));
  Expr *value = translate(&c, item->value, NULL);
  if (!item->target)
    return format(a, "%s;", print_expr(a, value));
  Memlet *target = item->writes.at[0];
  const char *cell = cell_of(&c, (Port){"__out0", target}, target->access);
  // A memlet resolves collisions only for a value that it carries.
  bool needs_lock = target->reduction && !sdfg_passes_value(w, target);
  if (item->reduction && (needs_lock || !target->reduction)) {
    Expr *old =
        needs_lock ? verbatim(a, target->access->type, cell) : translate(&c, target->access, NULL);
    value = expr_binary(a, item->reduction, expr_cast(a, value->type, old), value);
  }
  return format(a, "%s%s = %s;", needs_lock ? "#pragma omp critical\n" : "", cell,
                print_expr(a, value));
}

static Expr *has_elements(const Coder *c, const Data *array) {
  Arena *a = c->arena;
  Expr *all = expr_bool(a, true);
  EACH (extent, sdfg_export(c->writer, array)->shape)
    all = expr_and(a, all, expr_compare(a, FT_OP_GT, extent, expr_int(a, 0)));
  return translate(c, all, NULL);
}

// DaCe takes no views of arrays, so arguments that overlap start at one address.
const char *sdfg_overlap_test(SdfgWriter *w, DataList arrays) {
  Arena *a = w->arena;
  Func *f = w->tree->func;
  Text code = {a};
  for (int i = 0; i < arrays.count; i++)
    for (int k = 0; k < i; k++) {
      const Data *x = arrays.at[k], *y = arrays.at[i];
      if (!buffers_may_overlap(x->buffer, y->buffer) ||
          !(stmts_write(f->root->body, x->var) || stmts_write(f->root->body, y->var)))
        continue;
      text_printf(&code, "if (__in%d && (uintptr_t)__in%d == (uintptr_t)__in%d && (%s)) {\n", k, k,
                  i, print_expr(a, has_elements(&(Coder){w, a}, x)));
      text_printf(&code, "fputs(%s, stderr);\nabort();\n}\n",
                  json_quote(a, format(a, "%s: `%s` and `%s` must be different arrays\n", f->name,
                                       x->name, y->name)));
    }
  return code.length ? text_string(&code) : NULL;
}

const char *sdfg_prelude(const SdfgWriter *w) {
  return format(w->arena, "%s%s", helpers, join(w->arena, w->declarations, ""));
}
