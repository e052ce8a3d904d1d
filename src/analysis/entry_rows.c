// Tests that inner subscripts stay within their extents, so that different ones name different
// cells.
#include "analysis/box.h"
#include "analysis/entry.h"
#include "analysis/express.h"
#include "analysis/hoist.h"
#include "analysis/scan.h"
#include "analysis/stale.h"
#include "arith/digits.h"

// One dimension of one buffer.
typedef struct {
  Tags *tags;
  Model *model;
  const Buffer *buffer;
  int dim;
  Affine last;
  EntryTest *test;
} Rows;

// If the subscript is what remains of a position in whole rows: that position. Else null.
static Expr *position_behind(const Rows *r, Site *site) {
  ExprList extents = digits_for_messages(r->model->arena, r->buffer->extents);
  Expr *e = digits_for_messages(r->model->arena, site->index).at[r->dim];
  if (!expr_is_op(e, FT_OP_REM) || !expr_equal(e->args.at[1], extents.at[r->dim]))
    return NULL;
  e = e->args.at[0];
  for (int d = r->dim + 1; d < extents.count && extents.at[d]; d++)
    if (expr_is_op(e, FT_OP_DIV) && expr_equal(e->args.at[1], extents.at[d]))
      e = e->args.at[0];
  return e;
}

// A remainder by the row's own length is inside if what was divided is not negative.
static Formula *is_inside(const Rows *r, Instance *x) {
  Arena *a = r->model->arena;
  Affine zero = affine_constant(0);
  Expr *position = position_behind(r, x->site);
  if (position && !expr_reads_memory(position))
    return formula_and(a, formula_le(a, zero, frame_value(x->frame, x->site->position, position)),
                       formula_le(a, zero, r->last));
  return formula_between(a, zero, x->index[r->dim], r->last);
}

// A condition on the parameters under which the site stays inside; null if there is none. It is the
// weakest one unless data decides whether the site runs.
static Formula *stays_inside(const Rows *r, Instance *x) {
  Model *m = r->model;
  Arena *a = m->arena;
  Formula *inside = is_inside(r, x);
  if (inside->doubt > m->survey->region->depth)
    return NULL;
  Formula *strays = formula_and(a, x->frame->inner, formula_not(a, inside));
  Formula *ever = formula_project(m, strays, (Kept){0});
  return ever ? formula_not(a, ever) : NULL;
}

// A condition that is enough for one site, from its own formula or else by interval arithmetic.
// Null if there is none that a call which reaches the site could meet, as with a bound from memory.
static Formula *is_enough_for(const Rows *r, Instance *x) {
  Model *m = r->model;
  Arena *a = m->arena;
  Formula *own = stays_inside(r, x);
  if (own && model_may_hold(m, formula_and(a, x->frame->known, own)))
    return own;
  // The remainder of a position from memory may be negative, whatever the parameters are.
  Expr *subscript = x->site->index.at[r->dim];
  if (expr_is_op(subscript, FT_OP_REM) && expr_reads_memory(subscript) &&
      !model_implies(m, x->frame->known, formula_le(a, affine_constant(0), x->index[r->dim])))
    return NULL;
  Formula *known = model_region(m)->known;
  Bound low = interval_bound(m, known, x->index[r->dim], -1),
        high = interval_bound(m, known, x->index[r->dim], 1);
  if (!low.exists || !high.exists)
    return NULL;
  Formula *inside = formula_and(a, formula_le(a, affine_constant(0), low.value),
                                formula_le(a, high.value, r->last));
  Formula *runs = formula_project(m, x->frame->inner, (Kept){0});
  if (!runs || !model_may_hold(m, formula_and(a, formula_and(a, known, runs), inside)))
    return NULL;
  return formula_or(a, formula_not(a, runs), inside);
}

static Expr *closed_form(const Rows *r, SiteList sites) {
  Formula *all = formula_bool(true);
  EACH (site, sites) {
    Formula *own = is_enough_for(r, side_instance(r->model->side, site));
    if (!own)
      return NULL;
    all = formula_and(r->model->arena, all, own);
  }
  return formula_expr(r->model, all);
}

// Adds a scan that runs only if the closed form, which may be null, does not settle the matter.
static Expr *with_scan(const Rows *r, Expr *closed, Scanned ends, StmtList scan) {
  Arena *a = r->tags->arena;
  Expr *scanned =
      expr_or(a, expr_compare(a, FT_OP_GT, ends.least, ends.greatest),
              expr_and(a, expr_compare(a, FT_OP_GE, ends.least, expr_int(a, 0)),
                       expr_compare(a, FT_OP_LE, ends.greatest, affine_expr(r->model, r->last))));
  if (!closed) {
    APPEND(a, r->test->scan, scan);
    return scanned;
  }
  Tag *near = scan.at[0]->tag;
  Var *fits = var_new(a, VAR_LOCAL, "rows_fit", FT_BOOL, 0);
  Expr *result = expr_load(a, fits, (ExprList){0});
  PUSH(a, scan, stmt_store(a, tag_hidden(r->tags, near), fits, (ExprList){0}, scanned));
  PUSH(a, r->test->scan, stmt_var_def(a, tag_hidden(r->tags, near), fits, (ExprList){0}));
  PUSH(a, r->test->scan, stmt_store(a, tag_hidden(r->tags, near), fits, (ExprList){0}, closed));
  PUSH(a, r->test->scan,
       stmt_if(a, tag_hidden(r->tags, near), expr_not(a, result), scan, (StmtList){0}));
  return result;
}

static bool always_strays(const Rows *r, SiteList sites) {
  EACH (site, sites) {
    Instance *x = side_instance(r->model->side, site);
    if (!model_may_hold(r->model, formula_and(r->model->arena, x->frame->known, is_inside(r, x))))
      return true;
  }
  return false;
}

// For sites that no formula describes exactly. Null if they cannot be tested.
//
// C forbids a subscript to leave a declared row, so there a test is only for code that does it all
// the same. It must not send valid calls to the plain loops, and so has to be exact.
static Expr *inexact_test(const Rows *r, SiteList sites) {
  Model *m = r->model;
  Expr *yes = expr_bool(m->results, true);
  bool is_declared = !r->buffer->recovered;
  if (is_declared && always_strays(r, sites))
    return NULL;
  if (is_declared && !survey_usage(m->survey, r->buffer->var)->writes.count)
    return yes;
  Expr *closed = closed_form(r, sites);
  if (closed && expr_is(closed, 1))
    return yes;
  StmtList scan = {0};
  Scanned ends = scan_subscript(r->tags, m->survey, sites, r->dim, &scan);
  if (is_declared ? ends.is_exact : ends.least != NULL)
    return with_scan(r, closed, ends, scan);
  return is_declared ? yes : closed;
}

// Those that can be tested are tested together.
static void test_inexact(const Rows *r, SiteList sites) {
  Expr *holds = inexact_test(r, sites);
  if (holds)
    r->test->holds = expr_and(r->tags->arena, r->test->holds, holds);
  else if (sites.count == 1)
    add_stray(r->model, sites.at[0], sites_of(r->model, r->buffer->var, ACCESS_ALL),
              &r->test->strays);
  else
    for (int i = 0; i < sites.count; i++)
      test_inexact(r, SLICE(sites, i, i + 1));
}

// Returns the condition for the sites that have an exact one, and adds a test for the others.
static Formula *test_dimension(const Rows *r, SiteList sites) {
  Model *m = r->model;
  Formula *all = formula_bool(true);
  SiteList inexact = {0};
  EACH (site, sites) {
    Instance *x = side_instance(m->side, site);
    if (site->any_cell || model_implies(m, x->frame->known, is_inside(r, x)))
      continue;
    Formula *own = x->frame->doubt <= m->survey->region->depth ? stays_inside(r, x) : NULL;
    if (own)
      all = formula_and(m->arena, all, own);
    else
      PUSH(m->arena, inexact, site);
  }
  if (inexact.count)
    test_inexact(r, inexact);
  return all;
}

static bool has_inner_extents(const Buffer *buffer) {
  for (int d = 1; d < buffer->var->rank; d++)
    if (buffer_promised_extent(buffer, d))
      return !buffer->data;
  return false;
}

static EntryTest all_stray(Arena *a, const Usage *usage) {
  EntryTest test = {.holds = expr_bool(a, true)};
  EACH (site, usage->sites)
    PUSH(a, test.strays, site->stmt);
  return test;
}

EntryTest cautious_subscripts(Tags *tags, const Buffer *buffer, Caution *caution) {
  Arena *a = tags->arena;
  EntryTest test = {.holds = expr_bool(a, true)};
  if (!buffer->recovered && !has_inner_extents(buffer))
    return test;
  SCRATCH(scratch, arena_context(a));
  Model *m = entry_model(scratch, a, caution->func, caution);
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
    if (last.exists)
      all = formula_and(scratch, all,
                        test_dimension(&(Rows){tags, m, buffer, d, last.value, &test}, sites));
  }
  all = formula_simplify(m, model_region(m)->known, all);
  if (all->kind == FORMULA_FALSE)
    return all_stray(a, usage);
  test.holds = expr_and(a, formula_expr(m, all), test.holds);
  test.follows = caution->follows;
  return test;
}

EntryTest subscripts_within_extents(Tags *tags, Func *f, const Buffer *buffer) {
  return cautious_subscripts(tags, buffer, &(Caution){tags->arena, f});
}
