// Where each local of a launch lives, and so which threads carry out each run.
//
// A small local that is set only outside the thread loops in its scope is repeated in every thread,
// and all of them set it. Other locals that several threads use are in shared memory, or if they
// are large in the device's. Whatever writes to memory outside thread loops is left to one thread,
// unless it is a copy that they can share out.
#include "schedule/device/plan.h"

#include "analysis/dependence.h"
#include "analysis/scan.h"
#include "arith/bound.h"
#include "ast/invariant.h"
#include "ast/walk.h"
#include "schedule/storage/variable.h"
#include "support/number.h"

// In bytes. The driver reserves a thread's own memory for every thread that the card can hold.
enum { LARGEST_REPEATED = 256, LARGEST_IN_THREAD = 4 << 10, LARGEST_SHARED_UNASKED = 8 << 10 };

bool largest_extents(Arena *a, Func *f, Stmt *root, Stmt *def, ExprList *extents) {
  Facts *known = facts_at(a, stmt_path(a, f->root, def->tag->id));
  StmtList loops = {0};
  EACH (s, stmt_path(a, root, def->tag->id))
    if (s->kind == FT_STMT_FOR)
      PUSH(a, loops, s);
  Map changing = {0};
  note_changing(a, &changing, STMTS(root));
  *extents = (ExprList){0};
  EACH (extent, def->index) {
    int64_t most = expr_interval(a, known, extent).high;
    if (most <= LARGEST_SHARED_UNASKED * MAX_ACCESS_BYTES)
      extent = expr_int(a, max64(most, 0));
    else if (expr_uses_any(extent, &changing))
      extent = bound_over_loops(a, extent, loops, true);
    if (!extent || expr_uses_any(extent, &changing))
      return false;
    PUSH(a, *extents, invariant_at_entry(a, extent));
  }
  return true;
}

// A step only asks whether there will be a scan.
static bool scan_extents(const LaunchPlan *plan, Home *home) {
  Arena *a = plan->tags->arena;
  Stmt *def = home->def;
  const ExprList *found = plan->entry.scanned ? map_get(plan->entry.scanned, def->var) : NULL;
  home->extents = found ? *found : def->index;
  if (plan->entry.scanned)
    return found && found->count == def->var->rank;
  const Survey *survey = survey_new(a, plan->func, STMTS(plan->func->root));
  EACH (site, survey->statements)
    EACH (extent, site->stmt->tag == def->tag ? def->index : (ExprList){0})
      if (!scan_value(plan->tags, survey, site, extent, &(StmtList){0}).greatest)
        return false;
  return true;
}

// INT64_MAX unless it is a modest constant.
static int64_t size_of(const Home *home) {
  int64_t bytes = (int64_t)ft_type_size(home->def->var->type), count;
  EACH (extent, home->extents)
    if (!expr_is_int(extent, &count) || __builtin_mul_overflow(bytes, count, &bytes))
      return INT64_MAX;
  return bytes;
}

static bool lies_in_vector(Arena *a, const LaunchPlan *plan, Stmt *def) {
  EACH (s, stmt_path(a, plan->root, def->tag->id))
    if (s->marks.vector_width && !s->marks.parallel)
      return true;
  return false;
}

bool is_meant_shared(Arena *a, const LaunchPlan *plan, Stmt *def) {
  return def->memory == FT_MEM_SHARED && !lies_in_vector(a, plan, def);
}

bool is_common(Arena *a, const LaunchPlan *plan, Stmt *def) {
  StmtList path = stmt_path(a, plan->root, def->tag->id);
  Map varying = varying_at(a, path);
  if (!is_meant_shared(a, plan, def) || !varying.count)
    return false;
  EACH (s, stmt_siblings(path.at[path.count - 2], def)) {
    if (!stmts_write(STMTS(s), def->var))
      continue;
    if (has_bound_loop(STMTS(s), THREAD_SCOPES) || stmts_jump_out(STMTS(s)) ||
        stmts_contain_kind(STMTS(s), FT_STMT_VAR_DEF) || vars_written(a, STMTS(s)).count > 1)
      return false;
    EACH (var, vars_free(a, STMTS(s)))
      if (var != def->var && map_get(&varying, var))
        return false;
  }
  return true;
}

// `is_own` if one thread alone uses each instance of it.
static void add_home(LaunchPlan *plan, Stmt *def, ScopeSet bound, bool is_own) {
  Arena *a = plan->tags->arena;
  if (map_get(&plan->home_of, def->var)) {
    ((Home *)map_get(&plan->home_of, def->var))->sliced = bound;
    return;
  }
  Home *home = MAKE(a, Home, def, .sliced = bound, .is_common = is_common(a, plan, def));
  map_put(a, &plan->home_of, def->var, home);
  PUSH(a, plan->homes, home);
  if (!largest_extents(a, plan->func, plan->root, def, &home->extents) && !scan_extents(plan, home))
    fail_at(arena_context(a), FT_UNSUPPORTED, def->tag->place,
            "the size of `%s` is not known before the launch", def->var->name);
  int64_t bytes = size_of(home);
  if (def->memory == FT_MEM_SHARED && bytes == INT64_MAX)
    fail_at(arena_context(a), FT_LIMIT, def->tag->place,
            "`%s` may have any size, and on %s a block may have %d bytes of shared memory\n"
            "note: split the loops that run over it, and make the copy inside",
            def->var->name, plan->card->name, card_block_shared_bytes(plan->card));
  bool is_small =
      bytes <= (is_own || def->memory == FT_MEM_STACK ? LARGEST_IN_THREAD : LARGEST_REPEATED);
  if (bytes < INT64_MAX && lies_in_vector(a, plan, def))
    home->space = IN_THREAD;
  else if (def->memory == FT_MEM_SHARED)
    home->space = IN_SHARED;
  else if (def->memory == FT_MEM_HEAP || !is_small)
    home->space = IN_SCRATCH;
  if (home->is_common)
    home->sliced = NO_SCOPES;
}

static Home *home_of(const LaunchPlan *plan, Var *var) {
  return map_get(&plan->home_of, var);
}

static bool can_repeat(const LaunchPlan *plan, const Part *run) {
  EACH (var, vars_written(plan->tags->arena, run->run)) {
    const Home *home = home_of(plan, var);
    if (!home || home->space != IN_THREAD || home->sliced != run->bound)
      return false;
  }
  return true;
}

// Returns whether that took a local out of the threads, which may change other runs.
static bool choose_runners(LaunchPlan *plan, Part *run) {
  bool changed = false;
  run->runners = run->bound == plan->axes || can_repeat(plan, run) ? BY_ALL : BY_FIRST;
  EACH (var, vars_written(plan->tags->arena, run->run)) {
    Home *home = home_of(plan, var);
    if (!home || home->is_partial || stmts_declare(run->run, var))
      continue;
    if (home->space == IN_THREAD && (run->runners == BY_FIRST || home->sliced != run->bound)) {
      home->space = IN_SCRATCH;
      changed = true;
    }
    run->fills_common |= home->is_common;
  }
  if (run->fills_common)
    run->runners = BY_FIRST;
  return changed;
}

StmtList perfect_chain(Arena *a, Stmt *s) {
  StmtList chain = {0};
  for (; s->body.count == 1 && !s->orelse.count && s->kind != FT_STMT_WHILE; s = s->body.at[0])
    PUSH(a, chain, s);
  PUSH(a, chain, s);
  return stmt_is_write(s) ? chain : (StmtList){0};
}

static bool uses_block_memory(const LaunchPlan *plan, StmtList run) {
  EACH (var, vars_free(plan->tags->arena, run))
    if (home_of(plan, var) && home_of(plan, var)->space != IN_THREAD)
      return true;
  return false;
}

// A perfect nest whose trips may run in any order.
static bool is_free_nest(const LaunchPlan *plan, StmtList run) {
  Arena *a = plan->tags->arena;
  int loops = 0;
  EACH (s, run.count == 1 ? perfect_chain(a, run.at[0]) : (StmtList){0}) {
    if (s->kind != FT_STMT_FOR)
      continue;
    DependenceQuery query = carried_by(a, plan->func, s, plan->fp);
    if (dependence_may_exist(a, &query))
      return false;
    loops++;
  }
  return loops && !may_overwrite(plan, run, run);
}

// Trips are numbered through, so all loops but the first need a constant bound on theirs.
static bool can_share(const LaunchPlan *plan, const Part *run) {
  Arena *a = plan->tags->arena;
  if (run->runners != BY_FIRST || (run->bound && !run->fills_common) ||
      !uses_block_memory(plan, run->run) || !is_free_nest(plan, run->run))
    return false;
  int loops = 0;
  int64_t inner_trips = 1;
  EACH (s, perfect_chain(a, run->run.at[0])) {
    if (s->kind != FT_STMT_FOR || !loops++)
      continue;
    int64_t trips = loop_max_trips(a, facts_at(a, stmt_path(a, plan->func->root, s->tag->id)), s);
    if (trips > INT32_MAX || (inner_trips *= max64(trips, 1)) > INT32_MAX)
      return false;
  }
  return true;
}

// A fill may start trips ahead if the loop changes nothing that it reads.
static bool can_stage(const LaunchPlan *plan, const Part *loop, Var *var) {
  Arena *a = plan->tags->arena;
  Map changing = {0};
  note_changing(a, &changing, loop->stmt->body);
  bool is_read = false, is_filled = false;
  EACH (part, loop->body) {
    if (!stmts_write(part->run, var)) {
      is_read |= stmts_use(part->run, var);
      continue;
    }
    bool is_by_block = part->kind == PART_RUN ? part->runners == BY_SHARING
                                              : !part->bound && is_free_nest(plan, part->run);
    if (is_read || is_filled || !is_by_block || stmts_read(part->run, var))
      return false;
    EACH (used, vars_free(a, part->run))
      if (used != var && map_get(&changing, used))
        return false;
    is_filled = true;
  }
  return is_filled;
}

static void choose_stages(LaunchPlan *plan, Part *loop) {
  EACH (local, loop->body) {
    Home *home = local->kind == PART_LOCAL ? home_of(plan, local->stmt->var) : NULL;
    if (!home || home->space != IN_SHARED || !can_stage(plan, loop, home->def->var))
      continue;
    home->stages = loop->stmt->marks.stages;
    EACH (part, loop->body)
      part->is_staged |= stmts_write(part->run, home->def->var);
  }
}

void find_homes(LaunchPlan *plan) {
  Arena *a = plan->tags->arena;
  PartList parts = parts_flatten(a, plan->parts);
  EACH (part, parts)
    EACH (s, part->kind <= PART_LOCAL ? stmts_flatten(a, part->run) : (StmtList){0})
      if (s->kind == FT_STMT_VAR_DEF)
        add_home(plan, s, part->bound, part->kind == PART_RUN || part->bound == plan->axes);
  for (bool changed = true; changed;) {
    changed = false;
    EACH (part, parts)
      changed |= part->kind == PART_RUN && choose_runners(plan, part);
  }
  int64_t room = STATIC_SHARED_BYTES / 2;
  EACH (home, plan->homes) {
    if (home->space != IN_SCRATCH || home->def->memory == FT_MEM_HEAP ||
        size_of(home) > min64(room, LARGEST_SHARED_UNASKED) / threads_along(plan, home->sliced))
      continue;
    home->space = IN_SHARED;
    room -= size_of(home) * threads_along(plan, home->sliced);
  }
  EACH (part, parts)
    if (part->kind == PART_RUN && can_share(plan, part))
      part->runners = BY_SHARING;
  EACH (part, parts)
    if (part->kind == PART_CONTROL && part->stmt->marks.stages)
      choose_stages(plan, part);
}
