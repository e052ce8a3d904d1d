// Divides a kernel between the host and the card.
//
// Each outermost bound loop is a launch. The host runs the loops and branches around launches, and
// computes the scalars that depend on no array. Each run of other statements is a launch of one
// thread. All other locals that are declared outside launches lie in the device's memory.
#include "analysis/dependence.h"
#include "lower/device/hooks.h"
#include "lower/device/launch.h"

enum { SCAN_THREADS = 256 };

typedef struct {
  Pass *pass;
  Func *func;
  Map host_scalars;
  Map alone; // the tags of the blocks that one thread runs
  bool keeps_locals;
} Division;

static bool find_call(void *found, Expr *e) {
  if (e->kind == EXPR_CALL)
    *(Outside **)found = e->callee;
  return true;
}

static void require_no_call(Arena *a, Stmt *s) {
  Outside *callee = NULL;
  walk_own_exprs(&(Walker){.expr = find_call, .data = (void *)&callee}, s);
  if (callee)
    fail_at(arena_context(a), FT_UNSUPPORTED, s->tag->place,
            "`%s` is a function of the CPU, which a kernel on a GPU cannot call", callee->name);
}

static void require_reachable(Arena *a, Func *f) {
  EACH (buffer, f->buffers)
    if (buffer_is_indirect(&buffer) && stmts_use(f->root->body, buffer.var))
      fail_at(arena_context(a), FT_UNSUPPORTED, f->root->tag->place,
              "%s is reached through pointers in memory, so a kernel on a GPU cannot use it; "
              "pass it as an array",
              buffer_noun(a, &buffer));
}

static void drop_hint(const Rewriter *r, Stmt *s, StmtList *out) {
  if (s->kind == FT_STMT_EVAL && s->value->kind == EXPR_ADDRESS)
    return;
  struct ft_stmt plain = *rewrite_parts(r, s);
  if (s->kind == FT_STMT_MATMUL)
    plain = (struct ft_stmt){FT_STMT_BLOCK, s->tag, .body = plain.body};
  plain.streaming = false;
  plain.marks.instruction = plain.marks.vector_width ? NULL : plain.marks.instruction;
  require_no_call(r->arena, &plain);
  PUSH(r->arena, *out, stmt_new(r->arena, plain));
}

Func *drop_cpu_hints(Pass *p, Func *f) {
  require_reachable(p->arena, f);
  Stmt *root = rewrite_parts(&(Rewriter){p->arena, .stmt = drop_hint}, f->root);
  return func_with_root(p->arena, f, root, f->next_id);
}

// Whether the host must go into the statement, to launch its parts one by one.
static bool is_steered(const Division *d, Stmt *s) {
  Arena *a = d->pass->arena;
  if (s->marks.parallel)
    return false;
  if (has_bound_loop(STMTS(s), DEVICE_SCOPES) || stmts_jump_out(STMTS(s)))
    return true;
  EACH (def, stmts_flatten(a, STMTS(s)))
    if (def != s && def->kind == FT_STMT_VAR_DEF &&
        !largest_extents(a, d->func, s, def, &(ExprList){0}))
      return true;
  return false;
}

static bool stays_on_host(const Division *d, Stmt *s) {
  Arena *a = d->pass->arena;
  if (s->marks.parallel || has_bound_loop(STMTS(s), DEVICE_SCOPES))
    return false;
  if (!s->body.count && !s->orelse.count && !stmt_is_write(s))
    return true;
  EACH (inner, stmts_flatten(a, STMTS(s)))
    if (inner->marks.vector_width || (inner->kind == FT_STMT_VAR_DEF && inner->var->rank))
      return false;
  EACH (var, vars_free(a, STMTS(s)))
    if (var->kind >= VAR_LOCAL && !map_get(&d->host_scalars, var))
      return false;
  return true;
}

// Returns whether it took some scalar from the host.
static bool sift_scalars(Division *d, StmtList list) {
  Arena *a = d->pass->arena;
  bool changed = false;
  EACH (s, list) {
    if (is_steered(d, s)) {
      changed |= sift_scalars(d, s->body);
      changed |= sift_scalars(d, s->orelse);
      continue;
    }
    EACH (var, stays_on_host(d, s) ? (VarList){0} : vars_written(a, STMTS(s))) {
      changed |= map_get(&d->host_scalars, var) != NULL;
      map_put(a, &d->host_scalars, var, NULL);
    }
  }
  return changed;
}

static void end_run(Division *d, StmtList *run, StmtList *out) {
  if (!run->count)
    return;
  Arena *a = d->pass->arena;
  Tag *tag = tag_hidden(&d->pass->tags, run->at[0]->tag);
  map_put(a, &d->alone, tag, tag);
  PUSH(a, *out, stmt_block(a, tag, *run));
  *run = (StmtList){0};
}

static Stmt *declared_on_host(const Division *d, Stmt *def) {
  struct ft_stmt placed = *def;
  placed.memory = map_get(&d->host_scalars, def->var) ? FT_MEM_AUTO : FT_MEM_HEAP;
  return stmt_new(d->pass->arena, placed);
}

// A scalar is declared ahead of the run that it lies in.
static StmtList group_runs(Division *d, StmtList list) {
  Arena *a = d->pass->arena;
  StmtList out = {0}, run = {0};
  EACH (s, list) {
    bool steers = is_steered(d, s);
    if (!steers && !s->marks.parallel && !stays_on_host(d, s)) {
      PUSH(a, run, s);
      continue;
    }
    if (s->kind != FT_STMT_VAR_DEF || s->var->rank)
      end_run(d, &run, &out);
    if (steers) {
      struct ft_stmt opened = *s;
      opened.body = group_runs(d, s->body);
      opened.orelse = group_runs(d, s->orelse);
      opened.marks.vector_width = 0;
      s = stmt_new(a, opened);
    }
    PUSH(a, out, s->kind == FT_STMT_VAR_DEF ? declared_on_host(d, s) : s);
  }
  end_run(d, &run, &out);
  return out;
}

static void launch(const Rewriter *r, Stmt *s, StmtList *out) {
  Division *d = r->data;
  Pass *p = d->pass;
  if (s->marks.parallel || map_get(&d->alone, s->tag))
    APPEND(r->arena, *out,
           carry_out_plan(p, plan_launch(&p->tags, d->func, s, p->target->card, p->fp,
                                         (EntryFindings){&p->scratch.largest, p->aliased})));
  else
    PUSH(r->arena, *out, rewrite_parts(r, s));
}

static Func *with_statements(Pass *p, Func *f, StmtList body) {
  return func_with_body(p->arena, f, body, p->tags.next_id);
}

static Func *divide(Division *d) {
  Pass *p = d->pass;
  Arena *a = p->arena;
  StmtList body = d->func->root->body, grouped = {0};
  EACH (s, stmts_flatten(a, body))
    if (s->kind == FT_STMT_VAR_DEF && !s->var->rank && s->memory != FT_MEM_HEAP)
      map_put(a, &d->host_scalars, s->var, s);
  while (sift_scalars(d, body))
    continue;
  if (d->keeps_locals || is_steered(d, d->func->root) || stays_on_host(d, d->func->root))
    grouped = group_runs(d, body);
  else
    end_run(d, &body, &grouped);
  d->func = with_statements(p, d->func, grouped);
  return with_statements(p, d->func, rewrite_stmts(&(Rewriter){a, d, .stmt = launch}, grouped));
}

static Stmt *over_grid(Pass *p, Stmt *loop) {
  Arena *a = p->arena;
  Var *block = var_iterator(a, "block"), *thread = var_iterator(a, "thread");
  Expr *trips = loop_trips(a, loop), *first = expr_scale(a, expr_symbol(a, block), SCAN_THREADS);
  Expr *value = loop_value(a, loop, expr_add(a, first, expr_symbol(a, thread)));
  Stmt *threads =
      stmt_counted(a, tag_hidden(&p->tags, loop->tag), thread,
                   expr_min(a, expr_int(a, SCAN_THREADS), expr_sub(a, trips, first)),
                   (LoopMarks){FT_THREAD_X}, stmts_substitute(a, loop->body, loop->var, value));
  return stmt_counted(a, loop->tag, block, expr_ceil_div(a, trips, SCAN_THREADS),
                      (LoopMarks){FT_BLOCK_X}, STMTS(threads));
}

static void bind_scan(const Rewriter *r, Stmt *s, StmtList *out) {
  Division *d = r->data;
  if (s->kind != FT_STMT_FOR) {
    PUSH(r->arena, *out, rewrite_parts(r, s));
    return;
  }
  DependenceQuery query = carried_by(r->arena, d->func, s, 0);
  query.ignore_reductions = true;
  PUSH(r->arena, *out, dependence_may_exist(r->arena, &query) ? s : over_grid(d->pass, s));
}

// A scan may hold one statement of the kernel several times, so all get new IDs.
static StmtList bind_scans(Pass *p, Func *f, StmtList scans) {
  Arena *a = p->arena;
  StmtList fresh = {0}, others = {0};
  EACH (s, scans)
    PUSH(a, *(s->kind == FT_STMT_VAR_DEF ? &fresh : &others), s);
  APPEND(a, fresh, stmts_clone(&p->tags, others, NULL));
  Division d = {p, with_statements(p, f, fresh)};
  return rewrite_stmts(&(Rewriter){a, &d, .stmt = bind_scan}, fresh);
}

StmtList launch_scans(Pass *p, Func *f, StmtList scans) {
  Division d = {p, with_statements(p, f, bind_scans(p, f, scans)), .keeps_locals = true};
  return simplify_stmts(p->arena, NULL, divide(&d)->root->body);
}

// The scans for the sizes of locals become the kernel's first launches, and the entry makes none.
Func *make_launches(Pass *p, Func *f) {
  if (!p->scratch.scans.count)
    return divide(&(Division){p, f});
  bool is_needed = has_bound_loop(f->root->body, DEVICE_SCOPES);
  StmtList body = is_needed ? bind_scans(p, f, p->scratch.scans) : (StmtList){0};
  APPEND(p->arena, body, f->root->body);
  f = divide(&(Division){p, with_statements(p, f, body)});
  p->scratch = (ScratchSizes){0};
  return f;
}
