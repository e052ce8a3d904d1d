#include "cost/scenario.h"
#include "ast/walk.h"
#include "support/context.h"

typedef const struct Ancestry {
  Stmt *stmt;
  const struct Ancestry *parent;
  int depth;
} Ancestry;

Scenario scenario_new(Arena *a, Func *f, Target *target, unsigned fp, int threads) {
  return (Scenario){a,
                    f,
                    target,
                    fp,
                    threads ? threads : target->cores,
                    .threads_are_guessed = !threads && target->cores_are_guessed,
                    .findings = NEW(a, Findings),
                    .loop_kinds = MAKE(a, LoopKinds, a)};
}

void scenario_set_func(Scenario *sc, Func *f) {
  sc->func = f;
  sc->findings = NEW(sc->arena, Findings);
}

void scenario_spend(const Scenario *sc, int64_t effort) {
  ft_context *ctx = arena_context(sc->arena);
  ctx->effort += effort;
  if (sc->deadline && ctx->effort > sc->deadline)
    fail(ctx, FT_LIMIT, "the budget of the auto-scheduler is spent");
}

static void index_stmt(const Scenario *sc, Findings *index, Stmt *s, Ancestry *parent) {
  Ancestry *own = MAKE(sc->arena, Ancestry, s, parent, parent ? parent->depth + 1 : 1);
  if (s->tag->id < sc->func->next_id && !index->by_id[s->tag->id])
    index->by_id[s->tag->id] = own;
  if (s->kind == FT_STMT_VAR_DEF)
    map_put(sc->arena, &index->declarations, s->var, own);
  EACH (child, s->body)
    index_stmt(sc, index, child, own);
  EACH (child, s->orelse)
    index_stmt(sc, index, child, own);
}

static const Findings *indexed(const Scenario *sc) {
  if (!sc->findings->by_id) {
    Findings index = {NEW_ARRAY(sc->arena, Ancestry *, sc->func->next_id + 1)};
    index_stmt(sc, &index, sc->func->root, NULL);
    sc->findings->by_id = index.by_id;
    sc->findings->declarations = index.declarations;
  }
  return sc->findings;
}

static StmtList path_of(Arena *a, Ancestry *last) {
  int count = last ? last->depth : 0;
  StmtList path = {NEW_ARRAY(a, Stmt *, count), count};
  for (; last; last = last->parent)
    path.at[last->depth - 1] = last->stmt;
  return path;
}

StmtList scenario_path(const Scenario *sc, int id) {
  return path_of(sc->arena, id >= 0 && id < sc->func->next_id ? indexed(sc)->by_id[id] : NULL);
}

StmtList scenario_path_to_def(const Scenario *sc, Var *var) {
  return path_of(sc->arena, map_get(&indexed(sc)->declarations, var));
}

StmtList outermost_loops(Arena *a, StmtList list) {
  StmtList loops = {0};
  EACH (s, list) {
    if (s->kind == FT_STMT_FOR) {
      PUSH(a, loops, s);
    } else if (s->kind != FT_STMT_MATMUL) {
      APPEND(a, loops, outermost_loops(a, s->body));
      APPEND(a, loops, outermost_loops(a, s->orelse));
    }
  }
  return loops;
}

bool loop_is_marked(Stmt *s) {
  return s->marks.parallel || s->marks.vector_width || s->marks.unroll;
}

int last_moving_dimension(ExprList index) {
  for (int d = index.count - 1; d >= 0; d--)
    if (index.at[d]->kind != EXPR_CONST)
      return d;
  return index.count - 1;
}
