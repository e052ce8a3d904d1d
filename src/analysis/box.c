// Projects the instances of the sites onto their cells, and those onto each dimension. A side that
// this leaves open, as it does for a product, is bounded by interval arithmetic.
#include "analysis/box.h"

#include "analysis/hoist.h"
#include "support/number.h"

// With more than this in one piece, a set of cells gives way to its shadow.
enum { MAX_QUOTIENTS = 2 };
// The solver's work grows much faster than the number of pieces in a union. So with more sites than
// this, those that lie a constant distance apart are taken together.
enum { MAX_SEPARATE_SITES = 12 };

// Sites that run under one condition, and whose subscripts differ by constants. Each is `first`'s
// plus an offset, and the offsets lie between `low` and `high`.
typedef struct {
  Instance *first;
  Link *link; // of the last, which is inside those of the others
  int count;
  int64_t low[MAX_RANK], high[MAX_RANK];
} Cluster;
typedef LIST(Cluster) ClusterList;

Model *box_model(Arena *scratch, Arena *results, Func *f, StmtList region) {
  Model *m = model_new(scratch, results, f, region);
  m->hoists = true;
  return m;
}

static bool have_same_cells(Instance *x, Instance *y) {
  for (int d = 0; x->index && y->index && d < x->site->index.count; d++)
    if (!affine_equal(x->index[d], y->index[d]))
      return false;
  return !x->index == !y->index;
}

// Leaves out a site that repeats an access made further out.
SiteList sites_of(Model *m, Var *var, AccessKinds kinds) {
  const Usage *usage = survey_usage(m->survey, var);
  SiteList sites = {0};
  EACH (site, usage ? usage->sites : sites) {
    bool is_wanted =
        (site->reads && kinds & ACCESS_READS) || (site->writes && kinds & ACCESS_WRITES);
    for (int i = sites.count - 1; i >= 0 && is_wanted; i--)
      is_wanted =
          !link_is_inside(site->link, sites.at[i]->link) ||
          !have_same_cells(side_instance(m->side, sites.at[i]), side_instance(m->side, site));
    if (is_wanted)
      PUSH(m->arena, sites, site);
  }
  return sites;
}

void add_stray(Model *m, Site *stray, SiteList kept, StmtList *strays) {
  EACH (site, survey_usage(m->survey, stray->var)->sites)
    if (site == stray || (!CONTAINS(kept, site) && link_is_inside(site->link, stray->link)))
      PUSH(m->results, *strays, site->stmt);
}

static bool join_cluster(Model *m, Cluster *cluster, Instance *x) {
  enum { FAR = 1 << 30 };
  Instance *first = cluster->first;
  if (first->frame->inner != x->frame->inner || first->frame->doubt != x->frame->doubt ||
      !link_is_inside(x->site->link, cluster->link) || !first->index || !x->index)
    return false;
  Cluster wider = *cluster;
  for (int d = 0; d < x->site->index.count; d++) {
    Affine offset = affine_sub(m->arena, x->index[d], first->index[d]);
    if (offset.terms.count || offset.overflowed || offset.constant < -FAR || offset.constant > FAR)
      return false;
    wider.low[d] = min64(wider.low[d], offset.constant);
    wider.high[d] = max64(wider.high[d], offset.constant);
  }
  wider.link = x->site->link;
  wider.count++;
  *cluster = wider;
  return true;
}

static ClusterList clusters_of(Model *m, SiteList sites) {
  ClusterList clusters = {0};
  EACH (site, sites) {
    Instance *x = side_instance(m->side, site);
    int k = sites.count > MAX_SEPARATE_SITES ? clusters.count - 1 : -1;
    while (k >= 0 && !join_cluster(m, &clusters.at[k], x))
      k--;
    if (k < 0)
      PUSH(m->arena, clusters, (Cluster){x, site->link, 1});
  }
  return clusters;
}

// sites_of has left out the repeats, so counting shows that no offset is missing.
static bool has_every_offset(const Cluster *cluster) {
  int64_t offsets = 1;
  for (int d = 0; d < cluster->first->site->index.count && offsets <= cluster->count; d++)
    offsets *= cluster->high[d] - cluster->low[d] + 1;
  return offsets == cluster->count;
}

// Projecting out a quotient may square the number of constraints, in work that isl barely counts.
static bool is_tangled(Model *m, Formula *cells) {
  FormulaList pieces = {0};
  formula_operands(m->arena, cells, FORMULA_OR, &pieces);
  EACH (piece, pieces) {
    ColumnList columns = {0};
    int quotients = 0;
    formula_columns(m->arena, piece, &columns);
    for (int i = 0; i < columns.count; i++) {
      Column *column = columns.at[i];
      affine_columns(m->arena, column->x, &columns);
      quotients += column->kind == COLUMN_QUOTIENT && !column_is_invariant(m, column);
    }
    if (quotients > MAX_QUOTIENTS)
      return true;
  }
  return false;
}

// None, if they are all among the `certain` ones.
static Formula *cluster_cells(Model *m, const Cluster *cluster, ColumnList cell, Formula *certain,
                              bool *is_certain) {
  Arena *a = m->arena;
  Instance *x = cluster->first;
  int region = m->survey->region->depth;
  Formula *f = x->frame->inner;
  *is_certain = x->index && x->frame->doubt <= region && has_every_offset(cluster);
  for (int d = 0; x->index && d < cell.count; d++) {
    Affine subscript = affine_column(a, cell.at[d]);
    Affine low = affine_offset(x->index[d], cluster->low[d]);
    Affine high = affine_offset(x->index[d], cluster->high[d]);
    f = formula_and(a, f,
                    cluster->low[d] == cluster->high[d] ? formula_eq(a, subscript, low)
                                                        : formula_between(a, low, subscript, high));
    *is_certain &= affine_doubt(x->index[d]) <= region;
  }
  if (model_implies(m, formula_and(a, model_region(m)->known, f), certain))
    return formula_bool(false);
  Formula *cells = formula_project(m, f, (Kept){cell});
  if (cells && !is_tangled(m, cells))
    return cells;
  *is_certain = false;
  return formula_shadow(m, f, (Kept){cell});
}

static Bound bound_by_intervals(Model *m, Formula *known, ClusterList clusters, int dim, int sign) {
  AffineList values = {0};
  EACH (cluster, clusters) {
    if (!cluster.first->index)
      return (Bound){0};
    int64_t offset = sign > 0 ? cluster.high[dim] : cluster.low[dim];
    Bound bound = interval_bound(m, known, affine_offset(cluster.first->index[dim], offset), sign);
    if (!bound.exists)
      return bound;
    PUSH(m->arena, values, bound.value);
  }
  return (Bound){true, extremum_of(m, known, sign > 0 ? COLUMN_MAX : COLUMN_MIN, values), values};
}

static Formula *merged(Model *m, Formula *cells, ColumnList cell) {
  Formula *shorter = formula_project(m, cells, (Kept){cell});
  return shorter && !is_tangled(m, shorter) ? shorter : cells;
}

// Accesses that only may happen cast no doubt if certain ones cover their cells.
static void find_cells(Model *m, Box *box, ClusterList clusters) {
  Arena *a = m->arena;
  Formula *certain = formula_bool(false), *possible = formula_bool(false);
  int pieces = 0, most_pieces = MAX_SEPARATE_SITES;
  EACH (cluster, clusters) {
    bool is_certain;
    Formula *cells = cluster_cells(m, &cluster, box->cell, certain, &is_certain);
    Formula **all = is_certain ? &certain : &possible;
    *all = formula_or(a, *all, cells);
    // Neighbours are merged as they come, and less often where that leaves many pieces.
    if (cells->kind != FORMULA_FALSE && ++pieces > most_pieces) {
      *all = merged(m, *all, box->cell);
      FormulaList left = {0};
      formula_operands(a, *all, FORMULA_OR, &left);
      most_pieces = pieces + (int)max64(MAX_SEPARATE_SITES, left.count);
    }
  }
  box->is_certain = model_implies(m, formula_and(a, model_region(m)->known, possible), certain);
  box->cells = box->is_certain ? certain : formula_or(a, certain, possible);
  if (clusters.count > 1)
    box->cells = merged(m, box->cells, box->cell);
}

// Each piece of a shadow states bounds that may be tight only under its own conditions, as where a
// loop starts at `y == 0 ? 0 : y + 2`. Interval arithmetic can then do better.
static Bound side_of_box(Model *m, const Box *box, Formula *shadow, ClusterList clusters, int dim,
                         int sign) {
  Bound stated = shadow_bound(m, box->known, shadow, box->cell.at[dim], sign);
  if (stated.exists && shadow->kind != FORMULA_OR)
    return stated;
  Bound other = bound_by_intervals(m, box->known, clusters, dim, sign);
  if (!stated.exists || !other.exists)
    return stated.exists ? stated : other;
  Affine both[] = {stated.value, other.value};
  stated.value =
      extremum_of(m, box->known, sign > 0 ? COLUMN_MIN : COLUMN_MAX, (AffineList){both, 2});
  APPEND(m->arena, stated.parts, other.parts);
  return stated;
}

Box box_of(Model *m, Var *var, SiteList sites) {
  Arena *a = m->arena;
  Box box = {.low = NEW_ARRAY(a, Bound, var->rank), .high = NEW_ARRAY(a, Bound, var->rank)};
  for (int d = 0; d < var->rank; d++)
    PUSH(a, box.cell, column_free(m, NULL, NULL));
  ClusterList clusters = clusters_of(m, sites);
  find_cells(m, &box, clusters);
  box.nonempty = formula_project(m, box.cells, (Kept){0});
  if (!box.nonempty || !hoist_terms(m)) {
    box.cells = box.nonempty = formula_bool(true);
    box.known = model_region(m)->known;
    box.is_certain = false;
    return box;
  }
  box.nonempty = formula_simplify(m, model_region(m)->known, box.nonempty);
  box.known = formula_and(a, model_region(m)->known, box.nonempty);
  for (int d = 0; d < var->rank && box.nonempty->kind != FORMULA_FALSE; d++) {
    Formula *shadow = formula_shadow(m, box.cells, (Kept){SLICE(box.cell, d, d + 1)});
    for (int sign = -1; sign <= 1; sign += 2)
      (sign < 0 ? box.low : box.high)[d] = side_of_box(m, &box, shadow, clusters, d, sign);
  }
  return box;
}

Bound declared_bound(Model *m, Var *var, int dim) {
  Expr *extent = survey_extent(m->survey, var, dim);
  Link *scope = survey_usage(m->survey, var)->scope;
  if (!extent)
    return (Bound){0};
  Affine value = frame_value(side_frame(m->side, scope), scope->begin, extent);
  Column *deepest = affine_deepest(value);
  return (Bound){!deepest || column_is_invariant(m, deepest), affine_offset(value, -1)};
}

static void narrow(Model *m, Formula *known, Bound *bound, ColumnKind kind, Affine limit) {
  Affine values[] = {bound->exists ? bound->value : limit, limit};
  bound->value = extremum_of(m, known, kind, (AffineList){values, 2});
  bound->exists = true;
  PUSH(m->arena, bound->parts, limit);
}

void box_clip(Model *m, Var *var, Box *box) {
  for (int d = 0; d < var->rank; d++) {
    Bound last = declared_bound(m, var, d);
    if (!last.exists)
      continue;
    narrow(m, box->known, &box->low[d], COLUMN_MAX, affine_constant(0));
    narrow(m, box->known, &box->high[d], COLUMN_MIN, last.value);
  }
}

bool corners_are_accessed(Model *m, const Box *box, int count) {
  Arena *a = m->arena;
  Formula *front = formula_project(m, box->cells, (Kept){SLICE(box->cell, 0, count)});
  Formula *corners = box->known;
  for (int d = 0; d < count; d++) {
    Affine subscript = affine_column(a, box->cell.at[d]);
    corners = formula_and(a, corners,
                          formula_or(a, formula_eq(a, subscript, box->low[d].value),
                                     formula_eq(a, subscript, box->high[d].value)));
  }
  return front && model_implies(m, corners, front);
}
