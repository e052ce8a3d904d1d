#include "cost/estimate.h"
#include "ast/walk.h"
#include "cost/nest.h"

#include <math.h>

// For a loop whose bounds come from memory: a row of a sparse matrix, or a size kept in a struct.
enum { TYPICAL_ROW = 24, TYPICAL_SIZE = 256, TYPICAL_PART = 64 };

static double estimate_op(Op op, double x, double y) {
  switch (op) {
  case FT_OP_ADD: return x + y;
  case FT_OP_SUB: return x - y;
  case FT_OP_MUL: return x * y;
  case FT_OP_DIV:
  case FT_OP_FLOOR_DIV: return y ? floor(x / y) : NAN;
  case FT_OP_CEIL_DIV: return y ? ceil(x / y) : NAN;
  case FT_OP_REM:
  case FT_OP_FLOOR_MOD: return (y - 1) / 2;
  case FT_OP_MIN: return fmin(x, y);
  case FT_OP_MAX: return fmax(x, y);
  case FT_OP_NEG: return -x;
  case FT_OP_ABS: return fabs(x);
  case FT_OP_SHL: return x * exp2(y);
  case FT_OP_SHR: return floor(x / exp2(y));
  case FT_OP_SELECT: return y;
  case FT_OP_CAST:
  case FT_OP_FIT: return x;
  default: return NAN;
  }
}

// Iterators take their values from the outside in, so that each is worked out once.
typedef struct {
  const Scenario *sc;
  int count;
  Var *iterators[MAX_STMT_DEPTH];
  double values[MAX_STMT_DEPTH];
} Point;

static double value_at(const Point *point, Expr *e) {
  if (e->kind == EXPR_CONST)
    return type_is_float(e->type) ? e->value.f : (double)e->value.i;
  if (e->kind == EXPR_OP)
    return estimate_op(e->op, value_at(point, e->args.at[0]),
                       e->args.count > 1 ? value_at(point, LAST(e->args)) : 0);
  if (e->kind != EXPR_SYMBOL && e->kind != EXPR_LOAD)
    return NAN;
  for (int i = 0; i < point->count; i++)
    if (point->iterators[i] == e->var)
      return point->values[i];
  const double *size = map_get(&point->sc->sizes, e->var);
  return size ? *size : NAN;
}

double estimate(const Scenario *sc, StmtList path, Expr *e) {
  Point point;
  point.sc = sc;
  point.count = 0;
  EACH (s, path) {
    if (s->kind != FT_STMT_FOR)
      continue;
    double last = value_at(&point, s->end) - (s->step > 0 ? 1 : -1);
    point.values[point.count] = floor((value_at(&point, s->begin) + last) / 2);
    point.iterators[point.count++] = s->var;
  }
  return value_at(&point, e);
}

static bool is_known(const Scenario *sc, Expr *e) {
  EACH (arg, e->args)
    if (!is_known(sc, arg))
      return false;
  if (e->kind == EXPR_LOAD) // of a struct's field, which has a size only if the user gave one
    return map_get(&sc->sizes, e->var);
  return e->kind != EXPR_SYMBOL || !map_get(&sc->guessed, e->var);
}

static bool is_guessed_quotient(const Scenario *sc, Expr *e) {
  return expr_is_op(e, FT_OP_DIV) && !is_known(sc, e->args.at[1]);
}

double estimate_trips(const Scenario *sc, StmtList path) {
  Stmt *loop = LAST(path);
  if (loop->kind != FT_STMT_FOR)
    return TYPICAL_ROW;
  Expr *span =
      linear_expr(sc->arena, linear_of(sc->arena, expr_sub(sc->arena, loop->end, loop->begin)));
  double trips = ceil(estimate(sc, SLICE(path, 0, path.count - 1), span) / (double)loop->step);
  // A quotient of two guesses, such as channels over heads, could come out as anything.
  if (!isnan(trips))
    return fmax(trips, is_guessed_quotient(sc, span) ? TYPICAL_PART : 1);
  EACH (outer, SLICE(path, 0, path.count - 1))
    if (outer->kind == FT_STMT_FOR &&
        (expr_uses(span, outer->var) || stmts_change(outer->body, span)))
      return TYPICAL_ROW;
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
  Stmt *def = buffer ? f->root : stmt_find_def(f->root, var);
  StmtList path = scenario_path(sc, def->tag->id);
  ExprList strides = buffer ? buffer->strides : dense_strides(sc->arena, def->index);
  double *values = NEW_ARRAY(sc->arena, double, var->rank);
  for (int d = var->rank - 1; d >= 0; d--) {
    values[d] = fabs(estimate(sc, path, strides.at[d]));
    if (isnan(values[d]))
      values[d] = TYPICAL_SIZE * (d + 1 < var->rank ? values[d + 1] : 1);
  }
  return values;
}

double estimate_footprint(const Scenario *sc, Stmt *s, Var *var) {
  Map bytes = {0};
  double total = 0;
  int depth = 0;
  EACH (outer, scenario_path(sc, s->tag->id))
    depth += outer->kind == FT_STMT_FOR && outer->tag->id != s->tag->id;
  EACH (loop, stmts_flatten(sc->arena, STMTS(s))) {
    const Nest *nest = loop->kind == FT_STMT_FOR && (!var || stmts_use(loop->body, var))
                           ? nest_of(sc, loop)
                           : NULL;
    if (!nest)
      continue;
    double spans[MAX_NEST_LOOPS];
    for (int l = 0; l < nest->count; l++)
      spans[l] = l + nest->hidden_loops < depth ? 1 : nest->loops[l].trips;
    EACH (stream, nest->streams) {
      double size = var && stream.var != var ? 0 : stream_extent(&stream, nest, spans).bytes;
      double before = (double)map_get_int(&bytes, stream.var);
      if (size > before) {
        total += size - before;
        map_put_int(sc->arena, &bytes, stream.var, (intptr_t)fmin(size, 1e18));
      }
    }
  }
  return total;
}

double op_cycles(Expr *e, bool on_vectors) {
  if (e->kind == EXPR_CALL)
    return on_vectors ? 300 : 20;
  if (op_info(e->op)->op_class == CLASS_MATH)
    return on_vectors ? 12 : 25;
  switch (e->op) {
  case FT_OP_DIV:
  case FT_OP_REM:
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV:
  case FT_OP_FLOOR_MOD:
    return type_is_float(e->type)              ? 4
           : e->args.at[1]->kind == EXPR_CONST ? 2
           : on_vectors                        ? 100
                                               : 7;
  case FT_OP_SQRT: return 5;
  case FT_OP_FMOD:
  case FT_OP_REMAINDER: return on_vectors ? 300 : 20;
  case FT_OP_FIT: return 0;
  case FT_OP_ADD:
  case FT_OP_SUB: // fuses with a product
    return expr_is_op(e->args.at[0], FT_OP_MUL) || expr_is_op(e->args.at[1], FT_OP_MUL) ? 0 : 0.5;
  default: return e->type == FT_I64 && !on_vectors ? 0.25 : 0.5;
  }
}

double expr_cycles(Expr *e, bool on_vectors) {
  if (!e || (e->kind != EXPR_OP && e->kind != EXPR_CALL))
    return 0;
  double cycles = op_cycles(e, on_vectors);
  EACH (arg, e->args)
    cycles += expr_cycles(arg, on_vectors);
  return cycles;
}

static bool count_load(void *count, Expr *e) {
  *(int *)count += e->kind == EXPR_LOAD && e->var->rank;
  return true;
}

static double cycles_along(const Scenario *sc, StmtList *path, Stmt *s, bool on_vectors) {
  PUSH(sc->arena, *path, s);
  int accesses = stmt_is_write(s) && s->var->rank ? 2 : 0;
  walk_own_exprs(&(Walker){.expr = count_load, .data = &accesses}, s);
  double cycles =
      fmax(expr_cycles(s->value, on_vectors) + expr_cycles(s->cond, on_vectors), accesses / 4.0);
  on_vectors |= s->marks.vector_width > 1;
  EACH (child, s->body)
    cycles += cycles_along(sc, path, child, on_vectors);
  EACH (child, s->orelse)
    cycles += cycles_along(sc, path, child, on_vectors) / 2;
  if (stmt_is_loop(s)) {
    int lanes = s->marks.vector_width
                    ? (int)fmin(s->marks.vector_width, target_lanes(sc->target, FT_F32))
                    : 1;
    cycles =
        ceil(estimate_trips(sc, *path) / lanes) * (loop_is_marked(s) ? cycles : fmax(cycles, 1));
  }
  path->count--;
  return cycles;
}

double estimate_cycles(const Scenario *sc, Stmt *s) {
  StmtList path = scenario_path(sc, s->tag->id);
  path.count--;
  return cycles_along(sc, &path, s, false);
}
