// Stores and reductions. Lanes that may meet in a cell take turns, in order, unless they are known
// to share one and their terms commute: then the terms are combined first.
#include "ast/structure.h"
#include "lower/translate/translate.h"

typedef struct {
  Stmt *stmt;
  Cells cells;
  LowExpr *value;
} Update;

static LowExpr *reduced(Lowerer *t, Stmt *s, LowExpr *old, LowExpr *value) {
  Arena *a = t->arena;
  LowExprList args = LOWS(lower_cast(t, value->type.scalar, old), value);
  // Not fused, or the freedom to regroup would extend to the product.
  if (s->marks.reduce == REDUCE_PRIVATE)
    return lower_cast(
        t, s->var->type,
        low_new(a, (struct LowExpr){LOW_OP, value->type, s->op, args, .is_sum = true}));
  return lower_cast(t, s->var->type, lower_op(t, s->op, args));
}

static Type bits_type(Type type) {
  return type_of_size(FT_KIND_UNSIGNED, ft_type_size(type));
}

static LowExpr *to_bits(Arena *a, LowExpr *x) {
  Type type = x->type.scalar;
  return type_is_float(type) ? low_bitcast(a, bits_type(type), x) : low_cast(a, bits_type(type), x);
}

static LowExpr *from_bits(Arena *a, Type type, LowExpr *bits) {
  return type_is_float(type) ? low_bitcast(a, type, bits) : low_cast(a, type, bits);
}

static void add_atomically(Lowerer *t, LowExpr *pointer, LowExpr *offset, LowExpr *term) {
  LowExpr *add = low_new(
      t->arena, (struct LowExpr){LOW_FETCH_ADD, term->type, .args = LOWS(pointer, offset, term)});
  put_stmt(t, (struct LowStmt){LOW_EVAL, .value = add});
}

// Tries until the cell still holds what its update was computed from. With `may_stand`, it stops
// at a value that the term does not change.
static void update_by_swaps(Lowerer *t, Stmt *s, const Cells *cells, LowExpr *term, LowExpr *first,
                            bool may_stand) {
  Arena *a = t->arena;
  Reg *guess = let_mutable(t, "guess", to_bits(a, first));
  LowStmtList outer = open_list(t);
  LowExpr *old = low_reg(a, guess),
          *next = to_bits(a, reduced(t, s, from_bits(a, cells->type, old), term));
  if (may_stand) {
    next = let_value(t, "next", next);
    put_break_if(t, low_binary(a, FT_OP_EQ, next, old));
  }
  LowExprList args = LOWS(cells->binding->value, cells->offset, old, next);
  LowExpr *seen =
      let_value(t, "seen", low_new(a, (struct LowExpr){LOW_COMPARE_SWAP, old->type, .args = args}));
  put_break_if(t, low_binary(a, FT_OP_EQ, seen, old));
  set_reg(t, guess, seen);
  put_stmt(t, (struct LowStmt){LOW_LOOP, .body = close_list(t, outer)});
}

// A card's atomic sum of floats takes subnormal numbers for 0. That is exact for a term of at least
// 2^-100: a subnormal cell is far below its last place, and no sum with it is subnormal. Smaller
// terms go by swaps, starting from -0, which every term but -0 changes.
static void add_float_on_card(Lowerer *t, Stmt *s, const Cells *cells, LowExpr *term) {
  Arena *a = t->arena;
  LowExpr *is_tiny = low_binary(a, FT_OP_LT, low_op(a, FT_OP_ABS, LOWS(term)),
                                low_const(a, FT_F32, (Value){.f = 0x1p-100}));
  LowStmtList outer = open_list(t);
  update_by_swaps(t, s, cells, term, low_const(a, FT_F32, op_neutral(FT_OP_ADD, FT_F32)), true);
  LowStmtList by_swaps = close_list(t, outer);
  outer = open_list(t);
  add_atomically(t, cells->binding->value, cells->offset, term);
  put_if(t, is_tiny, by_swaps, close_list(t, outer));
}

static void reduce_atomically(Lowerer *t, Stmt *s, Cells cells, LowExpr *value) {
  Type type = cells.type, term_type = value->type.scalar;
  cells.offset = let_value(t, "offset", cells.offset);
  t->lanes.needs_one = true;
  bool adds_floats = s->op == FT_OP_ADD && t->kernel && type == term_type && !type_is_half(type);
  bool adds_integers = s->op == FT_OP_ADD && type_is_integer(type) && type_is_integer(term_type);
  if (adds_floats && type == FT_F32) {
    add_float_on_card(t, s, &cells, let_value(t, "term", value));
  } else if (adds_floats || adds_integers) {
    add_atomically(t, cells.binding->value, cells.offset, low_cast(t->arena, type, value));
  } else {
    value = let_value(t, "term", value);
    update_by_swaps(t, s, &cells, value, read_cells(t, &cells),
                    s->op == FT_OP_MIN || s->op == FT_OP_MAX);
  }
}

static bool is_atomic(Stmt *s, const Cells *cells) {
  return s->marks.reduce == REDUCE_ATOMIC && !cells->binding->regs.count;
}

static bool writes_without_test(StmtList list, Var *var) {
  EACH (s, list)
    if ((stmt_is_write(s) && s->var == var) ||
        (s->kind != FT_STMT_IF && writes_without_test(s->body, var)))
      return true;
  return false;
}

// Steps see `if (x < a[i]) a[i] = x` as a reduction, which stores in every trip. But an argument in
// which C finds nothing to improve may be in read-only memory.
static bool may_be_read_only(Lowerer *t, Var *var) {
  StmtList source = t->module->source->root->body;
  return t->scheduled && var->kind == VAR_BUFFER && !writes_without_test(source, var) &&
         has_tested_extremum(t->arena, source, var);
}

static void write_update(Lowerer *t, Stmt *s, Cells cells, LowExpr *value) {
  Arena *a = t->arena;
  if (!may_be_read_only(t, s->var)) {
    write_cells(t, &cells, value, s->streaming);
    return;
  }
  value = let_value(t, "stored", low_cast(a, cells.type, value));
  LowExpr *differs = low_binary(a, FT_OP_NE, to_bits(a, value), to_bits(a, read_cells(t, &cells)));
  if (low_is_vector(differs))
    differs = low_any(a, low_and(a, t->lanes.mask, differs));
  LowStmtList outer = open_list(t);
  write_cells(t, &cells, value, s->streaming);
  put_if(t, differs, close_list(t, outer), (LowStmtList){0});
}

// For cells that no two lanes share.
static void update_cells(Lowerer *t, Stmt *s, Cells cells, LowExpr *value) {
  if (s->kind == FT_STMT_STORE) {
    write_update(t, s, cells, value);
  } else if (is_atomic(s, &cells)) {
    reduce_atomically(t, s, cells, value);
  } else {
    if (cells.offset)
      cells.offset = let_value(t, "at", cells.offset);
    write_update(t, s, cells, reduced(t, s, read_cells(t, &cells), value));
  }
}

static void update_lane(Lowerer *t, LowExpr *lane, void *data) {
  const Update *u = data;
  update_cells(t, u->stmt, cells_of_lane(t, &u->cells, lane),
               low_extract(t->arena, u->value, lane));
}

static void update_in_turn(Lowerer *t, Stmt *s, Cells cells, LowExpr *value) {
  if (cells_vary(&cells))
    cells.offsets = let_value(t, "offsets", cell_offsets(t, &cells));
  if (cells.offset)
    cells.offset = let_value(t, "at", cells.offset);
  cells.pattern = NULL;
  for_each_lane(t, update_lane, &(Update){s, cells, let_value(t, "terms", value)});
}

// Halves the vector until one lane is left.
static LowExpr *combine_lanes(Lowerer *t, Op op, LowExpr *terms) {
  Arena *a = t->arena;
  Type type = terms->type.scalar;
  terms = low_broadcast(a, terms, t->lanes.count);
  if (t->lanes.mask)
    terms = low_select(a, t->lanes.mask, terms, low_const(a, type, op_neutral(op, type)));
  if (op == FT_OP_OR)
    return low_any(a, terms);
  if (op == FT_OP_AND)
    return low_not(a, low_any(a, low_not(a, terms)));
  // A NaN is passed over only as the second operand.
  if (type_is_float(type) && (op == FT_OP_MIN || op == FT_OP_MAX))
    terms = low_binary(a, op, low_const(a, type, op_neutral(op, type)), terms);
  for (int half = t->lanes.count / 2; half; half /= 2) {
    terms = let_value(t, "halves", terms);
    terms = low_binary(a, op, low_slice(a, terms, 0, half), low_slice(a, terms, half, half));
  }
  return terms;
}

// An instruction that reduces can start from the cells, if each lane has its own.
static bool reduce_by_instruction(Lowerer *t, Stmt *s) {
  if (s->value->kind != EXPR_CALL || !s->value->callee->instruction ||
      s->value->type != s->var->type)
    return false;
  check_subscripts(t, s->var, s->index);
  Cells cells = locate_cells(t, s->var, s->index);
  if (!cells_are_distinct(t, &cells) || is_atomic(s, &cells))
    return false;
  write_cells(t, &cells, lower_instruction(t, s->value, read_cells(t, &cells)), false);
  return true;
}

void translate_reduce(Lowerer *t, Stmt *s) {
  if (reduce_by_instruction(t, s))
    return;
  LowExpr *value = lower_expr(t, s->value);
  check_subscripts(t, s->var, s->index);
  Cells cells = locate_cells(t, s->var, s->index);
  if (t->lanes.count == 1 || (cells_are_distinct(t, &cells) && !is_atomic(s, &cells)))
    update_cells(t, s, cells, value);
  else if (!cells_vary(&cells) && reduction_commutes(s, t->module->fp))
    update_cells(t, s, cells, combine_lanes(t, s->op, value));
  else
    update_in_turn(t, s, cells, value);
}

void translate_store(Lowerer *t, Stmt *s) {
  LowExpr *value = lower_expr(t, s->value);
  Binding *binding = binding_of(t, s->var);
  if (binding->placement && binding->placement->kind == AS_VALUE) {
    binding->value = let_value(t, s->var->name, value);
    return;
  }
  check_subscripts(t, s->var, s->index);
  Cells cells = locate_cells(t, s->var, s->index);
  if (cells_vary(&cells) || !low_is_vector(value))
    update_cells(t, s, cells, value);
  else
    update_in_turn(t, s, cells, value);
}
