// Places barriers. One is needed between two accesses to a cell, one of them a write, unless the
// same thread makes both. It goes as late as it can, but outside all loops that hold only the
// second access.
#include "schedule/device/plan.h"

#include "analysis/dependence.h"
#include "ast/partials.h"
#include "ast/rewrite.h"
#include "ast/walk.h"

// What the part itself evaluates, without the parts inside it.
static StmtList own_statements(Arena *a, const Part *part) {
  if (part->kind == PART_RUN)
    return part->run;
  struct ft_stmt header = *part->stmt;
  header.body = header.orelse = (StmtList){0};
  return stmt_list(a, stmt_new(a, header));
}

// The place in its block of the one thread that makes each access of a run; or none.
static ExprList thread_of(const LaunchPlan *plan, const Part *run) {
  Arena *a = plan->tags->arena;
  Expr *zero = expr_int(a, 0);
  if (run->kind != PART_RUN || run->runners == BY_SHARING ||
      (run->runners == BY_ALL && threads_along(plan, ~run->bound) > 1))
    return (ExprList){0};
  EACH (s, stmts_flatten(a, run->run))
    if (s->marks.instruction) // the lanes of a warp load for each other
      return (ExprList){0};
  ExprList place = LIST_COPY(a, EXPRS(zero, zero, zero));
  for (const Part *around = run->parent; around && !run->fills_common; around = around->parent) {
    if (around->kind != PART_THREADS)
      continue;
    Stmt *loop = around->stmt;
    if (loop->step != 1 || !expr_is_speculable(loop->begin))
      return (ExprList){0};
    place.at[axis_of(loop)] = expr_sub(a, expr_symbol(a, loop->var), loop->begin);
  }
  return place;
}

static bool are_atomic_updates(const LaunchPlan *plan, StmtList x, StmtList y, Var *var) {
  Arena *a = plan->tags->arena;
  StmtList both = LIST_COPY(a, x);
  APPEND(a, both, y);
  EACH (s, stmts_flatten(a, both))
    if (s->var == var && s->marks.reduce != REDUCE_ATOMIC)
      return false;
  return sole_reduction(both, var, plan->fp);
}

// The analysis takes each instance of a local to be new memory, but in a block they are all one.
static bool may_meet_in_local(const LaunchPlan *plan, const Home *home, const Part *x,
                              const Part *y) {
  if (home->space == IN_THREAD || threads_along(plan, ~home->sliced) == 1)
    return false;
  Part const *both[] = {x, y};
  for (int i = 0; i < 2; i++)
    if (both[i]->kind != PART_RUN || both[i]->runners != BY_FIRST ||
        (both[i]->bound != home->sliced && !both[i]->fills_common))
      return true;
  return false;
}

static bool may_meet(const LaunchPlan *plan, const Part *earlier, const Part *later, Var *var,
                     Func *f) {
  Arena *a = plan->tags->arena;
  const Home *home = map_get(&plan->home_of, var);
  if (home)
    return may_meet_in_local(plan, home, earlier, later);
  DependenceQuery query = {f,
                           plan->blocks.count ? LAST(plan->blocks) : plan->root,
                           plan->blocks.count,
                           earlier->run,
                           later->run,
                           .only = var};
  ExprList source = thread_of(plan, earlier), sink = thread_of(plan, later);
  if (source.count && sink.count) {
    query.test = TIMES_DIFFER;
    query.source_time = source;
    query.sink_time = sink;
  }
  return dependence_may_exist(a, &query);
}

// The same question, of the program that reads the output in place of an input.
static bool may_meet_in_place(const LaunchPlan *plan, const Part *earlier, const Part *later) {
  Arena *a = plan->tags->arena;
  Func *f = plan->func;
  EACH (input, vars_read(a, earlier->run)) {
    EACH (output, vars_written(a, later->run)) {
      if (!may_be_one(plan, input, output))
        continue;
      Stmt *root =
          stmt_with_body(a, f->root, stmts_redirect(a, f->root->body, input, output, NULL, NULL));
      if (may_meet(plan, earlier, later, output, func_with_root(a, f, root, f->next_id)))
        return true;
    }
  }
  return false;
}

// What is known of a part. Each loop around it asks again, so nothing is worked out twice.
typedef struct {
  StmtList own;
  VarList used, written;
  Map verdicts; // of must_wait, by the later part
  bool is_placed;
  PartList left; // of the parts inside it, those that may have run since the last barrier
} PartFacts;

typedef struct {
  const LaunchPlan *plan;
  Arena *arena;
  Map facts;
} Placer;

static PartFacts *facts_of(Placer *p, const Part *part) {
  Arena *a = p->arena;
  PartFacts *facts = map_get(&p->facts, part);
  if (!facts) {
    StmtList own = own_statements(a, part);
    facts = MAKE(a, PartFacts, own, vars_free(a, own), vars_written(a, own));
    map_put(a, &p->facts, part, facts);
  }
  return facts;
}

static bool must_wait(Placer *p, const Part *earlier, const Part *later) {
  const LaunchPlan *plan = p->plan;
  const PartFacts *x = facts_of(p, earlier), *y = facts_of(p, later);
  EACH (var, x->used)
    if (CONTAINS(y->used, var) && (CONTAINS(x->written, var) || CONTAINS(y->written, var)) &&
        !are_atomic_updates(plan, x->own, y->own, var) &&
        may_meet(plan, earlier, later, var, plan->func))
      return true;
  return y->written.count && may_overwrite(plan, x->own, y->own) &&
         may_meet_in_place(plan, earlier, later);
}

static bool any_must_wait(Placer *p, PartList pending, PartList later) {
  enum { GOES_ON = 1, WAITS };
  EACH (earlier, pending) {
    Map *verdicts = &facts_of(p, earlier)->verdicts;
    EACH (part, later) {
      if (!map_get_int(verdicts, part))
        map_put_int(p->arena, verdicts, part, must_wait(p, earlier, part) ? WAITS : GOES_ON);
      if (map_get_int(verdicts, part) == WAITS)
        return true;
    }
  }
  return false;
}

static PartList joined(Arena *a, PartList list, PartList more) {
  list = SLICE(list, 0, list.count);
  EACH (part, more)
    if (!CONTAINS(list, part))
      PUSH(a, list, part);
  return list;
}

static PartList place_in(Placer *p, PartList list, PartList pending);

// The body follows itself, and the condition of a <While> follows the body too.
static PartList place_in_loop(Placer *p, Part *loop) {
  Arena *a = p->arena;
  PartList header = LIST_COPY(a, ((PartList){&loop, 1})),
           trip = joined(a, loop->body, loop->orelse);
  PartList left = place_in(p, trip, header);
  bool has_stages = false;
  EACH (part, trip)
    has_stages |= part->is_staged;
  if (has_stages) // each trip then starts with a barrier
    return joined(a, left, header);
  if (loop->stmt->kind == FT_STMT_WHILE && any_must_wait(p, left, header)) {
    PUSH(a, loop->orelse, MAKE(a, Part, PART_RUN, loop, .bound = loop->bound, .waits = true));
    left = (PartList){0};
  }
  left = place_in(p, trip, joined(a, left, header));
  return joined(a,
                stmts_jump_out(loop->stmt->body) || stmts_jump_out(loop->stmt->orelse)
                    ? parts_flatten(a, trip)
                    : left,
                header);
}

// What ran before the part does not matter here, since that is waited for ahead of the whole part.
static PartList place_inside(Placer *p, Part *part) {
  PartFacts *facts = facts_of(p, part);
  if (facts->is_placed)
    return facts->left;
  facts->is_placed = true;
  if (part->kind == PART_CONTROL && stmt_is_loop(part->stmt))
    return facts->left = place_in_loop(p, part);
  PartList itself = LIST_COPY(p->arena, ((PartList){&part, 1}));
  PartList left = place_in(p, part->body, itself);
  return facts->left = joined(p->arena, left, place_in(p, part->orelse, itself));
}

// `pending` are the parts that may have run since the last barrier. Returns those after the list.
static PartList place_in(Placer *p, PartList list, PartList pending) {
  Arena *a = p->arena;
  EACH (part, list) {
    if (part->is_staged)
      continue;
    part->waits = part->waits || any_must_wait(p, pending, parts_flatten(a, (PartList){&part, 1}));
    pending = joined(a, part->waits ? (PartList){0} : pending, place_inside(p, part));
  }
  return pending;
}

void place_barriers(LaunchPlan *plan) {
  if (plan_threads(plan) > 1)
    place_in(&(Placer){plan, plan->tags->arena}, plan->parts, (PartList){0});
}
