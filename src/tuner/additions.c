// Steps that the cost model does not try, offered wherever the time goes. An opening comes before
// the auto-scheduler, which builds on it; an addition comes after. Nothing here asks whether one is
// legal, since a refusal is the cheapest kind of trial.
#include "ast/walk.h"
#include "selector/selector.h"
#include "tuner/shares.h"

enum { MOST_ADDITIONS = 200, MOST_COPIES = 16, MOVABLE_OPERATIONS = 12, MOST_MOVES = 3 };
// Of the estimated time. A loop with less is left alone.
static const double least_share = 0.08;

typedef struct {
  Arena *arena;
  Func *func;
  const Shares *shares;
  const Scenario *scenario;
  const char *finish; // a line that gives vectors to the loops of a copy
  bool are_openings;
  AdditionList list;
} Offers;

// A loop that is still one in the machine code, and not just copies of its body.
typedef struct Spot {
  Stmt *loop;
  const char *selector;
  double trips;
  int height; // how deep such loops in it go, counting itself
  const struct Spot *outer;
} Spot;

// Each form is `head`, one of the `middles`, which end with a null, and `tail`.
static void offer(Offers *o, const char *kind, const char *head, const char *const *middles,
                  const char *tail) {
  Addition addition = {format(o->arena, "%s-%s %s", o->are_openings ? "open" : "add", kind, head)};
  for (; *middles; middles++)
    PUSH(o->arena, addition.forms, format(o->arena, "%s%s%s", head, *middles, tail));
  if (addition.forms.count)
    PUSH(o->arena, o->list, addition);
}

#define FORMS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void offer_step(Offers *o, const char *step, const char *operands, const char *const *rest) {
  offer(o, step, format(o->arena, "%s(%s", step, operands), rest, ")");
}

static const char *with_variable(const Offers *o, const Spot *at, Var *var) {
  return format(o->arena, "%s, %s", at->selector,
                selector_naming_var(o->arena, o->func, at->loop, var));
}

static bool is_rolled(Stmt *s) {
  return s->kind == FT_STMT_FOR && s->marks.unroll != UNROLL_FULL;
}

static int rolled_height(Stmt *s) {
  int height = 0;
  for (int branch = 0; branch < 2; branch++)
    EACH (child, branch ? s->orelse : s->body) {
      int inside = rolled_height(child);
      height = inside > height ? inside : height;
    }
  return height + is_rolled(s);
}

// Those that it reads, and that come from outside it.
static VarList arrays_read(const Offers *o, Stmt *loop) {
  VarList arrays = {0}, outside = vars_free(o->arena, STMTS(loop));
  EACH (var, vars_read(o->arena, loop->body))
    if (var->rank && CONTAINS(outside, var))
      PUSH(o->arena, arrays, var);
  return arrays;
}

static const char *const *strip_lengths(const Offers *o, const Spot *at) {
  StringList lengths = {0};
  for (int length = 8; length <= 512 && 2 * length <= at->trips; length *= 4)
    PUSH(o->arena, lengths, format(o->arena, ", %d)", length));
  PUSH(o->arena, lengths, NULL);
  return lengths.at;
}

// A loop and the one around it change places: wholly, or a strip of either does.
static void offer_orders(Offers *o, const Spot *at) {
  Arena *a = o->arena;
  const char *inner = at->selector, *outer = at->outer->selector;
  if (at->loop->marks.vector_width || at->outer->loop->marks.vector_width)
    return;
  offer_step(o, "reorder", format(a, "%s, %s", inner, outer), FORMS(""));
  if (!at->loop->marks.parallel)
    offer(o, "strips", format(a, "strips, strip = split(%s", inner), strip_lengths(o, at),
          format(a, "\nreorder(strips, %s)", outer));
  if (!at->outer->loop->marks.parallel)
    offer(o, "blocks", format(a, "blocks, block = split(%s", outer), strip_lengths(o, at->outer),
          format(a, "\nreorder(%s, block)", inner));
}

static void offer_openings(Offers *o, const Spot *at) {
  int lanes = target_lanes(o->scenario->target, FT_F32);
  if (o->scenario->threads > 1 && at->height > 1)
    offer_step(o, "parallelize", at->selector, FORMS(""));
  if (at->height <= 3 && at->trips >= lanes)
    offer_step(o, "vectorize", at->selector, FORMS("", format(o->arena, ", %d", 4 * lanes)));
  if (at->trips <= MOST_COPIES && at->loop->end->kind == EXPR_CONST)
    offer_step(o, "unroll", at->selector, FORMS(""));
}

static void offer_prefetches(Offers *o, const Spot *at, const char *const *distances) {
  EACH (var, arrays_read(o, at->loop))
    if (estimate_footprint(o->scenario, o->func->root, var) > (double)o->scenario->target->l1_bytes)
      offer_step(o, "prefetch", with_variable(o, at, var), distances);
}

static void offer_for_innermost(Offers *o, const Spot *at) {
  Stmt *loop = at->loop;
  if (!loop->marks.unroll)
    offer_step(o, "unroll", at->selector, FORMS(", 2", ", 4", ", 8"));
  offer_prefetches(o, at, loop->marks.vector_width ? FORMS(", 64", ", 256") : FORMS(", 4", ", 16"));
  if (loop->marks.vector_width || loop->marks.parallel)
    return;
  if (!stmts_contain_kind(loop->body, FT_STMT_FOR))
    offer_step(o, "vectorize", at->selector, FORMS(""));
  offer(o, "pipeline", format(o->arena, "pipeline(%s", at->selector), FORMS(", 2", ", 3"), "");
  LAST(o->list).is_pipeline = true;
}

// A compact copy of a part of an array has no strides that fall on the same sets of a cache.
static void offer_copies(Offers *o, const Spot *at) {
  EACH (var, arrays_read(o, at->loop)) {
    double bytes = estimate_footprint(o->scenario, at->loop, var);
    if (var->rank > 1 && bytes <= 2 * (double)o->scenario->target->l2_bytes &&
        4 * bytes <= estimate_footprint(o->scenario, o->func->root, var))
      offer(o, "cache", format(o->arena, "cache(%s", with_variable(o, at, var)), FORMS(")\n"),
            o->finish);
  }
}

static void offer_for_outermost(Offers *o, const Spot *at) {
  bool has_threads = false;
  EACH (s, stmts_flatten(o->arena, STMTS(at->loop)))
    has_threads |= s->marks.parallel != 0;
  if (!has_threads && o->scenario->threads > 1)
    offer_step(o, "parallelize", at->selector, FORMS(""));
  EACH (var, vars_written(o->arena, at->loop->body))
    if (var->kind == VAR_BUFFER && !stmts_read(o->func->root->body, var))
      offer_step(o, "stream_stores", with_variable(o, at, var), FORMS(""));
}

static void offer_additions(Offers *o, const Spot *at) {
  if (!at->outer)
    offer_for_outermost(o, at);
  if (at->height == 1)
    offer_for_innermost(o, at);
  else if (at->outer)
    offer_copies(o, at);
  if (at->height != 2 || at->loop->marks.vector_width)
    return;
  offer_step(o, "unroll_and_jam", at->selector, FORMS(", 2", ", 4"));
  offer_prefetches(o, at, FORMS(", 1", ", 4"));
}

static void offer_padding(Offers *o, Stmt *def) {
  double local_bytes = estimate_footprint(o->scenario, o->func->root, def->var);
  const char *name = selector_naming_var(o->arena, o->func, NULL, def->var);
  if (local_bytes > (double)o->scenario->target->l1_bytes / 4)
    offer_step(o, "var_pad", format(o->arena, "%s, %d", name, def->var->rank - 1),
               FORMS(", multiple=16", ", 16, multiple=16"));
}

static void offer_within(Offers *o, StmtList list, const Spot *outer) {
  EACH (s, list) {
    const Spot *at = outer;
    if (o->list.count >= MOST_ADDITIONS)
      return;
    if (is_rolled(s) && !s->tag->hidden) {
      if (share_of(o->shares, s) < least_share)
        continue;
      at = MAKE(o->arena, Spot, s, selector_naming(o->arena, o->func, s),
                loop_typical_trips(o->scenario, s), rolled_height(s), outer);
      if (outer)
        offer_orders(o, at);
      (o->are_openings ? offer_openings : offer_additions)(o, at);
    }
    if (!o->are_openings && s->kind == FT_STMT_VAR_DEF && s->var->rank > 1 && !s->tag->hidden)
      offer_padding(o, s);
    offer_within(o, s->body, at);
    offer_within(o, s->orelse, at);
  }
}

AdditionList list_additions(Arena *a, const Space *space, ft_schedule *s, Stage stage) {
  if (ft_schedule_status(s))
    return (AdditionList){0};
  Shares shares = shares_of(a, space, s);
  Offers o = {a,
              shares.scenario.func,
              &shares,
              &shares.scenario,
              format(a, "auto_tile(sizes=\"%s\", threads=%d)", space->sizes, space->threads),
              .are_openings = stage == STAGE_OPENING};
  offer_within(&o, o.func->root->body, NULL);
  return o.list;
}

// Operations of the pipeline may move, earlier or later. Each move opens the way to another.
static const char *pipeline_moves(Decider *d, const char *name) {
  static const int shifts[] = {2, -2, 6, -6};
  Arena *a = d->arena;
  StringList moves = {0};
  for (int k = 0; k < MOST_MOVES; k++) {
    int operation = decide(d, format(a, "move %d %s", k, name), 1 + MOVABLE_OPERATIONS) - 1;
    if (operation < 0)
      break;
    int shift = shifts[decide(d, format(a, "shift %d %s", k, name), COUNT_OF(shifts))];
    PUSH(a, moves, format(a, "%d, %d", operation, shift));
  }
  return moves.count ? format(a, ", moves=[%s])", join(a, moves, ", ")) : ")";
}

const char *choose_addition(Decider *d, Addition addition) {
  int index = decide(d, addition.name, 1 + addition.forms.count);
  const char *ending = index && addition.is_pipeline ? pipeline_moves(d, addition.name) : "";
  return index ? format(d->arena, "%s%s", addition.forms.at[index - 1], ending) : NULL;
}
