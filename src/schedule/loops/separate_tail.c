// separate_tail: cuts each serial loop at the trip where a comparison, a minimum or a maximum
// inside it flips, and resolves that in both parts. Iterations keep their order, so it is always
// legal. Inner loops go first, since their new bounds are minima on which outer loops can be cut.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

// Each cut copies a loop, so cutting stops at these. The place of a cut goes into the bounds of
// both parts, and from there into later cuts, so its operations are limited too.
enum { MOST_ADDED = 2048, MOST_NESTED_CUTS = 8, LONGEST_TEST = 40 };

typedef struct {
  Step *step;
  bool no_duplicated_defs;
  int room; // statements that may still be added
} Separation;

// An expression that is `if_true` where slope * iterator + rest >= 0, and `if_false` elsewhere.
typedef struct {
  Expr *node, *if_true, *if_false, *rest;
  int64_t slope;
} Flip;

// Fills in the outcomes, and returns what is tested against 0; null if `e` is no such expression.
static Expr *read_flip(Arena *a, Expr *e, Flip *flip) {
  if (e->kind != EXPR_OP || e->args.count != 2 || !type_is_signed(e->args.at[0]->type))
    return NULL;
  bool is_extremum = e->op == FT_OP_MIN || e->op == FT_OP_MAX;
  if (!is_extremum && op_info(e->op)->op_class != CLASS_COMPARISON)
    return NULL;
  // A tie goes to the constant, so that a last tile that is full stays with the others.
  bool is_swapped = is_extremum && expr_is_int(e->args.at[0], NULL) == (e->op == FT_OP_MIN);
  Expr *x = e->args.at[is_swapped], *y = e->args.at[!is_swapped];
  Expr *difference = expr_sub(a, expr_index(a, x), expr_index(a, y));
  Expr *yes = expr_bool(a, true), *no = expr_bool(a, false);
  switch (e->op) {
  case FT_OP_MIN: *flip = (Flip){e, y, x}; break;
  case FT_OP_MAX: *flip = (Flip){e, x, y}; break;
  case FT_OP_EQ: *flip = (Flip){e, expr_compare(a, FT_OP_LE, x, y), no}; break;
  case FT_OP_NE: *flip = (Flip){e, expr_compare(a, FT_OP_GT, x, y), yes}; break;
  case FT_OP_GE:
  case FT_OP_GT: *flip = (Flip){e, yes, no}; break;
  default: *flip = (Flip){e, no, yes};
  }
  return expr_offset(a, difference, e->op == FT_OP_GT || e->op == FT_OP_LE ? -1 : 0);
}

typedef struct {
  Arena *arena;
  Stmt *loop;
  StmtList inside;
  Flip found;
} Search;

static int operations_in(Expr *e) {
  int count = e->kind == EXPR_OP && e->op != FT_OP_CAST;
  EACH (arg, e->args)
    count += operations_in(arg);
  return count;
}

static bool find_flip(void *data, Expr *e) {
  Search *search = data;
  Flip flip;
  Expr *test = search->found.node ? NULL : read_flip(search->arena, e, &flip);
  if (!test ||
      !expr_is_linear_in(search->arena, test, search->loop->var, &flip.slope, &flip.rest) ||
      !flip.slope || !expr_is_speculable(flip.rest) ||
      operations_in(flip.rest) + operations_in(search->loop->begin) +
              operations_in(search->loop->end) >
          LONGEST_TEST)
    return !search->found.node;
  EACH (s, search->inside)
    if (s->kind == FT_STMT_FOR && expr_uses(flip.rest, s->var))
      return true;
  search->found = flip;
  return false;
}

typedef struct {
  Expr *node, *outcome;
} Resolution;

static Expr *resolve(const Rewriter *r, Expr *e) {
  const Resolution *resolution = r->data;
  return expr_equal(e, resolution->node) ? resolution->outcome : e;
}

// Drops the branches that are now decided, and the loops that are left with nothing to do.
static void prune(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  if (s->kind == FT_STMT_IF && expr_is_int(s->cond, NULL))
    APPEND(r->arena, *out, expr_is(s->cond, 0) ? s->orelse : s->body);
  else if (s->kind != FT_STMT_FOR || (s->body.count && !expr_is(loop_makes_a_trip(r->arena, s), 0)))
    PUSH(r->arena, *out, s);
}

static StmtList part_of(Step *step, Facts *facts, Stmt *loop, Resolution resolution,
                        const char *derivation) {
  Arena *a = step->arena;
  if (facts_prove(a, facts, expr_not(a, loop_makes_a_trip(a, loop))))
    return (StmtList){0};
  StmtList body = rewrite_stmts(&(Rewriter){a, &resolution, resolve}, loop->body);
  StmtList part = stmts_clone(&step->tags, STMTS(stmt_with_body(a, loop, body)), derivation);
  return rewrite_stmts(&(Rewriter){a, .stmt = prune}, simplify_exprs_in(a, facts, part));
}

static StmtList cut_at(Step *step, Facts *facts, Stmt *loop, Flip flip) {
  Arena *a = step->arena;
  Expr *at_start = expr_add(a, expr_scale(a, loop->begin, flip.slope), flip.rest);
  int64_t rise = flip.slope * loop->step;
  Expr *trips = rise > 0 ? expr_ceil_div(a, expr_scale(a, at_start, -1), rise)
                         : expr_offset(a, expr_floor_div(a, at_start, -rise), 1);
  Expr *middle = loop_value(a, loop, trips);
  Stmt *front = loop_with_bounds(a, loop, loop->begin, loop_sooner(a, loop, loop->end, middle));
  Stmt *back = loop_with_bounds(a, loop, loop_later(a, loop, loop->begin, middle), loop->end);
  Resolution before = {flip.node, rise > 0 ? flip.if_false : flip.if_true};
  Resolution after = {flip.node, rise > 0 ? flip.if_true : flip.if_false};
  StmtList parts = part_of(step, facts, front, before, "separate_tail.0");
  APPEND(a, parts, part_of(step, facts, back, after, "separate_tail.1"));
  return parts;
}

static bool may_cut(const Separation *how, Stmt *loop) {
  LoopMarks marks = loop->marks;
  return !marks.parallel && !marks.vector_width && marks.unroll != UNROLL_FULL &&
         loop->size <= how->room &&
         !(how->no_duplicated_defs && stmts_contain_kind(loop->body, FT_STMT_VAR_DEF));
}

static void cut_everywhere(Separation *how, Facts *facts, Stmt *loop, int depth, StmtList *out) {
  Arena *scratch = how->step->scratch, *a = how->step->arena;
  Search search = {a, loop, stmts_flatten(scratch, loop->body)};
  if (depth < MOST_NESTED_CUTS && may_cut(how, loop))
    walk_stmts(&(Walker){.expr = find_flip, .data = &search}, loop->body);
  if (!search.found.node) {
    PUSH(a, *out, loop);
    return;
  }
  how->room -= loop->size;
  EACH (part, cut_at(how->step, facts, loop, search.found))
    cut_everywhere(how, facts, part, depth + 1, out);
}

static StmtList separate_in(Separation *how, Facts *facts, StmtList list) {
  Arena *a = how->step->arena;
  StmtList out = {0};
  EACH (s, list) {
    if (s->kind == FT_STMT_MATMUL || s->size == 1) {
      PUSH(a, out, s);
      continue;
    }
    struct ft_stmt separated = *s;
    separated.body =
        separate_in(how, s->kind == FT_STMT_FOR ? facts_in_loop(a, facts, s) : facts, s->body);
    separated.orelse = separate_in(how, facts, s->orelse);
    bool is_same = stmts_same(separated.body, s->body) && stmts_same(separated.orelse, s->orelse);
    Stmt *current = is_same ? s : stmt_new(a, separated);
    if (s->kind == FT_STMT_FOR)
      cut_everywhere(how, facts, current, 0, &out);
    else
      PUSH(a, out, current);
  }
  return out;
}

static void separate_tail(Step *step) {
  Stmt *s = step->args[0].stmt ? step->args[0].stmt : step->func->root;
  Separation how = {step, step->args[1].number, MOST_ADDED};
  step_replace(step, s, separate_in(&how, step_facts(step, s), STMTS(s)));
}

Primitive separate_tail_step = {
    .name = "separate_tail",
    .help = "Cuts each serial loop where a condition or a bound inside it flips, so that it "
            "vanishes. It works on the whole kernel, or `within` one statement.",
    .params = {{"within", ARG_STMT, .optional = true}, {"no_dup_defs", ARG_BOOL, .keyword = true}},
    .run = separate_tail,
};

void ft_separate_tail_with(ft_schedule *s, const ft_separate_tail_options *options) {
  ft_separate_tail_options o = options ? *options : (ft_separate_tail_options){0};
  APPLY(s, separate_tail, {o.within}, {.number = o.no_duplicated_defs});
}

void ft_separate_tail(ft_schedule *s) {
  ft_separate_tail_with(s, NULL);
}
