// Drops the registers that nothing reads, and then the labels, branches and loops that are left
// without a purpose. The C that is printed thus has no unused names.
#include "lower/translate/translate.h"

typedef struct {
  Arena *arena;
  Map values; // from a register to the list of values that it is given
  Map live;   // registers, and labels by their number
} Pruner;

static bool has_effect(LowExpr *e) {
  return e->kind >= LOW_CALL;
}

static const void *label_key(int label) {
  return (const void *)(intptr_t)label; // NOLINT(performance-no-int-to-ptr)
}

static void collect_values(Pruner *p, LowStmtList list) {
  EACH (s, list) {
    if (s->kind == LOW_LET || s->kind == LOW_SET) {
      LowExprList *values = map_get(&p->values, s->reg);
      if (!values)
        map_put(p->arena, &p->values, s->reg, values = NEW(p->arena, LowExprList));
      PUSH(p->arena, *values, s->value);
    }
    collect_values(p, s->body);
    collect_values(p, s->orelse);
  }
}

static void note_reads(Pruner *p, LowExpr *root) {
  LowExprList pending = {0};
  for (LowExpr *e = root; e; e = pending.count ? pending.at[--pending.count] : NULL) {
    APPEND(p->arena, pending, e->args);
    if (e->kind != LOW_REG || map_get(&p->live, e->reg))
      continue;
    map_put(p->arena, &p->live, e->reg, e->reg);
    LowExprList *values = map_get(&p->values, e->reg);
    if (values)
      APPEND(p->arena, pending, *values);
  }
}

static bool is_needed(Pruner *p, LowStmt *s, bool has_inside) {
  switch (s->kind) {
  case LOW_LET:
  case LOW_SET: return map_get(&p->live, s->reg) || has_effect(s->value);
  case LOW_STACK: return map_get(&p->live, s->reg);
  case LOW_LABEL: return map_get(&p->live, label_key(s->label));
  case LOW_IF:
  case LOW_FOR: return has_inside;
  default: return true;
  }
}

// Notes what the needed statements read, and returns whether there are any.
static bool mark(Pruner *p, LowStmtList list) {
  bool any = false;
  for (int i = list.count - 1; i >= 0; i--) {
    LowStmt *s = list.at[i];
    bool has_inside = mark(p, s->orelse);
    has_inside |= mark(p, s->body);
    if (!is_needed(p, s, has_inside))
      continue;
    any = true;
    if (s->kind == LOW_GOTO)
      map_put(p->arena, &p->live, label_key(s->label), s);
    if (s->kind != LOW_SET && (s->kind != LOW_LET || has_effect(s->value)))
      note_reads(p, s->value);
    EACH (arg, s->args)
      note_reads(p, arg);
  }
  return any;
}

static LowStmtList sweep(Pruner *p, LowStmtList list) {
  LowStmtList kept = {0};
  EACH (s, list) {
    struct LowStmt copy = *s;
    copy.body = sweep(p, s->body);
    copy.orelse = sweep(p, s->orelse);
    if (!is_needed(p, s, copy.body.count || copy.orelse.count))
      continue;
    if (s->kind == LOW_LET && !map_get(&p->live, s->reg))
      copy = (struct LowStmt){LOW_EVAL, .value = s->value};
    PUSH(p->arena, kept, arena_copy(p->arena, &copy, 1, sizeof copy));
  }
  return kept;
}

LowStmtList prune_low(Arena *a, LowStmtList body) {
  Pruner p = {a};
  collect_values(&p, body);
  // A branch may be found to be needed only after the statements before it have been passed.
  size_t live;
  do {
    live = p.live.count;
    mark(&p, body);
  } while (p.live.count != live);
  return sweep(&p, body);
}
