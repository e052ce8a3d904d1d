// Projections and lexicographic maxima, which are isl's work.
#include "analysis/sets.h"

KEPT(pw_multi_aff)

bool column_is_kept(const Model *m, Column *column, Kept kept) {
  if (kept.hidden)
    return !column->owner || column->owner->side != kept.hidden;
  return column_is_invariant(m, column) || CONTAINS(kept.columns, column);
}

// Coalescing compares every two pieces, in numbers whose growth isl's budget does not count.
enum { MOST_COALESCED = 100 };

static Formula *project(Model *m, Formula *f, Kept kept, bool exactly) {
  Axes axes = {0};
  collect_kept(m, f, kept, &axes.dims);
  sets_begin(m);
  isl_set *set = isl_set_copy(formula_set(m, f, axes));
  set = exactly ? isl_set_compute_divs(set) : isl_set_remove_divs(set);
  // Coalescing would make the quotients of a set implicit again.
  if (isl_set_n_basic_set(set) > 1 && !isl_set_involves_locals(set)) {
    if (isl_set_n_basic_set(set) > MOST_COALESCED) {
      isl_set_free(set);
      return NULL;
    }
    set = isl_set_coalesce(set);
    set = exactly ? isl_set_compute_divs(set) : isl_set_remove_divs(set);
  }
  Formula *result = set_formula(m, keep_set(m, set), axes);
  return sets_failed(m) ? NULL : result;
}

Formula *formula_project(Model *m, Formula *f, Kept kept) {
  return project(m, f, kept, true);
}

Formula *formula_shadow(Model *m, Formula *f, Kept kept) {
  Formula *shadow = project(m, f, kept, false);
  return shadow ? shadow : formula_bool(true);
}

typedef struct {
  isl_set **domains;
  isl_multi_aff **values;
  int count;
} Cases;

static isl_stat note_case(isl_set *domain, isl_multi_aff *value, void *data) {
  Cases *cases = data;
  cases->domains[cases->count] = domain;
  cases->values[cases->count++] = value;
  return isl_stat_ok;
}

static void release_cases(void *data) {
  Cases *cases = data;
  for (int i = 0; i < cases->count; i++) {
    isl_set_free(cases->domains[i]);
    isl_multi_aff_free(cases->values[i]);
  }
}

static Cases *cases_of(Model *m, isl_pw_multi_aff *function) {
  int count = function ? isl_pw_multi_aff_n_piece(function) : 0;
  Cases *cases = MAKE(m->arena, Cases, NEW_ARRAY(m->arena, isl_set *, count),
                      NEW_ARRAY(m->arena, isl_multi_aff *, count));
  arena_defer(m->arena, release_cases, cases);
  m->failed |= isl_pw_multi_aff_foreach_piece(function, note_case, cases) < 0;
  return cases;
}

Affine *formula_lexmax(Model *m, Formula *known, Formula *f, Kept kept, AffineList x) {
  Arena *a = m->arena;
  Affine *result = NEW_ARRAY(a, Affine, x.count);
  Axes axes = {0};
  collect_kept(m, f, kept, &axes.params);
  Axes params = axes;
  EACH (value, x) {
    PUSH(a, axes.dims, column_free(m, NULL, NULL));
    f = formula_and(a, f, formula_eq(a, affine_column(a, LAST(axes.dims)), value));
  }
  sets_begin(m);
  isl_set *set = formula_set(m, f, axes);
  Cases *cases = cases_of(m, keep_pw_multi_aff(m, isl_set_lexmax_pw_multi_aff(isl_set_copy(set))));
  bool is_first = true;
  for (int k = 0; k < cases->count && !sets_failed(m); k++) {
    isl_set *domain = keep_set(m, isl_set_compute_divs(isl_set_copy(cases->domains[k])));
    Formula *applies = formula_simplify(m, known, set_formula(m, domain, params));
    for (int i = 0; i < x.count && applies->kind != FORMULA_FALSE; i++) {
      Affine value = aff_affine(m, keep_aff(m, isl_multi_aff_get_at(cases->values[k], i)), params);
      result[i] = is_first ? value : model_choice(m, applies, value, result[i]);
    }
    is_first &= applies->kind == FORMULA_FALSE;
  }
  return sets_failed(m) ? NULL : result;
}
