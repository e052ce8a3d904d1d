// var_widen: a local holds its values in a type of twice the size. Each is converted when it is
// stored and converted back when it is loaded, which is exact. A load that was widened anyway then
// needs no conversion, so a packed copy converts once what the loops use many times.
#include "ast/walk.h"
#include "schedule/storage/layout.h"

#include <ft/variables.h>

typedef struct {
  Var *narrow, *wide;
} Widening;

static bool is_converted_back(const Widening *w, Expr *e) {
  return e->kind == EXPR_OP && e->type == w->narrow->type && e->args.count == 1 &&
         e->args.at[0]->kind == EXPR_LOAD && e->args.at[0]->var == w->wide;
}

static Expr *load_wide(const Rewriter *r, Expr *e) {
  const Widening *w = r->data;
  Arena *a = r->arena;
  if (e->kind == EXPR_LOAD && e->var == w->narrow)
    return (type_is_float(e->type) ? expr_cast : expr_fit)(a, e->type,
                                                           expr_load(a, w->wide, e->args));
  if (e->kind == EXPR_ADDRESS && e->var == w->narrow) { // a prefetch
    struct ft_expr address = *e;
    address.var = w->wide;
    return expr_new(a, address);
  }
  if (expr_is_op(e, FT_OP_CAST) && is_converted_back(w, e->args.at[0]))
    return expr_cast(a, e->type, e->args.at[0]->args.at[0]);
  return e;
}

static void store_wide(const Rewriter *r, Stmt *s, StmtList *out) {
  const Widening *w = r->data;
  Arena *a = r->arena;
  struct ft_stmt t = *s;
  if (s->kind == FT_STMT_REDUCE_TO && s->var == w->narrow) {
    t.kind = FT_STMT_STORE;
    t.op = FT_OP_NONE;
    t.value = stmt_stored_value(a, s);
    s = stmt_new(a, t);
  }
  t = *(s = rewrite_parts(r, s));
  t.promises = LIST_COPY(a, t.promises);
  for (int i = 0; i < t.promises.count; i++)
    if (t.promises.at[i].var == w->narrow)
      t.promises.at[i].var = w->wide;
  if (t.var == w->narrow) {
    t.var = w->wide;
    t.value = t.value ? expr_cast(a, w->wide->type, t.value) : NULL;
  }
  PUSH(a, *out, t.var == w->wide || t.promises.count ? stmt_new(a, t) : s);
}

static void widen(Step *step) {
  Layout layout = layout_of(step, &step->args[0]);
  Var *var = layout.var;
  if (!layout.def)
    refuse(step, FT_INVALID, NULL, "`%s` is the caller's; widen a copy that `cache` makes",
           var->name);
  // A signed type holds an unsigned one of half its size, and more instructions take it.
  ft_kind kind = type_is_integer(var->type) ? FT_KIND_SIGNED : ft_type_kind(var->type);
  Type type = type_of_size(kind, 2 * ft_type_size(var->type));
  if (!type)
    refuse(step, FT_INVALID, layout.def, "no type is twice as wide as %s", ft_type_name(var->type));
  Widening w = {var, var_new(step->arena, VAR_LOCAL, var->name, type, var->rank)};
  Stmt *root = rewrite_parts(&(Rewriter){step->arena, &w, load_wide, store_wide}, step->func->root);
  step->func = func_with_root(step->arena, step->func, root, step->func->next_id);
}

Primitive var_widen_step = {
    .name = "var_widen",
    .help = "Makes a local hold its values in a type of twice the size, so that they are converted "
            "when they are stored and not at each use.",
    .params = {{"var", ARG_VAR}},
    .run = widen,
};

void ft_var_widen(ft_schedule *s, const char *var) {
  APPLY(s, var_widen, {var});
}
