// Puts the box of a region's accesses into the terms that a copy of it needs.
#include "analysis/box.h"

#include "analysis/express.h"
#include "analysis/hoist.h"
#include "analysis/scan.h"
#include "support/number.h"
#include "support/text.h"

// A window that must be larger than this to have a constant extent gets a variable one.
enum { MAX_CONSTANT_EXTENT = 1 << 16 };
// Likewise if the constant is no tile's size but a limit on the sizes, as a narrow type gives. A
// copy would then be sized for the largest call rather than for this one.
enum { MAX_LIMIT_AS_EXTENT = 126 };

// Whether some part of the upper bound lies a constant distance from the origin, and so gives the
// extent, as io*6 + 6 does in min(n, io*6 + 6).
static bool is_tile(Model *m, Bound high, Affine origin, int64_t extent) {
  EACH (part, high.parts) {
    Affine distance = affine_sub(m->arena, part, origin);
    if (!distance.terms.count && distance.constant < 2 * extent)
      return true;
  }
  return false;
}

// Each subscript of a copy has the origin in it. So where no tile is found and the lower bound is
// very long, as under tiles in time, the window starts at the short parts of that bound.
static Affine short_origin(Model *m, const Box *box, Bound low) {
  enum { DEEPEST_ORIGIN = 9 };
  if (affine_expr(m, low.value)->depth <= DEEPEST_ORIGIN)
    return low.value;
  AffineList parts = {0};
  EACH (part, low.parts)
    if (affine_expr(m, part)->depth <= DEEPEST_ORIGIN &&
        model_implies(m, box->known, formula_le(m->arena, part, low.value)))
      PUSH(m->arena, parts, part);
  return parts.count ? extremum_of(m, box->known, COLUMN_MAX, parts) : low.value;
}

// Tries each value that the lower bound is made of as the origin, and takes the smallest window.
static void choose_window(Model *m, const Box *box, int dim, Span *span) {
  Arena *a = m->arena;
  Bound low = box->low[dim];
  Affine end = affine_offset(box->high[dim].value, 1), length = affine_sub(a, end, low.value);
  Affine origin = low.value;
  int64_t least = length.terms.count ? INT64_MAX : length.constant;
  AffineList origins = LIST_COPY(a, low.parts);
  if (!origins.count || !affine_equal(LAST(origins), low.value))
    PUSH(a, origins, low.value);
  for (int i = 0; i < origins.count && length.terms.count; i++) {
    Affine candidate = origins.at[i];
    if (!model_implies(m, box->known, formula_le(a, candidate, low.value)))
      continue;
    int64_t extent =
        model_maximum(m, box->known, affine_sub(a, end, candidate), MAX_CONSTANT_EXTENT);
    if (extent < least &&
        (extent <= MAX_LIMIT_AS_EXTENT || is_tile(m, box->high[dim], candidate, extent))) {
      least = extent;
      origin = candidate;
    }
  }
  if (least == INT64_MAX)
    origin = short_origin(m, box, low);
  Affine extents[] = {least == INT64_MAX ? affine_sub(a, end, origin)
                                         : affine_constant(max64(least, 0)),
                      affine_constant(0)};
  span->origin = affine_expr(m, origin);
  span->extent =
      affine_expr(m, extremum_of(m, model_region(m)->known, COLUMN_MAX, (AffineList){extents, 2}));
}

static Span span_of(Model *m, const Box *box, int dim) {
  Span span = {0};
  if (box->low[dim].exists)
    span.begin = affine_expr(m, box->low[dim].value);
  if (box->high[dim].exists)
    span.end = affine_expr(m, affine_offset(box->high[dim].value, 1));
  if (span.begin && span.end)
    choose_window(m, box, dim, &span);
  return span;
}

static Formula *in_box(Model *m, const Box *box) {
  Arena *a = m->arena;
  Formula *all = formula_bool(true);
  for (int d = 0; d < box->cell.count; d++) {
    Affine subscript = affine_column(a, box->cell.at[d]);
    if (box->low[d].exists)
      all = formula_and(a, all, formula_le(a, box->low[d].value, subscript));
    if (box->high[d].exists)
      all = formula_and(a, all, formula_le(a, subscript, box->high[d].value));
  }
  return all;
}

static bool is_readable(Model *m, Var *var, const Box *box) {
  const Buffer *buffer = func_buffer(m->survey->func, var);
  int undeclared = 0;
  for (int d = 0; d < var->rank; d++)
    if (!declared_bound(m, var, d).exists || (buffer && buffer->recovered))
      undeclared = d + 1;
  return !undeclared || (box->is_certain && corners_are_accessed(m, box, undeclared));
}

// Data may decide whether a pointer that can be null is used, and then the guard must test it.
static Expr *non_null_test(Model *m, Var *var) {
  Func *f = m->survey->func;
  const Buffer *buffer = func_buffer(f, var);
  if (!buffer_may_be_null(f, buffer))
    return NULL;
  Arena *a = m->results;
  Expr *test = NULL, *null = expr_const(a, FT_POINTER, (Value){0});
  for (; buffer;
       buffer = buffer->base->kind == EXPR_LOAD ? func_buffer(f, buffer->base->var) : NULL)
    test = expr_and(a, expr_compare(a, FT_OP_NE, buffer->base, null), test);
  return test;
}

static void describe_members(Model *m, Var *var, const Box *box, Formula *known,
                             Footprint *result) {
  Formula *member = formula_simplify(m, known, box->cells);
  result->is_exact = member->kind == FORMULA_TRUE;
  if (result->is_exact)
    return;
  for (int d = 0; d < var->rank; d++) {
    PUSH(m->results, result->cell,
         var_iterator(m->results, format(m->results, "%s_%d", var->name, d)));
    box->cell.at[d]->expr = expr_symbol(m->results, LAST(result->cell));
  }
  result->member = formula_expr(m, member);
}

Footprint footprint_of(Arena *a, Func *f, StmtList region, Var *var, AccessKinds kinds) {
  if (!region.count)
    return (Footprint){.is_empty = true};
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, a, f, region);
  SiteList sites = sites_of(m, var, kinds);
  if (!sites.count)
    return (Footprint){.is_empty = true};
  Box box = box_of(m, var, sites);
  if (box.nonempty->kind == FORMULA_FALSE)
    return (Footprint){.is_empty = true};
  // Where each cell of the box is accessed, the kernel's word is that the box is in bounds.
  if (!box.is_certain ||
      !model_implies(m, formula_and(scratch, box.known, in_box(m, &box)), box.cells))
    box_clip(m, var, &box);

  Footprint result = {.is_bounded = true, .spans = NEW_ARRAY(a, Span, var->rank)};
  for (int d = 0; d < var->rank; d++) {
    result.spans[d] = span_of(m, &box, d);
    result.is_bounded &= result.spans[d].extent != NULL;
  }
  Formula *inside = formula_and(scratch, model_region(m)->known, in_box(m, &box));
  Formula *guard = formula_simplify(m, inside, box.nonempty);
  result.guard = guard->kind == FORMULA_TRUE ? NULL : formula_expr(m, guard);
  Expr *non_null = box.is_certain ? NULL : non_null_test(m, var);
  if (non_null)
    result.guard = expr_and(a, non_null, result.guard);
  if (box.is_certain)
    describe_members(m, var, &box, formula_and(scratch, inside, box.nonempty), &result);
  result.is_readable = result.is_bounded && (result.is_exact || is_readable(m, var, &box));
  return result;
}

static Span span_between(Arena *a, Scanned ends) {
  Expr *end = expr_offset(a, ends.greatest, 1);
  return (Span){ends.least, end, ends.least, expr_sub(a, end, ends.least)};
}

// All that lies between two cells that are accessed belongs to one object. So the box exists if an
// exact scan gives the last dimension that has no promised extent, and those before it do not vary.
Footprint footprint_by_scan(Tags *tags, Func *f, StmtList region, Var *var, AccessKinds kinds,
                            bool must_read, StmtList *scan) {
  Arena *a = tags->arena;
  Footprint cells = footprint_of(a, f, region, var, kinds);
  const Buffer *buffer = func_buffer(f, var);
  must_read &= !cells.is_readable && !cells.is_exact && !cells.member;
  if (!buffer || cells.is_empty || (cells.is_bounded && !must_read))
    return cells;
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, a, f, region);
  SiteList sites = sites_of(m, var, kinds);
  int last_open = 0;
  for (int d = 0; d < var->rank; d++)
    last_open = buffer->recovered || !buffer_promised_extent(buffer, d) ? d : last_open;
  Footprint scanned = {.is_bounded = true,
                       .spans = NEW_ARRAY(a, Span, var->rank),
                       .guard = cells.guard,
                       .is_readable = true};
  StmtList own = {0};
  for (int d = 0; d < var->rank; d++) {
    Scanned ends = {0};
    scanned.spans[d] = cells.spans[d];
    if (!cells.spans[d].extent || (must_read && d == last_open)) {
      ends = scan_subscript(tags, m->survey, sites, d, &own);
      if (!ends.least)
        return cells;
      scanned.spans[d] = span_between(a, ends);
      scanned.guard =
          expr_and(a, scanned.guard, expr_compare(a, FT_OP_LE, ends.least, ends.greatest));
    }
    if (d <= last_open)
      scanned.is_readable &= d == last_open ? ends.is_exact : expr_is(scanned.spans[d].extent, 1);
  }
  if (cells.is_bounded && !scanned.is_readable)
    return cells;
  APPEND(a, *scan, own);
  return scanned;
}
