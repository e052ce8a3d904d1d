// Tests that inner subscripts stay within their extents, so that different ones name different
// cells.
#include "analysis/box.h"
#include "analysis/entry.h"
#include "analysis/express.h"
#include "analysis/hoist.h"
#include "analysis/scan.h"

// The condition on the parameters under which one subscript of one site stays inside; null if that
// takes a scan.
static Formula *stays_inside(Model *m, Site *site, int dim, Affine last) {
  Arena *a = m->arena;
  Instance *x = side_instance(m->side, site);
  Formula *inside = formula_between(a, affine_constant(0), x->index[dim], last);
  if (model_implies(m, x->frame->known, inside))
    return formula_bool(true);
  int region = m->survey->region->depth;
  Formula *strays = formula_and(a, x->frame->inner, formula_not(a, inside));
  if (affine_doubt(x->index[dim]) > region)
    return NULL;
  Formula *ever = formula_project(m, strays, (Kept){0});
  if (!ever)
    return NULL;
  Formula *never = formula_not(a, ever);
  // With a bound from memory, as in `j < length[i]`, the projection says that it always may stray.
  Formula *runs = formula_and(a, x->frame->known, never);
  return x->frame->doubt <= region || model_may_hold(m, runs) ? never : NULL;
}

static Expr *scanned_inside(Model *m, Scanned ends, Affine last) {
  Arena *a = m->results;
  return expr_or(a, expr_compare(a, FT_OP_GT, ends.least, ends.greatest),
                 expr_and(a, expr_compare(a, FT_OP_GE, ends.least, expr_int(a, 0)),
                          expr_compare(a, FT_OP_LE, ends.greatest, affine_expr(m, last))));
}

// C forbids a subscript to leave a declared row, so here a test is only for code that does it all
// the same. It must not send valid calls to the plain loops, and so has to be exact.
static Expr *stay_in_declared_rows(Tags *tags, Model *m, SiteList sites, int dim, Affine last,
                                   StmtList *scan) {
  Arena *a = m->results;
  EACH (site, sites) {
    Instance *x = side_instance(m->side, site);
    Formula *inside = formula_between(m->arena, affine_constant(0), x->index[dim], last);
    if (!model_may_hold(m, formula_and(m->arena, x->frame->known, inside)))
      return expr_bool(a, false);
  }
  if (!survey_usage(m->survey, sites.at[0]->var)->writes.count)
    return expr_bool(a, true);
  StmtList own = {0};
  Scanned ends = scan_subscript(tags, m->survey, sites, dim, &own);
  if (!ends.is_exact)
    return expr_bool(a, true);
  APPEND(a, *scan, own);
  return scanned_inside(m, ends, last);
}

// By a scan if there can be one, and else by their box.
static Expr *stay_in_recovered_rows(Tags *tags, Model *m, SiteList sites, int dim, Affine last,
                                    StmtList *scan) {
  Arena *a = m->results;
  Scanned ends = scan_subscript(tags, m->survey, sites, dim, scan);
  if (ends.least)
    return scanned_inside(m, ends, last);
  Box box = box_of(m, sites.at[0]->var, sites);
  if (!box.low[dim].exists || !box.high[dim].exists)
    return expr_bool(a, box.nonempty->kind == FORMULA_FALSE);
  // A remainder of a position from memory may be negative, for all that the box can tell.
  if (expr_is_op(sites.at[0]->index.at[dim], FT_OP_REM) &&
      !model_implies(m, box.known, formula_le(m->arena, affine_constant(0), box.low[dim].value)))
    return expr_bool(a, false);
  Formula *inside =
      formula_and(m->arena, formula_le(m->arena, affine_constant(0), box.low[dim].value),
                  formula_le(m->arena, box.high[dim].value, last));
  return formula_expr(m, formula_or(m->arena, formula_not(m->arena, box.nonempty), inside));
}

static bool has_inner_extents(const Buffer *buffer) {
  for (int d = 1; d < buffer->var->rank; d++)
    if (buffer_promised_extent(buffer, d))
      return !buffer->data;
  return false;
}

// For the sites whose subscripts come from data. Those that can be tested are tested together.
static void test_steered(Tags *tags, Model *m, SiteList sites, int dim, Affine last,
                         EntryTest *test) {
  Arena *a = tags->arena;
  bool is_recovered = func_buffer(m->survey->func, sites.at[0]->var)->recovered;
  Expr *holds = is_recovered ? stay_in_recovered_rows(tags, m, sites, dim, last, &test->scan)
                             : stay_in_declared_rows(tags, m, sites, dim, last, &test->scan);
  if (!expr_is(holds, 0))
    test->holds = expr_and(a, test->holds, holds);
  else if (sites.count == 1)
    add_stray(m, sites.at[0], sites_of(m, sites.at[0]->var, ACCESS_ALL), &test->strays);
  else
    for (int i = 0; i < sites.count; i++)
      test_steered(tags, m, SLICE(sites, i, i + 1), dim, last, test);
}

static EntryTest all_stray(Arena *a, const Usage *usage) {
  EntryTest test = {.holds = expr_bool(a, true)};
  EACH (site, usage->sites)
    PUSH(a, test.strays, site->stmt);
  return test;
}

EntryTest subscripts_within_extents(Tags *tags, Func *f, const Buffer *buffer) {
  Arena *a = tags->arena;
  EntryTest test = {.holds = expr_bool(a, true)};
  if (!buffer->recovered && !has_inner_extents(buffer))
    return test;
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, a, f, STMTS(f->root));
  const Usage *usage = survey_usage(m->survey, buffer->var);
  SiteList sites = sites_of(m, buffer->var, ACCESS_ALL);
  EACH (site, sites)
    side_instance(m->side, site);
  if (!sites.count || !hoist_terms(m))
    return sites.count && buffer->recovered ? all_stray(a, usage) : test;
  Formula *all = formula_bool(true);
  for (int d = 1; d < buffer->var->rank; d++) {
    Bound last = declared_bound(m, buffer->var, d);
    if (!last.exists && buffer->recovered)
      return all_stray(a, usage);
    SiteList left = {0};
    EACH (site, last.exists ? sites : left) {
      Formula *inside = site->any_cell ? formula_bool(true) : stays_inside(m, site, d, last.value);
      if (inside)
        all = formula_and(scratch, all, inside);
      else
        PUSH(scratch, left, site);
    }
    if (left.count)
      test_steered(tags, m, left, d, last.value, &test);
  }
  all = formula_simplify(m, model_region(m)->known, all);
  if (all->kind == FORMULA_FALSE)
    return all_stray(a, usage);
  test.holds = expr_and(a, formula_expr(m, all), test.holds);
  return test;
}
