// Steps that no cost model can judge, offered wherever a scheduled program has a place for them.
// Nothing here asks whether one is legal: a refusal costs a trial, from which the model learns.
#include "ast/walk.h"
#include "autosched/estimate.h"
#include "runtime/plan.h"
#include "selector/selector.h"
#include "tuner/space.h"

enum { MOST_ADDITIONS = 200, MOVABLE_OPERATIONS = 12 };
// Of the estimated time. A loop with less is left alone.
static const double least_share = 0.08;

typedef struct {
  Arena *arena;
  Func *func;
  const Auto *estimates;
  double cycles; // of the whole kernel
  AdditionList list;
} Offers;

// `endings` has the alternatives for what follows the operands, up to a null.
static void offer(Offers *o, const char *step, const char *operands, const char *const *endings) {
  Addition addition = {format(o->arena, "add-%s %s", step, operands)};
  for (; *endings; endings++)
    PUSH(o->arena, addition.lines, format(o->arena, "%s(%s%s", step, operands, *endings));
  PUSH(o->arena, o->list, addition);
}

#define ENDINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *with_variable(const Offers *o, Stmt *loop, Var *var) {
  return format(o->arena, "%s, %s", selector_naming(o->arena, o->func, loop),
                selector_naming_var(o->arena, o->func, loop, var));
}

// Whether it is still a loop in the machine code, and not just copies of its body.
static bool is_rolled(Stmt *s) {
  return s->kind == FT_STMT_FOR && s->marks.unroll != UNROLL_FULL;
}

// How deep the rolled loops in it go, counting itself.
static int rolled_depth(Stmt *s) {
  int depth = 0;
  for (int branch = 0; branch < 2; branch++)
    EACH (child, branch ? s->orelse : s->body) {
      int inside = rolled_depth(child);
      depth = inside > depth ? inside : depth;
    }
  return depth + is_rolled(s);
}

static void offer_prefetches(Offers *o, Stmt *loop, const char *const *distances) {
  EACH (var, vars_read(o->arena, loop->body))
    if (var->rank && CONTAINS(vars_free(o->arena, STMTS(loop)), var))
      offer(o, "prefetch", with_variable(o, loop, var), distances);
}

static void offer_for_innermost(Offers *o, Stmt *loop) {
  const char *selector = selector_naming(o->arena, o->func, loop);
  if (!loop->marks.unroll)
    offer(o, "unroll", selector, ENDINGS(", 2)", ", 4)"));
  if (loop->marks.vector_width) {
    offer_prefetches(o, loop, ENDINGS(", 128)", ", 512)"));
    return;
  }
  offer_prefetches(o, loop, ENDINGS(", 8)", ", 24)"));
  if (!stmts_contain_kind(loop->body, FT_STMT_FOR))
    offer(o, "vectorize", selector, ENDINGS(")"));
  if (loop->marks.parallel)
    return;
  offer(o, "pipeline", selector, ENDINGS(", 2", ", 3"));
  LAST(o->list).is_pipeline = true;
}

static void offer_for_outermost(Offers *o, Stmt *loop) {
  bool has_threads = false;
  EACH (s, stmts_flatten(o->arena, STMTS(loop)))
    has_threads |= s->marks.parallel != 0;
  if (!has_threads)
    offer(o, "parallelize", selector_naming(o->arena, o->func, loop), ENDINGS(")"));
  EACH (var, vars_written(o->arena, loop->body))
    if (var->kind == VAR_BUFFER && !stmts_read(o->func->root->body, var))
      offer(o, "stream_stores", with_variable(o, loop, var), ENDINGS(")"));
}

static void offer_padding(Offers *o, Stmt *def) {
  const char *name = selector_naming_var(o->arena, o->func, NULL, def->var);
  offer(o, "var_pad", format(o->arena, "%s, %d", name, def->var->rank - 1),
        ENDINGS(", multiple=16)", ", 16, multiple=16)"));
}

static bool is_hot(const Offers *o, Stmt *loop) {
  return estimate_executions(o->estimates, loop->tag->id) * estimate_cycles(o->estimates, loop) >=
         least_share * o->cycles;
}

static void offer_within(Offers *o, StmtList list, bool is_in_loop) {
  EACH (s, list) {
    if (o->list.count >= MOST_ADDITIONS)
      return;
    bool is_loop = is_rolled(s) && !s->tag->hidden;
    if (is_loop && !is_hot(o, s))
      continue;
    if (is_loop && !is_in_loop)
      offer_for_outermost(o, s);
    if (is_loop && rolled_depth(s) == 1)
      offer_for_innermost(o, s);
    if (s->kind == FT_STMT_VAR_DEF && s->var->rank > 1 && !s->tag->hidden)
      offer_padding(o, s);
    offer_within(o, s->body, is_in_loop || is_loop);
    offer_within(o, s->orelse, is_in_loop || is_loop);
  }
}

AdditionList list_additions(const Space *space, ft_schedule *s) {
  ft_context *ctx = arena_context(space->arena);
  SCRATCH(scratch, ctx);
  Auto au = {.s = s,
             .ctx = ctx,
             .arena = scratch,
             .target = options_target(ctx, space->options),
             .threads = space->threads};
  read_sizes(&au, space->sizes);
  Offers o = {space->arena, auto_func(&au), &au};
  EACH (top, o.func->root->body)
    o.cycles += estimate_cycles(&au, top);
  offer_within(&o, o.func->root->body, false);
  return o.list;
}

// One operation of the pipeline may move, earlier or later.
static const char *pipeline_moves(Decider *d, const char *name) {
  static const int shifts[] = {2, -2, 6, -6};
  Arena *a = d->arena;
  int operation = decide(d, format(a, "move %s", name), 1 + MOVABLE_OPERATIONS) - 1;
  if (operation < 0)
    return ")";
  int shift = shifts[decide(d, format(a, "shift %s", name), COUNT_OF(shifts))];
  return format(a, ", moves=[%d, %d])", operation, shift);
}

void add_steps(Decider *d, AdditionList additions, EditedScript *script) {
  Arena *a = d->arena;
  EACH (addition, additions) {
    int index = decide(d, addition.name, 1 + addition.lines.count);
    if (!index)
      continue;
    const char *ending = addition.is_pipeline ? pipeline_moves(d, addition.name) : "";
    PUSH(a, *script, (EditedLine){NULL, format(a, "%s%s", addition.lines.at[index - 1], ending)});
  }
}
