// sort_body: orders the statements of a loop so that every dependence between two of them runs
// forward in the text, as vectors need. Those within a trip run forward already and still do, so
// this is legal.
//
// If there is no such order, each load of an array that the loop writes becomes a statement of its
// own. That breaks a cycle in which a trip reads a cell before a later one overwrites it.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"

#include <ft/serial.h>

enum { MOST_STATEMENTS = 64 }; // a bit for each

static void set_body(Step *step, Stmt *loop, StmtList body) {
  step_replace(step, loop, STMTS(stmt_with_body(step->arena, step_current(step, loop), body)));
}

static Var *declare_scalar(Step *step, const char *name, Type type, Stmt *near, StmtList *out) {
  Arena *a = step->arena;
  Var *var = var_new(a, VAR_LOCAL, format(a, "%s_%d", name, step->tags.next_id), type, 0);
  PUSH(a, *out, stmt_var_def(a, tag_hidden(&step->tags, near->tag), var, (ExprList){0}));
  return var;
}

// A scalar that is used for one thing and then for another would keep the two in order.
static StmtList rename_scalars(Step *step, Stmt *loop) {
  Arena *a = step->arena;
  StmtList done = {0}, rest = loop->body;
  while (rest.count) {
    Stmt *s = rest.at[0];
    rest = SLICE(rest, 1, rest.count);
    if (s->kind == FT_STMT_STORE && !s->var->rank && stmt_find_def(loop, s->var) &&
        stmts_write(done, s->var)) {
      struct ft_stmt store = *s;
      store.var = declare_scalar(step, s->var->name, s->var->type, s, &done);
      rest = stmts_redirect(a, rest, s->var, store.var, NULL, NULL);
      s = stmt_new(a, store);
    }
    PUSH(a, done, s);
  }
  return done;
}

// Only the first operand of a condition is sure to be evaluated.
static Expr *split_loads_of(Step *step, Stmt *loop, Stmt *s, Expr *e, StmtList *out) {
  Arena *a = step->arena;
  if (e->kind == EXPR_LOAD && e->args.count && stmts_write(loop->body, e->var)) {
    Var *var = declare_scalar(step, e->var->name, e->type, s, out);
    struct ft_stmt load = *stmt_store(a, tag_hidden(&step->tags, s->tag), var, (ExprList){0}, e);
    load.promises = s->promises;
    PUSH(a, *out, stmt_new(a, load));
    return expr_load(a, var, (ExprList){0});
  }
  if (e->kind != EXPR_OP)
    return e;
  bool is_lazy = e->op == FT_OP_SELECT || e->op == FT_OP_AND || e->op == FT_OP_OR;
  ExprList args = LIST_COPY(a, e->args);
  for (int i = 0; i < (is_lazy ? 1 : args.count); i++)
    args.at[i] = split_loads_of(step, loop, s, args.at[i], out);
  return expr_with_args(a, e, args);
}

static StmtList split_loads(Step *step, Stmt *loop) {
  StmtList body = {0};
  EACH (s, loop->body) {
    struct ft_stmt t = *s;
    if (stmt_is_write(s))
      t.value = split_loads_of(step, loop, s, s->value, &body);
    else if (s->kind == FT_STMT_IF)
      t.cond = split_loads_of(step, loop, s, s->cond, &body);
    PUSH(step->arena, body, stmt_new(step->arena, t));
  }
  return body;
}

typedef struct {
  StmtList defs, nodes;
  uint64_t needs[MOST_STATEMENTS]; // the nodes that must come before each
} Graph;

static int node_of(const Graph *g, Stmt *s) {
  for (int i = 0; i < g->nodes.count; i++)
    if (stmt_find(g->nodes.at[i], s->tag->id))
      return i;
  return -1;
}

static void add_edges(Step *step, Graph *g, DependenceQuery query) {
  EACH (d, dependences_list(step->scratch, &query, false)) {
    int source = node_of(g, d.source.stmt), sink = node_of(g, d.sink.stmt);
    if (source >= 0 && sink >= 0 && source != sink)
      g->needs[sink] |= (uint64_t)1 << source;
  }
}

static Graph graph_of(Step *step, Stmt *loop) {
  Graph g = {0};
  EACH (s, loop->body) {
    if (s->kind == FT_STMT_VAR_DEF)
      PUSH(step->arena, g.defs, s);
    else
      PUSH(step->scratch, g.nodes, s);
  }
  if (g.nodes.count > MOST_STATEMENTS)
    refuse(step, FT_LIMIT, loop, "the body has more than %d statements and loads", MOST_STATEMENTS);
  add_edges(step, &g, (DependenceQuery){step->func, loop, .one_trip = true, .fp = step->fp});
  DependenceQuery carried = carried_by(step->scratch, step->func, loop, step->fp);
  carried.ignore_reductions = true;
  add_edges(step, &g, carried);
  return g;
}

// Takes the first statement that is ready, each time. False if some never are.
static bool try_to_sort(Step *step, Stmt *loop) {
  Graph g = graph_of(step, step_current(step, loop));
  StmtList body = g.defs;
  uint64_t placed = 0;
  for (int count = 0; count < g.nodes.count; count++) {
    int i = 0;
    while (i < g.nodes.count && (placed >> i & 1 || g.needs[i] & ~placed))
      i++;
    if (i == g.nodes.count)
      return false;
    placed |= (uint64_t)1 << i;
    PUSH(step->arena, body, g.nodes.at[i]);
  }
  set_body(step, loop, body);
  return true;
}

static bool is_fixed(Stmt *s) {
  EACH (extent, s->kind == FT_STMT_VAR_DEF ? s->index : (ExprList){0})
    if (!expr_is_speculable(extent))
      return true;
  return stmts_contain_kind(STMTS(s), FT_STMT_ASSUME) || stmts_have_effects(STMTS(s)) ||
         stmts_jump_out(STMTS(s));
}

static void sort_body(Step *step) {
  Stmt *loop = step->args[0].stmt;
  EACH (s, loop->body)
    if (is_fixed(s))
      refuse(step, FT_UNSUPPORTED, s,
             "the body has an assertion, an assumption, a call or a declaration that must keep its "
             "place");
  require_testable(step, STMTS(loop));
  step_privatize(step, loop);
  set_body(step, loop, rename_scalars(step, step_current(step, loop)));
  if (try_to_sort(step, loop))
    return;
  set_body(step, loop, split_loads(step, step_current(step, loop)));
  if (!try_to_sort(step, loop))
    refuse(step, FT_UNPROVED, loop, "the statements of `%s` may depend on each other in a cycle",
           step_name(step, loop));
}

Primitive sort_body_step = {
    .name = "sort_body",
    .help =
        "Orders the statements of a loop, and its loads if need be, so that each depends only on "
        "earlier ones, also across iterations.",
    .params = {{"loop", ARG_LOOP}},
    .run = sort_body,
};

void ft_sort_body(ft_schedule *s, const char *loop) {
  APPLY(s, sort_body, {loop});
}
