// Cuts a nest into parts, and checks what the plan asks of the card.
#include "schedule/device/plan.h"

#include "ast/walk.h"
#include "schedule/device/warps.h"
#include "support/number.h"

bool has_bound_loop(StmtList list, ScopeSet scopes) {
  EACH (s, list)
    if (scope_is_in(s->marks.parallel, scopes) || has_bound_loop(s->body, scopes) ||
        has_bound_loop(s->orelse, scopes))
      return true;
  return false;
}

bool may_be_one(const LaunchPlan *plan, Var *input, Var *output) {
  return input != output && input->type == output->type && input->rank == output->rank &&
         CONTAINS(plan->entry.aliased, input) && CONTAINS(plan->entry.aliased, output) &&
         !stmts_write(plan->func->root->body, input);
}

bool may_overwrite(const LaunchPlan *plan, StmtList reader, StmtList writer) {
  EACH (input, plan->entry.aliased)
    EACH (output, stmts_read(reader, input) ? plan->entry.aliased : (VarList){0})
      if (may_be_one(plan, input, output) && stmts_write(writer, output))
        return true;
  return false;
}

int threads_along(const LaunchPlan *plan, ScopeSet axes) {
  int count = 1;
  for (int axis = 0; axis < AXES; axis++)
    count *= scope_is_in(FT_THREAD_X + axis, axes) ? plan->threads[axis] : 1;
  return count;
}

PartList parts_flatten(Arena *a, PartList list) {
  PartList all = {0};
  EACH (part, list) {
    PUSH(a, all, part);
    APPEND(a, all, parts_flatten(a, part->body));
    APPEND(a, all, parts_flatten(a, part->orelse));
  }
  return all;
}

StmtList block_body(Arena *a, const LaunchPlan *plan) {
  return plan->blocks.count ? LAST(plan->blocks)->body : stmt_list(a, plan->root);
}

// A jump is taken by all threads, whichever of them run the statements before it.
static bool is_one_run(const LaunchPlan *plan, StmtList list, ScopeSet bound) {
  Arena *a = plan->tags->arena;
  if (has_bound_loop(list, THREAD_SCOPES) || (bound != plan->axes && stmts_jump_out(list)))
    return false;
  EACH (s, stmts_flatten(a, list))
    if (s->kind == FT_STMT_VAR_DEF && is_meant_shared(a, plan, s) &&
        (bound != plan->axes || is_common(a, plan, s)))
      return false;
  return true;
}

static PartList cut(LaunchPlan *plan, StmtList list, Part *parent, ScopeSet bound) {
  Arena *a = plan->tags->arena;
  PartList parts = {0};
  if (list.count && is_one_run(plan, list, bound)) {
    PUSH(a, parts, MAKE(a, Part, PART_RUN, parent, .run = list, .bound = bound));
    return parts;
  }
  EACH (s, list) {
    Part *part = MAKE(a, Part, PART_RUN, parent, s, stmt_list(a, s), .bound = bound);
    if (s->kind == FT_STMT_VAR_DEF) {
      part->kind = PART_LOCAL;
    } else if (map_get(&plan->combines, s)) {
      part->kind = PART_COMBINE;
    } else if (!stmt_is_jump(s) && !is_one_run(plan, part->run, bound)) {
      part->kind = is_thread_loop(s) ? PART_THREADS : PART_CONTROL;
      ScopeSet inside = bound | (is_thread_loop(s) ? SCOPE_BIT(s->marks.parallel) : NO_SCOPES);
      part->body = cut(plan, s->body, part, inside);
      part->orelse = cut(plan, s->orelse, part, inside);
    }
    PUSH(a, parts, part);
  }
  return parts;
}

static double bytes_of(const Home *home) {
  double bytes = (double)ft_type_size(home->def->var->type);
  EACH (extent, home->extents)
    bytes *= extent->kind == EXPR_CONST ? (double)max64(extent->value.i, 0) : 0;
  return bytes;
}

// Each array starts at a multiple of the widest access.
static double padded(double bytes) {
  return bytes < INT32_MAX ? (double)(ceil_div((int64_t)bytes, MAX_ACCESS_BYTES) * MAX_ACCESS_BYTES)
                           : bytes;
}

static void require_shared_memory(const LaunchPlan *plan) {
  Arena *a = plan->tags->arena;
  double bytes = 0;
  EACH (home, plan->homes)
    if (home->space == IN_SHARED)
      bytes += padded(bytes_of(home) * threads_along(plan, home->sliced) *
                      (double)max64(home->stages, 1));
  EACH (part, parts_flatten(a, plan->parts))
    if (part->kind == PART_COMBINE)
      bytes += padded(cells_to_combine(plan, part, &(int){0}) *
                      (double)ft_type_size(part->stmt->var->type));
  if (bytes > card_block_shared_bytes(plan->card))
    fail_at(arena_context(a), FT_LIMIT, plan->root->tag->place,
            "a block would need %.0f bytes of shared memory, and on %s it may have %d", bytes,
            plan->card->name, card_block_shared_bytes(plan->card));
}

// A copy that a step makes for one thread is meant for its registers, unless it is put elsewhere.
static void require_registers(const LaunchPlan *plan) {
  int warps = (int)ceil_div(plan_threads(plan), WARP_THREADS);
  int most = (int)min64(MAX_THREAD_REGISTERS, PROCESSOR_REGISTERS / (warps * WARP_THREADS));
  EACH (home, plan->homes) {
    Stmt *def = home->def;
    double registers = bytes_of(home) / BANK_BYTES;
    if (plan->axes && home->sliced == plan->axes && def->tag->derivation &&
        def->memory == FT_MEM_AUTO && registers > most)
      fail_at(arena_context(plan->tags->arena), FT_LIMIT, def->tag->place,
              "`%s` would take %.0f registers, and each of %d threads may have %d\n"
              "note: memory=stack puts it in the thread's slower memory",
              def->var->name, registers, plan_threads(plan), most);
  }
}

LaunchPlan *plan_launch(Tags *tags, Func *f, Stmt *root, Card *card, unsigned fp,
                        EntryFindings entry) {
  Arena *a = tags->arena;
  LaunchPlan *plan = MAKE(a, LaunchPlan, tags, card, fp, entry, f, root, .threads = {1, 1, 1});
  prepare_nest(plan);
  prepare_reductions(plan);
  plan->parts = cut(plan, block_body(a, plan), NULL, NO_SCOPES);
  find_homes(plan);
  place_barriers(plan);
  require_uniform(plan);
  EACH (s, stmts_flatten(a, STMTS(plan->root)))
    if (s->marks.instruction)
      match_warp_product(plan, s);
  require_shared_memory(plan);
  require_registers(plan);
  return plan;
}
