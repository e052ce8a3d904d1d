// Slices: the statements that some results depend on. A variable is kept with all its writes, so it
// goes through the same values as in the whole.
#include "ast/walk.h"
#include "autodiff/diff.h"

typedef struct {
  Arena *arena;
  Map wanted;
  bool (*test)(void *data, Stmt *s);
  void *data;
} Slicer;

static bool is_root(const Slicer *sl, Stmt *s) {
  if ((stmt_is_write(s) && map_get(&sl->wanted, s->var)) || (sl->test && sl->test(sl->data, s)))
    return true;
  if (is_impure(s))
    EACH (arg, s->value->args)
      if (arg->kind == EXPR_ADDRESS && map_get(&sl->wanted, arg->var))
        return true;
  return false;
}

static bool has_root(const Slicer *sl, StmtList list) {
  EACH (s, list)
    if (is_root(sl, s) || has_root(sl, s->body) || has_root(sl, s->orelse))
      return true;
  return false;
}

static bool breaks_out(StmtList list) {
  EACH (s, list)
    if (s->kind == FT_STMT_BREAK ||
        (!stmt_is_loop(s) && (breaks_out(s->body) || breaks_out(s->orelse))))
      return true;
  return false;
}

// A loop that stays keeps its breaks. Assumptions that cost nothing stay too, for the scheduler.
static StmtList prune(const Slicer *sl, StmtList list) {
  Arena *a = sl->arena;
  StmtList out = {0};
  EACH (s, list) {
    bool rides = s->kind == FT_STMT_ASSUME    ? !expr_reads_memory(s->cond)
                 : s->kind == FT_STMT_VAR_DEF ? map_get(&sl->wanted, s->var) != NULL
                                              : breaks_out(STMTS(s));
    if (!rides && !has_root(sl, STMTS(s)))
      continue;
    struct ft_stmt fields = *s;
    fields.body = prune(sl, s->body);
    fields.orelse = prune(sl, s->orelse);
    PUSH(a, out, s->size > 1 ? stmt_new(a, fields) : s);
  }
  return out;
}

// Returns whether any was new.
static bool want(Slicer *sl, VarList vars) {
  size_t before = sl->wanted.count;
  EACH (var, vars)
    map_put(sl->arena, &sl->wanted, var, var);
  return sl->wanted.count > before;
}

StmtList slice_writes(Arena *a, StmtList list, VarList wanted) {
  Slicer sl = {a};
  want(&sl, wanted);
  return prune(&sl, list);
}

StmtList slice_closed(Arena *a, StmtList list, bool (*test)(void *data, Stmt *s), void *data) {
  Slicer sl = {a, .test = test, .data = data};
  for (;;) {
    StmtList kept = prune(&sl, list);
    bool reads_more = want(&sl, vars_read(a, kept));
    if (!want(&sl, vars_written(a, kept)) && !reads_more)
      return kept;
  }
}
