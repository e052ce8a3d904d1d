// Saves: helpers that keep a value which is later overwritten. A save is a local in the scope of
// the variable that it saves, with a dimension for each loop in between, so it is never
// overwritten.
#include "arith/simplify.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

// A copy of all that a statement reads of a variable, made just before it.
struct Snapshot {
  Var *var;
  Home home;
};

// A place for each execution of a statement.
typedef struct {
  ExprList extents, index;
} Slots;

static ExprList prepended(Arena *a, Expr *first, ExprList rest) {
  ExprList list = LIST_COPY(a, EXPRS(first));
  APPEND(a, list, rest);
  return list;
}

// For the statement at the end of the path. From the innermost loop whose trips have no bound, all
// the outer ones share one dimension.
static Slots slots_for(Diff *d, StmtList path) {
  Arena *a = d->arena;
  Slots slots = {0};
  for (int i = path.count - 2; i >= 0; i--) {
    Stmt *loop = path.at[i];
    if (loop->kind != FT_STMT_FOR)
      continue;
    Expr *extent = extent_for_trips(d, SLICE(path, 0, i + 1), false), *trip = trip_number(a, loop);
    if (!extent) {
      Ragged ragged = count_trips(d, path.at[0], loop);
      extent = expr_load(a, ragged.total, NO_INDEX);
      trip = expr_add(a, expr_load(a, ragged.start, NO_INDEX), trip);
      i = 0;
    }
    slots = (Slots){prepended(a, extent, slots.extents), prepended(a, trip, slots.index)};
  }
  return slots;
}

static Var *declare_save(Diff *d, StmtList path, Var *var, ExprList extents) {
  if (extents.count > MAX_RANK)
    cannot(d, LAST(path), "to keep the old values of `%s` would take more than %d dimensions",
           var->name, MAX_RANK);
  Var *save = local_like(d, var, "_old", extents.count);
  *note(d, save) =
      (Note){.saves = var, .wish = note(d, var)->wish, .is_volatile = note(d, var)->is_volatile};
  insert_before(d, path.at[0],
                STMTS(stmt_var_def(d->arena, derive(d, "tape", LAST(path)), save, extents)));
  return save;
}

// Whether evaluating `e` makes the load; null if it never does.
static Expr *makes_load(Arena *a, Expr *e, Expr *load) {
  if (expr_equal(e, load))
    return expr_bool(a, true);
  Expr *made = NULL;
  for (int k = 0; k < e->args.count; k++) {
    Expr *here = makes_load(a, e->args.at[k], load), *first = e->args.at[0];
    bool is_lazy = e->kind == EXPR_OP && k &&
                   (e->op == FT_OP_SELECT || e->op == FT_OP_AND || e->op == FT_OP_OR);
    if (here && is_lazy)
      here = expr_and(a, e->op == FT_OP_OR || k == 2 ? expr_not(a, first) : first, here);
    made = expr_or(a, made, here);
  }
  return made;
}

static Expr *save_each_read(Diff *d, StmtList path, Expr *load) {
  Arena *a = d->arena;
  Stmt *s = LAST(path);
  Slots slots = slots_for(d, path);
  Var *save = declare_save(d, path, load->var, slots.extents);
  Expr *made = NULL, *own = s->kind == FT_STMT_REDUCE_TO ? expr_load(a, s->var, s->index) : NULL;
  EACH (e, s->index)
    made = expr_or(a, made, makes_load(a, e, load));
  EACH (e, EXPRS(own, s->value, s->cond))
    made = e ? expr_or(a, made, makes_load(a, e, load)) : made;
  Expr *value = made ? expr_select(a, made, load, expr_number(a, load->type, 0)) : load;
  insert_before(d, s, STMTS(stmt_store(a, derive(d, "tape", s), save, slots.index, value)));
  return expr_load(a, save, slots.index);
}

// For comparing sizes, an extent that is not constant is taken to be this large.
static double guess(Expr *extent) {
  int64_t value;
  return extent && expr_is_int(extent, &value) ? (double)value : 1e4;
}

// Whether the box is smaller than a cell for each read by the statement at the end of the path.
static bool is_smaller(Diff *d, const SavedBox *box, StmtList path) {
  double cells = 1, reads = 1;
  EACH (extent, box->extents)
    cells *= guess(extent);
  for (int i = 0; i < path.count; i++) {
    if (path.at[i]->kind == FT_STMT_WHILE)
      return true;
    if (path.at[i]->kind == FT_STMT_FOR)
      reads *= guess(extent_for_trips(d, SLICE(path, 0, i + 1), false));
  }
  return cells < reads;
}

// Before the loop `path[at]`, which does not write what the load reads until after it has.
static const Home *take_snapshot(Diff *d, StmtList path, int at, Expr *load) {
  Arena *a = d->arena;
  Stmt *loop = path.at[at];
  Var *var = load->var;
  EACH (known, remark(d, loop)->snapshots)
    if (known->var == var)
      return &known->home;
  SavedBox box;
  if (!box_around(d, d->func, STMTS(loop), var, ACCESS_READS, &box) ||
      !is_smaller(d, &box, SLICE(path, at, path.count)))
    return NULL;
  path.count = at + 1;
  ExprList shape = {0};
  EACH (extent, box.extents)
    PUSH(a, shape, at ? extent_for(d, extent, path, false) : extent);
  if (CONTAINS(shape, NULL))
    return NULL;
  Slots slots = slots_for(d, path);
  APPEND(a, slots.extents, shape);
  Home home = {declare_save(d, path, var, slots.extents), slots.index, box.origin};
  box.is_exact = false; // the loop may write some of those cells before it reads them
  allow_copy(d, var, &box);
  insert_before(d, loop, STMTS(box_copy(d, "tape", loop, &box, home, (Home){var})));
  PUSH(a, remark(d, loop)->snapshots, MAKE(a, struct Snapshot, var, home));
  return &LAST(remark(d, loop)->snapshots)->home;
}

static Expr *new_save(Diff *d, StmtList path, Expr *load) {
  Stmt *s = LAST(path);
  for (int i = 0; i < path.count; i++) {
    Stmt *loop = path.at[i];
    const Home *home = stmt_is_loop(loop) && !is_fed_within(d, loop, s, load)
                           ? take_snapshot(d, path, i, load)
                           : NULL;
    if (home)
      return expr_load(d->arena, home->array, home_index(d->arena, home, load->args));
    if (loop->kind != FT_STMT_WHILE)
      continue;
    if (remark(d, loop)->is_dry)
      cannot(d, s, "this loop needs a copy of `%s`; declare its extents", load->var->name);
    count_while(d, loop);
    return NULL;
  }
  return save_each_read(d, path, load);
}

Expr *saved_value(Diff *d, Stmt *s, Expr *load) {
  EACH (save, remark(d, s)->saves)
    if (expr_equal(save.load, load))
      return save.copy;
  if (load->kind == EXPR_ADDRESS)
    cannot(d, s, "an outside function reads `%s`, which is overwritten later", load->var->name);
  Expr *copy = new_save(d, path_in_scope(d, s, load->var), load);
  if (copy)
    PUSH(d->arena, remark(d, s)->saves, (Save){load, copy});
  return copy;
}
