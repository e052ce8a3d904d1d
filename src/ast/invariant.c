#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"

static Expr *expand(const Rewriter *r, Expr *e) {
  const Invariants *known = r->data;
  Expr *value = e->kind == EXPR_LOAD ? map_get(&known->values, e->var) : NULL;
  if (value)
    return value;
  // What a local held may be a product, which must be 64-bit to be multiplied out.
  return e->type == FT_I64 && expr_is_op(e, FT_OP_CAST) && type_is_integer(e->args.at[0]->type)
             ? expr_index(r->arena, e)
             : e;
}

Expr *invariants_expand(const Invariants *known, Expr *e) {
  return known->values.count ? rewrite_expr(&(Rewriter){known->arena, (void *)known, expand}, e)
                             : e;
}

bool is_invariant(const Invariants *known, Expr *e) {
  if (e->kind == EXPR_LOAD) {
    EACH (load, known->loads)
      if (expr_equal(load, e))
        return true;
    return false;
  }
  EACH (arg, e->args)
    if (!is_invariant(known, arg))
      return false;
  if (e->kind == EXPR_OP)
    return !type_is_float(e->args.at[0]->type) &&
           ((e->op != FT_OP_SHL && e->op != FT_OP_SHR) || e->args.at[1]->kind == EXPR_CONST);
  return e->kind == EXPR_CONST || (e->kind == EXPR_SYMBOL && e->var->kind == VAR_PARAM);
}

static Expr *guard_division(const Rewriter *r, Expr *e) {
  Arena *a = r->arena;
  bool divides = e->kind == EXPR_OP && op_divides(e->op);
  if (!divides || e->args.at[1]->kind == EXPR_CONST || expr_is_speculable(e))
    return e;
  Expr *divisor = e->args.at[1],
       *is_zero = expr_compare(a, FT_OP_EQ, divisor, expr_number(a, e->type, 0));
  return expr_binary(a, e->op, e->args.at[0],
                     expr_select(a, is_zero, expr_number(a, e->type, 1), divisor));
}

Expr *invariant_at_entry(Arena *a, Expr *e) {
  return rewrite_expr(&(Rewriter){a, .expr = guard_division}, e);
}

static Expr *total_bound(Arena *a, Expr *bound) {
  Expr *guarded = expr_is_speculable(bound) ? bound : invariant_at_entry(a, bound);
  return expr_is_speculable(guarded) ? guarded : bound;
}

static void guard_loop(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  if (s->kind == FT_STMT_FOR) {
    struct ft_stmt loop = *s;
    loop.begin = total_bound(r->arena, s->begin);
    loop.end = total_bound(r->arena, s->end);
    s = loop.begin == s->begin && loop.end == s->end ? s : stmt_new(r->arena, loop);
  }
  PUSH(r->arena, *out, s);
}

Stmt *guard_bounds(Arena *a, Stmt *s) {
  return rewrite_stmts(&(Rewriter){a, .stmt = guard_loop}, STMTS(s)).at[0];
}

static bool find_impure_call(void *found, Expr *e) {
  *(bool *)found |= e->kind == EXPR_CALL && !e->callee->pure;
  return true;
}

bool has_impure_call(StmtList list) {
  bool found = false;
  walk_stmts(&(Walker){.expr = find_impure_call, .data = &found}, list);
  return found;
}

// Arguments may overlap, but C lets a store change only an object of its own size, or any object if
// it stores bytes; and a float never changes an integer. A block copy may, unless that is tested.
static bool may_be_changed(Func *f, Var *var) {
  bool is_tested = func_buffer(f, var)->may_be_overwritten;
  EACH (buffer, f->buffers) {
    Type type = buffer.var->type;
    bool types_differ = type_is_float(type) ||
                        (ft_type_size(type) > 1 && ft_type_size(type) != ft_type_size(var->type));
    bool is_untyped = buffer.is_punned || (buffer.is_copied && !is_tested);
    bool apart = buffer.var != var && (buffer.is_restrict || (types_differ && !is_untyped));
    if (!apart && stmts_write(f->root->body, buffer.var))
      return true;
  }
  return ft_type_size(var->type) == 1 || has_impure_call(f->root->body);
}

// Notes the loads of an expression that is certain to be evaluated.
static bool note_load(void *data, Expr *e) {
  Invariants *known = data;
  if (e->kind != EXPR_LOAD)
    return !expr_is_op(e, FT_OP_SELECT) && !expr_is_op(e, FT_OP_AND) && !expr_is_op(e, FT_OP_OR);
  bool fixed = e->var->kind == VAR_BUFFER && !type_is_float(e->type) && !is_invariant(known, e);
  EACH (subscript, e->args)
    fixed &= subscript->kind == EXPR_CONST;
  if (fixed && !may_be_changed(known->func, e->var))
    PUSH(known->arena, known->loads, e);
  return true;
}

// Of the struct that holds a load's cell, if that is a plain field of the first there; else null.
static Expr *struct_base(Func *f, Expr *e) {
  const Buffer *buffer = e->kind == EXPR_LOAD ? func_buffer(f, e->var) : NULL;
  bool is_first = buffer && buffer->is_field && e->args.count == 1 && expr_is(e->args.at[0], 0);
  return is_first ? buffer->base : NULL;
}

// A struct that is passed by value is there. So is one of which a field is certain to be read.
static bool note_other_field(void *data, Expr *e) {
  Invariants *known = data;
  Expr *base = struct_base(known->func, e);
  bool exists = false;
  EACH (param, known->func->params)
    exists |= param.by_value && base && base->kind == EXPR_SYMBOL && base->var == param.var;
  EACH (load, base ? known->loads : (ExprList){0})
    exists |= struct_base(known->func, load) && expr_equal(struct_base(known->func, load), base);
  if (exists)
    note_load(known, e);
  return true;
}

typedef struct {
  Invariants *known;
  Map writes;
} Census;

static bool count_write(void *data, Stmt *s) {
  Census *c = data;
  if (stmt_is_write(s))
    map_put_int(c->known->arena, &c->writes, s->var, map_get_int(&c->writes, s->var) + 1);
  return true;
}

static bool count_address(void *data, Expr *e) {
  Census *c = data;
  if (e->kind == EXPR_ADDRESS)
    map_put_int(c->known->arena, &c->writes, e->var, 2);
  return true;
}

// Reading a local before its only store would be undefined, so every read sees that value.
static bool note_local(void *data, Stmt *s) {
  Census *c = data;
  if (s->kind != FT_STMT_STORE || s->var->kind != VAR_LOCAL || s->var->rank ||
      !type_is_integer(s->var->type) || map_get_int(&c->writes, s->var) != 1)
    return true;
  Expr *value = invariants_expand(c->known, s->value);
  if (value->depth < 16 && is_invariant(c->known, value))
    map_put(c->known->arena, &c->known->values, s->var, value);
  return true;
}

Invariants invariants_of(Arena *a, Func *f) {
  Invariants known = {a, f};
  EACH (s, f->root->body) {
    if (!s->test_after)
      walk_own_exprs(&(Walker){.expr = note_load, .data = &known}, s);
    if (stmts_jump_out(STMTS(s)) || stmts_have_effects(STMTS(s)))
      break;
  }
  walk_stmt(&(Walker){.expr = note_other_field, .data = &known}, f->root);
  Census census = {&known};
  walk_stmt(&(Walker){count_write, count_address, .data = &census}, f->root);
  walk_stmt(&(Walker){.stmt = note_local, .data = &census}, f->root);
  return known;
}

void note_changing(Arena *a, Map *changing, StmtList list) {
  EACH (s, stmts_flatten(a, list))
    if (s->var)
      map_put(a, changing, s->var, s->var);
  EACH (var, vars_written(a, list))
    map_put(a, changing, var, var);
}

bool expr_uses_any(Expr *e, const Map *vars) {
  bool has_var = e->kind == EXPR_SYMBOL || e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS;
  return (has_var && map_get(vars, e->var)) || exprs_use_any(e->args, vars);
}

bool exprs_use_any(ExprList list, const Map *vars) {
  EACH (e, list)
    if (expr_uses_any(e, vars))
      return true;
  return false;
}
