// The builder's statements.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "builder/builder.h"
#include "support/text.h"

Tag *builder_hidden_tag(ft_builder *b) {
  return MAKE(b->arena, struct Tag, .call = b->call, .place = b->place, .hidden = true);
}

static StringList take_labels(ft_builder *b) {
  StringList labels = LIST_COPY(b->arena, b->labels);
  b->labels.count = 0;
  return labels;
}

Tag *builder_tag(ft_builder *b) {
  return MAKE(b->arena, struct Tag, .labels = take_labels(b), .call = b->call, .place = b->place);
}

static StmtList *current_list(ft_builder *b) {
  OpenStmt *open = &LAST(b->open);
  return open->in_orelse ? &open->stmt.orelse : &open->stmt.body;
}

void builder_add(ft_builder *b, Stmt *s) {
  PUSH(b->arena, *current_list(b), s);
}

Expr *builder_snapshot(ft_builder *b, const char *name, Expr *value) {
  Arena *a = b->arena;
  Var *var = var_new(a, VAR_LOCAL, name, value->type, 0);
  builder_add(b, stmt_var_def(a, builder_hidden_tag(b), var, (ExprList){0}));
  builder_add(b, stmt_store(a, builder_hidden_tag(b), var, (ExprList){0}, value));
  return expr_load(a, var, (ExprList){0});
}

void ft_build_label(ft_builder *b, const char *label) {
  BUILDING_VOID(b);
  PUSH(b->arena, b->labels, builder_name(b, label));
}

void ft_build_place(ft_builder *b, const char *file, int line) {
  BUILDING_VOID(b);
  b->place = (Place){arena_string(b->arena, file), line};
}

static void assign(ft_builder *b, Op op, Var *handle, Expr *const *index, int count, Expr *value) {
  Arena *a = b->arena;
  ExprList subscripts = builder_subscripts(b, handle, index, count);
  const Array *array = builder_array(b, handle);
  if (array->is_const)
    builder_refuse(b, format(a, "`%s` is const, and cannot be written", handle->name));
  if (op)
    value = builder_op(b, op, EXPRS(expr_load(a, array->var, subscripts), value));
  value = expr_cast(a, handle->type, builder_operand(b, value));
  builder_add(b, stmt_assign(a, builder_tag(b), array->var, subscripts, value));
}

void ft_build_store(ft_builder *b, const ft_var *var, const ft_expr *const *index, int count,
                    const ft_expr *value) {
  BUILDING_VOID(b);
  assign(b, FT_OP_NONE, var, index, count, value);
}

void ft_build_reduce(ft_builder *b, ft_op op, const ft_var *var, const ft_expr *const *index,
                     int count, const ft_expr *value) {
  BUILDING_VOID(b);
  if (!op_reduces(op))
    builder_refuse(b, "that operator is not a reduction");
  // `x && e` may skip e, and so is not a reduction; on bools `x & e` is the one that is meant.
  if (op == FT_OP_AND || op == FT_OP_OR) {
    value = expr_cast(b->arena, FT_BOOL, builder_operand(b, value));
    if (ft_var_type(var) == FT_BOOL)
      op = op == FT_OP_AND ? FT_OP_BIT_AND : FT_OP_BIT_OR;
  }
  assign(b, op, var, index, count, value);
}

Expr *builder_condition(ft_builder *b, Expr *e) {
  return expr_cast(b->arena, FT_BOOL, builder_operand(b, e));
}

static void add_fact(ft_builder *b, ft_stmt_kind kind, Expr *cond, const char *reason) {
  BUILDING_VOID(b);
  if (expr_is(builder_condition(b, cond), 0))
    builder_refuse(b, reason ? reason : "the condition is always false");
  builder_add(b, stmt_new(b->arena,
                          (struct ft_stmt){kind, builder_tag(b), .cond = builder_condition(b, cond),
                                           .reason = arena_string(b->arena, reason)}));
}

void ft_build_assert(ft_builder *b, const ft_expr *cond) {
  add_fact(b, FT_STMT_ASSERT, cond, NULL);
}

void ft_build_assert_with(ft_builder *b, const ft_expr *cond, const char *reason) {
  add_fact(b, FT_STMT_ASSERT, cond, reason);
}

void ft_build_assume(ft_builder *b, const ft_expr *cond) {
  add_fact(b, FT_STMT_ASSUME, cond, NULL);
}

void ft_build_no_deps(ft_builder *b, const ft_var *var) {
  BUILDING_VOID(b);
  int depth = b->open.count - 1;
  while (depth > 0 && b->open.at[depth].stmt.kind != FT_STMT_FOR)
    depth--;
  if (!depth)
    builder_refuse(b, "ft_build_no_deps needs an open counted loop");
  PUSH(b->arena, b->open.at[depth].no_deps, builder_array(b, var)->var);
}

static void add_jump(ft_builder *b, ft_stmt_kind kind) {
  BUILDING_VOID(b);
  builder_add(b, stmt_new(b->arena, (struct ft_stmt){kind, builder_tag(b)}));
}

void ft_build_break(ft_builder *b) {
  add_jump(b, FT_STMT_BREAK);
}

void ft_build_continue(ft_builder *b) {
  add_jump(b, FT_STMT_CONTINUE);
}

void ft_build_return(ft_builder *b, const ft_expr *value) {
  BUILDING_VOID(b);
  Type type = b->call ? FT_VOID : b->func.result;
  if (!value != (type == FT_VOID))
    builder_refuse(b, value ? "only a kernel with a result type returns a value"
                            : "the kernel must return a value");
  struct ft_stmt s = {FT_STMT_RETURN, builder_tag(b), .exits = b->call};
  s.value = value ? expr_cast(b->arena, type, builder_operand(b, value)) : NULL;
  builder_add(b, stmt_new(b->arena, s));
  for (int depth = 0; depth < b->open.count; depth++)
    if (b->open.at[depth].call == b->call)
      b->open.at[depth].stmt.exits = b->call;
}

static bool open_stmt(ft_builder *b, OpenStmt open) {
  if (b->open.count >= MAX_STMT_DEPTH)
    fail_at(arena_context(b->arena), FT_LIMIT, b->place, "statements are nested more than %d deep",
            MAX_STMT_DEPTH);
  PUSH(b->arena, b->open, open);
  return true;
}

const ft_expr *ft_build_for(ft_builder *b, const char *iterator, const ft_expr *begin,
                            const ft_expr *end, int64_t step) {
  BUILDING(b, NULL);
  Var *var = var_iterator(b->arena, builder_name(b, iterator));
  if (step == 0 || step == INT64_MIN)
    builder_refuse(b, "the step of a loop must not be 0");
  struct Tag *tag = arena_copy(b->arena, builder_tag(b), 1, sizeof *tag);
  tag->loop_name = var->name;
  open_stmt(b, (OpenStmt){{FT_STMT_FOR, tag, var, .begin = builder_index(b, begin),
                           .end = builder_index(b, end), .step = step}});
  return expr_symbol(b->arena, var);
}

static bool open_tested(ft_builder *b, ft_stmt_kind kind, Expr *cond, bool test_after) {
  BUILDING(b, false);
  return open_stmt(b, (OpenStmt){{kind, builder_tag(b), .cond = builder_condition(b, cond),
                                  .test_after = test_after}});
}

bool ft_build_while(ft_builder *b, const ft_expr *cond) {
  return open_tested(b, FT_STMT_WHILE, cond, false);
}

bool ft_build_do_while(ft_builder *b, const ft_expr *cond) {
  return open_tested(b, FT_STMT_WHILE, cond, true);
}

bool ft_build_if(ft_builder *b, const ft_expr *cond) {
  return open_tested(b, FT_STMT_IF, cond, false);
}

bool ft_build_else(ft_builder *b) {
  BUILDING(b, false);
  StmtList *list = current_list(b);
  if (!list->count || LAST(*list)->kind != FT_STMT_IF || LAST(*list)->orelse.count)
    builder_refuse(b, "an else must follow straight after an if");
  return open_stmt(b, (OpenStmt){*list->at[--list->count], .in_orelse = true});
}

bool ft_build_block(ft_builder *b) {
  BUILDING(b, false);
  return open_stmt(
      b, (OpenStmt){{FT_STMT_BLOCK, b->labels.count ? builder_tag(b) : builder_hidden_tag(b)}});
}

bool ft_build_call(ft_builder *b, const char *callee) {
  BUILDING(b, false);
  b->call =
      MAKE(b->arena, struct CallSite, b->call, builder_name(b, callee), take_labels(b), b->place);
  return open_stmt(b, (OpenStmt){{FT_STMT_BLOCK, builder_hidden_tag(b)}, .call = b->call});
}

// A counted loop that is left early, or that changes its own end, is a <While> over a counter.
static Stmt *as_while(ft_builder *b, const struct ft_stmt *loop) {
  Arena *a = b->arena;
  Expr *counter = builder_snapshot(b, loop->var->name, loop->begin);
  Stmt *latch = stmt_store(a, builder_hidden_tag(b), counter->var, (ExprList){0},
                           expr_offset(a, counter, loop->step));
  return stmt_new(a, (struct ft_stmt){FT_STMT_WHILE, loop->tag,
                                      .cond = expr_compare(a, loop->step > 0 ? FT_OP_LT : FT_OP_GT,
                                                           counter, loop->end),
                                      .body = stmts_substitute(a, loop->body, loop->var, counter),
                                      .orelse = STMTS(latch)});
}

static bool breaks(StmtList list) {
  EACH (s, list)
    if (s->kind == FT_STMT_BREAK || (!stmt_is_loop(s) && (breaks(s->body) || breaks(s->orelse))))
      return true;
  return false;
}

static Stmt *close_for(ft_builder *b, OpenStmt open) {
  Arena *a = b->arena;
  struct ft_stmt *loop = &open.stmt;
  if (breaks(loop->body) || stmts_jump_out(STMTS(stmt_new(a, *loop))) ||
      stmts_change(loop->body, loop->end))
    return as_while(b, loop);
  if (stmts_change(loop->body, loop->begin))
    loop->begin = builder_snapshot(b, "begin", loop->begin);
  loop->body = builder_lift_checks(b, loop);
  ExprList iteration = {0};
  EACH (outer, b->open)
    if (outer.stmt.kind == FT_STMT_FOR)
      PUSH(a, iteration, expr_symbol(a, outer.stmt.var));
  PUSH(a, iteration, expr_symbol(a, loop->var));
  EACH (var, open.no_deps)
    loop->body = stmts_promise(a, loop->body, (Promise){++b->promises, var, iteration});
  return stmt_new(a, *loop);
}

void ft_build_end(ft_builder *b) {
  BUILDING_VOID(b);
  if (b->open.count == 1)
    builder_refuse(b, "there is no open statement to end");
  OpenStmt open = b->open.at[--b->open.count];
  if (open.call)
    b->call = open.call->caller;
  if (open.call && !open.stmt.exits)
    APPEND(b->arena, *current_list(b), open.stmt.body);
  else
    builder_add(b,
                open.stmt.kind == FT_STMT_FOR ? close_for(b, open) : stmt_new(b->arena, open.stmt));
}
