#include "schedule/storage/variable.h"

#include "ast/rewrite.h"
#include "ast/walk.h"

// A thread's stack may be small, and running out of it cannot be reported.
enum { MAX_STACK_BYTES = 256 * 1024 };

StmtList var_scope(Step *step, Stmt *def) {
  def = step_current(step, def);
  StmtList siblings = stmt_siblings(step_parent(step, def), def);
  return SLICE(siblings, INDEX_OF(siblings, def) + 1, siblings.count);
}

StmtList region_of(Arena *a, Stmt *s) {
  return s->kind == FT_STMT_FUNC ? s->body : stmt_list(a, s);
}

void replace_region(Step *step, StmtList region, StmtList replacement) {
  step_replace_run(step, region.at[0], region.count, replacement);
}

// Refusals --------------------------------------------------------------------------------------

Stmt *require_local(Step *step, const Operand *var) {
  if (var->var->kind != VAR_LOCAL)
    refuse(step, FT_INVALID, NULL,
           "`%s` is memory outside the kernel, not a local\n`cache` makes a local copy of it",
           var->var->name);
  return var->stmt;
}

typedef struct {
  Var *var;
  Stmt *current, *found;
} AddressSearch;

static bool enter_unless_prefetch(void *data, Stmt *s) {
  AddressSearch *search = data;
  search->current = s;
  return s->kind != FT_STMT_EVAL || s->value->kind != EXPR_ADDRESS;
}

static bool note_address(void *data, Expr *e) {
  AddressSearch *search = data;
  if (e->kind == EXPR_ADDRESS && e->var == search->var)
    search->found = search->current;
  return !search->found;
}

Stmt *address_taken(StmtList list, Var *var) {
  AddressSearch search = {var};
  walk_stmts(&(Walker){enter_unless_prefetch, note_address, .data = &search}, list);
  return search.found;
}

void require_unshared(Step *step, StmtList list, Var *var) {
  Stmt *call = address_taken(list, var);
  if (call)
    refuse(step, FT_UNSUPPORTED, call, "the address of `%s` goes to an outside function",
           var->name);
}

void require_used_from_outside(Step *step, Stmt *s, Var *var) {
  if (var->kind == VAR_LOCAL && stmt_find_def(s, var))
    refuse(step, FT_INVALID, s, "`%s` is declared inside `%s`", var->name, step_name(step, s));
  if (!uses_of(step->scratch, STMTS(s), var).count)
    refuse(step, FT_INVALID, s, "`%s` does not use `%s`", step_name(step, s), var->name);
  require_unshared(step, STMTS(s), var);
}

int require_dimension(Step *step, Var *var, int64_t dim) {
  if (dim < 0 || dim >= var->rank)
    refuse(step, FT_INVALID, NULL, "`%s` has no dimension %lld: it has %d, counted from 0",
           var->name, (long long)dim, var->rank);
  return (int)dim;
}

void require_fit(Step *step, Stmt *def) {
  if (def->memory == FT_MEM_SHARED && !step->target->card)
    refuse(step, FT_UNSUPPORTED, def, "only a GPU has shared memory, and the device is the CPU");
  if (def->memory != FT_MEM_STACK)
    return;
  double bytes = (double)ft_type_size(def->var->type);
  EACH (extent, def->index) {
    int64_t length;
    if (!expr_is_int(extent, &length))
      refuse(step, FT_UNSUPPORTED, def, "`%s` needs constant extents to be on the stack",
             def->var->name);
    bytes *= (double)length;
  }
  if (bytes > MAX_STACK_BYTES)
    refuse(step, FT_LIMIT, def, "`%s` takes %.0f bytes, and a local on the stack may take %d",
           def->var->name, bytes, MAX_STACK_BYTES);
}

// Questions -------------------------------------------------------------------------------------

bool stmts_declare(StmtList list, Var *var) {
  EACH (s, list)
    if (stmt_find_def(s, var))
      return true;
  return false;
}

bool is_invariant_in(Arena *a, StmtList region, Expr *e) {
  EACH (s, stmts_flatten(a, region))
    if ((s->kind == FT_STMT_FOR || s->kind == FT_STMT_VAR_DEF) && expr_uses(e, s->var))
      return false;
  return !stmts_change(region, e);
}

ExprList exprs_splice(Arena *a, ExprList list, int at, int removed, ExprList added) {
  ExprList spliced = SLICE(list, 0, at);
  APPEND(a, spliced, added);
  APPEND(a, spliced, SLICE(list, at + removed, list.count));
  return spliced;
}

// Rewrites --------------------------------------------------------------------------------------

typedef struct {
  Var *from, *to;
} PromiseMove;

static void move_promises(const Rewriter *r, Stmt *s, StmtList *out) {
  const PromiseMove *move = r->data;
  s = rewrite_parts(r, s);
  struct ft_stmt moved = *s;
  moved.promises = (PromiseList){0};
  EACH (promise, s->promises) {
    if (promise.var == move->from)
      promise.var = move->to;
    if (promise.var)
      PUSH(r->arena, moved.promises, promise);
  }
  PUSH(r->arena, *out, s->promises.count ? stmt_new(r->arena, moved) : s);
}

StmtList stmts_drop_promises(Arena *a, StmtList list, Var *var) {
  return rewrite_stmts(&(Rewriter){a, &(PromiseMove){var}, .stmt = move_promises}, list);
}

StmtList stmts_move_accesses(Arena *a, Facts *known, StmtList list, Var *from, Var *to,
                             IndexMap *map, void *data) {
  list = stmts_redirect(a, list, from, to, map, data);
  list = rewrite_stmts(&(Rewriter){a, &(PromiseMove){from, to}, .stmt = move_promises}, list);
  return map ? simplify_exprs_in(a, known, list) : list;
}

// Pushes `s` with its parts rewritten, unless that has emptied it.
static void push_unless_emptied(const Rewriter *r, Stmt *s, StmtList *out) {
  Stmt *rewritten = rewrite_parts(r, s);
  bool is_emptied = rewritten != s && !rewritten->body.count && !rewritten->orelse.count;
  if (!is_emptied || s->kind == FT_STMT_WHILE || s->kind == FT_STMT_FUNC)
    PUSH(r->arena, *out, rewritten);
}

static bool is_impure_call(Expr *e) {
  return e->kind == EXPR_CALL && !e->callee->pure;
}

static bool is_prefetch_of(Stmt *s, Var *var) {
  return s->kind == FT_STMT_EVAL && s->value->kind == EXPR_ADDRESS && s->value->var == var;
}

static void drop_write(const Rewriter *r, Stmt *s, StmtList *out) {
  bool is_target = stmt_is_write(s) && s->var == r->data;
  if (is_target && is_impure_call(s->value)) {
    struct ft_stmt call = {FT_STMT_EVAL, s->tag, .value = s->value, .promises = s->promises};
    PUSH(r->arena, *out, stmt_new(r->arena, call));
  } else if (!is_target && !is_prefetch_of(s, r->data)) {
    push_unless_emptied(r, s, out);
  }
}

StmtList stmts_drop_writes(Arena *a, StmtList list, Var *var) {
  return rewrite_stmts(&(Rewriter){a, (void *)var, .stmt = drop_write}, list);
}

static void drop_prefetch(const Rewriter *r, Stmt *s, StmtList *out) {
  if (!is_prefetch_of(s, r->data))
    push_unless_emptied(r, s, out);
}

StmtList stmts_drop_prefetches(Arena *a, StmtList list, Var *var) {
  return rewrite_stmts(&(Rewriter){a, (void *)var, .stmt = drop_prefetch}, list);
}

static void drop_check(const Rewriter *r, Stmt *s, StmtList *out) {
  if (s->kind != FT_STMT_ASSERT && s->kind != FT_STMT_ASSUME && s->kind != FT_STMT_EVAL)
    push_unless_emptied(r, s, out);
}

StmtList stmts_drop_checks(Arena *a, StmtList list) {
  return rewrite_stmts(&(Rewriter){a, .stmt = drop_check}, list);
}

static void drop_declaration(const Rewriter *r, Stmt *s, StmtList *out) {
  if (s->kind != FT_STMT_VAR_DEF || s->var != r->data)
    push_unless_emptied(r, s, out);
}

StmtList stmts_prune(Arena *a, StmtList list) {
  // A local feeds later ones more often than earlier ones, so going backwards finds most chains.
  // The result of an inlined call is declared before its locals, and takes another round.
  StmtList given = list;
  StmtList all = stmts_flatten(a, list);
  for (int i = all.count - 1; i >= 0; i--) {
    if (all.at[i]->kind != FT_STMT_VAR_DEF)
      continue;
    Var *var = all.at[i]->var;
    StmtList rest = stmts_drop_writes(a, list, var);
    if (!stmts_use(rest, var))
      list = rewrite_stmts(&(Rewriter){a, (void *)var, .stmt = drop_declaration}, rest);
  }
  return stmts_same(list, given) ? list : stmts_prune(a, list);
}
