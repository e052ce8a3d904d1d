// A loop's body as a graph for the modulo scheduler. Each statement of the body is an operation,
// whatever is nested in it. Every dependence between two of them is an edge, at its least distance.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/loops/pipeline.h"
#include "schedule/rewrite/loop_bounds.h"
#include "support/number.h"

#include <stdlib.h>

enum { MAX_PIPELINE_OPERATIONS = 256 };

typedef struct {
  Step *step;
  Stmt *loop, *user;
  StmtList *out;
} Splitter;

static bool is_early_load(const Splitter *s, Expr *e) {
  return e->kind == EXPR_LOAD && e->type != FT_POINTER && e->args.count &&
         !stmts_write(s->loop->body, e->var) && !stmt_find_def(s->loop, e->var) &&
         (expr_uses(e, s->loop->var) || stmts_change(s->loop->body, e) ||
          expr_reads_memory(LAST(e->args)));
}

// Only loads that the statement always makes are taken out of it.
static Expr *split_loads(Splitter *s, Expr *e, bool is_whole_value) {
  Arena *a = s->step->arena;
  if (e->kind == EXPR_ADDRESS || !e->args.count)
    return e;
  bool is_lazy = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  ExprList args = LIST_COPY(a, e->args);
  for (int i = 0; i < (is_lazy ? 1 : args.count); i++)
    args.at[i] = split_loads(s, args.at[i], false);
  bool is_early = is_early_load(s, e);
  e = expr_with_args(a, e, args);
  if (!is_early || is_whole_value)
    return e;
  const char *name = format(a, "%s_%d", e->var->name, s->out->count);
  Var *value = var_new(a, VAR_LOCAL, step_fresh_name(s->step, name), e->type, 0);
  Tags *tags = &s->step->tags;
  PUSH(a, *s->out, stmt_var_def(a, tag_hidden(tags, s->user->tag), value, (ExprList){0}));
  PUSH(a, *s->out, stmt_store(a, tag_hidden(tags, s->user->tag), value, (ExprList){0}, e));
  return expr_load(a, value, (ExprList){0});
}

static Stmt *with_loads_apart(Step *step, Stmt *loop) {
  Arena *a = step->arena;
  StmtList body = {0};
  EACH (s, loop->body) {
    if (stmt_is_write(s)) {
      Splitter splitter = {step, loop, s, &body};
      struct ft_stmt rest = *s;
      bool is_load = s->kind == FT_STMT_STORE && !s->index.count && stmt_find_def(loop, s->var);
      rest.value = split_loads(&splitter, s->value, is_load);
      s = stmt_new(a, rest);
    }
    PUSH(a, body, s);
  }
  loop = stmt_with_body(a, loop, body);
  step_replace(step, loop, STMTS(loop));
  return loop;
}

// The longest chain of operators in it, and the slowest kind among them.
typedef enum { COST_INTEGER, COST_FLOAT, COST_DIVIDE, COST_CALL } Cost;

static int chain_length(Expr *e, Cost *cost) {
  if (!e || (e->kind != EXPR_OP && e->kind != EXPR_CALL))
    return 0;
  Cost own = type_is_float(e->type) ? COST_FLOAT : COST_INTEGER;
  if (e->kind == EXPR_CALL || op_info(e->op)->op_class == CLASS_MATH)
    own = COST_CALL;
  else if (e->op == FT_OP_DIV || e->op == FT_OP_SQRT)
    own = COST_DIVIDE;
  *cost = own > *cost ? own : *cost;
  int longest = 0;
  EACH (arg, e->args)
    longest = (int)max64(longest, chain_length(arg, cost));
  return longest + 1;
}

static bool only_copies(Arena *a, Stmt *s) {
  EACH (inner, stmts_flatten(a, STMTS(s)))
    if (inner->value && (inner->kind != FT_STMT_STORE || inner->value->kind != EXPR_LOAD))
      return false;
  return true;
}

// Its type, in the names of the host's model.
static const char *type_of(Arena *a, Stmt *s) {
  static const char *const names[] = {"Integer", "Float", "Divide", "Call"};
  if (stmts_contain_kind(STMTS(s), FT_STMT_FOR) || stmts_contain_kind(STMTS(s), FT_STMT_WHILE))
    return only_copies(a, s) ? "GatherToLDS" : "Loop";
  if (!stmt_is_write(s))
    return names[COST_FLOAT];
  if (s->kind == FT_STMT_STORE && s->value->kind == EXPR_LOAD && !s->index.count) {
    EACH (subscript, s->value->args)
      if (expr_reads_memory(subscript))
        return "Gather";
    return s->value->args.count ? "ReadGlobal" : names[COST_INTEGER];
  }
  Cost cost = COST_INTEGER;
  return chain_length(stmt_stored_value(a, s), &cost) ? names[cost] : "WriteGlobal";
}

static const char *name_of(Arena *a, Stmt *s, int number) {
  if (s->tag->labels.count)
    return s->tag->labels.at[0];
  if (s->tag->hidden && s->kind == FT_STMT_STORE && s->value->kind == EXPR_LOAD)
    return format(a, "read_%s_%d", s->value->var->name, number);
  VarList written = vars_written(a, STMTS(s));
  return format(a, "write_%s_%d", written.count ? LAST(written)->name : "nothing", number);
}

// The least distances from one operation to another, plus 1; 0 if there is no such dependence.
typedef struct {
  int flow, other;
} Link;

static void note_distance(Link *link, const Distance *d, Stmt *loop, bool runs_forward) {
  if (!runs_forward && d->high[0] <= 0)
    return;
  int64_t trips = max64(d->low[0], 0) / llabs(loop->step);
  int least = 1 + (int)min64(max64(trips, !runs_forward), MAX_DELAY);
  int *known = d->dependence.source.writes && d->dependence.sink.reads ? &link->flow : &link->other;
  *known = *known ? (int)min64(*known, least) : least;
}

static Link *find_links(Step *step, const Pipeline *p) {
  Arena *a = step->scratch;
  int count = p->operations.count;
  int *owner = NEW_ARRAY(a, int, step->tags.next_id); // of each statement, plus 1
  for (int i = 0; i < count; i++)
    EACH (s, stmts_flatten(a, SLICE(p->operations, i, i + 1)))
      owner[s->tag->id] = i + 1;
  Link *links = NEW_ARRAY(a, Link, count * count);
  DependenceQuery query = {step->func, p->loop, .source_time = EXPRS(loop_time(a, p->loop))};
  EACH (d, dependence_distances(a, &query)) {
    int from = owner[d.dependence.source.stmt->tag->id] - 1;
    int to = owner[d.dependence.sink.stmt->tag->id] - 1;
    if (from >= 0 && to >= 0)
      note_distance(&links[from * count + to], &d, p->loop, from < to);
  }
  return links;
}

// A statement that chains several operators has its result later than its type alone says.
static int delay_of(Arena *a, const Pipeline *p, int operation) {
  Stmt *s = p->operations.at[operation];
  Cost cost = COST_INTEGER;
  int length = stmt_is_write(s) ? chain_length(stmt_stored_value(a, s), &cost) : 1;
  int delay = p->graph->operations.at[operation].class->delay;
  return (int)min64(cost <= COST_FLOAT ? max64(length, 1) * delay : delay, MAX_DELAY);
}

// A delay of 0 is enough to keep an order: within a cycle, older iterations run first, and the
// statements of one iteration run as they were written.
static void add_edges(Step *step, const Pipeline *p) {
  int count = p->operations.count;
  const Link *link = find_links(step, p);
  for (int from = 0; from < count; from++) {
    int delay = delay_of(step->scratch, p, from);
    for (int to = 0; to < count; to++, link++) {
      if (link->flow == 1)
        modulo_add_user(p->graph, from, to, (Place){0});
      if (link->flow > 1 || (link->flow && delay > p->graph->operations.at[from].class->delay))
        modulo_add_edge(p->graph, (ModuloEdge){from, to, delay, link->flow - 1}, (Place){0});
      if (link->other && (!link->flow || link->other < link->flow))
        modulo_add_edge(p->graph, (ModuloEdge){from, to, 0, link->other - 1}, (Place){0});
    }
  }
}

Pipeline pipeline_analyse(Step *step, Stmt *loop) {
  Arena *a = step->scratch;
  require_testable(step, STMTS(loop));
  step_privatize(step, loop);
  Pipeline p = {with_loads_apart(step, step_current(step, loop)),
                .graph = modulo_new(a, machine_shipped(a, "host"))};
  EACH (s, p.loop->body) {
    if (s->kind == FT_STMT_VAR_DEF) {
      PUSH(a, p.locals, s);
    } else if (s->kind != FT_STMT_ASSUME) {
      if (p.operations.count == MAX_PIPELINE_OPERATIONS)
        refuse(step, FT_LIMIT, loop, "the body has more than the limit of %d operations",
               MAX_PIPELINE_OPERATIONS);
      modulo_add_operation(p.graph,
                           (ModuloOperation){name_of(a, s, p.operations.count), type_of(a, s)});
      PUSH(a, p.operations, s);
    }
  }
  if (!p.operations.count)
    refuse(step, FT_INVALID, loop, "the loop's body does nothing");
  add_edges(step, &p);
  return p;
}
