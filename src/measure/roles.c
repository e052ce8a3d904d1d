// Follows the values of each input through assignments, to the subscripts and bounds that they
// reach.
#include "measure/roles.h"
#include "ast/walk.h"
#include "support/map.h"

typedef struct {
  Arena *arena;
  Var *source;
  Role *role;
  Map carriers;    // variables that may hold something computed from the source
  Expr *some_load; // of the source
  bool is_loaded;
} Trace;

// A value that only chooses between others, or that is a subscript, does not reach the result.
static bool carries(const Trace *t, Expr *e) {
  if (!e || e->kind != EXPR_OP)
    return e && (e->kind == EXPR_SYMBOL || e->kind == EXPR_LOAD) && map_get(&t->carriers, e->var);
  for (int i = e->op == FT_OP_SELECT; i < e->args.count && e->type != FT_BOOL; i++)
    if (carries(t, e->args.at[i])) {
      bool wraps = t->source->kind == VAR_BUFFER && !t->role->is_single &&
                   (e->op == FT_OP_BIT_AND || (e->op == FT_OP_REM && i == 0));
      t->role->is_wrapped |= wraps;
      return !wraps;
    }
  return false;
}

// Whether a condition compares an integer that it carries.
static bool decides(const Trace *t, Expr *cond) {
  EACH (operand, cond->kind == EXPR_OP ? cond->args : (ExprList){0})
    if (operand->type == FT_BOOL ? decides(t, operand)
                                 : type_is_integer(operand->type) && carries(t, operand))
      return true;
  return false;
}

static void spread(Trace *t, StmtList all) {
  map_put(t->arena, &t->carriers, t->source, t->source);
  for (size_t before = 0; before != t->carriers.count;) {
    before = t->carriers.count;
    EACH (s, all)
      if (s->var && (carries(t, s->value) || carries(t, s->begin) || carries(t, s->end)))
        map_put(t->arena, &t->carriers, s->var, s->var);
  }
}

static void note_subscripts(Trace *t, Var *var, ExprList index) {
  for (int d = 0; d < index.count; d++)
    if (carries(t, index.at[d]))
      PUSH(t->arena, t->role->targets, (ArrayDim){var, d});
}

static bool note_access(void *data, Expr *e) {
  if (e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS)
    note_subscripts(data, e->var, e->args);
  return true;
}

static bool note_load(void *data, Expr *e) {
  Trace *t = data;
  if ((e->kind != EXPR_LOAD && e->kind != EXPR_ADDRESS) || e->var != t->source)
    return true;
  ExprList index = e->args;
  t->role->has_neighbours |= t->some_load && !exprs_equal(t->some_load->args, index);
  t->role->has_diagonal |= index.count >= 2 && !expr_is_int(LAST(index), NULL) &&
                           expr_equal(LAST(index), index.at[index.count - 2]);
  EACH (subscript, index)
    t->role->is_single &= expr_is_int(subscript, NULL);
  t->some_load = e;
  t->is_loaded = true;
  return true;
}

static void note_extents(Trace *t, ExprList extents) {
  EACH (extent, extents)
    t->role->is_extent |= carries(t, extent);
}

static void note_stmt(Trace *t, Stmt *s) {
  Role *role = t->role;
  walk_own_exprs(&(Walker){.expr = note_access, .data = t}, s);
  if (stmt_is_write(s)) {
    note_subscripts(t, s->var, s->index);
    role->is_output |= s->var == t->source;
    t->is_loaded |= s->var == t->source && s->kind == FT_STMT_REDUCE_TO && s->op != FT_OP_ADD;
  } else if (s->kind == FT_STMT_VAR_DEF) {
    note_extents(t, s->index);
  } else if (s->kind == FT_STMT_FOR) {
    role->begins_loop |= carries(t, s->step > 0 ? s->begin : s->end);
    role->ends_loop |= carries(t, s->step > 0 ? s->end : s->begin);
    role->ends_late_loop |= s->step > 0 && carries(t, s->end) && expr_reads_memory(s->begin);
  } else if (s->kind == FT_STMT_WHILE) {
    role->ends_loop |= decides(t, s->cond);
  }
}

static void trace(Arena *a, Func *f, StmtList all, Var *source, Role *role) {
  Trace t = {a, source, role};
  role->is_single = true;
  walk_stmt(&(Walker){.expr = note_load, .data = &t}, f->root);
  spread(&t, all);
  EACH (s, all)
    note_stmt(&t, s);
  EACH (param, f->params)
    note_extents(&t, param.extents);
  EACH (buffer, f->buffers) {
    note_extents(&t, buffer.extents);
    note_extents(&t, buffer.strides);
    note_extents(&t, EXPRS(buffer.offset));
  }
  role->is_output &= !t.is_loaded;
}

static bool note_demands(void *data, Expr *e) {
  struct Roles *roles = data;
  EACH (subscript, e->kind == EXPR_LOAD ? e->args : (ExprList){0})
    roles->is_indirect |= expr_reads_memory(subscript);
  switch (e->kind == EXPR_OP ? e->op : FT_OP_NONE) {
  case FT_OP_DIV:
  case FT_OP_REM:
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV:
  case FT_OP_FLOOR_MOD:
    roles->divides_integers |= !type_is_float(e->type) && expr_reads_memory(e->args.at[1]);
    // fall through
  case FT_OP_SHL:
  case FT_OP_SHR: roles->needs_positive |= expr_reads_memory(e->args.at[1]); break;
  case FT_OP_SQRT:
  case FT_OP_LOG:
  case FT_OP_LOG2:
  case FT_OP_LOG10:
  case FT_OP_POW: roles->needs_positive |= expr_reads_memory(e->args.at[0]); break;
  default: break;
  }
  return true;
}

Roles *roles_of(Arena *a, Func *f) {
  struct Roles *roles = MAKE(a, struct Roles, NEW_ARRAY(a, Role, f->params.count),
                             NEW_ARRAY(a, Role, f->buffers.count));
  StmtList all = stmts_flatten(a, f->root->body);
  for (int i = 0; i < f->params.count; i++)
    trace(a, f, all, f->params.at[i].var, &roles->params[i]);
  for (int k = 0; k < f->buffers.count; k++)
    trace(a, f, all, f->buffers.at[k].var, &roles->buffers[k]);
  walk_stmt(&(Walker){.expr = note_demands, .data = roles}, f->root);
  EACH (s, all) {
    roles->has_promises |= s->promises.count > 0;
    EACH (subscript, s->index)
      roles->is_indirect |= expr_reads_memory(subscript);
  }
  return roles;
}

bool role_steers(const Role *role) {
  return role->begins_loop || role->ends_loop || role->is_extent || role->targets.count;
}
