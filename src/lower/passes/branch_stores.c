// In a vector loop each branch stores under its own mask, and the next must wait to load the cell
// again. This keeps the cell in a scalar through those statements, and stores it once: without a
// mask if every path writes it, and else where a flag says that one did. No cell is read or written
// that the statements would not.
#include "lower/passes/passes.h"

typedef struct {
  Pass *pass;
  Stmt *store;        // one of those to the cell
  bool is_kept_apart; // so far, no other access may meet the cell
  bool has_branch;    // some write is under a condition
  bool is_read_first; // on some path
  bool is_written;    // on every path to this point
  bool may_be_written;
  bool is_reloaded; // on every path, after it may have been written
} Cell;

static bool may_meet(const Cell *c, Var *var) {
  return var != c->store->var && may_share_cells(c->pass, var, c->store->var);
}

static bool note_read(void *data, Expr *e) {
  Cell *c = data;
  if (e->kind == EXPR_CALL || e->kind == EXPR_ADDRESS) {
    c->is_kept_apart = false;
  } else if (e->kind == EXPR_LOAD && e->var == c->store->var) {
    c->is_kept_apart &= exprs_equal(e->args, c->store->index);
    c->is_read_first |= !c->is_written;
  } else if (e->kind == EXPR_LOAD) {
    c->is_kept_apart &= !c->may_be_written || !may_meet(c, e->var);
  }
  return true;
}

static void follow(Cell *c, StmtList list, bool in_branch);

static void follow_branches(Cell *c, Stmt *s) {
  Cell before = *c;
  follow(c, s->body, true);
  Cell first = *c;
  c->is_written = before.is_written;
  c->may_be_written = before.may_be_written;
  follow(c, s->orelse, true);
  c->is_written &= first.is_written;
  c->may_be_written |= first.may_be_written;
}

static void follow(Cell *c, StmtList list, bool in_branch) {
  EACH (s, list) {
    walk_own_exprs(&(Walker){.expr = note_read, .data = c}, s);
    if (!in_branch && c->may_be_written)
      EACH (load, certain_loads(c->pass->arena, STMTS(s)))
        c->is_reloaded |= load->var == c->store->var;
    if (s->kind == FT_STMT_IF) {
      follow_branches(c, s);
    } else if (s->kind == FT_STMT_BLOCK) {
      follow(c, s->body, in_branch);
    } else if (stmt_is_write(s) && s->var == c->store->var) {
      c->is_kept_apart &= exprs_equal(s->index, c->store->index) && !s->marks.reduce;
      c->is_read_first |= s->kind == FT_STMT_REDUCE_TO && !c->is_written;
      c->has_branch |= in_branch;
      c->is_written = c->may_be_written = true;
    } else {
      c->is_kept_apart &= stmt_is_write(s) ? !may_meet(c, s->var) : s->kind == FT_STMT_VAR_DEF;
    }
  }
}

typedef struct {
  Var *held, *flag;
} Flagging;

static void flag_write(const Rewriter *r, Stmt *s, StmtList *out) {
  const Flagging *f = r->data;
  PUSH(r->arena, *out, rewrite_parts(r, s));
  if (stmt_is_write(s) && s->var == f->held)
    PUSH(r->arena, *out,
         stmt_store(r->arena, s->tag, f->flag, (ExprList){0}, expr_bool(r->arena, true)));
}

// The run, and then `store` if the run has written `held`.
static StmtList store_if_written(Arena *a, StmtList run, Var *held, Stmt *store) {
  ExprList scalar = {0};
  Var *flag = var_new(a, VAR_LOCAL, "is_written", FT_BOOL, 0);
  StmtList out = {0};
  PUSH(a, out, stmt_var_def(a, store->tag, flag, scalar));
  PUSH(a, out, stmt_store(a, store->tag, flag, scalar, expr_bool(a, false)));
  APPEND(a, out, rewrite_stmts(&(Rewriter){a, &(Flagging){held, flag}, .stmt = flag_write}, run));
  PUSH(a, out, stmt_if(a, store->tag, expr_load(a, flag, scalar), STMTS(store), (StmtList){0}));
  return out;
}

// The statements from `first` to `end` with the cell in a scalar; or the list as it is.
static StmtList merge_run(Pass *p, StmtList list, int first, int end, Stmt *store) {
  Arena *a = p->arena;
  Cell c = {p, store, true};
  StmtList run = SLICE(list, first, end);
  follow(&c, run, false);
  if (!c.is_kept_apart || !c.has_branch || !(c.is_written || c.is_reloaded))
    return list;
  ExprList scalar = {0};
  Var *var = store->var, *held = var_new(a, VAR_LOCAL, var->name, var->type, 0);
  StmtList out = SLICE(list, 0, first);
  PUSH(a, out, stmt_var_def(a, store->tag, held, scalar));
  if (c.is_read_first)
    PUSH(a, out, stmt_store(a, store->tag, held, scalar, expr_load(a, var, store->index)));
  run = stmts_redirect(a, run, var, held, no_subscripts, NULL);
  store = stmt_store(a, store->tag, var, store->index, expr_load(a, held, scalar));
  APPEND(a, out, c.is_written ? run : store_if_written(a, run, held, store));
  if (c.is_written)
    PUSH(a, out, store);
  APPEND(a, out, SLICE(list, end, list.count));
  return out;
}

// Lanes must not share the cell, as they do in a reduction.
static bool has_a_cell_for_each_lane(Arena *a, Stmt *store, Stmt *vector) {
  bool differs = false;
  EACH (subscript, store->index) {
    int64_t stride;
    if (!expr_is_speculable(subscript))
      return false;
    differs |= expr_is_linear_in(a, subscript, vector->var, &stride, NULL) && stride;
  }
  return differs && !store->streaming && !stmt_find_def(vector, store->var);
}

static Stmt *first_write(StmtList list, Var *var) {
  EACH (s, list) {
    Stmt *found = stmt_is_write(s) && s->var == var ? s : first_write(s->body, var);
    if (found || (found = first_write(s->orelse, var)))
      return found;
  }
  return NULL;
}

static StmtList merge_in_list(Pass *p, StmtList list, Stmt *vector) {
  if (!stmts_contain_kind(list, FT_STMT_IF))
    return list;
  EACH (var, vars_written(p->arena, list)) {
    int first = 0, end = list.count;
    Stmt *store = first_write(list, var);
    if (!store || !has_a_cell_for_each_lane(p->arena, store, vector))
      continue;
    while (!first_write(SLICE(list, first, first + 1), var))
      first++;
    while (!first_write(SLICE(list, end - 1, end), var))
      end--;
    StmtList merged = merge_run(p, list, first, end, store);
    // A later statement that loads the cell may show that it is there.
    while (merged.at == list.at && end < list.count)
      if (stmts_read(STMTS(list.at[end++]), var))
        merged = merge_run(p, list, first, end, store);
    list = merged;
  }
  return list;
}

// Outer lists go first, so that a chain of `else if` gets one store.
static StmtList merge(Pass *p, StmtList list, Stmt *vector) {
  StmtList out = {0};
  list = vector ? merge_in_list(p, list, vector) : list;
  EACH (s, list) {
    struct ft_stmt t = *s;
    t.body = merge(p, s->body, s->marks.vector_width ? s : vector);
    t.orelse = merge(p, s->orelse, vector);
    PUSH(p->arena, out, s->size > 1 ? stmt_new(p->arena, t) : s);
  }
  return out;
}

StmtList merge_branch_stores(Pass *p, StmtList list) {
  return p->options.check_bounds ? list : merge(p, list, NULL);
}
