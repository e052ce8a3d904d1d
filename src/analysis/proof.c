// Proves conditions: by the simplifier's quick reasoning if that is enough, and else by the solver.
#include "analysis/proof.h"

#include "analysis/solver.h"
#include "arith/simplify.h"
#include "ast/walk.h"

static bool prove_at(Arena *a, Func *f, Stmt *at, bool in_trip, Expr *cond) {
  SCRATCH(scratch, arena_context(a));
  Facts *facts = facts_at(scratch, stmt_path(scratch, f->root, at->tag->id));
  if (facts_prove(scratch, in_trip && at->var ? facts_in_loop(scratch, facts, at) : facts, cond))
    return true;
  Model *m = model_new(scratch, scratch, f, STMTS(at));
  Frame *frame = side_frame(m->side, in_trip ? survey_trip(m->survey, at) : m->survey->region);
  return model_implies(m, frame->known, frame_condition(frame, frame->link->begin, cond));
}

bool prove(Arena *a, Func *f, Stmt *at, Expr *cond) {
  return prove_at(a, f, at, false, cond);
}

bool prove_in_loop(Arena *a, Func *f, Stmt *loop, Expr *cond) {
  return prove_at(a, f, loop, true, cond);
}
