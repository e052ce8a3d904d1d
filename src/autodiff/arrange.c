// Puts the backward program in the shape that a person would have written, and schedules expect.
// All of it only reorders the terms of sums.
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"
#include "support/text.h"

typedef struct {
  Diff *diff;
  Func *func;
} Arranger;

static bool is_sum(Stmt *s) {
  return s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD && type_is_float(s->var->type);
}

// Whether the statement uses the variable other than to add to it.
static bool looks_at(Arena *a, Stmt *s, Var *var) {
  EACH (part, stmts_flatten(a, STMTS(s)))
    if ((part->var == var && !is_sum(part)) || exprs_use(part->index, var) ||
        exprs_use(EXPRS(part->value, part->cond, part->begin, part->end), var))
      return true;
  return false;
}

// Whether the sum can wait until after the statement.
static bool can_pass(Arena *a, Stmt *sum, Stmt *s) {
  EACH (e, sum->index)
    if (stmts_change(STMTS(s), e))
      return false;
  return !stmts_change(STMTS(s), sum->value) && !looks_at(a, s, sum->var);
}

// The position of a later addition to the same cell that the one at `first` can join, or -1.
static int next_term(Arena *a, StmtList list, int first) {
  enum { FURTHEST = 32 };
  Stmt *sum = list.at[first];
  if (!is_sum(sum) || !sum->index.count || sum->promises.count || sum->value->depth > FURTHEST)
    return -1;
  for (int i = first + 1; i < list.count && i <= first + FURTHEST; i++) {
    Stmt *s = list.at[i];
    if (looks_at(a, s, sum->var))
      break;
    if (is_sum(s) && s->var == sum->var && exprs_equal(s->index, sum->index) &&
        s->value->type == sum->value->type && !expr_uses(sum->value, sum->var))
      return i;
    if (!can_pass(a, sum, s))
      break;
  }
  return -1;
}

static StmtList join_terms(Arena *a, StmtList given) {
  StmtList list = LIST_COPY(a, given), out = {0};
  for (int i = 0; i < list.count; i++) {
    struct ft_stmt s = *list.at[i];
    int next = next_term(a, list, i);
    if (next >= 0) {
      s.value = expr_add(a, s.value, list.at[next]->value);
      list.at[next] = stmt_new(a, s);
      continue;
    }
    s.body = join_terms(a, s.body);
    s.orelse = join_terms(a, s.orelse);
    PUSH(a, out, stmt_new(a, s));
  }
  return out;
}

// The loops and conditions that hold nothing but the next, from `s` in to an innermost loop.
static StmtList perfect_nest(Arena *a, Stmt *s) {
  StmtList nest = {0};
  for (; s->kind == FT_STMT_FOR || (s->kind == FT_STMT_IF && !s->orelse.count); s = s->body.at[0]) {
    PUSH(a, nest, s);
    if (s->kind == FT_STMT_FOR && !stmts_contain_kind(s->body, FT_STMT_FOR))
      return nest;
    if (s->body.count != 1)
      break;
  }
  return NO_STMTS;
}

static bool moves_with(Stmt *sum, Stmt *loop) {
  return exprs_use(sum->index, loop->var) || stmt_find_def(loop, sum->var);
}

// Two sums can share a register tile only if they are over the same loops.
static bool are_alike(StmtList loops, Stmt *x, Stmt *y) {
  EACH (loop, loops)
    if (loop->kind == FT_STMT_FOR && moves_with(x, loop) != moves_with(y, loop))
      return false;
  return true;
}

// Then the vectors that one stores would straddle those that the other loads.
static bool overlap(Arena *a, Stmt *loop, Stmt *x, Stmt *y) {
  int rank = x->index.count;
  int64_t gap;
  return x->var == y->var && rank && expr_uses(LAST(x->index), loop->var) &&
         exprs_equal(SLICE(x->index, 0, rank - 1), SLICE(y->index, 0, rank - 1)) &&
         expr_is_int(simplify_expr(a, NULL, expr_sub(a, LAST(x->index), LAST(y->index))), &gap) &&
         gap;
}

typedef LIST(StmtList) Parts;

static void add_to_part(Arena *a, StmtList path, Stmt *sum, Parts *parts) {
  int k = 0;
  for (bool fits = false; !fits && k < parts->count; k += !fits) {
    fits = are_alike(path, parts->at[k].at[0], sum);
    EACH (other, parts->at[k])
      fits &= !overlap(a, LAST(path), other, sum);
  }
  if (k == parts->count)
    PUSH(a, *parts, NO_STMTS);
  PUSH(a, parts->at[k], sum);
}

// One nest for each kind of sum, and a last for the other statements; or none, if it must stay
// whole. The sums may go first if nothing in the nest reads them and they depend on nothing in it.
static Parts parts_of(const Arranger *ar, StmtList nest, StmtList path) {
  Arena *a = ar->diff->arena;
  StmtList body = LAST(nest)->body, sums = {0}, rest = {0};
  Parts parts = {0};
  if (stmts_contain_kind(body, FT_STMT_VAR_DEF) || stmts_have_effects(body))
    return parts;
  EACH (s, body)
    if (is_sum(s) && !looks_at(a, nest.at[0], s->var))
      PUSH(a, sums, s);
    else
      PUSH(a, rest, s);
  EACH (sum, sums)
    add_to_part(a, path, sum, &parts);
  if (parts.count < 2)
    return (Parts){0};
  EACH (s, nest)
    if (stmts_change(body, s->cond))
      return (Parts){0};
  SCRATCH(scratch, ar->diff->ctx);
  DependenceQuery query = {ar->func, nest.at[0], .sources = rest, .sinks = sums,
                           .ignore_reductions = true};
  if (rest.count && dependence_may_exist(scratch, &query))
    return (Parts){0};
  if (rest.count)
    PUSH(a, parts, rest);
  return parts;
}

// The loop or condition for a part after the first, which keeps the original.
static Stmt *fresh_copy(Diff *d, Stmt *s, int part) {
  struct ft_stmt fields = *s;
  fields.tag = derive(d, format(d->arena, "part.%d", part), s);
  if (s->var) {
    fields.var = var_iterator(d->arena, s->var->name);
    fields.body = stmts_substitute(d->arena, s->body, s->var, expr_symbol(d->arena, fields.var));
  }
  return stmt_new(d->arena, fields);
}

// The gradient of one product is two, and that of a stencil adds to each neighbour in turn.
static void separate_sums(const Rewriter *r, Stmt *s, StmtList *out) {
  const Arranger *ar = r->data;
  Arena *a = r->arena;
  StmtList nest = s->kind == FT_STMT_FOR ? perfect_nest(a, s) : NO_STMTS;
  StmtList path = nest.count ? stmt_path(a, ar->func->root, LAST(nest)->tag->id) : NO_STMTS;
  Parts parts = nest.count ? parts_of(ar, nest, path) : (Parts){0};
  // Parts that are alike but for their offsets stay together as far in as they can, for the cache.
  bool all_alike = true;
  EACH (part, parts)
    all_alike &= !is_sum(part.at[0]) || are_alike(path, parts.at[0].at[0], part.at[0]);
  if (!parts.count || (all_alike && nest.count > 1)) {
    PUSH(a, *out, rewrite_parts(r, s));
    return;
  }
  for (int k = 0; k < parts.count; k++) {
    StmtList code = parts.at[k];
    for (int i = nest.count - 1; i >= 0; i--) {
      Stmt *around = stmt_with_body(a, nest.at[i], code);
      code = stmt_list(a, k ? fresh_copy(ar->diff, around, k) : around);
    }
    APPEND(a, *out, code);
  }
}

StmtList arrange(Diff *d, Func *f) {
  Arena *a = d->arena;
  StmtList body = join_terms(a, f->root->body);
  Arranger ar = {d, func_with_root(a, f, stmt_with_body(a, f->root, body), f->next_id)};
  return rewrite_stmts(&(Rewriter){a, &ar, .stmt = separate_sums}, body);
}
