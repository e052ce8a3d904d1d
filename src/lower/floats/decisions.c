// Follows floats backward from where a kernel compares them, picks among them or makes integers of
// them. A product on the way is rounded as C rounds it, there and wherever else it is computed.
// Otherwise `x * s - top` would not be 0 where `top` is the greatest `x * s`.
//
// The way ends at a sum over a loop, which has no one value since its terms may be reordered. So a
// matrix product keeps its multiply-adds, whatever is done with its results.
#include "lower/floats/decisions.h"

typedef enum { IGNORED, COMPARED, COUNTED } Use; // COUNTED: it becomes an integer

typedef struct {
  Arena *arena;
  StmtList loops;    // around the statement that has been reached
  Map depths;        // how many were around each local's declaration
  StmtList writes;   // of floats, less the terms of sums over loops
  Map uses;          // of each variable, by name
  bool has_news;     // about those
  Map followed;      // the use that each write's value has been followed for
  ExprList products; // or variables that may hold one
  ExprList differences, exact;
} Search;

static void follow_variable(Search *s, Var *var, Use use) {
  if (var->rank || var->kind != VAR_LOCAL)
    use = COMPARED;
  if ((uintptr_t)map_get_string(&s->uses, var->name) >= use)
    return;
  map_put_string(s->arena, &s->uses, var->name, (void *)(uintptr_t)use);
  s->has_news = true;
}

static void follow(Search *s, Expr *e, Use use) {
  if (!type_is_float(e->type))
    return;
  if (e->kind == EXPR_LOAD) {
    follow_variable(s, e->var, use);
    return;
  }
  if (expr_is_op(e, FT_OP_MUL))
    PUSH(s->arena, s->products, e);
  if (use == COUNTED && e->kind == EXPR_OP && op_info(e->op)->op_class == CLASS_MATH)
    PUSH(s->arena, s->exact, e);
  EACH (arg, e->args)
    follow(s, arg, use);
}

static bool picks(Op op) {
  return op == FT_OP_MIN || op == FT_OP_MAX || op == FT_OP_FMIN || op == FT_OP_FMAX;
}

// A clamp to a constant is continuous, so the way to it need not be followed.
static void note_extremum(Search *s, Expr *x, Expr *y) {
  if (x->kind == EXPR_CONST || y->kind == EXPR_CONST) {
    PUSH(s->arena, s->products, x->kind == EXPR_CONST ? y : x);
    return;
  }
  follow(s, x, COMPARED);
  follow(s, y, COMPARED);
}

static Use use_of_operands(Expr *e) {
  OpClass op_class = op_info(e->op)->op_class;
  switch (e->op) {
  case FT_OP_CAST:
    return e->type == FT_BOOL ? COMPARED : type_is_float(e->type) ? IGNORED : COUNTED;
  case FT_OP_TO_BITS:
  case FT_OP_FLOOR:
  case FT_OP_CEIL:
  case FT_OP_TRUNC:
  case FT_OP_ROUND:
  case FT_OP_RINT: return COUNTED;
  case FT_OP_FMOD:
  case FT_OP_REMAINDER:
  case FT_OP_COPYSIGN: return COMPARED;
  default: return op_class == CLASS_COMPARISON || op_class == CLASS_FLOAT_TEST ? COMPARED : IGNORED;
  }
}

static bool is_product(Expr *e) {
  return expr_is_op(e, FT_OP_MUL);
}

static bool note_expr(void *data, Expr *e) {
  Search *s = data;
  if (e->kind != EXPR_OP || !type_is_float(e->args.at[0]->type))
    return true;
  Expr *x = e->args.at[0], *y = LAST(e->args);
  if (picks(e->op))
    note_extremum(s, x, y);
  else if (e->op == FT_OP_SUB && (is_product(x) || is_product(y)))
    PUSH(s->arena, s->differences, e);
  else if (use_of_operands(e))
    EACH (arg, e->args)
      follow(s, arg, use_of_operands(e));
  return true;
}

static bool sums_over_a_loop(const Search *s, Stmt *write) {
  if (write->kind != FT_STMT_REDUCE_TO || write->op != FT_OP_ADD)
    return false;
  EACH (loop, SLICE(s->loops, (int)map_get_int(&s->depths, write->var), s->loops.count))
    if (loop->kind == FT_STMT_FOR && !exprs_use(write->index, loop->var))
      return true;
  return false;
}

static bool note_stmt(void *data, Stmt *stmt) {
  Search *s = data;
  if (stmt_is_loop(stmt))
    PUSH(s->arena, s->loops, stmt);
  if (stmt->kind == FT_STMT_VAR_DEF)
    map_put_int(s->arena, &s->depths, stmt->var, s->loops.count);
  if (!stmt_is_write(stmt) || !type_is_float(stmt->value->type))
    return true;
  if (!type_is_float(stmt->var->type))
    follow(s, stmt->value, COUNTED);
  else if (stmt->kind == FT_STMT_REDUCE_TO && picks(stmt->op))
    note_extremum(s, expr_load(s->arena, stmt->var, stmt->index), stmt->value);
  if (!sums_over_a_loop(s, stmt))
    PUSH(s->arena, s->writes, stmt);
  return true;
}

static void leave_stmt(void *data, Stmt *stmt) {
  ((Search *)data)->loops.count -= stmt_is_loop(stmt);
}

static void follow_writes(Search *s) {
  while (s->has_news) {
    s->has_news = false;
    EACH (write, s->writes) {
      Use use = (Use)(uintptr_t)map_get_string(&s->uses, write->var->name);
      if (use == map_get_int(&s->followed, write))
        continue;
      map_put_int(s->arena, &s->followed, write, use);
      follow(s, write->value, use);
    }
  }
}

static StmtList stores_in(Arena *a, StmtList list) {
  StmtList stores = {0};
  EACH (s, stmts_flatten(a, list))
    if (s->kind == FT_STMT_STORE)
      PUSH(a, stores, s);
  return stores;
}

Decisions find_decisions(Arena *a, Func *source, StmtList lowered) {
  StmtList all = LIST_COPY(a, source->root->body);
  if (source->twin)
    APPEND(a, all, source->twin->root->body);
  Search s = {a};
  walk_stmts(&(Walker){note_stmt, note_expr, leave_stmt, &s}, all);
  follow_writes(&s);
  Decisions d = {.exact = s.exact};
  if (!s.products.count && !s.differences.count)
    return d;
  APPEND(a, all, lowered);
  d.likeness = likeness_new(a, stores_in(a, all));
  // `x[i] * s - x[j] * s` is 0 where the two cells are equal, unless one side is fused.
  EACH (e, s.differences)
    if (kind_of(d.likeness, e->args.at[0]) == kind_of(d.likeness, e->args.at[1]))
      PUSH(a, s.products, e->args.at[0]);
  EACH (product, s.products)
    map_put(a, &d.rounded, kind_of(d.likeness, product), product);
  return d;
}

static bool find_deciding_expr(void *found, Expr *e) {
  if (e->kind == EXPR_OP && type_is_float(e->args.at[0]->type))
    *(bool *)found |= picks(e->op) || use_of_operands(e);
  return true;
}

static bool find_deciding_stmt(void *found, Stmt *s) {
  if (s->kind == FT_STMT_REDUCE_TO && type_is_float(s->value->type))
    *(bool *)found |= picks(s->op) || !type_is_float(s->var->type);
  return true;
}

bool floats_decide(Func *f) {
  bool found = false;
  walk_stmt(&(Walker){find_deciding_stmt, find_deciding_expr, .data = &found}, f->root);
  return found;
}

bool must_be_rounded(const Decisions *d, Expr *product) {
  return d->likeness && map_get(&d->rounded, kind_of(d->likeness, product));
}
