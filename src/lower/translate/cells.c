// Turns subscripts into a flat offset, in 64 bits, and finds how it varies over the lanes.
#include "arith/digits.h"
#include "lower/device/hooks.h"
#include "lower/translate/addresses.h"
#include "support/number.h"
#include "support/text.h"

// Offsets between lanes up to this are kept as constants.
enum { LARGEST_PATTERN = 1 << 20 };

Type memory_type(Type type) {
  return type == FT_BOOL ? FT_U8 : type;
}

// If x is a multiple of g, which divides d, then (x + y) / d is x / d for 0 <= y < g. So a vector
// that starts on a block of a split dimension stays inside it.
static Expr *lift_lane_from_division(const Rewriter *r, Expr *e) {
  Lowerer *t = r->data;
  Arena *a = t->arena;
  int64_t divisor, stride;
  Expr *rest;
  if (e->type != FT_I64 || !(expr_is_op(e, FT_OP_FLOOR_DIV) || expr_is_op(e, FT_OP_FLOOR_MOD)) ||
      !expr_is_int(e->args.at[1], &divisor) || divisor <= 0 ||
      !expr_is_linear_in(a, e->args.at[0], t->lanes.symbol, &stride, &rest) || stride <= 0 ||
      stride > LARGEST_PATTERN)
    return e;
  Linear form = linear_of(a, rest);
  int64_t block = divisor;
  EACH (term, form.terms)
    block = gcd64(block, term.coefficient % divisor);
  if (floor_mod(form.constant, block) + stride * (t->lanes.width - 1) >= block)
    return e;
  Expr *first = expr_fold(a, e->op, EXPRS(rest, e->args.at[1]));
  if (e->op == FT_OP_FLOOR_DIV)
    return first;
  return expr_add(a, first, expr_scale(a, expr_symbol(a, t->lanes.symbol), stride));
}

// A buffer's stride may be a parameter that a test around this place has shown to be a constant.
static Expr *stride_here(Lowerer *t, const Binding *binding, int d) {
  Expr *stride = binding->strides.at[d];
  if (!binding->buffer || stride->kind == EXPR_CONST || t->lanes.count == 1)
    return stride;
  Interval range = expr_interval(t->arena, t->known, binding->buffer->strides.at[d]);
  return range.low == range.high ? expr_int(t->arena, range.low) : stride;
}

// Terms that change least often come first, so that their sum can leave the loops.
Linear flat_offset(Lowerer *t, const Binding *binding, ExprList index) {
  Arena *a = t->arena;
  Expr *flat = expr_int(a, binding->field);
  index = join_digits(a, index, binding->buffer ? binding->buffer->strides : binding->strides);
  if (t->lanes.count > 1)
    index = rewrite_exprs(&(Rewriter){a, t, lift_lane_from_division}, index);
  for (int d = 0; d < index.count; d++)
    flat = expr_add(
        a, flat, (t->kernel ? multiply_out : expr_mul)(a, index.at[d], stride_here(t, binding, d)));
  Linear form = linear_of(a, flat);
  form.terms = LIST_COPY(a, form.terms);
  int *depths = NEW_ARRAY(a, int, form.terms.count);
  for (int i = 0; i < form.terms.count; i++) {
    Term term = form.terms.at[i];
    int depth = depth_of(t, term.atom), at = i;
    for (; at > 0 && depths[at - 1] > depth; at--) {
      form.terms.at[at] = form.terms.at[at - 1];
      depths[at] = depths[at - 1];
    }
    form.terms.at[at] = term;
    depths[at] = depth;
  }
  return form;
}

static bool uses_only(Expr *e, Var *symbol) {
  EACH (arg, e->args)
    if (!uses_only(arg, symbol))
      return false;
  return e->kind == EXPR_CONST || e->kind == EXPR_OP || expr_is_symbol(e, symbol);
}

typedef struct {
  LowExpr *offset, *offsets;
  int64_t *pattern;
} Sum;

static bool is_small(int64_t value) {
  return value >= -LARGEST_PATTERN && value <= LARGEST_PATTERN;
}

// For a term such as lane / 2.
static bool add_constants(Lowerer *t, Sum *sum, Term term) {
  Arena *a = t->arena;
  if (t->lanes.count == 1 || term.atom->kind != EXPR_OP || !is_small(term.coefficient) ||
      !uses_only(term.atom, t->lanes.symbol) || !expr_is_speculable(term.atom))
    return false;
  int64_t *values = NEW_ARRAY(a, int64_t, t->lanes.width);
  for (int lane = 0; lane < t->lanes.width; lane++) {
    Expr *value = expr_substitute(a, term.atom, t->lanes.symbol, expr_int(a, lane));
    if (!expr_is_int(simplify_expr(a, NULL, value), &values[lane]) || !is_small(values[lane]))
      return false;
  }
  for (int lane = 0; lane < t->lanes.width; lane++)
    sum->pattern[lane] += term.coefficient * values[lane];
  return true;
}

// A subscript that was computed as an int did not overflow, so a ramp stays one when it is widened.
static LowExpr *evaluate_atom(Lowerer *t, Expr *atom) {
  Arena *a = t->arena;
  LowExpr *value = lower_expr(t, atom), *base, *stride;
  if (low_is_vector(value) && low_is_op(value, FT_OP_CAST) &&
      value->args.at[0]->type.scalar == FT_I32 && low_is_ramp(a, value->args.at[0], &base, &stride))
    return low_ramp(a, low_cast(a, FT_I64, base), low_cast(a, FT_I64, stride), value->type.lanes);
  return value;
}

static LowExpr *add_multiple(Arena *a, LowExpr *sum, LowExpr *value, int64_t factor) {
  int64_t first;
  if (factor < 0 && factor > INT64_MIN && !(low_is_int(sum, &first) && first == 0))
    return low_sub(a, sum, low_mul(a, value, low_int(a, -factor)));
  return low_add(a, sum, low_mul(a, value, low_int(a, factor)));
}

static void add_term(Lowerer *t, Sum *sum, Term term) {
  Arena *a = t->arena;
  if (add_constants(t, sum, term))
    return;
  LowExpr *value = evaluate_atom(t, term.atom), *base, *step;
  int64_t stride;
  if (!low_is_ramp(a, value, &base, &step)) {
    sum->offsets = add_multiple(a, sum->offsets, value, term.coefficient);
    return;
  }
  sum->offset = add_multiple(a, sum->offset, base, term.coefficient);
  step = low_mul(a, step, low_int(a, term.coefficient));
  if (!low_is_int(step, &stride) || !is_small(stride))
    sum->offsets = low_add(a, sum->offsets, low_ramp(a, low_int(a, 0), step, t->lanes.count));
  else
    for (int lane = 0; lane < t->lanes.width; lane++)
      sum->pattern[lane] += stride * lane;
}

static LowExpr *pattern_vector(Lowerer *t, const int64_t *pattern) {
  Arena *a = t->arena;
  int64_t stride = pattern[1] - pattern[0];
  LowExpr *vector = low_ramp(a, low_int(a, pattern[0]), low_int(a, stride), t->lanes.count);
  for (int lane = 2; lane < t->lanes.width; lane++)
    if (pattern[lane] != pattern[0] + stride * lane)
      vector = low_insert(a, vector, low_int(a, lane), low_int(a, pattern[lane]));
  return vector;
}

int64_t record_length(ExprList extents, ExprList strides) {
  int64_t length;
  bool is_record = extents.count > 1 && LAST(extents) && expr_is_int(LAST(extents), &length) &&
                   expr_is(LAST(strides), 1);
  return is_record ? length : 0;
}

// The back ends apply C's rule on types to scalar accesses, unless the pointer says otherwise.
static void drop_type(Lowerer *t, Cells *cells, const Buffer *buffer) {
  if (!buffer || t->lanes.width > 1 || t->kernel || cells->binding->is_restrict ||
      ft_type_size(cells->type) == 1 || !(buffer->is_punned || t->stmt->tag->is_block_copy))
    return;
  Binding *untyped = cells->binding = arena_copy(t->arena, cells->binding, 1, sizeof *untyped);
  untyped->value = let_untyped(t, buffer->var->name, untyped->value);
}

Cells locate_cells(Lowerer *t, Var *var, ExprList index) {
  Arena *a = t->arena;
  Cells cells = {binding_of(t, var), var->type, .var = var, .index = index};
  const Placement *placement = cells.binding->placement;
  if (placement && placement->kind == IN_REGISTERS)
    cells.held = register_cell(a, placement, index);
  if (placement && placement->kind != IN_MEMORY)
    return cells;
  const Buffer *buffer = cells.binding->buffer;
  ExprList written = index;
  LowExpr *rows =
      buffer && buffer_is_indirect(buffer) ? find_row(t, &cells, &index) : low_int(a, 0);
  drop_type(t, &cells, buffer);
  Linear form = flat_offset(t, cells.binding, index);
  Sum sum = {low_int(a, 0), rows, NEW_ARRAY(a, int64_t, t->lanes.count)};
  EACH (term, form.terms)
    add_term(t, &sum, term);
  bool has_pattern = false;
  for (int lane = t->lanes.width - 1; lane >= 0; lane--) {
    form.constant += lane ? 0 : sum.pattern[0];
    sum.pattern[lane] -= sum.pattern[0];
    has_pattern |= sum.pattern[lane] != 0;
  }
  cells.offset = low_index(a, low_add(a, sum.offset, low_int(a, form.constant)));
  if (low_is_vector(sum.offsets))
    cells.offsets =
        has_pattern ? low_add(a, sum.offsets, pattern_vector(t, sum.pattern)) : sum.offsets;
  else if (has_pattern)
    cells.pattern = sum.pattern;
  int64_t field, record = cells.binding->record;
  if (record && expr_is_int(LAST(index), &field) && field >= 0 && field < record) {
    cells.before = field;
    cells.after = record - 1 - field;
  } else if (cells.pattern && !(buffer && buffer->is_memory)) {
    widen_to_record(t, var, written, &cells);
  }
  return cells;
}

static void check_subscript(Lowerer *t, Var *var, int dim, Expr *subscript, Expr *extent) {
  Arena *a = t->arena;
  LowExpr *value = let_value(t, "subscript", lower_expr(t, subscript));
  LowExpr *outside = low_binary(a, FT_OP_OR, low_binary(a, FT_OP_LT, value, low_int(a, 0)),
                                low_binary(a, FT_OP_GE, value, lower_expr(t, extent)));
  fail_if(t, outside, FT_OUT_OF_BOUNDS,
          format(a, "subscript %d of '%s' is out of bounds", dim + 1, var->name));
}

void check_subscripts(Lowerer *t, Var *var, ExprList index) {
  if (!t->options.check_bounds)
    return;
  const Binding *binding = binding_of(t, var);
  for (int d = 0; d < binding->extents.count; d++)
    if (binding->extents.at[d])
      check_subscript(t, var, d, index.at[d], binding->extents.at[d]);
  if (binding->span.count) {
    Expr *flat = linear_expr(t->arena, flat_offset(t, binding, index));
    check_subscript(t, var, 0, expr_add(t->arena, binding->span.at[0], flat), binding->span.at[1]);
  }
}

bool cells_vary(const Cells *cells) {
  return cells->held.lane < 0 || cells->pattern || cells->offsets;
}

bool cells_are_distinct(Lowerer *t, const Cells *cells) {
  if (!cells->pattern)
    return cells->held.lane < 0;
  for (int i = 0; i < t->lanes.width; i++)
    for (int k = 0; k < i; k++)
      if (cells->pattern[i] == cells->pattern[k])
        return false;
  return true;
}

// Narrow offsets let one instruction reach twice as many lanes.
LowExpr *cell_offsets(Lowerer *t, const Cells *cells) {
  if (cells->pattern) {
    bool fits = true;
    for (int lane = 0; lane < t->lanes.width; lane++)
      fits &= cells->pattern[lane] == (int32_t)cells->pattern[lane];
    return low_cast(t->arena, fits ? FT_I32 : FT_I64, pattern_vector(t, cells->pattern));
  }
  LowExpr *offsets = cells->offsets;
  if (low_is_op(offsets, FT_OP_CAST) && type_is_integer(offsets->args.at[0]->type.scalar) &&
      type_holds(FT_I32, offsets->args.at[0]->type.scalar))
    return low_cast(t->arena, FT_I32, offsets->args.at[0]);
  return offsets;
}

Cells cells_of_lane(Lowerer *t, const Cells *cells, LowExpr *lane) {
  Cells one = *cells;
  if (cells->offsets)
    one.offset = low_add(t->arena, cells->offset,
                         low_cast(t->arena, FT_I64, low_extract(t->arena, cells->offsets, lane)));
  one.offsets = NULL;
  return one;
}
