#include "cost/estimate.h"
#include "arith/evaluate.h"
#include "ast/walk.h"

#include <math.h>
#include <string.h>

// For a loop whose bounds come from memory: a row of a sparse matrix, or a size kept in a struct.
enum { TYPICAL_ROW = 24, TYPICAL_LONGEST_ROW = 40, TYPICAL_SIZE = 256, TYPICAL_PART = 64 };

// Deeper minima and maxima are left to the evaluator, which needs both operands.
enum { SHALLOW = 8 };

static void find_local_sizes(const Scenario *sc);

static const double *size_of(const Scenario *sc, Var *var) {
  const double *size = map_get(&sc->sizes, var);
  if (size || var->kind != VAR_LOCAL)
    return size;
  find_local_sizes(sc);
  return map_get(&sc->findings->sizes, var);
}

static double typical_value(const TripValues *trip, Expr *e) {
  if (e->kind == EXPR_SYMBOL || e->kind == EXPR_LOAD) {
    for (int i = trip->count - 1; i >= 0; i--)
      if (trip->iterators[i] == e->var)
        return trip->values[i];
    const double *size = size_of(trip->sc, e->var);
    return size ? *size : NAN;
  }
  if (e->kind != EXPR_OP || e->depth > SHALLOW)
    return NAN;
  // An operand that is not known is taken to be the looser limit.
  if (e->op == FT_OP_MIN || e->op == FT_OP_MAX)
    return (e->op == FT_OP_MIN ? fmin : fmax)(trip_value(trip, e->args.at[0]),
                                              trip_value(trip, e->args.at[1]));
  if (trip->is_typical && (e->op == FT_OP_REM || e->op == FT_OP_FLOOR_MOD))
    return floor((trip_value(trip, e->args.at[1]) - 1) / 2);
  return NAN;
}

static bool look_up(const void *trip, Expr *e, Value *value) {
  double number = type_is_integer(e->type) ? typical_value(trip, e) : NAN;
  if (!(fabs(number) < 0x1p63))
    return false;
  value->i = (int64_t)number;
  return true;
}

double trip_value(const TripValues *trip, Expr *e) {
  return evaluate_real((Evaluator){look_up, trip}, e);
}

void trip_start(TripValues *trip, const Scenario *sc) {
  trip->sc = sc;
  trip->is_typical = false;
  trip->count = 0;
}

void trip_enter(TripValues *trip, Var *iterator, double value) {
  trip->iterators[trip->count] = iterator;
  trip->values[trip->count++] = value;
}

void trip_halfway(TripValues *trip, const Scenario *sc, StmtList path) {
  trip_start(trip, sc);
  trip->is_typical = true;
  EACH (s, path) {
    if (s->kind != FT_STMT_FOR)
      continue;
    double last = trip_value(trip, s->end) - (s->step > 0 ? 1 : -1);
    trip_enter(trip, s->var, floor((trip_value(trip, s->begin) + last) / 2));
  }
}

double estimate(const Scenario *sc, StmtList path, Expr *e) {
  TripValues trip;
  trip_halfway(&trip, sc, path);
  return trip_value(&trip, e);
}

static bool is_known(const Scenario *sc, Expr *e) {
  EACH (arg, e->args)
    if (!is_known(sc, arg))
      return false;
  if (e->kind == EXPR_LOAD)
    return size_of(sc, e->var) && !map_get(&sc->findings->guessed, e->var) &&
           !map_get(&sc->guessed, e->var);
  return e->kind != EXPR_SYMBOL || !map_get(&sc->guessed, e->var);
}

// So hints reach through `int side = shape->side`, and through the copy of a struct.
static void find_local_sizes(const Scenario *sc) {
  if (sc->findings->has_sizes)
    return;
  sc->findings->has_sizes = true;
  Arena *a = sc->arena;
  StmtList stores = {0};
  Map writes = {0};
  EACH (s, stmts_flatten(a, sc->func->root->body)) {
    if (!stmt_is_write(s) || s->var->kind != VAR_LOCAL || s->var->rank ||
        !type_is_integer(s->var->type))
      continue;
    map_put_int(a, &writes, s->var, map_get_int(&writes, s->var) + 1);
    PUSH(a, stores, s);
  }
  EACH (s, stores) {
    bool is_sole = s->kind == FT_STMT_STORE && map_get_int(&writes, s->var) == 1;
    TripValues outside;
    trip_start(&outside, sc);
    double value = is_sole ? trip_value(&outside, s->value) : NAN;
    if (isnan(value))
      continue;
    map_put(a, &sc->findings->sizes, s->var, MAKE(a, double, value));
    if (!is_known(sc, s->value))
      map_put(a, &sc->findings->guessed, s->var, s->var);
  }
}

static bool is_guessed_quotient(const Scenario *sc, Expr *e) {
  return expr_is_op(e, FT_OP_DIV) && !is_known(sc, e->args.at[1]);
}

typedef struct {
  const Scenario *sc;
  Var *iterator;
  double cells;
} Shortest;

static bool note_shortest(void *data, Expr *e) {
  Shortest *shortest = data;
  if (e->kind == EXPR_LOAD && e->args.count && expr_is_symbol(e->args.at[0], shortest->iterator)) {
    Expr *extent = func_extents(shortest->sc->func, e->var).at[0];
    if (extent && is_known(shortest->sc, extent))
      shortest->cells = fmin(shortest->cells, estimate(shortest->sc, (StmtList){0}, extent));
  }
  return true;
}

// The loop over the tiles of a row has fewer trips.
static double tile_size(Expr *span) {
  int64_t size;
  return expr_is_op(span, FT_OP_CEIL_DIV) && expr_is_int(span->args.at[1], &size) && size > 0
             ? (double)size
             : 1;
}

// The rows of a sparse matrix together pass once over the shortest array that they index.
static double row_length(const Scenario *sc, StmtList path, int rows) {
  Stmt *loop = LAST(path);
  Shortest shortest = {sc, loop->var, NAN};
  if (expr_reads_memory(loop->begin) && !expr_reads_memory(path.at[rows]->end))
    walk_stmts(&(Walker){.expr = note_shortest, .data = &shortest}, loop->body);
  if (isnan(shortest.cells))
    return TYPICAL_ROW;
  double count = 1;
  for (int depth = 0; depth <= rows; depth++)
    if (path.at[depth]->kind == FT_STMT_FOR && expr_uses(loop->begin, path.at[depth]->var))
      count *= estimate_trips(sc, SLICE(path, 0, depth + 1));
  return count > 1 ? fmax(round(shortest.cells / count), 1) : TYPICAL_ROW;
}

// A loop that has left the loop over some rows runs as far as the longest does, which the statement
// before it finds. Returns the length that this takes the maximum of, or null.
static Expr *scanned_length(const Scenario *sc, StmtList path, Expr *span) {
  StmtList siblings = stmt_siblings(path.at[path.count - 2], LAST(path));
  int at = INDEX_OF(siblings, LAST(path));
  EACH (s, stmts_flatten(sc->arena, SLICE(siblings, at > 0 ? at - 1 : 0, at)))
    if (s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_MAX && expr_uses(span, s->var))
      return s->value;
  return NULL;
}

static bool looks_ahead(Stmt *s) {
  return s->tag->derivation && !strcmp(s->tag->derivation, "look_ahead");
}

// A loop that counts up to a limit, and may leave early, is taken to go half of the way.
static double search_trips(const Scenario *sc, StmtList path) {
  Expr *test = LAST(path)->cond;
  while (expr_is_op(test, FT_OP_AND))
    test = test->args.at[0];
  bool counts = (expr_is_op(test, FT_OP_LT) || expr_is_op(test, FT_OP_LE)) &&
                test->args.at[0]->kind == EXPR_LOAD && !test->args.at[0]->args.count &&
                type_is_integer(test->args.at[0]->type) && is_known(sc, test->args.at[1]) &&
                stmts_jump_out(LAST(path)->body);
  return counts
             ? fmax(estimate(sc, SLICE(path, 0, path.count - 1), test->args.at[1]) / 2, TYPICAL_ROW)
             : TYPICAL_ROW;
}

// The step look_ahead shares a search between a loop over blocks and the original, which follows
// it.
static double while_trips(const Scenario *sc, StmtList path) {
  enum { TYPICAL_BLOCK = 32 };
  Stmt *loop = LAST(path);
  StmtList siblings = stmt_siblings(path.at[path.count - 2], loop);
  int at = INDEX_OF(siblings, loop);
  if (at > 0 && looks_ahead(siblings.at[at - 1]))
    return TYPICAL_ROW / 2.0;
  if (!looks_ahead(loop) || at + 1 == siblings.count || siblings.at[at + 1]->kind != FT_STMT_WHILE)
    return search_trips(sc, path);
  path = LIST_COPY(sc->arena, path);
  LAST(path) = siblings.at[at + 1];
  return fmax(search_trips(sc, path) / TYPICAL_BLOCK, 1);
}

double estimate_trips(const Scenario *sc, StmtList path) {
  Stmt *loop = LAST(path);
  if (loop->kind != FT_STMT_FOR)
    return path.count > 1 ? while_trips(sc, path) : TYPICAL_ROW;
  Expr *span =
      linear_expr(sc->arena, linear_of(sc->arena, expr_sub(sc->arena, loop->end, loop->begin)));
  double trips = ceil(estimate(sc, SLICE(path, 0, path.count - 1), span) / (double)loop->step);
  // A quotient of two guesses, such as channels over heads, could come out as anything.
  if (!isnan(trips))
    return fmax(trips, is_guessed_quotient(sc, span) ? TYPICAL_PART : 1);
  Expr *length = path.count > 1 ? scanned_length(sc, path, span) : NULL;
  if (length)
    return ceil(TYPICAL_LONGEST_ROW / tile_size(length) / tile_size(span));
  for (int depth = path.count - 2; depth > 0; depth--) {
    Stmt *outer = path.at[depth];
    if (outer->kind == FT_STMT_FOR &&
        (expr_uses(span, outer->var) || stmts_change(outer->body, span)))
      return ceil(row_length(sc, path, depth) / tile_size(span));
  }
  return TYPICAL_SIZE;
}

double loop_typical_trips(const Scenario *sc, Stmt *loop) {
  return estimate_trips(sc, scenario_path(sc, loop->tag->id));
}

bool trips_are_known(const Scenario *sc, Stmt *loop) {
  return is_known(sc, loop->begin) && is_known(sc, loop->end);
}

double estimate_executions(const Scenario *sc, int id) {
  StmtList path = scenario_path(sc, id);
  double count = 1;
  for (int depth = 1; depth < path.count; depth++)
    if (stmt_is_loop(path.at[depth - 1]))
      count *= estimate_trips(sc, SLICE(path, 0, depth));
  return count;
}

double *estimate_strides(const Scenario *sc, Var *var) {
  Func *f = sc->func;
  const Buffer *buffer = func_buffer(f, var);
  StmtList path = buffer ? (StmtList){0} : scenario_path_to_def(sc, var);
  ExprList strides = buffer ? buffer->strides : dense_strides(sc->arena, LAST(path)->index);
  double *values = NEW_ARRAY(sc->arena, double, var->rank);
  for (int d = var->rank - 1; d >= 0; d--) {
    values[d] = fabs(estimate(sc, path, strides.at[d]));
    if (isnan(values[d]))
      values[d] = TYPICAL_SIZE * (d + 1 < var->rank ? values[d + 1] : 1);
  }
  return values;
}

double *estimate_extents(const Scenario *sc, Var *var) {
  const Buffer *buffer = func_buffer(sc->func, var);
  StmtList path = buffer ? (StmtList){0} : scenario_path_to_def(sc, var);
  ExprList extents = buffer ? buffer->extents : LAST(path)->index;
  double *values = NEW_ARRAY(sc->arena, double, var->rank);
  for (int d = 0; d < var->rank; d++)
    values[d] = fmin(estimate(sc, path, extents.at[d]), INFINITY);
  return values;
}
