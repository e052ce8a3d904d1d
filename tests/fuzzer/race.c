// A race seldom shows in a short run, and on a busy machine never. So this interprets the program
// as lowering leaves it once the teams have their private copies and atomics, and watches for two
// trips of a parallel loop to touch one cell.
#include "fuzzer.h"
#include "lower/passes/passes.h"
#include "program/interpret.h"
#include "schedule/storage/copy_marks.h"

#include <inttypes.h>

enum { MAX_RACE_STEPS = 200000 };

typedef struct {
  int64_t trip, other; // the first to touch it, and another if there is one
  bool is_written, has_plain_touch;
} CellHistory;

typedef struct {
  Arena *arena;
  Var *start;            // is stored to whenever a team starts
  Map shared_out, owned; // iterators of parallel loops; locals of which each thread has its own
  Map cells;             // by address, since the team started
  const char *race;
} Races;

// The interpreter has one thread, so to it these are blocks.
static void make_block(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  bool is_lowered = s->kind == STMT_TEAM || s->kind == STMT_CRITICAL;
  PUSH(r->arena, *out, is_lowered ? stmt_block(r->arena, s->tag, s->body) : s);
}

static void note_team(const Rewriter *r, Stmt *s, StmtList *out) {
  Races *races = r->data;
  Arena *a = r->arena;
  if (s->kind != STMT_TEAM) {
    PUSH(a, *out, rewrite_parts(r, s));
    return;
  }
  EACH (inner, stmts_flatten(a, s->body)) {
    if (inner->kind == FT_STMT_VAR_DEF)
      map_put_int(a, &races->owned, inner->var, true);
    else if (inner->kind == FT_STMT_FOR && inner->marks.parallel)
      map_put_int(a, &races->shared_out, inner->var, true);
  }
  PUSH(a, *out, stmt_store(a, s->tag, races->start, (ExprList){0}, expr_bool(a, true)));
  make_block(&(Rewriter){a, .stmt = make_block}, s, out);
}

static void note_touch(Races *races, const Touch *touch, Var *iterator, int64_t trip) {
  Arena *a = races->arena;
  CellHistory *cell = map_get(&races->cells, touch->address);
  if (!cell)
    map_put(a, &races->cells, touch->address, cell = MAKE(a, CellHistory, trip, trip));
  if (trip != cell->trip)
    cell->other = trip;
  cell->is_written |= touch->is_write;
  cell->has_plain_touch |= touch->stmt->kind != FT_STMT_REDUCE_TO ||
                           touch->stmt->marks.reduce != REDUCE_ATOMIC ||
                           touch->stmt->var != touch->var;
  if (cell->other != cell->trip && cell->is_written && cell->has_plain_touch && !races->race)
    races->race = format(a, "the trips %" PRId64 " and %" PRId64 " of `%s` race on `%s`",
                         cell->trip, cell->other, iterator->name, touch->var->name);
}

static void watch_touch(void *data, const Touch *touch) {
  Races *races = data;
  if (touch->var == races->start)
    races->cells = (Map){0};
  if (map_get_int(&races->owned, touch->var))
    return;
  for (int i = 0; i < touch->iterators.count; i++)
    if (map_get_int(&races->shared_out, touch->iterators.at[i]))
      note_touch(races, touch, touch->iterators.at[i], touch->iteration[i]);
}

static Func *with_teams(Races *races, const ft_program *program, Target *target) {
  Arena *a = races->arena;
  Pass p = {a, {a, program->func->next_id}, target, program->fp};
  Func *f = isolate_sums(&p, settle_marks(&p, copies_inherit_marks(a, program->func)));
  StmtList body =
      stmt_list(a, stmt_var_def(a, tag_hidden(&p.tags, NULL), races->start, (ExprList){0}));
  APPEND(a, body,
         rewrite_stmts(&(Rewriter){a, races, .stmt = note_team}, start_teams(&p, f)->root->body));
  return func_with_root(a, f, stmt_with_body(a, f->root, body), p.tags.next_id);
}

static bool has_parallel_loop(Arena *a, Func *f) {
  EACH (s, stmts_flatten(a, f->root->body))
    if (s->marks.parallel)
      return true;
  return false;
}

const char *find_race(Arena *a, const ft_program *program, Target *target, Trial *trial) {
  ft_context *ctx = arena_context(a);
  GUARD(ctx, ft_error_status(ctx) == FT_LIMIT ? NULL : ft_error_reason(ctx));
  if (!has_parallel_loop(a, program->func))
    return NULL;
  Races races = {a, var_new(a, VAR_LOCAL, "team", FT_BOOL, 0)};
  interpret(ctx, with_teams(&races, program, target), trial->args,
            &(InterpretOptions){watch_touch, &races, MAX_RACE_STEPS});
  return races.race;
}
