// Functions of the module, and teams of threads. A routine has no list of parameters to begin with:
// it gains one the first time that it looks up a variable of its caller.
#include "lower/narrow_lanes.h"
#include "lower/translate/translate.h"
#include "support/number.h"
#include "support/openmp.h"
#include "support/text.h"

#include <string.h>

static Outside thread_number = {"omp_get_thread_num", "int omp_get_thread_num(void)", FT_I32};
static Outside thread_count = {"omp_get_num_threads", "int omp_get_num_threads(void)", FT_I32};
static Outside team_size = {TEAM_SIZE_FUNCTION, "int " TEAM_SIZE_FUNCTION "(void)", FT_I32};
static Outside make_lock = {"omp_init_lock", "void omp_init_lock(void *)", FT_VOID};
static Outside drop_lock = {"omp_destroy_lock", "void omp_destroy_lock(void *)", FT_VOID};
static Outside lock = {"omp_set_lock", "void omp_set_lock(void *)", FT_VOID};
static Outside unlock = {"omp_unset_lock", "void omp_unset_lock(void *)", FT_VOID};

enum { LOCK_WORDS = 8 }; // a cache line to each

Binding *bind_var(Lowerer *t, Var *var, Binding binding) {
  Binding *kept = arena_copy(t->arena, &binding, 1, sizeof binding);
  kept->depth = t->depth;
  map_put(t->arena, &t->routine->bindings, var, kept);
  return kept;
}

static LowExpr *add_param(Lowerer *t, Routine *routine, const char *name, LowExpr *arg,
                          bool is_restrict) {
  struct Reg *param = MAKE(t->arena, struct Reg, new_reg(t, name, arg->type)->name, arg->type);
  if (arg->kind == LOW_REG) {
    param->element = arg->reg->element;
    param->is_const = arg->reg->is_const;
  }
  param->is_restrict = is_restrict;
  PUSH(t->arena, routine->params, param);
  PUSH(t->arena, routine->args, arg);
  return low_reg(t->arena, param);
}

static Binding *lookup_in(Lowerer *t, Routine *routine, Var *var) {
  if (!routine)
    fail(arena_context(t->arena), FT_INVALID, "'%s' is used outside its scope", var->name);
  Binding *binding = map_get(&routine->bindings, var);
  if (binding)
    return binding;
  binding = arena_copy(t->arena, lookup_in(t, routine->caller, var), 1, sizeof *binding);
  binding->depth = 0;
  // A scalar in a register is one that the team only reads.
  if (binding->regs.count) {
    binding->value = low_reg(t->arena, binding->regs.at[0]);
    binding->placement = MAKE(t->arena, Placement, AS_VALUE);
    binding->regs = (RegList){0};
  }
  const SharedPointer *shared = map_get(&t->fields, var);
  if (shared && shared->leader != var) {
    binding->value = lookup_in(t, routine, shared->leader)->value;
    binding->field = shared->field;
  } else if (binding->value->kind != LOW_CONST) {
    binding->value = add_param(t, routine, var->name, binding->value,
                               binding->is_restrict && !CONTAINS(routine->contended, var));
  }
  map_put(t->arena, &routine->bindings, var, binding);
  return binding;
}

Binding *binding_of(Lowerer *t, Var *var) {
  return lookup_in(t, t->routine, var);
}

bool may_be_aliased(Lowerer *t, Var *var) {
  return var->kind == VAR_BUFFER && !binding_of(t, var)->is_restrict;
}

bool reads_aliased(Lowerer *t, Expr *e) {
  EACH (arg, e->args)
    if (reads_aliased(t, arg))
      return true;
  return e->kind == EXPR_LOAD && may_be_aliased(t, e->var);
}

int depth_of(Lowerer *t, Expr *e) {
  int depth = 0;
  if (e->kind == EXPR_SYMBOL || e->kind == EXPR_LOAD) {
    Binding *binding = map_get(&t->routine->bindings, e->var);
    bool may_change = e->kind == EXPR_LOAD && e->var->kind == VAR_LOCAL &&
                      !(binding && binding->placement && binding->placement->kind == AS_VALUE);
    depth = may_change ? t->depth : binding ? binding->depth : 0;
  }
  EACH (arg, e->args)
    depth = (int)max64(depth, depth_of(t, arg));
  return depth;
}

LowStmtList open_routine(Lowerer *t) {
  t->routine = MAKE(t->arena, Routine, t->routine, .exit = ++t->labels);
  t->tails = SLICE(t->tails, 0, 0); // the caller's masks are not in scope
  t->depth++;
  LowStmtList outer = open_list(t);
  t->routine->status = let_mutable(t, "status", low_number(t->arena, FT_I32, LOW_DONE));
  t->routine->prologue = close_list(t, (LowStmtList){0});
  return outer;
}

void finish_streaming(Lowerer *t) {
  if (t->has_streaming)
    put_stmt(t, (struct LowStmt){LOW_FENCE});
}

// Every way out of a routine passes here.
static void put_exit(Lowerer *t) {
  put_stmt(t, (struct LowStmt){LOW_LABEL, .label = t->routine->exit});
  finish_streaming(t);
  APPEND(t->arena, t->out, t->routine->cleanup);
}

static LowExpr *finish_routine(Lowerer *t, LowStmtList outer, struct LowFunc func) {
  Arena *a = t->arena;
  Routine *routine = t->routine;
  APPEND(a, routine->prologue, close_list(t, outer));
  func.params = routine->params;
  func.body = prune_low(a, narrow_lanes(a, routine->prologue));
  LowFunc *kept = arena_copy(a, &func, 1, sizeof func);
  PUSH(a, t->module->funcs, kept);
  t->routine = routine->caller;
  t->depth--;
  APPEND(a, t->out, routine->setup);
  return low_new(
      a, (struct LowExpr){LOW_INVOKE, {func.result, 1}, .args = routine->args, .func = kept});
}

LowExpr *close_routine(Lowerer *t, LowStmtList outer, const char *name, bool is_cold) {
  put_exit(t);
  LowExpr *status = t->routine->can_fail ? low_reg(t->arena, t->routine->status)
                                         : low_number(t->arena, FT_I32, LOW_DONE);
  put_stmt(t, (struct LowStmt){LOW_RETURN, .value = status});
  return finish_routine(t, outer, (struct LowFunc){name, .result = FT_I32, .is_cold = is_cold});
}

void leave_if(Lowerer *t, LowExpr *cond, LowExpr *status) {
  LowStmtList outer = open_list(t);
  if (t->routine->caller) {
    set_reg(t, t->routine->status, status);
    put_stmt(t, (struct LowStmt){LOW_GOTO, .label = t->routine->exit});
  } else { // the entry has nothing to clean up
    put_stmt(t, (struct LowStmt){LOW_RETURN, .value = status});
  }
  LowStmtList body = close_list(t, outer);
  put_stmt(t, (struct LowStmt){LOW_IF, .value = cond, .body = body, .unlikely = true});
  t->routine->can_fail = true;
}

static bool same_failure(Failure x, Failure y) {
  return x.status == y.status && x.place.line == y.place.line && x.place.column == y.place.column &&
         x.place.file == y.place.file && x.place.text == y.place.text &&
         !strcmp(x.reason, y.reason);
}

void fail_if(Lowerer *t, LowExpr *cond, ft_status status, const char *reason) {
  int64_t truth;
  if (low_is_int(cond, &truth) && !truth)
    return;
  Failure failure = {status, t->stmt->tag->place, reason};
  int position = 0;
  while (position < t->module->failures.count &&
         !same_failure(t->module->failures.at[position], failure))
    position++;
  if (position == t->module->failures.count)
    PUSH(t->arena, t->module->failures, failure);
  cond = low_any(t->arena, low_and(t->arena, t->lanes.mask, cond));
  leave_if(t, cond, low_number(t->arena, FT_I32, position + 1));
}

// An integer on the caller's stack that starts as 0, with a cache line to itself.
static LowExpr *shared_cell(Lowerer *t, const char *name, Type type) {
  Reg *cell = MAKE(t->arena, Reg, name, {FT_POINTER, 1}, type);
  LowStmtList outer = open_list(t);
  put_stmt(
      t, (struct LowStmt){LOW_STACK, cell, .count = 64 / (int)ft_type_size(type), .alignment = 64});
  put_store(t, low_reg(t->arena, cell), low_int(t->arena, 0), low_number(t->arena, type, 0), NULL);
  APPEND(t->arena, t->routine->setup, close_list(t, outer));
  return add_param(t, t->routine, name, low_reg(t->arena, cell), false);
}

// A thread that fails stops, and the first to do so leaves its status for the caller. No thread
// waits for another inside a team, so the others finish their share.
static LowExpr *report_failure(Lowerer *t) {
  Arena *a = t->arena;
  LowExpr *cell = shared_cell(t, "failure", FT_I32), *status = low_reg(a, t->routine->status);
  LowExpr *done = low_number(a, FT_I32, LOW_DONE);
  LowStmtList outer = open_list(t);
  put_stmt(t, (struct LowStmt){
                  LOW_EVAL, .value = low_new(a, (struct LowExpr){LOW_COMPARE_SWAP,
                                                                 {FT_I32, 1},
                                                                 .args = LOWS(cell, low_int(a, 0),
                                                                              done, status)})});
  put_if(t, low_binary(a, FT_OP_NE, status, done), close_list(t, outer), (LowStmtList){0});
  return LAST(t->routine->args);
}

// Starting a team takes as long as a small kernel does, even if it has one thread.
static LowExpr *is_worth_one_thread(Lowerer *t, Stmt *team) {
  Arena *a = t->arena;
  LowExpr *threads = call_outside(t, &team_size, (LowExprList){0});
  LowExpr *is_alone = low_binary(a, FT_OP_EQ, threads, low_number(a, FT_I32, 1));
  if (team->cond)
    is_alone = low_binary(a, FT_OP_OR, is_alone, lower_expr(t, team->cond));
  EACH (s, team->body)
    if (s->marks.parallel && expr_is_speculable(s->end))
      is_alone = low_binary(a, FT_OP_OR, is_alone,
                            low_binary(a, FT_OP_LE, lower_expr(t, s->end),
                                       low_int(a, max64(s->marks.min_trips - 1, 1))));
  return is_alone;
}

// They are on the caller's stack, so that teams never wait for each other. Null if it needs none.
static LowExpr *declare_locks(Lowerer *t, Stmt *team) {
  if (!stmts_contain_kind(team->body, STMT_CRITICAL))
    return NULL;
  Reg *locks = MAKE(t->arena, Reg, new_reg(t, "locks", (LowType){FT_POINTER, 1})->name,
                    {FT_POINTER, 1}, FT_I64);
  put_stmt(t,
           (struct LowStmt){LOW_STACK, locks, .count = TEAM_LOCKS * LOCK_WORDS, .alignment = 64});
  return low_reg(t->arena, locks);
}

static void call_on_lock(Lowerer *t, Outside *function, LowExpr *locks, LowExpr *number) {
  Arena *a = t->arena;
  LowExpr *one = low_address(a, locks, FT_I64, low_mul(a, number, low_int(a, LOCK_WORDS)));
  call_outside(t, function, LIST_COPY(a, LOWS(one)));
}

static void call_on_all_locks(Lowerer *t, Outside *function, LowExpr *locks) {
  if (!locks)
    return;
  Arena *a = t->arena;
  Reg *number = new_reg(t, "lock", (LowType){FT_I64, 1});
  LowStmtList outer = open_list(t);
  call_on_lock(t, function, locks, low_reg(a, number));
  LowStmtList body = close_list(t, outer);
  put_stmt(t, (struct LowStmt){LOW_FOR, number,
                               .args = LIST_COPY(a, LOWS(low_int(a, 0), low_int(a, TEAM_LOCKS))),
                               .count = 1, .body = body});
}

static void start_threads(Lowerer *t, LowExpr *call, LowExpr *is_alone, LowExpr *locks) {
  struct LowExpr plain = *call;
  plain.args = LIST_COPY(t->arena, call->args);
  plain.args.at[0] = low_number(t->arena, FT_BOOL, 1);
  LowStmtList outer = open_list(t);
  put_stmt(t, (struct LowStmt){LOW_EVAL, .value = low_new(t->arena, plain)});
  LowStmtList alone = close_list(t, (LowStmtList){0});
  finish_streaming(t);
  call_on_all_locks(t, &make_lock, locks);
  put_stmt(t, (struct LowStmt){LOW_PARALLEL, .value = call});
  call_on_all_locks(t, &drop_lock, locks);
  put_if(t, is_alone, alone, close_list(t, outer));
  t->module->has_threads = true;
}

// What is updated atomically or under the lock. `restrict` would promise that no other thread does.
static VarList contended_in(Lowerer *t, Stmt *team) {
  Arena *a = t->arena;
  StmtList updates = {0};
  EACH (s, stmts_flatten(a, team->body))
    if (s->kind == STMT_CRITICAL ||
        (s->kind == FT_STMT_REDUCE_TO && s->marks.reduce == REDUCE_ATOMIC))
      PUSH(a, updates, s);
  VarList contended = {0};
  EACH (var, vars_written(a, updates))
    PUSH(a, contended, leader_of(t, var));
  return contended;
}

void translate_team(Lowerer *t, Stmt *team) {
  Arena *a = t->arena;
  const char *name = format(a, "team_%d", ++t->teams);
  __typeof__(t->tails) tails = t->tails;
  LowExpr *is_alone = is_worth_one_thread(t, team), *locks = declare_locks(t, team);
  LowStmtList outer = open_routine(t);
  t->routine->contended = contended_in(t, team);
  t->routine->is_alone = add_param(t, t->routine, "alone", low_number(a, FT_BOOL, 0), false);
  t->routine->locks = locks ? add_param(t, t->routine, "locks", locks, false) : NULL;
  load_steady_fields(t, team->body);
  translate_stmts(t, team->body);
  t->tails = tails;
  put_exit(t);
  LowExpr *failure = t->routine->can_fail ? report_failure(t) : NULL;
  LowExpr *call = finish_routine(t, outer, (struct LowFunc){name});
  start_threads(t, call, is_alone, locks);
  if (failure) {
    LowExpr *status =
        let_value(t, "failed", low_load(a, (LowType){FT_I32, 1}, failure, low_int(a, 0), NULL));
    leave_if(t, low_binary(a, FT_OP_NE, status, low_number(a, FT_I32, LOW_DONE)), status);
  }
}

// A routine that runs alone must not ask, as the answer would be about its caller's team.
static LowExpr *ask_openmp(Lowerer *t, const char *name, Outside *function) {
  Arena *a = t->arena;
  Reg *answer = let_mutable(t, name, low_int(a, function == &thread_count));
  LowStmtList outer = open_list(t);
  set_reg(t, answer, low_cast(a, FT_I64, call_outside(t, function, (LowExprList){0})));
  put_if(t, low_not(a, t->routine->is_alone), close_list(t, outer), (LowStmtList){0});
  return low_reg(a, answer);
}

LowExpr *most_threads_in_team(Lowerer *t) {
  return low_cast(t->arena, FT_I64, call_outside(t, &team_size, (LowExprList){0}));
}

LowExpr *own_thread(Lowerer *t) {
  return ask_openmp(t, "thread", &thread_number);
}

// Each thread takes one range, and their lengths differ by at most one.
static void share_evenly(Lowerer *t, Stmt *loop, LowExpr *trips) {
  Arena *a = t->arena;
  LowExpr *thread = ask_openmp(t, "thread", &thread_number);
  LowExpr *threads = ask_openmp(t, "threads", &thread_count);
  LowExpr *each = let_value(t, "each", low_binary(a, FT_OP_DIV, trips, threads));
  LowExpr *extra = let_value(t, "extra", low_binary(a, FT_OP_REM, trips, threads));
  LowExpr *first = low_add(a, low_mul(a, thread, each), low_binary(a, FT_OP_MIN, thread, extra));
  first = let_value(t, "first", low_index(a, first));
  LowExpr *one_more = low_cast(a, FT_I64, low_binary(a, FT_OP_LT, thread, extra));
  translate_range(t, loop, first, low_add(a, low_add(a, first, each), one_more));
}

// Threads take chunks in turn, or if the loop is dynamic from a counter.
static void share_in_chunks(Lowerer *t, Stmt *loop, LowExpr *trips) {
  Arena *a = t->arena;
  LowExpr *chunk = low_int(a, min64(max64(loop->marks.chunk, 1), INT32_MAX)), *first;
  LowStmtList outer;
  if (loop->marks.dynamic) {
    LowExpr *counter = shared_cell(t, "taken", FT_I64);
    outer = open_list(t);
    first = let_value(t, "first",
                      low_new(a, (struct LowExpr){LOW_FETCH_ADD,
                                                  {FT_I64, 1},
                                                  .args = LOWS(counter, low_int(a, 0), chunk)}));
  } else {
    Reg *next = let_mutable(t, "next", low_mul(a, ask_openmp(t, "thread", &thread_number), chunk));
    LowExpr *round = low_mul(a, ask_openmp(t, "threads", &thread_count), chunk);
    outer = open_list(t);
    first = let_value(t, "first", low_reg(a, next));
    set_reg(t, next, low_index(a, low_add(a, first, round)));
  }
  put_break_if(t, low_binary(a, FT_OP_GE, first, trips));
  translate_range(t, loop, first,
                  low_binary(a, FT_OP_MIN, low_index(a, low_add(a, first, chunk)), trips));
  put_stmt(t, (struct LowStmt){LOW_LOOP, .body = close_list(t, outer)});
}

void translate_shared_loop(Lowerer *t, Stmt *loop) {
  LowExpr *trips = low_index(t->arena, lower_expr(t, loop->end));
  trips = let_value(t, "trips", low_binary(t->arena, FT_OP_MAX, trips, low_int(t->arena, 0)));
  if (loop->marks.dynamic || loop->marks.chunk)
    share_in_chunks(t, loop, trips);
  else
    share_evenly(t, loop, trips);
}

// A routine that runs alone needs no lock, and has been given none.
static void call_unless_alone(Lowerer *t, Outside *function, LowExpr *number) {
  LowStmtList outer = open_list(t);
  call_on_lock(t, function, t->routine->locks, number);
  put_if(t, low_not(t->arena, t->routine->is_alone), close_list(t, outer), (LowStmtList){0});
}

// Its subscripts have been checked, and nothing may leave it early.
void translate_locked(Lowerer *t, Stmt *block) {
  bool check_bounds = t->options.check_bounds;
  t->options.check_bounds = false;
  LowExpr *number = block->value ? lower_expr(t, block->value) : low_int(t->arena, 0);
  call_unless_alone(t, &lock, number);
  translate_stmts(t, block->body);
  call_unless_alone(t, &unlock, number);
  t->options.check_bounds = check_bounds;
}
