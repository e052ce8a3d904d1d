// Makes a nest perfect. Statements between its loops either move out, into loops of their own, or
// move in, under guards for the first and last trips of the inner loop, which keeps their order.
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

static StmtList chain_between(Step *step, Stmt *outer, Stmt *inner) {
  return stmt_path(step->scratch, step_current(step, outer), inner->tag->id);
}

static Stmt *child_toward(Step *step, Stmt *parent, Stmt *inner) {
  return chain_between(step, parent, inner).at[1];
}

// The other children of its parent.
static StmtList bystanders(Step *step, Stmt *child) {
  Stmt *parent = step_parent(step, child);
  StmtList others = {0};
  EACH (s, parent->body)
    if (s->tag->id != child->tag->id)
      PUSH(step->scratch, others, s);
  EACH (s, parent->orelse)
    if (s->tag->id != child->tag->id)
      PUSH(step->scratch, others, s);
  return others;
}

static void move_to_top_of(Step *step, Stmt *s, Stmt *loop) {
  step_replace(step, s, (StmtList){0});
  loop = step_current(step, loop);
  StmtList body = stmt_list(step->arena, s);
  APPEND(step->arena, body, loop->body);
  step_replace(step, loop, STMTS(stmt_with_body(step->arena, loop, body)));
}

// Whether nothing but `own` and the body of the innermost loop uses the variable.
static bool is_used_only_in(Step *step, StmtList own, Stmt *inner) {
  Arena *a = step->scratch;
  Stmt *hollow = stmt_with_body(a, step_current(step, inner), (StmtList){0});
  Stmt *rest = stmt_replace(a, step_parent(step, own.at[0]), inner->tag->id, STMTS(hollow));
  rest = stmt_replace_run(a, rest, own.at[0]->tag->id, own.count, (StmtList){0});
  return !stmts_use(STMTS(rest), own.at[0]->var);
}

// Whether each trip of the innermost loop could as well have its own copy of the variable.
static bool is_private_to(Step *step, Stmt *def, Stmt *inner) {
  EACH (extent, def->index)
    if (expr_reads_memory(extent))
      return false;
  return is_used_only_in(step, STMTS(def), inner) &&
         reads_are_covered(step->scratch, step->func, step_current(step, inner)->body, def->var);
}

static bool is_cheap(Expr *e) {
  if (e->kind == EXPR_CALL || (e->kind == EXPR_OP && e->op != FT_OP_SELECT && e->op != FT_OP_CAST &&
                               e->op != FT_OP_FIT && op_info(e->op)->op_class > CLASS_LOGIC))
    return false;
  EACH (operand, e->args)
    if (!is_cheap(operand))
      return false;
  return true;
}

// Whether the list starts by naming a value, as in `float a = x[i]`, that the innermost loop could
// as well compute afresh. That is better than an array of such values.
static bool is_recomputable(Step *step, StmtList list, Stmt *inner) {
  Stmt *def = list.at[0], *store = list.at[1];
  StmtList rest = SLICE(list, 2, list.count);
  return !def->var->rank && store->kind == FT_STMT_STORE && store->var == def->var &&
         is_cheap(store->value) && !stmts_write(rest, def->var) &&
         !stmts_change(rest, store->value) && is_used_only_in(step, SLICE(list, 0, 2), inner);
}

static StmtList siblings_of(Step *step, Stmt *s) {
  return stmt_siblings(step_parent(step, s), step_current(step, s));
}

// Moves into the innermost loop what stands before `child` and needs no guard or loop of its own.
static void sink_preamble(Step *step, Stmt *child, Stmt *inner, bool may_recompute) {
  for (int i = INDEX_OF(siblings_of(step, child), step_current(step, child)) - 1; i >= 0; i--) {
    StmtList list = siblings_of(step, child);
    Stmt *s = list.at[i];
    bool sinks = s->kind == FT_STMT_ASSUME && expr_is_speculable(s->cond);
    if (s->kind == FT_STMT_VAR_DEF) {
      sinks = may_recompute && is_recomputable(step, SLICE(list, i, list.count), inner);
      if (sinks)
        move_to_top_of(step, list.at[i + 1], inner);
      sinks = sinks || is_private_to(step, s, inner);
    }
    if (sinks)
      move_to_top_of(step, s, inner);
  }
}

// The labelled statements that have moved keep their names, and answer to their loop's derivation
// too.
static void note_moved(Step *step, Stmt *half, const char *derivation) {
  EACH (s, half ? half->body : (StmtList){0}) {
    if (s->tag->derivation || !s->tag->labels.count)
      continue;
    struct Tag *tag = arena_copy(step->arena, s->tag, 1, sizeof *tag);
    tag->derivation = derivation;
    tag->sources = (TagList){0};
    PUSH(step->arena, tag->sources, s->tag);
    step_replace(step, s, STMTS(stmt_with_tag(step->arena, step_current(step, s), tag)));
  }
}

static void move_out(Step *step, Stmt *child) {
  const char *advice = "the statements between the loops cannot get loops of their own; "
                       "mode=move_in keeps them in place";
  Cut after = {NULL, "fission.imperfect.1", .advice = advice};
  Cut before = {"fission.imperfect.0", NULL, .advice = advice};
  note_moved(step, distribute(step, child, FT_AFTER, &after).second, after.second);
  note_moved(step, distribute(step, child, FT_BEFORE, &before).first, before.first);
}

// Leaves nothing beside `child` but the statements of a loop that are to move in. An assumption
// that cannot go along with the body is forgotten.
static void clear_level(Step *step, Stmt *child, Stmt *inner, ft_reorder_mode mode, bool enlarge) {
  Stmt *parent = step_parent(step, child);
  if (parent->kind != FT_STMT_FOR && parent->kind != FT_STMT_IF && parent->kind != FT_STMT_BLOCK)
    refuse(step, FT_UNSUPPORTED, parent, "a <%s> lies between the loops",
           ft_stmt_kind_name(parent->kind));
  if (parent->kind == FT_STMT_IF && stmts_change(STMTS(parent), parent->cond))
    save_condition(step, parent);
  sink_preamble(step, child, inner, mode != FT_REORDER_PERFECT);
  if (mode == FT_REORDER_MOVE_OUT || (mode == FT_REORDER_MOVE_IN && parent->kind != FT_STMT_FOR))
    move_out(step, child);
  EACH (s, bystanders(step, child)) {
    if (s->kind == FT_STMT_VAR_DEF)
      hoist_local(step, s, enlarge);
    else if (s->kind == FT_STMT_ASSUME)
      step_replace(step, s, (StmtList){0});
    else if (mode == FT_REORDER_PERFECT)
      refuse(step, FT_INVALID, s,
             "the nest is not perfect: `%s` stands between the loops\nnote: mode=move_out and "
             "mode=move_in would move it",
             print_stmt_head(step->scratch, s));
  }
  if (!CONTAINS(step_current(step, parent)->body, step_current(step, child)))
    flip_branches(step, parent);
}

Stmt *sink_wrapper(Step *step, Stmt *wrapper) {
  Arena *a = step->arena;
  wrapper = step_current(step, wrapper);
  Stmt *loop = wrapper->body.at[0];
  if (wrapper->kind == FT_STMT_IF && stmts_change(loop->body, wrapper->cond))
    refuse(step, FT_UNSUPPORTED, wrapper, "`%s` changes the condition that it stands under",
           step_name(step, loop));
  Stmt *head = loop;
  if (wrapper->kind == FT_STMT_IF && !bounds_are_harmless(a, loop))
    head = loop_with_bounds(a, loop, expr_select(a, wrapper->cond, loop->begin, expr_int(a, 0)),
                            expr_select(a, wrapper->cond, loop->end, expr_int(a, 0)));
  loop = stmt_with_body(a, head, STMTS(stmt_with_body(a, wrapper, loop->body)));
  step_replace(step, wrapper, STMTS(loop));
  return loop;
}

// The loop is made to run at least once, so that the statements are not lost when it is empty.
static void absorb_siblings(Step *step, Stmt *loop) {
  Arena *a = step->arena;
  Stmt *parent = step_parent(step, loop);
  StmtList others = bystanders(step, loop);
  if (stmts_change_bounds(others, loop) || stmts_jump_out(others) ||
      (stmts_have_effects(others) && !bounds_are_harmless(a, loop)))
    refuse(step, FT_UNSUPPORTED, loop,
           "the statements around `%s` cannot move into it, since its bounds depend on them",
           step_name(step, loop));
  Expr *i = expr_symbol(a, loop->var), *end = loop->end, *is_real = NULL;
  int position = INDEX_OF(parent->body, loop);
  if (!prove(step->scratch, step->func, parent->body.at[0], loop_makes_a_trip(a, loop))) {
    end = loop_later(a, loop, end, expr_offset(a, loop->begin, loop->step > 0 ? 1 : -1));
    is_real = loop_precedes(a, loop, i, loop->end);
  }
  Expr *is_first = expr_compare(a, FT_OP_EQ, i, loop->begin);
  Expr *is_last = expr_not(a, loop_precedes(a, loop, expr_offset(a, i, loop->step), loop->end));
  StmtList body = {0}, trailing = SLICE(parent->body, position + 1, parent->body.count);
  APPEND(a, body,
         stmts_guarded(&step->tags, loop->tag, is_first, SLICE(parent->body, 0, position)));
  APPEND(a, body, stmts_guarded(&step->tags, loop->tag, is_real, loop->body));
  APPEND(a, body, stmts_guarded(&step->tags, loop->tag, is_last, trailing));
  loop = stmt_with_body(a, loop_with_bounds(a, loop, loop->begin, end), body);
  step_replace(step, parent, STMTS(stmt_with_body(a, parent, STMTS(loop))));
}

// Leaves `parent` with only the next loop on the way to `inner`, and returns that loop.
static Stmt *move_in(Step *step, Stmt *parent, Stmt *inner) {
  Stmt *child = child_toward(step, parent, inner);
  if (child->kind != FT_STMT_FOR) {
    move_in(step, child, inner);
    child = sink_wrapper(step, child);
  }
  if (bystanders(step, child).count)
    absorb_siblings(step, child);
  return child;
}

void make_perfect(Step *step, Stmt *outer, Stmt *inner, ft_reorder_mode mode, bool enlarge) {
  StmtList chain = chain_between(step, outer, inner);
  for (int i = chain.count - 1; i > 0; i--)
    clear_level(step, chain.at[i], inner, mode, enlarge);
  while (mode == FT_REORDER_MOVE_IN && outer->tag->id != inner->tag->id)
    outer = move_in(step, outer, inner);
}
