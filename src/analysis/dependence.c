// The queries for dependences. A dependence is certain when the solver's point involves nothing
// that the model merely guesses at: no opaque term, no <While>, no jump.
#include "analysis/pairs.h"

#include "analysis/express.h"
#include "program/print.h"
#include "support/text.h"

// Distances beyond this count as unbounded. And once a dependence is known to be possible, only so
// many more pairs are searched for one that is certain.
enum { MAX_DISTANCE = 1 << 16, MAX_DOUBTFUL_PAIRS = 64 };

typedef struct {
  Arena *arena;
  const DependenceQuery *query;
  bool witnesses;
  DependenceList found;
  DistanceList distances;
} Findings;

static void run_query(Findings *findings, PairVisitor *visit) {
  const DependenceQuery *q = findings->query;
  SCRATCH(scratch, arena_context(findings->arena));
  Model *m = model_new(scratch, scratch, q->func, STMTS(q->within ? q->within : q->func->root));
  m->is_hurried = q->is_hurried;
  pairs_visit(m, q, visit, findings);
}

static DependenceEnd end_of(Arena *a, Instance *instance, const Solution *witness) {
  Site *site = instance->site;
  DependenceEnd end = {site->stmt, site->var, site->index, site->reads, site->writes};
  int count = 0;
  for (Frame *f = instance->frame; f; f = f->outer)
    count += f->trip && f->trip->expr;
  end.iterators = (VarList){NEW_ARRAY(a, Var *, count), count};
  end.iteration = witness ? NEW_ARRAY(a, int64_t, count) : NULL;
  for (Frame *f = instance->frame; f; f = f->outer) {
    if (!f->trip || !f->trip->expr)
      continue;
    end.iterators.at[--count] = f->link->stmt->var;
    if (witness)
      end.iteration[count] = solution_value(witness, affine_column(f->side->model->arena, f->trip));
  }
  return end;
}

static Dependence dependence_of(const Findings *findings, const Pair *pair,
                                const Solution *witness) {
  Site *source = pair->source->site, *sink = pair->sink->site;
  DependenceKind kind = !source->var      ? DEPENDENCE_EFFECT
                        : !source->writes ? DEPENDENCE_ANTI
                        : sink->reads     ? DEPENDENCE_FLOW
                                          : DEPENDENCE_OUTPUT;
  return (Dependence){witness ? FT_ILLEGAL : FT_UNPROVED,
                      kind,
                      source->var,
                      end_of(findings->arena, pair->source, witness),
                      end_of(findings->arena, pair->sink, witness),
                      sites_commute(source, sink, findings->query->fp)};
}

static void add_values(Arena *a, Dependence *d, const Pair *pair, const Solution *witness) {
  Func *f = pair->model->survey->func;
  d->param_values = NEW_ARRAY(a, int64_t, f->params.count);
  EACH (param, f->params) {
    for (int i = 0; i < witness->columns.count; i++) {
      Column *column = witness->columns.at[i];
      if (column->expr && expr_is_symbol(column->expr, param.var)) {
        d->param_values[d->params.count] = witness->values[i];
        PUSH(a, d->params, param.var);
      }
    }
  }
  d->cell = NEW_ARRAY(a, int64_t, d->source.index.count);
  for (int i = 0; i < d->source.index.count; i++)
    d->cell[i] = solution_value(witness, pair->source->index[i]);
}

static bool is_in_trip_of(Link *link, Stmt *loop) {
  while (link && (link->kind != LINK_TRIP || link->stmt != loop))
    link = link->outer;
  return link;
}

static const char *doubt_about_control(Arena *a, Instance *x) {
  if (x->site->any_cell)
    return format(a, "an address may lead to any cell of `%s`", x->site->var->name);
  for (Link *link = x->site->link; link; link = link->outer) {
    if (link->kind == LINK_TRIP && link->stmt->kind == FT_STMT_WHILE)
      return format(a, "the number of trips of `%s` is not known", print_stmt_head(a, link->stmt));
    if (link->kind == LINK_MAYBE && !is_in_trip_of(link, link->stmt))
      return format(a, "whether `%s` jumps is not known", print_stmt_head(a, link->stmt));
  }
  return NULL;
}

static const char *doubt_about_column(Arena *a, Model *m, Column *column) {
  Expr *e = column_expr(m, column);
  if (e->kind == EXPR_SYMBOL)
    return format(a, "one of them stands outside the loop over `%s`", e->var->name);
  return format(a, expr_reads_memory(e) ? "`%s` depends on data" : "`%s` is not affine",
                print_expr(a, e));
}

// A witness is easiest to follow, and to run, with no negative subscript.
static Solution find_witness(const Pair *pair) {
  Arena *a = pair->model->arena;
  Formula *natural = pair->formula;
  for (int d = 0; pair->source->index && d < pair->source->site->index.count; d++)
    natural = formula_and(a, natural, formula_le(a, affine_constant(0), pair->source->index[d]));
  Solution solution = model_solve(pair->model, natural);
  return solution.answer == ANSWER_YES ? solution : model_solve(pair->model, pair->formula);
}

static Dependence examine(const Findings *findings, const Pair *pair) {
  Arena *a = findings->arena;
  Solution witness = {0};
  const char *doubt = doubt_about_control(a, pair->source);
  if (!doubt)
    doubt = doubt_about_control(a, pair->sink);
  if (!doubt)
    witness = find_witness(pair);
  if (!doubt && witness.answer != ANSWER_YES)
    doubt = "the solver's budget ran out";
  if (!doubt && witness.doubtful)
    doubt = doubt_about_column(a, pair->model, witness.doubtful);
  Dependence d = dependence_of(findings, pair, doubt ? NULL : &witness);
  d.doubt = doubt;
  if (!doubt)
    add_values(a, &d, pair, &witness);
  return d;
}

static bool note_each(void *data, const Pair *pair) {
  Findings *findings = data;
  PUSH(findings->arena, findings->found,
       findings->witnesses ? examine(findings, pair) : dependence_of(findings, pair, NULL));
  return true;
}

static bool note_first(void *data, const Pair *pair) {
  note_each(data, pair);
  return false;
}

static bool note_until_certain(void *data, const Pair *pair) {
  Findings *findings = data;
  note_each(data, pair);
  return LAST(findings->found).status != FT_ILLEGAL && findings->found.count < MAX_DOUBTFUL_PAIRS;
}

Dependence dependence_find(Arena *a, const DependenceQuery *query) {
  Findings findings = {a, query, .witnesses = true};
  run_query(&findings, note_until_certain);
  if (!findings.found.count)
    return (Dependence){FT_OK};
  return LAST(findings.found).status == FT_ILLEGAL ? LAST(findings.found) : findings.found.at[0];
}

bool dependence_may_exist(Arena *a, const DependenceQuery *query) {
  Findings findings = {a, query};
  run_query(&findings, note_first);
  return findings.found.count > 0;
}

DependenceList dependences_list(Arena *a, const DependenceQuery *query, bool witnesses) {
  Findings findings = {a, query, witnesses};
  run_query(&findings, note_each);
  return findings.found;
}

DependenceQuery carried_by(Arena *a, Func *f, Stmt *loop, unsigned fp) {
  ExprList time = EXPRS(expr_symbol(a, loop->var));
  return (DependenceQuery){f,
                           loop,
                           .sources = loop->body,
                           .sinks = loop->body,
                           .test = TIMES_DIFFER,
                           .source_time = LIST_COPY(a, time),
                           .fp = fp};
}

static bool note_distance(void *data, const Pair *pair) {
  Findings *findings = data;
  Arena *a = findings->arena;
  Model *m = pair->model;
  int count = findings->query->source_time.count;
  Distance d = {dependence_of(findings, pair, NULL), NEW_ARRAY(a, int64_t, count),
                NEW_ARRAY(a, int64_t, count)};
  for (int i = 0; i < count; i++) {
    Affine ahead = affine_sub(m->arena, pair->sink_time[i], pair->source_time[i]);
    int64_t behind =
        model_maximum(m, pair->formula, affine_scale(m->arena, ahead, -1), MAX_DISTANCE);
    d.low[i] = behind == INT64_MAX || behind == INT64_MIN ? INT64_MIN : -behind;
    d.high[i] = model_maximum(m, pair->formula, ahead, MAX_DISTANCE);
  }
  PUSH(a, findings->distances, d);
  return true;
}

DistanceList dependence_distances(Arena *a, const DependenceQuery *query) {
  Findings findings = {a, query};
  run_query(&findings, note_distance);
  return findings.distances;
}
