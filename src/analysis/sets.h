// The bridge to isl, which does what needs quantifiers: projection and lexicographic maxima.
//
// Each isl object is handed to `keep_...` before anything else can fail, and is freed with the
// model. After an error or at the end of the budget isl returns null, which flows through later
// calls; so a computation runs to its end and then asks sets_failed.
#pragma once

#include "analysis/projection.h"

#include <isl/aff.h>
#include <isl/set.h>

// Starts a computation, and says whether something went wrong in it. A model has one budget for
// all.
isl_ctx *sets_begin(Model *m);
bool sets_failed(Model *m);

// KEPT(type) defines `keep_type(model, object)`, which returns the object.
#define KEPT(type)                                                                                 \
  static inline void release_##type(void *object) {                                                \
    isl_##type##_free(object);                                                                     \
  }                                                                                                \
  static inline isl_##type *keep_##type(Model *m, isl_##type *object) {                            \
    arena_defer(m->arena, release_##type, object);                                                 \
    return object;                                                                                 \
  }
KEPT(set)
KEPT(aff)

// For eliminate's hard cases.
Answer polyhedron_sample(Model *m, Polyhedron p, int64_t *point);

// The columns that stand for a set's parameters and dimensions.
typedef struct {
  ColumnList params, dims;
} Axes;

// The points where the formula holds. A column that is no axis has any value its definition allows.
isl_set *formula_set(Model *m, Formula *f, Axes axes);
// Adds the columns that are kept, among those of the formula and of the others' definitions.
void collect_kept(Model *m, Formula *f, Kept kept, ColumnList *list);

// Back from isl. The set's existential variables must all be explicit quotients.
Formula *set_formula(Model *m, isl_set *set, Axes axes);
Affine aff_affine(Model *m, isl_aff *aff, Axes axes);
