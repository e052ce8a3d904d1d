// Numbers of trips that only a run can tell. A dry run finds one: it runs just the statements that
// decide it, on copies of the variables that they write. It is left to the backward program, where
// an array may have any size, so no stack is needed.
#include "ast/rewrite.h"
#include "ast/structure.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

static bool adds_to(void *counter, Stmt *s) {
  return stmt_is_write(s) && s->var == counter;
}

static Stmt *increase(Diff *d, Stmt *near, Var *counter, Expr *amount) {
  return stmt_reduce(d->arena, tag_hidden(&d->tags, near->tag), FT_OP_ADD, counter, NO_INDEX,
                     amount);
}

static void mark_dry(Diff *d, StmtList list) {
  EACH (s, stmts_flatten(d->arena, list)) {
    remark(d, s)->is_dry = true;
    if (s->kind == FT_STMT_VAR_DEF)
      note(d, s->var)->is_volatile = true;
  }
}

// `counting` is `s` with additions to a counter, which `out` declares. Puts all that before `s`,
// and returns a settled variable with the count.
static Var *dry_run(Diff *d, Stmt *s, Stmt *counting, Var *counter, StmtList out) {
  Arena *a = d->arena;
  StmtList run = slice_closed(a, STMTS(counting), adds_to, (void *)counter);
  EACH (var, vars_written(a, run)) {
    if (var == counter || stmt_find_def(s, var))
      continue;
    SavedBox box;
    if (!box_around(d, d->func, STMTS(LAST(path_to(d, s))), var, ACCESS_ALL, &box))
      cannot(d, s, "to count this loop's trips takes a copy of `%s`; declare its extents",
             var->name);
    box.is_exact = false; // it has the cells that are only written
    Home copy = copy_box(d, s, var, "_dry", &box, &out);
    run = move_to_home(a, run, var, &copy);
  }
  APPEND(a, out, stmts_clone(&d->tags, run, "count"));
  Var *count = declare(d, s, "trips", expr_load(a, counter, NO_INDEX), &out)->var;
  mark_dry(d, out);
  insert_before(d, s, out);
  return count;
}

static void break_to_continue(const Rewriter *r, Stmt *s, StmtList *out) {
  if (s->kind == FT_STMT_BREAK)
    s = stmt_new(r->arena, (struct ft_stmt){FT_STMT_CONTINUE, s->tag});
  PUSH(r->arena, *out, stmt_is_loop(s) ? s : rewrite_parts(r, s));
}

// A break can only come in the last trip, so it need only end that trip.
void count_while(Diff *d, Stmt *loop) {
  Arena *a = d->arena;
  StmtList start = {0};
  Var *counter = declare(d, loop, "counted", expr_int(a, 0), &start)->var;
  StmtList body = stmt_list(a, increase(d, loop, counter, expr_int(a, 1)));
  APPEND(a, body, loop->body);
  Var *trips = dry_run(d, loop, stmt_with_body(a, loop, body), counter, start);

  body = SLICE(loop->body, 0, loop->body.count);
  APPEND(a, body, loop->orelse);
  Stmt *counted =
      stmt_for(a, loop->tag, var_iterator(a, "trip"), expr_int(a, 0), expr_load(a, trips, NO_INDEX),
               rewrite_stmts(&(Rewriter){a, .stmt = break_to_continue}, body));
  remark(d, loop)->was_while = loop;
  replace_with(d, loop, STMTS(structure_jumps(&d->tags, counted)));
}

static Stmt *first_active_while(Diff *d) {
  EACH (s, stmts_flatten(d->arena, d->func->root->body))
    if (s->kind == FT_STMT_WHILE)
      EACH (var, vars_written(d->arena, STMTS(s)))
        if (is_active(d, var))
          return s;
  return NULL;
}

void count_active_whiles(Diff *d) {
  for (Stmt *loop; (loop = first_active_while(d));)
    count_while(d, loop);
}

Ragged count_trips(Diff *d, Stmt *top, Stmt *loop) {
  Arena *a = d->arena;
  EACH (known, remark(d, loop)->raggeds)
    if (known.top == top->tag->id)
      return known;
  Expr *zero = expr_int(a, 0), *trips = expr_max(a, loop_trips(a, loop), zero);
  StmtList start = {0}, running = {0}, step = {0};
  Var *counter = declare(d, top, "counted", zero, &start)->var;
  Stmt *counting =
      stmt_replace(a, top, loop->tag->id, STMTS(increase(d, loop, counter, trips), loop));
  Ragged ragged = {top->tag->id, dry_run(d, top, counting, counter, start)};

  Expr *used = declare(d, top, "used", zero, &running);
  ragged.start = declare(d, loop, "start", used, &step)->var;
  PUSH(a, step, increase(d, loop, used->var, trips));
  note(d, used->var)->is_volatile = note(d, ragged.start)->is_volatile = true;
  insert_before(d, top, running);
  insert_before(d, loop, step);
  PUSH(a, remark(d, loop)->raggeds, ragged);
  return ragged;
}
