#include "autosched/estimate.h"
#include "ast/walk.h"
#include "autosched/site.h"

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
  const Auto *au;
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
  const double *size = map_get(&point->au->sizes, e->var);
  return size ? *size : NAN;
}

double estimate(const Auto *au, StmtList path, Expr *e) {
  Point point;
  point.au = au;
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

static bool is_known(const Auto *au, Expr *e) {
  EACH (arg, e->args)
    if (!is_known(au, arg))
      return false;
  if (e->kind == EXPR_LOAD) // of a struct's field, which has a size only if the user gave one
    return map_get(&au->sizes, e->var);
  return e->kind != EXPR_SYMBOL || !map_get(&au->guessed, e->var);
}

static bool is_guessed_quotient(const Auto *au, Expr *e) {
  return expr_is_op(e, FT_OP_DIV) && !is_known(au, e->args.at[1]);
}

double estimate_trips(const Auto *au, StmtList path) {
  Stmt *loop = LAST(path);
  if (loop->kind != FT_STMT_FOR)
    return TYPICAL_ROW;
  Expr *span =
      linear_expr(au->arena, linear_of(au->arena, expr_sub(au->arena, loop->end, loop->begin)));
  double trips = ceil(estimate(au, SLICE(path, 0, path.count - 1), span) / (double)loop->step);
  // A quotient of two guesses, such as channels over heads, could come out as anything.
  if (!isnan(trips))
    return fmax(trips, is_guessed_quotient(au, span) ? TYPICAL_PART : 1);
  EACH (outer, SLICE(path, 0, path.count - 1))
    if (outer->kind == FT_STMT_FOR &&
        (expr_uses(span, outer->var) || stmts_change(outer->body, span)))
      return TYPICAL_ROW;
  return TYPICAL_SIZE;
}

double loop_typical_trips(const Auto *au, Stmt *loop) {
  return estimate_trips(au, auto_path(au, loop->tag->id));
}

bool trips_are_known(const Auto *au, Stmt *loop) {
  return is_known(au, loop->begin) && is_known(au, loop->end);
}

double estimate_executions(const Auto *au, int id) {
  StmtList path = auto_path(au, id);
  double count = 1;
  for (int depth = 1; depth < path.count; depth++)
    if (stmt_is_loop(path.at[depth - 1]))
      count *= estimate_trips(au, SLICE(path, 0, depth));
  return count;
}

double *estimate_strides(const Auto *au, Var *var) {
  Func *f = auto_func(au);
  const Buffer *buffer = func_buffer(f, var);
  Stmt *def = buffer ? f->root : stmt_find_def(f->root, var);
  StmtList path = auto_path(au, def->tag->id);
  ExprList strides = buffer ? buffer->strides : dense_strides(au->arena, def->index);
  double *values = NEW_ARRAY(au->arena, double, var->rank);
  for (int d = var->rank - 1; d >= 0; d--) {
    values[d] = fabs(estimate(au, path, strides.at[d]));
    if (isnan(values[d]))
      values[d] = TYPICAL_SIZE * (d + 1 < var->rank ? values[d + 1] : 1);
  }
  return values;
}

double estimate_footprint(const Auto *au, Stmt *s, Var *var) {
  Map bytes = {0};
  double total = 0;
  int depth = 0;
  EACH (outer, auto_path(au, s->tag->id))
    depth += outer->kind == FT_STMT_FOR && outer->tag->id != s->tag->id;
  EACH (loop, stmts_flatten(au->arena, STMTS(s))) {
    const Site *site = loop->kind == FT_STMT_FOR && (!var || stmts_use(loop->body, var))
                           ? site_of(au, loop)
                           : NULL;
    if (!site)
      continue;
    double spans[MAX_SITE_LOOPS];
    for (int l = 0; l < site->count; l++)
      spans[l] = l + site->hidden_loops < depth ? 1 : site->loops[l].trips;
    EACH (stream, site->streams) {
      double size = var && stream.var != var ? 0 : stream_extent(&stream, site, spans).bytes;
      double before = (double)map_get_int(&bytes, stream.var);
      if (size > before) {
        total += size - before;
        map_put_int(au->arena, &bytes, stream.var, (intptr_t)fmin(size, 1e18));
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

static double cycles_along(const Auto *au, StmtList *path, Stmt *s, bool on_vectors) {
  PUSH(au->arena, *path, s);
  int accesses = stmt_is_write(s) && s->var->rank ? 2 : 0;
  walk_own_exprs(&(Walker){.expr = count_load, .data = &accesses}, s);
  double cycles =
      fmax(expr_cycles(s->value, on_vectors) + expr_cycles(s->cond, on_vectors), accesses / 4.0);
  on_vectors |= s->marks.vector_width > 1;
  EACH (child, s->body)
    cycles += cycles_along(au, path, child, on_vectors);
  EACH (child, s->orelse)
    cycles += cycles_along(au, path, child, on_vectors) / 2;
  if (stmt_is_loop(s)) {
    int lanes = s->marks.vector_width
                    ? (int)fmin(s->marks.vector_width, target_lanes(au->target, FT_F32))
                    : 1;
    cycles =
        ceil(estimate_trips(au, *path) / lanes) * (loop_is_marked(s) ? cycles : fmax(cycles, 1));
  }
  path->count--;
  return cycles;
}

double estimate_cycles(const Auto *au, Stmt *s) {
  StmtList path = auto_path(au, s->tag->id);
  path.count--;
  return cycles_along(au, &path, s, false);
}
