// From statements to the schedule tree. A loop becomes a map if no two of its iterations touch one
// cell, but to read it or to update it by a commuting reduction. A bound, an extent or a condition
// that is not symbolic is first computed by a tasklet. Jumps become gotos, and an assertion becomes
// a branch to a tasklet that fails.
#include "dataflow/tree.h"
#include "analysis/dependence.h"
#include "analysis/entry.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/number.h"
#include "support/text.h"

typedef struct {
  Tree *tree;
  Arena *arena;
  Func *func; // that the statements are in; null for the loops of the entry's test
  unsigned fp;
  VarList wild;
  Map *colliding, *exits; // <ReduceTo>s; and from inlined calls to the labels after them
  Item *end, *after_loop, *next_trip; // labels
  const Item *home;
  Facts *facts;
  ItemList *out;
  Stmt *stmt;
} Builder;

static void add_list(Builder b, StmtList list, ItemList *out);

static Item *add(const Builder *b, ItemKind kind) {
  Item *item = MAKE(b->arena, Item, kind, b->stmt, b->facts, b->wild, .outer_map = b->home);
  PUSH(b->arena, *b->out, item);
  return item;
}

// A label that has itself as its `label` has been jumped to.
static Item *new_label(const Builder *b) {
  return MAKE(b->arena, Item, ITEM_LABEL, b->stmt, b->facts);
}

static void add_label(const Builder *b, Item *label) {
  if (label->label)
    PUSH(b->arena, *b->out, label);
}

static void add_goto(const Builder *b, Item *label) {
  add(b, ITEM_GOTO)->label = label->label = label;
}

static Item *add_tasklet(const Builder *b, Data *target, ExprList index, Expr *value) {
  Item *item = add(b, ITEM_TASKLET);
  item->target = target;
  item->index = index;
  item->value = value;
  return item;
}

// A load of a scalar that holds the value.
static Expr *in_scalar(const Builder *b, Expr *e, const char *name) {
  Var *var = var_new(b->arena, VAR_LOCAL, name, e->type, 0);
  add_tasklet(b, tree_declare(b->tree, var, (ExprList){0}, b->home), (ExprList){0}, e);
  return expr_load(b->arena, var, (ExprList){0});
}

// The same values as symbolic expressions.
static ExprList in_symbols(const Builder *b, ExprList values, const char *name) {
  ExprList result = {0};
  EACH (e, values)
    PUSH(b->arena, result,
         expr_is_symbolic(e) ? e : in_scalar(b, e, format(b->arena, "%s_value", name)));
  for (int i = 0; i < result.count; i++) {
    if (result.at[i]->kind != EXPR_LOAD)
      continue;
    Item *assign = add(b, ITEM_ASSIGN);
    assign->symbol = tree_declare(b->tree, var_iterator(b->arena, name), (ExprList){0}, b->home);
    assign->value = result.at[i];
    result.at[i] = expr_symbol(b->arena, assign->symbol->var);
  }
  return result;
}

static Item *add_branch(const Builder *b, Expr *cond) {
  Expr *symbolic = symbolic_condition(b->arena, cond);
  cond = symbolic ? symbolic : in_scalar(b, cond, "condition");
  Item *item = add(b, ITEM_IF);
  item->value = cond;
  return item;
}

static Builder within(Builder b, ItemList *out) {
  b.out = out;
  return b;
}

static void add_unless(const Builder *b, Expr *cond, Item *label) {
  if (expr_is(cond, true))
    return;
  Builder inside = within(*b, &add_branch(b, expr_not(b->arena, cond))->body);
  if (!label)
    add(&inside, ITEM_TASKLET);
  else
    add_goto(&inside, label);
}

static void add_write(const Builder *b, Stmt *s) {
  bool collides = map_get(b->colliding, s);
  // Colliding updates are resolved at the memlet, which must then name one cell.
  ExprList index = collides ? in_symbols(b, s->index, "cell") : s->index;
  Item *item = add_tasklet(b, tree_data(b->tree, s->var), index, s->value);
  item->reduction = s->kind == FT_STMT_REDUCE_TO ? s->op : FT_OP_NONE;
  item->collides = collides;
}

static bool is_parallel(const Builder *b, Stmt *loop) {
  if (!b->func || stmts_have_effects(loop->body))
    return false;
  EACH (var, b->wild)
    if (stmts_write(loop->body, var))
      return false;
  SCRATCH(a, arena_context(b->arena));
  DependenceQuery query = carried_by(a, b->func, loop, b->fp);
  query.ignore_reductions = true;
  if (dependence_may_exist(a, &query))
    return false;
  query.ignore_reductions = false;
  if (!stmts_contain_kind(loop->body, FT_STMT_REDUCE_TO))
    return true;
  EACH (d, dependences_list(a, &query, false))
    if (d.is_reduction) {
      map_put(b->arena, b->colliding, d.source.stmt, loop);
      map_put(b->arena, b->colliding, d.sink.stmt, loop);
    }
  return true;
}

static Range range_of(Arena *a, Facts *facts, Stmt *loop) {
  if (loop->step > 0)
    return (Range){loop->begin, simplify_expr(a, facts, expr_offset(a, loop->end, -1)), loop->step};
  Expr *final = loop_value(a, loop, expr_offset(a, loop_trips(a, loop), -1));
  return (Range){simplify_expr(a, facts, final), loop->begin, -loop->step};
}

static void add_for(Builder b, Stmt *s) {
  ExprList bounds = in_symbols(&b, EXPRS(s->begin, s->end), "bound");
  struct ft_stmt loop = *s;
  loop.begin = bounds.at[0];
  loop.end = bounds.at[1];
  Item *item = add(&b, is_parallel(&b, s) ? ITEM_MAP : ITEM_FOR);
  item->begin = loop.begin;
  item->end = loop.end;
  item->range = range_of(b.arena, b.facts, &loop);
  b.home = item->kind == ITEM_MAP ? item : b.home;
  item->symbol = item->kind == ITEM_MAP ? tree_declare_parameter(b.tree, s->var, item)
                                        : tree_declare(b.tree, s->var, (ExprList){0}, b.home);
  b.facts = facts_in_item(b.arena, item);
  b.next_trip = new_label(&b);
  b.out = &item->body;
  add_list(b, s->body, b.out);
  add_label(&b, b.next_trip);
}

static void add_while(Builder b, Stmt *s) {
  b.after_loop = new_label(&b);
  b.next_trip = new_label(&b);
  Builder inside = within(b, &add(&b, ITEM_WHILE)->body);
  if (!s->test_after)
    add_unless(&inside, s->cond, b.after_loop);
  add_list(inside, s->body, inside.out);
  add_label(&inside, b.next_trip);
  add_list(inside, s->orelse, inside.out);
  if (s->test_after)
    add_unless(&inside, s->cond, b.after_loop);
  add_label(&b, b.after_loop);
}

static void add_if(Builder b, Stmt *s) {
  Item *item = add_branch(&b, s->cond);
  Facts *before = b.facts;
  b.facts = facts_assume(b.arena, before, item->value);
  add_list(b, s->body, &item->body);
  b.facts = facts_assume(b.arena, before, expr_not(b.arena, item->value));
  add_list(b, s->orelse, &item->orelse);
}

static void add_block(Builder b, Stmt *s) {
  Item *after = new_label(&b);
  if (s->exits)
    map_put(b.arena, b.exits, s->exits, after);
  add_list(b, s->body, b.out);
  add_label(&b, after);
}

static void add_library_call(Builder b, Stmt *s) {
  Item *item = add(&b, ITEM_LIBRARY);
  b.home = item;
  add_list(b, s->body, &item->body);
}

static void add_stmt(const Builder *b, Stmt *s) {
  switch (s->kind) {
  case FT_STMT_VAR_DEF:
    tree_declare(b->tree, s->var, in_symbols(b, s->index, "extent"), b->home);
    break;
  case FT_STMT_STORE:
  case FT_STMT_REDUCE_TO: add_write(b, s); break;
  case FT_STMT_FOR: add_for(*b, s); break;
  case FT_STMT_WHILE: add_while(*b, s); break;
  case FT_STMT_IF: add_if(*b, s); break;
  case FT_STMT_ASSERT: add_unless(b, s->cond, NULL); break;
  case FT_STMT_ASSUME: break;
  case FT_STMT_EVAL:
    if (s->value->kind == EXPR_CALL)
      add_tasklet(b, NULL, (ExprList){0}, s->value);
    break;
  case FT_STMT_MATMUL: add_library_call(*b, s); break;
  case FT_STMT_BREAK: add_goto(b, b->after_loop); break;
  case FT_STMT_CONTINUE: add_goto(b, b->next_trip); break;
  case FT_STMT_RETURN:
    if (s->value && !s->exits)
      add_tasklet(b, b->tree->result, (ExprList){0}, s->value);
    add_goto(b, s->exits ? map_get(b->exits, s->exits) : b->end);
    break;
  default: add_block(*b, s);
  }
}

static void add_list(Builder b, StmtList list, ItemList *out) {
  b.out = out;
  EACH (s, list) {
    b.stmt = s;
    add_stmt(&b, s);
  }
}

// Analysis took the subscripts of a flat array to stay within the rows that were recovered for it.
// As in compiled code, that is tested, and the unscheduled loops run if it is not so.
static void add_kernel(Builder b, Func *original) {
  Arena *a = b.arena;
  Func *scheduled = b.tree->func;
  Tags tags = {a, (int)max64(original->next_id, scheduled->next_id)};
  VarList recovered = {0};
  Expr *fits = expr_bool(a, true);
  for (int i = 0; i < original->buffers.count; i++) {
    const Buffer *buffer = &original->buffers.at[i];
    if (!buffer->recovered)
      continue;
    PUSH(a, recovered, buffer->var);
    EntryTest test = subscripts_within_extents(&tags, original, buffer);
    if (test.strays.count)
      PUSH(a, b.wild, buffer->var);
    add_list(b, test.scan, b.out);
    fits = simplify_expr(a, b.facts, expr_and(a, fits, test.holds));
  }
  Item *branch = expr_is(fits, true) ? NULL : add_branch(&b, fits);
  b.func = scheduled;
  add_list(b, scheduled->root->body, branch ? &branch->body : b.out);
  if (!branch)
    return;
  branch->is_entry_test = true;
  StmtList fallback = stmts_clone(&tags, original->root->body, NULL);
  b.func = func_with_body(a, original, fallback, tags.next_id);
  b.wild = recovered;
  add_list(b, fallback, &branch->orelse);
}

// A jump to the next item, as the final `return` is, needs no label.
static void end_list(const Builder *b) {
  int jumps = 0;
  if (b->out->count && LAST(*b->out)->kind == ITEM_GOTO)
    b->out->count--;
  EACH (item, items_flatten(b->arena, *b->out))
    jumps += item->label == b->end;
  if (jumps)
    add_label(b, b->end);
}

static void find_copies(Tree *t, ItemList list) {
  for (int i = 0; i < list.count; i++) {
    if (list.at[i]->kind == ITEM_MAP)
      list.at[i] = map_as_copy(t, list.at[i]);
    if (list.at[i]->kind != ITEM_COPY) {
      find_copies(t, list.at[i]->body);
      find_copies(t, list.at[i]->orelse);
    }
  }
}

void tree_build(Tree *t, Func *original, unsigned fp) {
  Builder b = {t, t->arena, .fp = fp, .facts = t->facts, .out = &t->items, .stmt = t->func->root};
  b.colliding = NEW(t->arena, Map);
  b.exits = NEW(t->arena, Map);
  b.end = new_label(&b);
  add_kernel(b, original);
  end_list(&b);
  EACH (item, items_flatten(t->arena, t->items))
    if (item->kind == ITEM_TASKLET || item->kind == ITEM_ASSIGN)
      leaf_find_accesses(t, item);
  find_copies(t, t->items);
}
