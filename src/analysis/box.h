// The cells that some sites access in one execution of a region, and the box around them.
#pragma once

#include "analysis/footprint.h"
#include "analysis/projection.h"

typedef struct {
  ColumnList cell;   // its subscripts
  Formula *cells;    // holds for every cell that is accessed
  bool is_certain;   // and for no other
  Formula *nonempty; // whether `cells` holds for any
  Formula *known;    // that, and all that is known at the region
  Bound *low, *high; // for each dimension, both included; declared extents are not used
} Box;

// A model that hoists.
Model *box_model(Arena *scratch, Arena *results, Func *f, StmtList region);
SiteList sites_of(Model *m, Var *var, AccessKinds kinds);
// Notes the statement of a site that cannot be tested, and those of its repeats that `kept` lacks.
void add_stray(Model *m, Site *stray, SiteList kept, StmtList *strays);
Box box_of(Model *m, Var *var, SiteList sites);
// The last subscript that the declaration allows, if that can be said at the region.
Bound declared_bound(Model *m, Var *var, int dim);
// Narrows the bounds to the declared extents.
void box_clip(Model *m, Var *var, Box *box);
// Whether a cell is accessed at each corner of the first `count` dimensions. Then all the memory
// between them belongs to one object.
bool corners_are_accessed(Model *m, const Box *box, int count);
