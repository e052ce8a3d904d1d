// A compiler's time grows with the square of the number of loops in one function, since it looks
// back over all earlier ones at each. So in a long row of nests, each becomes a call.
//
// A part uses the same registers as its caller. Scalars that it only reads are its parameters, and
// the others pass through the stack.
#include "lower/parts.h"

#include "lower/low_build.h"
#include "support/map.h"
#include "support/text.h"

// A list is cut if it has so many nests, with so many loops in all.
enum { MANY_NESTS = 8, MANY_LOOPS = 48 };

typedef struct {
  Arena *arena;
  Lowered *module;
  LowFunc *whole;
  Map borrowed; // pointers that the function derives from its `restrict` parameters
} Cutter;

// What a statement needs from around it.
typedef struct {
  Arena *arena;
  Map seen, set;
  RegList free;
  IntList labels; // that are placed inside it
  IntList jumps;
  bool leaves; // by a return, or a break of a loop around it
} Needs;

static void note_reg(Needs *n, Reg *reg) {
  if (!map_get(&n->seen, reg))
    PUSH(n->arena, n->free, reg);
  map_put(n->arena, &n->seen, reg, reg);
}

static void note_expr(Needs *n, LowExpr *e) {
  if (e->kind == LOW_REG)
    note_reg(n, e->reg);
  EACH (arg, e->args)
    note_expr(n, arg);
}

static void note_stmts(Needs *n, LowStmtList list, bool in_loop) {
  EACH (s, list) {
    if (s->value)
      note_expr(n, s->value);
    EACH (arg, s->args)
      note_expr(n, arg);
    if (s->kind == LOW_SET) {
      note_reg(n, s->reg);
      map_put(n->arena, &n->set, s->reg, s->reg);
    } else if (s->reg) {
      map_put(n->arena, &n->seen, s->reg, s->reg);
    }
    if (s->kind == LOW_LABEL)
      PUSH(n->arena, n->labels, s->label);
    if (s->kind == LOW_GOTO)
      PUSH(n->arena, n->jumps, s->label);
    n->leaves |= s->kind == LOW_RETURN || (s->kind == LOW_BREAK && !in_loop);
    note_stmts(n, s->body, in_loop || s->kind == LOW_LOOP);
    note_stmts(n, s->orelse, in_loop);
  }
}

// Beside a pointer that was derived from it, a parameter could not be `restrict`.
static bool can_move(const Cutter *c, const Needs *n) {
  EACH (label, n->jumps)
    if (!CONTAINS(n->labels, label))
      return false;
  EACH (reg, n->free)
    if (map_get(&c->borrowed, reg))
      return false;
  return !n->leaves;
}

static bool is_based_on_restrict(const Cutter *c, LowExpr *e) {
  if (e->type.scalar != FT_POINTER || e->kind == LOW_LOAD)
    return false;
  EACH (arg, e->args)
    if (is_based_on_restrict(c, arg))
      return true;
  return e->kind == LOW_REG && (e->reg->is_restrict || map_get(&c->borrowed, e->reg));
}

static LowStmt *new_stmt(Arena *a, struct LowStmt fields) {
  fields.args = LIST_COPY(a, fields.args);
  return arena_copy(a, &fields, 1, sizeof fields);
}

static LowStmt *save(Arena *a, Reg *slot, Reg *reg) {
  return new_stmt(a,
                  (struct LowStmt){LOW_STORE, .value = low_cast(a, slot->element, low_reg(a, reg)),
                                   .args = LOWS(low_reg(a, slot), low_int(a, 0))});
}

static LowStmt *restore(Arena *a, LowStmtKind kind, Reg *slot, Reg *reg) {
  LowType stored = {slot->element, reg->type.lanes};
  LowExpr *value = low_load(a, stored, low_reg(a, slot), low_int(a, 0), NULL);
  if (reg->type.scalar == FT_BOOL)
    value = low_binary(a, FT_OP_NE, value, low_number(a, FT_U8, 0));
  return new_stmt(a, (struct LowStmt){kind, reg, value});
}

static void move_to_part(Cutter *c, LowStmt *s, const Needs *n, LowStmtList *out) {
  Arena *a = c->arena;
  struct LowFunc *part = MAKE(a, struct LowFunc, .result = FT_VOID, .is_cold = c->whole->is_cold);
  LowStmtList ending = {0}, after_call = {0};
  LowExprList args = {0};
  EACH (reg, n->free) {
    Reg *passed = reg;
    if (reg->type.lanes > 1 || map_get(&n->set, reg)) {
      Type element = reg->type.scalar == FT_BOOL ? FT_U8 : reg->type.scalar;
      passed = MAKE(a, Reg, format(a, "%s_slot", reg->name), {FT_POINTER, 1}, element);
      PUSH(a, *out, new_stmt(a, (struct LowStmt){LOW_STACK, passed, .count = reg->type.lanes}));
      PUSH(a, *out, save(a, passed, reg));
      PUSH(a, part->body, restore(a, LOW_LET, passed, reg));
    }
    if (map_get(&n->set, reg)) {
      PUSH(a, ending, save(a, passed, reg));
      PUSH(a, after_call, restore(a, LOW_SET, passed, reg));
    }
    PUSH(a, part->params, passed);
    PUSH(a, args, low_reg(a, passed));
  }
  PUSH(a, part->body, s);
  APPEND(a, part->body, ending);
  part->name = format(a, "%s_part_%d", c->whole->name, c->module->funcs.count);
  PUSH(a, c->module->funcs, part);
  LowExpr *call =
      low_new(a, (struct LowExpr){LOW_INVOKE, {FT_VOID, 1}, .args = args, .func = part});
  PUSH(a, *out, new_stmt(a, (struct LowStmt){LOW_EVAL, .value = call}));
  APPEND(a, *out, after_call);
}

static int loops_in(LowStmtList list) {
  int count = 0;
  EACH (s, list)
    count += (s->kind == LOW_FOR || s->kind == LOW_LOOP) + loops_in(s->body) + loops_in(s->orelse);
  return count;
}

static LowStmtList cut(Cutter *c, LowStmtList list) {
  Arena *a = c->arena;
  if (loops_in(list) < MANY_LOOPS)
    return list;
  int nests = 0;
  EACH (s, list)
    nests += loops_in((LowStmtList){&s, 1}) > 0;
  LowStmtList out = {0};
  EACH (s, list) {
    if ((s->kind == LOW_LET || s->kind == LOW_SET) && is_based_on_restrict(c, s->value))
      map_put(a, &c->borrowed, s->reg, s->reg);
    struct LowStmt fields = *s;
    fields.body = cut(c, s->body);
    fields.orelse = cut(c, s->orelse);
    LowStmt *inside_cut = new_stmt(a, fields);
    LowStmtList alone = {&inside_cut, 1};
    Needs needs = {a};
    bool moves = nests >= MANY_NESTS && loops_in(alone);
    if (moves)
      note_stmts(&needs, alone, false);
    if (moves && can_move(c, &needs))
      move_to_part(c, inside_cut, &needs, &out);
    else
      PUSH(a, out, inside_cut);
  }
  return out;
}

void split_into_parts(Arena *a, Lowered *module) {
  Lowered before = *module;
  module->funcs = (Lowered){0}.funcs;
  EACH (f, before.funcs) {
    // Calls refer to the function by its address, so it changes in place.
    ((struct LowFunc *)f)->body = cut(&(Cutter){a, module, f}, f->body);
    PUSH(a, module->funcs, f);
  }
}
