// From formulas to isl's sets, which are built from a matrix for each conjunction, and back.
#include "analysis/sets.h"

#include "support/context.h"

#include <isl/constraint.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/point.h>
#include <isl/space.h>
#include <isl/val.h>
#include <stdlib.h>

KEPT(basic_set)
KEPT(basic_set_list)
KEPT(constraint_list)

// The budget of one query, in isl's operations: about a second. And the most conjunctions in a set.
enum { MAX_OPERATIONS = 400000, MAX_PIECES = 512 };
// isl does not say how much of its budget it has used, unless that is all of it.
enum { TYPICAL_EFFORT = 50000, FULL_EFFORT = 30000000 };

static void release_context(void *isl) {
  isl_ctx_free(isl);
}

static void *create_context(Arena *a) {
  isl_ctx *isl = isl_ctx_alloc();
  if (!isl)
    fail(arena_context(a), FT_NO_MEMORY, "out of memory");
  arena_defer(a, release_context, isl);
  isl_options_set_on_error(isl, ISL_ON_ERROR_CONTINUE);
  isl_ctx_set_max_operations(isl, MAX_OPERATIONS);
  return isl;
}

static isl_ctx *sets_context(Model *m) {
  if (!m->isl) {
    m->isl = context_state(arena_context(m->arena), create_context);
    isl_ctx_reset_operations(m->isl);
  }
  return m->isl;
}

isl_ctx *sets_begin(Model *m) {
  isl_ctx_reset_error(sets_context(m));
  m->failed = false;
  arena_context(m->arena)->effort += TYPICAL_EFFORT;
  return m->isl;
}

bool sets_failed(Model *m) {
  if (!m->failed && isl_ctx_last_error(m->isl) == isl_error_quota) {
    arena_context(m->arena)->effort += FULL_EFFORT;
    m->failed = true;
  }
  return m->failed || isl_ctx_last_error(m->isl) != isl_error_none;
}

static isl_mat *matrix_of(isl_ctx *isl, RowList rows, int width) {
  isl_mat *matrix = isl_mat_alloc(isl, rows.count, width);
  for (int i = 0; i < rows.count; i++) {
    for (int j = 0; j < width; j++) {
      int64_t x = rows.at[i][j];
      matrix = x == (int)x ? isl_mat_set_element_si(matrix, i, j, (int)x)
                           : isl_mat_set_element_val(matrix, i, j, isl_val_int_from_si(isl, x));
    }
  }
  return matrix;
}

// The unknowns after the parameters and the dimensions are existential.
static isl_basic_set *polyhedron_set(isl_ctx *isl, Polyhedron p, int params, int dims) {
  return isl_basic_set_from_constraint_matrices(
      isl_space_set_alloc(isl, params, dims), matrix_of(isl, p.equalities, p.unknowns + 1),
      matrix_of(isl, p.inequalities, p.unknowns + 1), isl_dim_param, isl_dim_set, isl_dim_div,
      isl_dim_cst);
}

Answer polyhedron_sample(Model *m, Polyhedron p, int64_t *point) {
  isl_point *sample = isl_basic_set_sample_point(polyhedron_set(sets_context(m), p, 0, p.unknowns));
  isl_bool is_void = isl_point_is_void(sample);
  Answer answer = is_void < 0 ? ANSWER_UNKNOWN : is_void ? ANSWER_NO : ANSWER_YES;
  for (int i = 0; i < p.unknowns && answer == ANSWER_YES; i++) {
    isl_val *value = isl_point_get_coordinate_val(sample, isl_dim_set, i);
    if (value && isl_val_cmp_si(value, INT64_MAX / 4) < 0 &&
        isl_val_cmp_si(value, INT64_MIN / 4) > 0)
      point[i] = isl_val_get_num_si(value);
    else
      answer = ANSWER_UNKNOWN;
    isl_val_free(value);
  }
  isl_point_free(sample);
  return answer;
}

typedef struct {
  Model *model;
  ColumnList columns;
  int params, dims;
  FormulaList atoms, choices;
  isl_set *set;
  int pieces;
} Expansion;

static void expand_conjunction(Expansion *x, Formula *f) {
  Arena *a = x->model->arena;
  FormulaList parts = {0};
  formula_operands(a, f, FORMULA_AND, &parts);
  EACH (part, parts) {
    x->model->failed |= part->affine.overflowed;
    PUSH(a, *(part->kind == FORMULA_OR ? &x->choices : &x->atoms), part);
  }
}

// Whether the two rows leave the unknown a value, whatever the others are.
static bool define_quotient(const int64_t *x, const int64_t *y, int unknown, int unknowns) {
  for (int i = 0; i < unknowns; i++)
    if (x[i] != -y[i])
      return false;
  int64_t gap;
  return !__builtin_add_overflow(x[unknowns], y[unknowns], &gap) && gap >= llabs(x[unknown]) - 1;
}

// A piece has the definitions of the quotients of all pieces, and isl would take long to find that
// most say nothing. This drops the rows of one that nothing else uses, if the unknown is such.
static bool drop_unused_quotient(Polyhedron *p, int unknown) {
  RowList *rows = &p->inequalities;
  int uses[2], count = 0;
  EACH (row, p->equalities)
    if (row[unknown])
      return false;
  for (int i = 0; i < rows->count; i++) {
    if (rows->at[i][unknown] && count == 2)
      return false;
    if (rows->at[i][unknown])
      uses[count++] = i;
  }
  if (count < 2 || !define_quotient(rows->at[uses[0]], rows->at[uses[1]], unknown, p->unknowns))
    return false;
  int kept = 0;
  for (int i = 0; i < rows->count; i++)
    if (!rows->at[i][unknown])
      rows->at[kept++] = rows->at[i];
  rows->count = kept;
  return true;
}

static Polyhedron piece_of(Arena *a, const Expansion *x) {
  Polyhedron p = polyhedron_of(a, x->atoms, NULL, x->columns.count);
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    for (int i = x->params + x->dims; i < p.unknowns; i++)
      goes_on |= drop_unused_quotient(&p, i);
  }
  return p;
}

// Takes one alternative of each disjunction from the `next` on, and drops what is plainly empty.
static void expand(Expansion *x, int next) {
  Model *m = x->model;
  SCRATCH(scratch, arena_context(m->arena));
  int n = x->columns.count, atoms = x->atoms.count, choices = x->choices.count;
  int64_t *point = NEW_ARRAY(scratch, int64_t, n), reasons;
  if (eliminate(scratch, polyhedron_of(scratch, x->atoms, NULL, n), point, &reasons) == ANSWER_NO)
    return;
  if (next == choices) {
    isl_basic_set *piece = polyhedron_set(m->isl, piece_of(scratch, x), x->params, x->dims);
    x->set = keep_set(m, isl_set_union(isl_set_copy(x->set), isl_set_from_basic_set(piece)));
    m->failed |= ++x->pieces > MAX_PIECES;
    return;
  }
  FormulaList alternatives = {0};
  formula_operands(scratch, x->choices.at[next], FORMULA_OR, &alternatives);
  for (int i = 0; i < alternatives.count && !m->failed; i++) {
    expand_conjunction(x, alternatives.at[i]);
    expand(x, next + 1);
    x->atoms.count = atoms;
    x->choices.count = choices;
  }
}

isl_set *formula_set(Model *m, Formula *f, Axes axes) {
  Arena *a = m->arena;
  Expansion x = {m, .params = axes.params.count, .dims = axes.dims.count};
  x.set = keep_set(m, isl_set_empty(isl_space_set_alloc(sets_context(m), x.params, x.dims)));
  EACH (column, axes.params)
    column_list_add(a, column, &x.columns);
  EACH (column, axes.dims)
    column_list_add(a, column, &x.columns);
  formula_columns(a, f, &x.columns);
  expand_conjunction(&x, f);
  for (int i = axes.params.count; i < x.columns.count; i++) {
    Formula *definition = x.columns.at[i]->definition;
    formula_columns(a, definition, &x.columns);
    if (definition)
      expand_conjunction(&x, definition);
  }
  expand(&x, 0);
  return m->failed ? NULL : x.set;
}

void collect_kept(Model *m, Formula *f, Kept kept, ColumnList *list) {
  ColumnList all = {0};
  formula_columns(m->arena, f, &all);
  for (int i = 0; i < all.count; i++) {
    Column *column = all.at[i];
    if (!column_is_kept(m, column, kept))
      formula_columns(m->arena, column->definition, &all);
    else if (!CONTAINS(*list, column))
      PUSH(m->arena, *list, column);
  }
}

// Takes the value, and gives it times `scale`.
static int64_t integer_of(Model *m, isl_val *value, int64_t scale) {
  if (scale != 1)
    value = isl_val_mul(value, isl_val_int_from_si(m->isl, scale));
  bool fits = isl_val_is_int(value) > 0 && isl_val_cmp_si(value, INT64_MAX / 4) < 0 &&
              isl_val_cmp_si(value, INT64_MIN / 4) > 0;
  int64_t result = fits ? isl_val_get_num_si(value) : 1;
  m->failed |= !fits;
  isl_val_free(value);
  return result;
}

static Affine add_axes(Model *m, Affine sum, isl_aff *aff, enum isl_dim_type type,
                       ColumnList columns, int64_t scale) {
  for (int i = 0; i < columns.count; i++) {
    int64_t factor = integer_of(m, isl_aff_get_coefficient_val(aff, type, i), scale);
    if (factor)
      sum = affine_combine(m->arena, sum, factor, affine_column(m->arena, columns.at[i]));
  }
  return sum;
}

// Rounded down.
Affine aff_affine(Model *m, isl_aff *aff, Axes axes) {
  int64_t scale = integer_of(m, isl_aff_get_denominator_val(aff), 1);
  Affine sum = affine_constant(integer_of(m, isl_aff_get_constant_val(aff), scale));
  sum = add_axes(m, sum, aff, isl_dim_param, axes.params, scale);
  sum = add_axes(m, sum, aff, isl_dim_in, axes.dims, scale);
  for (int i = 0; i < isl_aff_dim(aff, isl_dim_div) && !m->failed; i++) {
    int64_t factor = integer_of(m, isl_aff_get_coefficient_val(aff, isl_dim_div, i), scale);
    if (factor)
      sum = affine_combine(m->arena, sum, factor,
                           aff_affine(m, keep_aff(m, isl_aff_get_div(aff, i)), axes));
  }
  m->failed |= sum.overflowed;
  return m->failed ? affine_constant(0) : model_quotient(m, sum, affine_constant(scale));
}

static Formula *piece_formula(Model *m, isl_basic_set *piece, Axes axes) {
  isl_constraint_list *list = keep_constraint_list(m, isl_basic_set_get_constraint_list(piece));
  Formula *all = formula_bool(true);
  m->failed |= !list;
  for (int i = 0; i < isl_constraint_list_size(list); i++) {
    isl_constraint *constraint = isl_constraint_list_get_at(list, i);
    bool is_equality = isl_constraint_is_equality(constraint) > 0;
    isl_aff *aff = isl_constraint_get_aff(constraint);
    isl_constraint_free(constraint);
    Affine x = aff_affine(m, keep_aff(m, aff), axes), zero = affine_constant(0);
    all = formula_and(m->arena, all,
                      is_equality ? formula_eq(m->arena, x, zero) : formula_le(m->arena, zero, x));
  }
  return all;
}

Formula *set_formula(Model *m, isl_set *set, Axes axes) {
  isl_basic_set_list *list = keep_basic_set_list(m, isl_set_get_basic_set_list(set));
  Formula *any = formula_bool(false);
  m->failed |= !list;
  for (int i = 0; i < isl_basic_set_list_size(list); i++) {
    isl_basic_set *piece = keep_basic_set(m, isl_basic_set_list_get_at(list, i));
    any = formula_or(m->arena, any, piece_formula(m, piece, axes));
  }
  return any;
}
