// Counts a call's operations and bytes. Each statement's are read off the tree. How often it runs
// comes from a compiled skeleton of the kernel, with a counter for each run of statements and only
// the assignments that bounds and conditions depend on. A loop that is left with nothing but
// counting becomes a product, so a dense nest costs nothing however large it is.
#include "ast/walk.h"
#include "call/snapshot.h"
#include "support/map.h"

#include <math.h>

typedef struct {
  Stmt *stmt;
  int counter;
} Counted;

typedef struct {
  Arena *arena;
  Tags tags;
  Map needed; // variables
  Var *counters;
  int counter_count;
  LIST(Counted) stmts;
} Skeleton;

static bool need_loaded(void *data, Expr *e) {
  Skeleton *k = data;
  if (e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS)
    map_put(k->arena, &k->needed, e->var, e->var);
  return true;
}

// For a statement without a body.
static bool is_needed(Skeleton *k, Stmt *s) {
  if (s->kind == FT_STMT_VAR_DEF)
    return map_get(&k->needed, s->var);
  EACH (var, vars_written(k->arena, STMTS(s)))
    if (map_get(&k->needed, var))
      return true;
  return false;
}

static void find_needed(Skeleton *k, StmtList all) {
  for (size_t before = SIZE_MAX; before != k->needed.count;) {
    before = k->needed.count;
    for (int i = all.count - 1; i >= 0; i--) {
      Stmt *s = all.at[i];
      bool steers = stmt_is_loop(s) || s->kind == FT_STMT_IF;
      if (!steers && (s->body.count || !is_needed(k, s)))
        continue;
      walk_own_exprs(&(Walker){.expr = need_loaded, .data = k}, s);
      if (stmt_is_write(s))
        map_put(k->arena, &k->needed, s->var, s->var);
    }
  }
}

static Stmt *count_up(Skeleton *k, Expr *counter, Expr *amount) {
  return stmt_reduce(k->arena, tag_hidden(&k->tags, NULL), FT_OP_ADD, k->counters, EXPRS(counter),
                     amount);
}

static int new_counter(Skeleton *k, StmtList *out) {
  PUSH(k->arena, *out, count_up(k, expr_int(k->arena, k->counter_count), expr_int(k->arena, 1)));
  return k->counter_count++;
}

static StmtList skeleton_of(Skeleton *k, StmtList list);

static bool only_counts(const Skeleton *k, Stmt *loop) {
  EACH (s, loop->body)
    if (s->var != k->counters || expr_uses(s->value, loop->var))
      return false;
  return true;
}

static void add_product(Skeleton *k, Stmt *loop, StmtList *out) {
  Arena *a = k->arena;
  Expr *trips = loop_trips(a, loop), *zero = expr_int(a, 0);
  Expr *runs = expr_compare(a, FT_OP_GT, trips, zero);
  EACH (s, loop->body)
    PUSH(a, *out,
         count_up(k, s->index.at[0], expr_select(a, runs, expr_mul(a, trips, s->value), zero)));
}

static void add_stmt(Skeleton *k, Stmt *old, StmtList *out) {
  struct ft_stmt s = *old;
  s.wants_threads = false;
  s.promises = (PromiseList){0};
  s.body = skeleton_of(k, old->body);
  s.orelse = skeleton_of(k, old->orelse);
  if (s.kind == FT_STMT_RETURN)
    s.value = NULL;
  if (s.kind == FT_STMT_FOR && only_counts(k, &s))
    add_product(k, &s, out);
  else if (s.body.count || s.orelse.count || stmt_is_loop(old) || stmt_is_jump(old) ||
           is_needed(k, old))
    PUSH(k->arena, *out, stmt_new(k->arena, s));
}

// What follows a jump runs less often than what precedes it.
static StmtList skeleton_of(Skeleton *k, StmtList list) {
  StmtList out = {0};
  int counter = -1;
  EACH (s, list) {
    counter = counter < 0 ? new_counter(k, &out) : counter;
    PUSH(k->arena, k->stmts, (Counted){s, counter});
    add_stmt(k, s, &out);
    counter = stmts_jump_out(STMTS(s)) ? -1 : counter;
  }
  return out;
}

typedef struct {
  const ft_call *call;
  ft_work *work;
  double *reads, *writes; // for each buffer
  double times;           // that the statement runs
  bool is_data;           // and not a subscript or a bound
} Tally;

static void tally_op(Tally *t, Op op, Type type) {
  OpClass op_class = op_info(op)->op_class;
  bool computes = op_class == CLASS_ARITHMETIC || op_class == CLASS_INTEGER ||
                  op_class == CLASS_EXACT_MATH || op_class == CLASS_MATH;
  if (computes && type_is_float(type))
    t->work->float_ops += t->times * (op == FT_OP_FMA ? 2 : 1);
  else if (computes && t->is_data)
    t->work->integer_ops += t->times;
}

static void tally_access(Tally *t, Var *var, double *counts) {
  const Array *array = call_array(t->call, var);
  if (array)
    counts[array - t->call->arrays] += t->times;
}

static void tally_expr(Tally t, Expr *e) {
  if (!e)
    return;
  if (e->kind == EXPR_OP)
    tally_op(&t, e->op, e->type);
  if (e->kind == EXPR_LOAD)
    tally_access(&t, e->var, t.reads);
  t.is_data &= e->kind == EXPR_OP || e->kind == EXPR_CALL;
  EACH (arg, e->args)
    tally_expr(t, arg);
}

static void tally_stmt(Tally t, Stmt *s) {
  EACH (e, EXPRS(s->cond, s->begin, s->end))
    tally_expr(t, e);
  EACH (subscript, s->index)
    tally_expr(t, subscript);
  t.is_data = true;
  tally_expr(t, s->value);
  if (stmt_is_write(s))
    tally_access(&t, s->var, t.writes);
  if (s->kind == FT_STMT_REDUCE_TO) {
    tally_access(&t, s->var, t.reads);
    tally_op(&t, s->op, s->value->type);
  }
}

ft_work call_count(ft_call *call) {
  ft_work work = {0};
  SCRATCH(a, call->ctx);
  Func *original = call->func;
  StmtList all = stmts_flatten(a, original->root->body);
  Skeleton k = {a, {a, original->next_id}};
  find_needed(&k, all);
  struct Func *f = variant_with_output(a, original, all.count, &k.counters);
  f->root = stmt_with_body(a, f->root, skeleton_of(&k, f->root->body));
  f->next_id = k.tags.next_id;
  ft_kernel *kernel = variant_compile(call, a, (ft_program){.func = f, .original = f},
                                      &(ft_options){.fp = FT_FP_STRICT});
  int64_t *counts = NEW_ARRAY(a, int64_t, all.count);
  snapshot_protect(a, call);
  variant_run(call, kernel, counts);

  int buffers = original->buffers.count;
  Tally t = {call, &work, NEW_ARRAY(a, double, buffers), NEW_ARRAY(a, double, buffers)};
  EACH (counted, k.stmts) {
    t.times = (double)counts[counted.counter];
    tally_stmt(t, counted.stmt);
  }
  for (int i = 0; i < buffers; i++) {
    const Array *array = &call->arrays[i];
    int64_t bytes = call_memory(call, array).bytes;
    double cells = bytes < 0 ? INFINITY : (double)array_cells(a, call, array, bytes).count;
    double size = (double)ft_type_size(array->buffer->var->type);
    work.bytes_read += size * fmin(t.reads[i], cells);
    work.bytes_written += size * fmin(t.writes[i], cells);
  }
  return work;
}

ft_status ft_call_count(ft_call *call, ft_work *work) {
  if (!call)
    return FT_INVALID;
  GUARD(call->ctx, ft_error_status(call->ctx));
  call_prepare(call);
  REQUIRE(call->ctx, work);
  *work = call_count(call);
  return FT_OK;
}
