// Statements, loops and jumps.
#include "lower/device/hooks.h"
#include "lower/translate/plain_loops.h"
#include "support/text.h"

// The lanes that have jumped to somewhere not yet reached; null if none can have.
static LowExpr *lanes_gone(Lowerer *t) {
  LowExpr *gone = NULL;
  for (const JumpTarget *target = t->targets; target; target = target->outer) {
    LowExpr *these = target->gone ? low_reg(t->arena, target->gone) : NULL;
    gone = gone && these ? low_binary(t->arena, FT_OP_OR, gone, these) : gone ? gone : these;
  }
  return gone;
}

static void open_target(Lowerer *t, JumpTarget *target, ft_stmt_kind jump, CallSite *exits) {
  *target = (JumpTarget){t->targets, jump, exits, ++t->labels};
  if (t->lanes.count > 1)
    target->gone = let_mutable(
        t, "gone", low_broadcast(t->arena, low_number(t->arena, FT_BOOL, 0), t->lanes.count));
  t->targets = target;
}

// Translates a list whose end is the target of some jumps.
static void translate_until(Lowerer *t, StmtList list, ft_stmt_kind jump, CallSite *exits) {
  if (!stmts_jump_out(list)) {
    translate_stmts(t, list);
    return;
  }
  JumpTarget target;
  open_target(t, &target, jump, exits);
  translate_stmts(t, list);
  t->targets = target.outer;
  put_stmt(t, (struct LowStmt){LOW_LABEL, .label = target.label});
}

static void leave_lanes(Lowerer *t, const JumpTarget *target, LowExpr *lanes) {
  Arena *a = t->arena;
  set_reg(t, target->gone,
          lanes ? low_binary(a, FT_OP_OR, low_reg(a, target->gone), lanes)
                : low_number(a, FT_BOOL, 1));
}

static void translate_jump(Lowerer *t, Stmt *s) {
  if (s->kind == FT_STMT_RETURN && !s->exits) {
    if (s->value)
      translate_store(t, stmt_store(t->arena, s->tag, t->result, (ExprList){0}, s->value));
    put_stmt(t, (struct LowStmt){LOW_GOTO, .label = t->routine->exit});
    return;
  }
  const JumpTarget *target = t->targets;
  while (target->jump != s->kind || target->exits != s->exits)
    target = target->outer;
  if (target->gone)
    leave_lanes(t, target, t->lanes.mask);
  else
    put_stmt(t, (struct LowStmt){s->kind == FT_STMT_BREAK ? LOW_BREAK : LOW_GOTO,
                                 .label = target->label});
}

static void translate_body(Lowerer *t, Stmt *s, bool orelse) {
  Facts *known = t->known;
  int tails = t->tails.count;
  t->known = facts_inside(t->arena, known, s, orelse);
  Stmt *outer = t->innermost;
  t->innermost = stmt_is_loop(s) ? s : outer;
  if (stmt_is_loop(s) && !orelse)
    translate_until(t, s->body, FT_STMT_CONTINUE, NULL);
  else
    translate_stmts(t, orelse ? s->orelse : s->body);
  t->innermost = outer;
  t->tails.count = tails;
  t->known = known;
}

static void translate_trip(Lowerer *t, Stmt *loop, LowExpr *iterator) {
  t->depth++;
  bind_var(t, loop->var, (Binding){.value = iterator});
  translate_body(t, loop, false);
  t->depth--;
}

void translate_range(Lowerer *t, Stmt *loop, LowExpr *begin, LowExpr *end) {
  Arena *a = t->arena;
  Reg *iterator = new_reg(t, loop->var->name, (LowType){FT_I64, 1});
  end = let_value(t, format(a, "%s_end", iterator->name), low_index(a, end));
  LowStmtList outer = open_list(t);
  translate_trip(t, loop, low_reg(a, iterator));
  LowStmtList body = close_list(t, outer);
  put_stmt(t,
           (struct LowStmt){LOW_FOR, iterator, .args = LOWS(low_index(a, begin), end), .body = body,
                            .count = loop->step, .is_plain = is_plain_loop(t, loop),
                            .stays_scalar = is_best_left_scalar(t, loop)});
  t->lanes.needs_one = true;
}

// Inside a LOW_LOOP: goes on with the lanes that are on and meet `cond`, if there are any.
static void continue_with(Lowerer *t, LowExpr *cond) {
  Arena *a = t->arena;
  if (low_is_vector(cond))
    cond = t->lanes.mask = let_value(t, "mask", low_and(a, t->lanes.mask, cond));
  put_break_if(t, low_not(a, low_any(a, cond)));
}

// For bounds that differ between lanes, or that a store through another pointer may change.
static void translate_tested_loop(Lowerer *t, Stmt *loop, LowExpr *begin, LowExpr *end) {
  Arena *a = t->arena;
  LowExpr *mask = t->lanes.mask;
  Reg *distance = let_mutable(t, "distance", low_int(a, 0));
  LowStmtList outer = open_list(t);
  LowExpr *iterator = let_value(t, loop->var->name, low_add(a, begin, low_reg(a, distance)));
  continue_with(t, lower_op(t, loop->step > 0 ? FT_OP_LT : FT_OP_GT,
                            LOWS(iterator, end ? end : lower_expr(t, loop->end))));
  set_reg(t, distance, low_add(a, low_reg(a, distance), low_int(a, loop->step)));
  translate_trip(t, loop, iterator);
  put_stmt(t, (struct LowStmt){LOW_LOOP, .body = close_list(t, outer),
                               .is_plain = is_plain_loop(t, loop)});
  t->lanes.mask = mask;
  t->lanes.needs_one = true;
}

static bool end_may_change(Lowerer *t, Stmt *loop) {
  if (!reads_aliased(t, loop->end))
    return false;
  EACH (var, vars_written(t->arena, loop->body))
    if (may_be_aliased(t, var))
      return true;
  return stmts_have_effects(loop->body);
}

static LowExpr *tail_mask(Lowerer *t, Stmt *loop, LowExpr *lane) {
  EACH (tail, t->tails)
    if (tail.mask->type.lanes == lane->type.lanes && expr_equal(tail.loop->end, loop->end))
      return tail.mask;
  Type type = lane_offset_type(t, lane->type.lanes, lane->type.lanes);
  LowExpr *count = low_cast(t->arena, type, lower_expr(t, loop->end));
  LowExpr *mask =
      let_value(t, "tail", low_binary(t->arena, FT_OP_LT, low_cast(t->arena, type, lane), count));
  PUSH(t->arena, t->tails, (Tail){loop, mask});
  return mask;
}

// The loop runs one vector, of at least one lane and no more than its width.
static void translate_vector(Lowerer *t, Stmt *loop) {
  Arena *a = t->arena;
  int width = loop->marks.vector_width;
  Lanes lanes = {lanes_for(width), width, loop->var, loop->end};
  LowExpr *lane = low_ramp(a, low_int(a, 0), low_int(a, 1), lanes.count);
  if (!expr_is(loop->end, lanes.count))
    lanes.mask = lanes.loop_mask = tail_mask(t, loop, lane);
  Lanes outer = t->lanes;
  t->lanes = lanes;
  translate_trip(t, loop, lane);
  t->lanes = outer;
}

static void translate_for(Lowerer *t, Stmt *loop) {
  if (loop->marks.parallel && t->kernel) {
    translate_trip(t, loop, place_in_grid(t, loop));
    return;
  }
  if (loop->marks.parallel) {
    translate_shared_loop(t, loop);
    return;
  }
  if (loop->marks.vector_width) {
    translate_vector(t, loop);
    return;
  }
  LowExpr *begin = let_value(t, format(t->arena, "%s_begin", loop->var->name),
                             low_index(t->arena, lower_expr(t, loop->begin)));
  LowExpr *end = end_may_change(t, loop) ? NULL : lower_expr(t, loop->end);
  if (end && !low_is_vector(begin) && !low_is_vector(end))
    translate_range(t, loop, begin, end);
  else
    translate_tested_loop(t, loop, begin, end ? let_value(t, "end", end) : NULL);
}

static void test_while(Lowerer *t, Stmt *loop, const JumpTarget *exit) {
  t->stmt = loop;
  LowExpr *cond = let_value(t, "again", lower_expr(t, loop->cond));
  if (low_is_vector(cond))
    leave_lanes(t, exit, low_and(t->arena, t->lanes.mask, low_not(t->arena, cond)));
  continue_with(t, cond);
}

static void translate_while(Lowerer *t, Stmt *loop) {
  Arena *a = t->arena;
  LowExpr *mask = t->lanes.mask;
  JumpTarget exit;
  open_target(t, &exit, FT_STMT_BREAK, NULL);
  LowStmtList outer = open_list(t);
  t->depth++;
  if (exit.gone)
    continue_with(t, low_not(a, lanes_gone(t)));
  if (!loop->test_after)
    test_while(t, loop, &exit);
  translate_body(t, loop, false);
  if (exit.gone && stmts_jump_out(loop->body))
    continue_with(t, low_not(a, lanes_gone(t)));
  translate_body(t, loop, true);
  if (exit.gone && stmts_jump_out(loop->orelse))
    continue_with(t, low_not(a, lanes_gone(t)));
  if (loop->test_after)
    test_while(t, loop, &exit);
  t->depth--;
  put_stmt(t, (struct LowStmt){LOW_LOOP, .body = close_list(t, outer),
                               .is_plain = is_plain_loop(t, loop)});
  t->targets = exit.outer;
  t->lanes.mask = mask;
}

// Whether a condition is known to leave some lane on, as a test for padding does.
static bool keeps_a_lane(Lowerer *t, Expr *cond) {
  Arena *a = t->arena;
  if (t->lanes.mask != t->lanes.loop_mask || !expr_is_speculable(cond))
    return false;
  int last = t->lanes.mask ? 0 : t->lanes.width - 1;
  return facts_prove(a, t->known, expr_substitute(a, cond, t->lanes.symbol, expr_int(a, 0))) ||
         facts_prove(a, t->known, expr_substitute(a, cond, t->lanes.symbol, expr_int(a, last)));
}

static void translate_masked(Lowerer *t, Stmt *s, LowExpr *cond, bool orelse) {
  Masked masked = open_masked(t, cond);
  t->lanes.follows_data |= expr_reads_memory(s->cond);
  translate_body(t, s, orelse);
  if (t->lanes.needs_one && keeps_a_lane(t, orelse ? expr_not(t->arena, s->cond) : s->cond))
    t->lanes.needs_one = false;
  close_masked(t, masked);
}

static void translate_if(Lowerer *t, Stmt *s) {
  LowExpr *cond = lower_expr(t, s->cond);
  int safe = t->safe.count;
  if (low_is_vector(cond)) {
    note_safe_loads(t, s->cond);
    cond = let_value(t, "test", cond);
    translate_masked(t, s, cond, false);
    if (s->orelse.count)
      translate_masked(t, s, low_not(t->arena, cond), true);
  } else {
    LowStmtList outer = open_list(t);
    translate_body(t, s, false);
    LowStmtList body = close_list(t, (LowStmtList){0});
    translate_body(t, s, true);
    LowStmtList orelse = close_list(t, outer);
    if (keeps_the_best(t, t->innermost, s))
      put_stmt(t, (struct LowStmt){LOW_IF, .value = cond, .body = body, .unlikely = true});
    else
      put_if(t, cond, body, orelse);
  }
  t->safe.count = safe;
}

static void translate_let(Lowerer *t, Stmt *s) {
  int tails = t->tails.count;
  LowExpr *value = let_value(t, s->var->name, lower_expr(t, s->value));
  t->depth++;
  bind_var(t, s->var, (Binding){.value = value});
  translate_stmts(t, s->body);
  t->depth--;
  t->tails.count = tails;
}

// A jump may skip the declaration of a mask, so those made inside are not used again.
static void translate_inlined_call(Lowerer *t, Stmt *s) {
  int tails = t->tails.count;
  translate_until(t, s->body, FT_STMT_RETURN, s->exits);
  t->tails.count = tails;
}

static void translate_stmt(Lowerer *t, Stmt *s) {
  Arena *a = t->arena;
  t->stmt = s;
  switch ((int)s->kind) {
  case STMT_TEAM: translate_team(t, s); break;
  case STMT_CRITICAL: translate_locked(t, s); break;
  case STMT_LAUNCH: translate_launch(t, s); break;
  case STMT_DEVICE: translate_device_op(t, s); break;
  case STMT_LET: translate_let(t, s); break;
  case FT_STMT_MATMUL: // of the plain loops, which call no library
  case FT_STMT_BLOCK:
    if (s->exits)
      translate_inlined_call(t, s);
    else
      translate_stmts(t, s->body);
    break;
  case FT_STMT_VAR_DEF: declare_local(t, s); break;
  case FT_STMT_STORE: (s->marks.stages ? translate_staged_copy : translate_store)(t, s); break;
  case FT_STMT_REDUCE_TO: translate_reduce(t, s); break;
  case FT_STMT_FOR: translate_for(t, mark_free_sums(t, s)); break;
  case FT_STMT_WHILE: translate_while(t, mark_free_sums(t, s)); break;
  case FT_STMT_IF: translate_if(t, s); break;
  case FT_STMT_ASSERT:
    fail_if(t, low_not(a, lower_expr(t, s->cond)), FT_ASSERTION,
            s->reason ? s->reason : "an assertion failed");
    break;
  case FT_STMT_EVAL:
    if (s->value->kind == EXPR_ADDRESS)
      translate_prefetch(t, s->value);
    else
      lower_expr(t, s->value);
    break;
  case FT_STMT_BREAK:
  case FT_STMT_CONTINUE:
  case FT_STMT_RETURN: translate_jump(t, s); break;
  default: break; // <Assume>
  }
}

void translate_stmts(Lowerer *t, StmtList list) {
  Facts *known = t->known;
  ExprList certain = t->lanes.certain;
  note_certain_loads(t, list);
  LIST(Masked) rests = {0};
  for (int i = 0; i < list.count; i++) {
    Stmt *s = list.at[i];
    int together = translate_interleaved(t, SLICE(list, i, list.count));
    if (together) {
      i += together - 1;
      continue;
    }
    translate_stmt(t, s);
    t->known = facts_after(t->arena, t->known, s);
    if (t->lanes.count > 1 && t->targets && i + 1 < list.count && stmts_jump_out(STMTS(s)))
      PUSH(t->arena, rests, open_masked(t, low_not(t->arena, lanes_gone(t))));
  }
  while (rests.count)
    close_masked(t, rests.at[--rests.count]);
  t->lanes.certain = certain;
  t->known = known;
}
