#include "cost/scenario.h"
#include "ast/walk.h"

StmtList scenario_path(const Scenario *sc, int id) {
  return stmt_path(sc->arena, sc->func->root, id);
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
