// The ranges and conditions that a kernel's entry tests.
#include "analysis/entry.h"

#include "analysis/box.h"
#include "analysis/express.h"
#include "analysis/hoist.h"
#include "analysis/scan.h"
#include "arith/digits.h"
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"

// Adds one dimension's share to both ends of the range, which are included so far.
static void add_dimension(Model *m, const Box *box, Expr *stride, Expr *low, Expr *high,
                          BufferRange *range) {
  Arena *a = m->results;
  Affine step = frame_value(side_frame(m->side, link_at_depth(m->survey->region, 0)), 0, stride);
  bool ascends = model_implies(m, box->known, formula_le(m->arena, affine_constant(0), step));
  low = expr_mul(a, low, stride);
  high = expr_mul(a, high, stride);
  range->begin = expr_add(a, range->begin, ascends ? low : expr_min(a, low, high));
  range->end = expr_add(a, range->end, ascends ? high : expr_max(a, low, high));
}

static BufferRange range_of_box(Tags *tags, Func *f, const Buffer *buffer, AccessKinds kinds,
                                bool may_scan) {
  Arena *a = tags->arena;
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, a, f, STMTS(f->root));
  Expr *offset = buffer->offset ? buffer->offset : expr_int(a, 0);
  BufferRange range = {true, .accessed = expr_bool(a, false), .begin = offset, .end = offset};
  SiteList sites = sites_of(m, buffer->var, kinds);
  if (!sites.count)
    return range;
  Box box = box_of(m, buffer->var, sites);
  if (box.nonempty->kind == FORMULA_FALSE)
    return range;
  box_clip(m, buffer->var, &box);
  range.accessed = formula_expr(m, box.nonempty);
  for (int d = 0; d < buffer->var->rank; d++) {
    Scanned ends = {0};
    if (box.low[d].exists && box.high[d].exists) {
      ends = (Scanned){affine_expr(m, box.low[d].value), affine_expr(m, box.high[d].value)};
    } else if (buffer->length) {
      return (BufferRange){true, .accessed = range.accessed, expr_int(a, 0), buffer->length};
    } else if (may_scan) {
      ends = scan_subscript(tags, m->survey, sites, d, &range.scan);
      if (ends.least)
        range.accessed =
            expr_and(a, range.accessed, expr_compare(a, FT_OP_LE, ends.least, ends.greatest));
    }
    if (!ends.least)
      return (BufferRange){0};
    add_dimension(m, &box, buffer->strides.at[d], ends.least, ends.greatest, &range);
  }
  range.begin = simplify_expr(a, NULL, range.begin);
  range.end = simplify_expr(a, NULL, expr_offset(a, range.end, 1));
  return range;
}

// Accesses that were cut into digits, joined again. Each gets a view of the buffer without extents,
// one for each number of dimensions that are left, so that its box is tight.
typedef struct {
  const Buffer *buffer;
  Var *views[MAX_RANK];
} Joiner;

static Var *view_for(const Rewriter *r, Var *var, ExprList *index) {
  Joiner *j = r->data;
  if (var != j->buffer->var)
    return var;
  ExprList joined = join_digits(r->arena, *index, j->buffer->strides);
  int changed = 0;
  for (int d = 0; d < joined.count; d++)
    changed = joined.at[d] != index->at[d] ? d : changed;
  *index = joined;
  if (changed && !j->views[changed])
    j->views[changed] = var_new(r->arena, VAR_BUFFER, var->name, var->type, var->rank);
  return changed ? j->views[changed] : var;
}

static Expr *join_in_load(const Rewriter *r, Expr *e) {
  ExprList index = e->args;
  Var *var = e->kind == EXPR_LOAD ? view_for(r, e->var, &index) : e->var;
  return var == e->var ? e : expr_load(r->arena, var, index);
}

static void join_in_store(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  struct ft_stmt joined = *s;
  if (stmt_is_write(s))
    joined.var = view_for(r, s->var, &joined.index);
  PUSH(r->arena, *out, joined.var == s->var ? s : stmt_new(r->arena, joined));
}

static BufferRange either_range(Arena *a, BufferRange x, BufferRange y) {
  if (!x.is_known || !y.is_known)
    return (BufferRange){0};
  APPEND(a, x.scan, y.scan);
  Expr *begin = expr_select(a, y.accessed, expr_min(a, x.begin, y.begin), x.begin);
  Expr *end = expr_select(a, y.accessed, expr_max(a, x.end, y.end), x.end);
  return (BufferRange){true, x.scan, expr_or(a, x.accessed, y.accessed),
                       expr_select(a, x.accessed, begin, y.begin),
                       expr_select(a, x.accessed, end, y.end)};
}

BufferRange buffer_range(Tags *tags, Func *f, const Buffer *buffer, AccessKinds kinds,
                         bool may_scan) {
  Arena *a = tags->arena;
  if (!buffer->recovered)
    return range_of_box(tags, f, buffer, kinds, may_scan);
  Joiner joiner = {buffer};
  struct Func *joined = func_copy(a, f);
  joined->root = rewrite_parts(&(Rewriter){a, &joiner, join_in_load, join_in_store}, f->root);
  for (int d = 0; d < buffer->var->rank; d++) {
    Buffer view = *buffer;
    view.var = joiner.views[d];
    view.extents.at = NEW_ARRAY(a, Expr *, view.extents.count);
    view.recovered = false;
    if (view.var)
      PUSH(a, joined->buffers, view);
  }
  BufferRange range = range_of_box(tags, joined, buffer, kinds, may_scan);
  for (int k = f->buffers.count; k < joined->buffers.count; k++)
    range =
        either_range(a, range, range_of_box(tags, joined, &joined->buffers.at[k], kinds, may_scan));
  return range;
}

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

// The digits of a position in an array of a declared length are never negative.
static bool are_digits_of_positions(Model *m, SiteList sites) {
  const Buffer *buffer = func_buffer(m->survey->func, sites.at[0]->var);
  if (!buffer->length || buffer->offset || !expr_is(LAST(buffer->strides), 1))
    return false;
  EACH (site, sites) {
    ExprList joined = join_digits(m->arena, site->index, buffer->strides);
    EACH (subscript, SLICE(joined, 0, joined.count - 1))
      if (!expr_is(subscript, 0))
        return false;
  }
  return true;
}

// For the sites that are left: by a scan if there can be one, and else by their box.
static Expr *all_stay_inside(Tags *tags, Model *m, SiteList sites, int dim, Affine last,
                             StmtList *scan) {
  Arena *a = m->results;
  Scanned ends = scan_subscript(tags, m->survey, sites, dim, scan);
  if (ends.least)
    return expr_or(a, expr_compare(a, FT_OP_GT, ends.least, ends.greatest),
                   expr_and(a, expr_compare(a, FT_OP_GE, ends.least, expr_int(a, 0)),
                            expr_compare(a, FT_OP_LE, ends.greatest, affine_expr(m, last))));
  Box box = box_of(m, sites.at[0]->var, sites);
  if (!box.low[dim].exists || !box.high[dim].exists)
    return expr_bool(a, box.nonempty->kind == FORMULA_FALSE);
  Formula *inside = formula_le(m->arena, box.high[dim].value, last);
  if (!are_digits_of_positions(m, sites))
    inside =
        formula_and(m->arena, formula_le(m->arena, affine_constant(0), box.low[dim].value), inside);
  return formula_expr(m, formula_or(m->arena, formula_not(m->arena, box.nonempty), inside));
}

EntryTest subscripts_within_extents(Tags *tags, Func *f, const Buffer *buffer) {
  Arena *a = tags->arena;
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, a, f, STMTS(f->root));
  SiteList sites = sites_of(m, buffer->var, ACCESS_ALL);
  EACH (site, sites)
    side_instance(m->side, site);
  EntryTest test = {.holds = expr_bool(a, hoist_terms(m))};
  Formula *all = formula_bool(true);
  for (int d = 1; d < buffer->var->rank && sites.count; d++) {
    Bound last = declared_bound(m, buffer->var, d);
    if (!last.exists)
      return (EntryTest){.holds = expr_bool(a, false)};
    SiteList left = {0};
    EACH (site, sites) {
      Formula *inside = site->any_cell ? formula_bool(true) : stays_inside(m, site, d, last.value);
      if (inside)
        all = formula_and(scratch, all, inside);
      else
        PUSH(scratch, left, site);
    }
    if (left.count)
      test.holds =
          expr_and(a, test.holds, all_stay_inside(tags, m, left, d, last.value, &test.scan));
  }
  all = formula_simplify(m, model_region(m)->known, all);
  test.holds = expr_and(a, formula_expr(m, all), test.holds);
  return test;
}

static bool must_be_compared(Func *f, const Buffer *x, const Buffer *y) {
  StmtList kernel = f->root->body;
  if (x == y || x->is_restrict || y->is_restrict || x->data || y->data ||
      (x->is_field && y->is_field && expr_equal(x->base, y->base)))
    return false;
  return stmts_write(kernel, y->var) || (stmts_write(kernel, x->var) && stmts_use(kernel, y->var));
}

static bool has_all_extents(const Buffer *buffer) {
  return !CONTAINS(buffer->extents, NULL);
}

Var *untestable_buffer(Arena *a, Func *f, StmtList region) {
  SCRATCH(scratch, arena_context(a));
  Tags tags = {scratch, f->next_id};
  for (int i = 0; i < f->buffers.count; i++) {
    const Buffer *buffer = &f->buffers.at[i];
    if ((has_all_extents(buffer) && !buffer->recovered) || !stmts_use(region, buffer->var))
      continue;
    if (buffer->recovered && expr_is(subscripts_within_extents(&tags, f, buffer).holds, 0))
      return buffer->var;
    bool is_compared = false;
    for (int j = 0; j < f->buffers.count && !is_compared; j++)
      is_compared = must_be_compared(f, buffer, &f->buffers.at[j]);
    if (is_compared && !buffer_range(&tags, f, buffer, ACCESS_ALL, true).is_known)
      return buffer->var;
  }
  return NULL;
}
