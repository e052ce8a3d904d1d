#include "cost/summary.h"
#include "ast/walk.h"

static Summary *add_summary(const Scenario *sc, SummaryTree *tree, Stmt *s, Summary *outer) {
  Summary *summary = MAKE(sc->arena, Summary, s, scenario_path(sc, s->tag->id), outer,
                          .depth = outer ? outer->depth + 1 : 0);
  EACH (around, summary->path)
    summary->is_in_library |= around->kind == FT_STMT_MATMUL;
  if (outer)
    PUSH(sc->arena, outer->inner, summary);
  PUSH(sc->arena, tree->all, summary);
  map_put(sc->arena, &tree->by_stmt, s, summary);
  return summary;
}

static void add_loops(const Scenario *sc, SummaryTree *tree, StmtList list, Summary *outer) {
  EACH (s, list) {
    Summary *around = stmt_is_loop(s) ? add_summary(sc, tree, s, outer) : outer;
    add_loops(sc, tree, s->body, around);
    add_loops(sc, tree, s->orelse, around);
  }
}

SummaryTree *summarize(const Scenario *sc, Stmt *s) {
  Stmt *root = sc->func->root, *top = root;
  if (!scenario_path(sc, s->tag->id).count || (!stmt_is_loop(s) && s->kind != FT_STMT_FUNC))
    fail(arena_context(sc->arena), FT_INTERNAL, "only a loop of the program has a price");
  EACH (around, scenario_path(sc, s->tag->id))
    top = top == root && stmt_is_loop(around) ? around : top;
  SummaryTree *tree = map_get(&sc->findings->summaries, top);
  if (tree)
    return tree;
  tree = NEW(sc->arena, SummaryTree);
  tree->root = add_summary(sc, tree, root, NULL);
  StmtList body = top == root ? root->body : stmt_list(sc->arena, top);
  add_loops(sc, tree, body, tree->root);
  count_executions(sc, tree, body);
  EACH (summary, tree->all) {
    summary->nest = summary->depth || top == root ? nest_of(sc, summary->stmt) : NULL;
    read_marks(sc, summary);
  }
  find_footprints(sc, tree);
  map_put(sc->arena, &sc->findings->summaries, top, tree);
  return tree;
}

// By ID, since the caller's statement may be from before the last step.
Summary *summary_in(const Scenario *sc, const SummaryTree *tree, Stmt *s) {
  StmtList path = scenario_path(sc, s->tag->id);
  return path.count ? map_get(&tree->by_stmt, LAST(path)) : NULL;
}

double summary_executions(const SummaryTree *tree, Stmt *s) {
  const double *count = map_get(&tree->executions, s);
  return count ? *count : 0;
}

int nest_position(const Nest *nest, Stmt *loop) {
  int l = nest->count - 1;
  while (l >= 0 && nest->loops[l].stmt != loop)
    l--;
  return l;
}

double summary_footprint(const Summary *summary, Var *var, bool in_lines) {
  double bytes = 0;
  EACH (use, summary->uses) {
    Coverage extent = use->flow.at[summary->depth];
    if (!var || use->flow.stream->var == var)
      bytes += use->in_run[summary->depth].fresh * (in_lines ? extent.bytes : extent.cell_bytes);
  }
  return bytes;
}
