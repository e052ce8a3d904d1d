#include "arith/digits.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "cost/nest_reader.h"
#include "cost/operators.h"
#include "support/number.h"

#include <math.h>

// A local that is declared or set anew inside some loops is a different one in each of their trips.
static void note_locals(NestReader *r, StmtList list, LoopSet around) {
  EACH (s, list) {
    if (s->kind == FT_STMT_VAR_DEF && s->var->rank)
      map_put_int(r->sc->arena, &r->scalars, s->var, around);
    if (s->kind == FT_STMT_STORE && s->var->kind == VAR_LOCAL && !s->var->rank) {
      LoopSet set = s->value->kind == EXPR_CONST || !type_is_integer(s->var->type)
                        ? around
                        : varies_with(r, s->value);
      map_put_int(r->sc->arena, &r->scalars, s->var, map_get_int(&r->scalars, s->var) | set);
    }
    if (s->kind != FT_STMT_FOR) {
      note_locals(r, s->body, around);
      note_locals(r, s->orelse, around);
    }
  }
}

static void add_work(NestReader *r, Work work) {
  Nest *nest = r->nest;
  for (int i = 0; i < nest->work.count; i++) {
    if (nest->work.at[i].varies == work.varies && nest->work.at[i].is_address == work.is_address) {
      nest->work.at[i].cycles.scalar += work.cycles.scalar;
      nest->work.at[i].cycles.vector += work.cycles.vector;
      return;
    }
  }
  PUSH(r->sc->arena, nest->work, work);
}

// Indexes say nothing of how many lanes the data needs.
static void note_type(Nest *nest, Type type) {
  bool wider = ft_type_size(type) > ft_type_size(nest->type);
  if (type_is_float(type) ? wider || !type_is_float(nest->type)
                          : wider && !type_is_float(nest->type))
    nest->type = type;
}

// The divisions that give a flat subscript its row and column are never made.
static ExprList as_computed(const NestReader *r, Var *var, ExprList index) {
  const Buffer *buffer = func_buffer(r->sc->func, var);
  return buffer ? join_digits(r->sc->arena, index, buffer->strides) : index;
}

static void read_expr(NestReader *r, Expr *e, bool in_subscript) {
  if (!e || !e->args.count || exprs_have(r->seen, e))
    return;
  if (r->seen.count < 256)
    PUSH(r->sc->arena, r->seen, e);
  if (e->kind == EXPR_LOAD) {
    Stream *stream = stream_for(r, e->var, e->args);
    stream->loads++;
    stream->reduces = false;
  } else if (e->kind != EXPR_ADDRESS && (!in_subscript || op_divides(e->op))) {
    add_work(r, (Work){varies_with(r, e), op_cost(e), in_subscript});
    r->nest->stays_scalar |= e->kind == EXPR_CALL || op_info(e->op)->op_class == CLASS_MATH;
  }
  if (!in_subscript && (e->kind == EXPR_LOAD || e->type != FT_I64))
    note_type(r->nest, e->type);
  EACH (arg, e->kind == EXPR_LOAD ? as_computed(r, e->var, e->args) : e->args)
    read_expr(r, arg, in_subscript || e->kind == EXPR_LOAD);
}

static LoopSet dense_in_result(NestReader *r, Var *sum) {
  EACH (s, stmts_flatten(r->sc->arena, STMTS(r->outermost)))
    if (stmt_is_write(s) && s->index.count && expr_uses(s->value, sum))
      return varies_with(r, LAST(s->index));
  return ~0U;
}

static void read_write(NestReader *r, Stmt *s) {
  Nest *nest = r->nest;
  LoopSet varies = varies_with(r, expr_load(r->sc->arena, s->var, s->index));
  if (s->var->rank) {
    Stream *stream = stream_for(r, s->var, s->index);
    stream->stores++;
    stream->is_streamed |= s->streaming;
    stream->loads += s->kind == FT_STMT_REDUCE_TO;
    stream->reduces &= s->kind == FT_STMT_REDUCE_TO;
    note_type(nest, s->var->type);
  }
  if (s->kind != FT_STMT_REDUCE_TO)
    return;
  PUSH(r->sc->arena, nest->sums,
       (Sum){s->var, varies, s->var->rank ? 0 : dense_in_result(r, s->var)});
  nest->has_float_sum |= type_is_float(s->value->type);
  nest->stays_scalar |= type_is_float(s->value->type) &&
                        (s->op == FT_OP_MIN || s->op == FT_OP_MAX) &&
                        !has_loop(varies, nest->count - 1);
  Expr *term = expr_is_op(s->value, FT_OP_NEG) ? s->value->args.at[0] : s->value;
  double cycles = s->op == FT_OP_ADD && expr_is_op(term, FT_OP_MUL) ? 0 : core_costs.simple.vector;
  add_work(r, (Work){varies | varies_with(r, s->value), {cycles, cycles}});
}

// Lowering clears tests of linear bounds out of whole tiles, and no others.
static bool is_irregular(Expr *test) {
  EACH (arg, test->args)
    if (is_irregular(arg))
      return true;

  return test->kind == EXPR_LOAD || expr_is_op(test, FT_OP_SELECT);
}

// Such a test costs something only at the edges.
static bool tests_borders(const NestReader *r, Expr *test) {
  if (expr_is_op(test, FT_OP_AND) || expr_is_op(test, FT_OP_OR) || expr_is_op(test, FT_OP_NOT))
    return tests_borders(r, test->args.at[0]) && tests_borders(r, LAST(test->args));
  if (test->kind != EXPR_OP || test->op < FT_OP_LT || test->op > FT_OP_GE)
    return false;
  EACH (side, test->args) {
    if (side->type != FT_I64)
      return false;
    EACH (term, linear_of(r->sc->arena, side).terms)
      if (term.atom->kind != EXPR_SYMBOL && varies_with(r, term.atom))
        return false;
  }
  return !is_irregular(test);
}

static void note_masked_streams(NestReader *r, Stmt *branch) {
  for (int i = 0; i < r->nest->streams.count; i++) {
    Stream *stream = &r->nest->streams.at[i];
    Var *var = stream->var;
    if (var->kind == VAR_BUFFER &&
        (stream->stores ? stmts_write(branch->body, var) != stmts_write(branch->orelse, var)
                        : stmts_read(STMTS(branch), var) && !expr_uses(branch->cond, var)))
      stream->masked |= varies_with(r, branch->cond);
  }
}

static void read_stmts(NestReader *r, StmtList list) {
  EACH (s, list) {
    if (s->kind == FT_STMT_FOR || s->kind == FT_STMT_VAR_DEF)
      continue;
    if (!stmts_contain_kind(STMTS(s), FT_STMT_FOR))
      PUSH(r->sc->arena, r->nest->stmts, s);
    EACH (subscript, s->var ? as_computed(r, s->var, s->index) : s->index)
      read_expr(r, subscript, true);
    read_expr(
        r, s->op == FT_OP_ADD && expr_is_op(s->value, FT_OP_NEG) ? s->value->args.at[0] : s->value,
        false);
    if (s->cond && tests_borders(r, s->cond))
      r->nest->borders |= varies_with(r, s->cond);
    else
      read_expr(r, s->cond, false);

    if (stmt_is_write(s))
      read_write(r, s);
    read_stmts(r, s->body);
    read_stmts(r, s->orelse);
    if (s->kind == FT_STMT_IF && is_irregular(s->cond))
      note_masked_streams(r, s);
  }
}

static bool spans_rows(const Nest *nest) {
  EACH (stream, nest->streams)
    for (int d = 0; d < stream.var->rank; d++)
      if (stream.dims[d].coefficients[nest->count - 2] != 0 &&
          stream.dims[d].high > stream.dims[d].low)
        return true;
  return false;
}

static void note_overlap_of_rows(NestReader *r) {
  Arena *a = r->sc->arena;
  Nest *nest = r->nest;
  Stmt *row = nest->loops[nest->count - 2].stmt;
  LoopSet both = 3U << (nest->count - 2);
  ExprList values = {0};
  EACH (e, r->seen)
    if ((varies_with(r, e) & both) == both && expr_reads_memory(e) && !stmts_change(row->body, e))
      PUSH(a, values, simplify_expr(a, NULL, e));
  Expr *next = expr_add(a, expr_symbol(a, row->var), expr_int(a, row->step));
  EACH (e, values) {
    if (!exprs_have(values, simplify_expr(a, NULL, expr_substitute(a, e, row->var, next))))
      continue;
    nest->rows_overlap = true;
    if (e->kind == EXPR_LOAD)
      stream_for(r, e->var, e->args)->shared_loads++;
    else
      nest->shared_cycles += op_cost(e).vector;
  }
}

static void add_loop(NestReader *r, StmtList path) {
  Arena *a = r->sc->arena;
  Stmt *s = LAST(path);
  NestLoop *loop = &r->nest->loops[r->nest->count++];
  *loop = (NestLoop){s, estimate_trips(r->sc, path), trips_are_known(r->sc, s),
                     loop_max_trips(a, NULL, s)};
  loop->bounds = varies_with(r, s->begin) | varies_with(r, s->end);
  loop->bounds_load = loop->bounds && (expr_reads_memory(s->begin) || expr_reads_memory(s->end));
  loop->has_sibling_loops = outermost_loops(a, s->body).count > 1;
  loop->kind = LOOP_SERIAL;
  EACH (child, s->body) {
    loop->has_others |= child->kind != FT_STMT_FOR && child->kind != FT_STMT_VAR_DEF;
    if (child->kind == FT_STMT_VAR_DEF && child->var->rank)
      loop->array_bytes +=
          fmax(estimate(r->sc, path, child->index.at[0]) * estimate_strides(r->sc, child->var)[0],
               1) *
          (double)ft_type_size(child->var->type);
  }
  loop->has_others |= loop->has_sibling_loops;
  note_locals(r, s->body, (1U << r->nest->count) - 1);
}

// C promotes narrow integers, but lowering narrows much of that work again. A sum of 64 bits may
// take two registers.
static Type integer_lane_type(const Nest *nest) {
  size_t widest = nest->streams.count ? 1 : 4;
  EACH (stream, nest->streams)
    widest = max64(widest, ft_type_size(stream.var->type));
  EACH (sum, nest->sums)
    widest = max64(widest, min64(ft_type_size(sum.var->type), 4));
  // Bytes are packed and interleaved best in whole 16-byte registers.
  EACH (stream, nest->streams)
    if (widest < 8 && stream.stores && ft_type_size(stream.var->type) == 1 && widest > 1)
      return FT_I16;
  return type_of_size(FT_KIND_SIGNED, widest);
}

Nest *nest_of(const Scenario *sc, Stmt *loop) {
  Nest *nest = NEW(sc->arena, Nest);
  NestReader r = {sc, nest};
  StmtList path = scenario_path(sc, loop->tag->id);
  r.facts = facts_inside(sc->arena, facts_at(sc->arena, path), loop, false);
  trip_halfway(&r.middle, sc, path);
  int loops = 0;
  EACH (s, path)
    loops += s->kind == FT_STMT_FOR;
  nest->hidden_loops = loops > MAX_NEST_LOOPS ? loops - MAX_NEST_LOOPS : 0;
  for (int depth = 0, skip = nest->hidden_loops; depth < path.count; depth++)
    if (path.at[depth]->kind == FT_STMT_FOR && skip-- <= 0)
      add_loop(&r, SLICE(path, 0, depth + 1));
  EACH (s, path)
    if (s->kind == FT_STMT_IF && is_irregular(s->cond))
      nest->guards |= varies_with(&r, s->cond);
  r.outermost = nest->count ? nest->loops[0].stmt : loop;
  SCRATCH(scratch, arena_context(sc->arena)); // these grow with the loops beside this one
  r.written = vars_written(scratch, STMTS(r.outermost));
  for (int l = 0; l < nest->count; l++)
    EACH (var, l ? vars_written(scratch, nest->loops[l].stmt->body) : r.written)
      map_put_int(scratch, &r.writing_loops, var, l + 1);
  nest->executions = estimate_executions(sc, r.outermost->tag->id);
  nest->is_innermost = !stmts_contain_kind(loop->body, FT_STMT_FOR);
  if (loop->kind == FT_STMT_WHILE)
    read_expr(&r, loop->cond, false);
  read_stmts(&r, loop->body);
  if (nest->count > 1 && nest->is_innermost && spans_rows(nest))
    note_overlap_of_rows(&r);
  if (!type_is_float(nest->type))
    nest->type = integer_lane_type(nest);
  return nest->stmts.count ? nest : NULL;
}

// In a factorisation, a product reads one part of the matrix and sums into another.
static void find_unwritten_parts(const Scenario *sc, Nest *nest, Var *var) {
  int writing = nest->count;
  while (writing > 0 && loads_avoid_sums(sc, nest->loops[writing - 1].stmt, var))
    writing--;
  for (Stream *stream = nest->streams.at; stream < nest->streams.at + nest->streams.count; stream++)
    if (stream->var == var && !stream->stores)
      stream->writing_loops = writing;
}

static bool is_also_loaded(const Nest *nest, Var *var) {
  EACH (stream, nest->streams)
    if (stream.var == var && !stream.stores)
      return true;
  return false;
}

void nest_classify(const Scenario *sc, Nest *nest) {
  EACH (sum, nest->sums)
    if (nest->count > 2 && is_also_loaded(nest, sum.var))
      find_unwritten_parts(sc, nest, sum.var);
  for (int l = 0; l < nest->count; l++) {
    NestLoop *loop = &nest->loops[l];
    // A recurrence through the loops beside this nest is as good as one through the nest itself.
    bool is_held =
        loop->has_sibling_loops && loop_kind(sc, loop->stmt, (StmtList){0}) == LOOP_SERIAL;
    loop->kind = is_held ? LOOP_SERIAL : loop_kind(sc, loop->stmt, nest->stmts);
    loop->free_from = l;
    while (loop->kind == LOOP_FREE && loop->free_from > 0) {
      const NestLoop *outer = &nest->loops[loop->free_from - 1];
      if (has_loop(loop->bounds, loop->free_from - 1) || outer->array_bytes ||
          (outer->kind == LOOP_SERIAL &&
           !loop_stays_free(sc, loop->stmt, outer->stmt, nest->stmts)))
        break;
      loop->free_from--;
    }
  }
}
