// The model of a region: the executions of its statements, and its integer expressions, as
// formulas. docs/architecture.md works through an example.
//
// An expression that is not affine becomes an unknown of its own, a column. Two uses of it get the
// same column where they must have the same value, so `rowptr[i]` is one unknown for all that lies
// inside loop i. A formula with such unknowns allows more than can happen. Its `doubt` is the depth
// of the innermost link in which one of them varies, or NO_DOUBT if the formula is exact.
#pragma once

#include "analysis/formula.h"
#include "analysis/survey.h"

typedef struct Model Model;
typedef const struct Frame Frame;

// One path of execution: it picks an execution of each link that it is asked about. A side that
// forks from another agrees with it on the link `shared`, and so on all those around it.
typedef struct Side {
  Model *model;
  struct Side *parent;
  Link *shared;
  Map frames, instances;
} Side;

// One execution of a link.
struct Frame {
  Frame *outer;
  Link *link;
  Side *side;
  Column *trip;   // for a loop: its iterator, or the count of a <While>'s trips
  Formula *own;   // what the link itself requires
  Formula *known; // with what those around it do
  Formula *inner; // with only those inside the region
  int doubt; // inside an execution of the link at this depth, `known` says exactly when it runs
};

// One execution of a site.
typedef const struct {
  Site *site;
  Frame *frame;
  Affine *index; // null for `any_cell`
} Instance;

// When the region evaluates an opaque term that does not vary in it, but might fault elsewhere.
typedef struct {
  Column *column;
  Formula *reached;
  Moment when;
} Evaluation;

struct Model {
  Arena *arena;   // lasts for the query, and owns its isl objects
  Arena *results; // takes the expressions that are built
  Survey *survey;
  Side *side; // the first one
  int column_count;
  int64_t work;    // done by the solver
  bool is_hurried; // it may do only a little
  Map columns;     // by hash
  // Set, before anything is translated, by a query whose results are evaluated outside the region.
  bool hoists;
  LIST(Evaluation) evaluations;
  Map hoisted;         // what column_expr gives for an opaque column, if not its own expression
  struct isl_ctx *isl; // null until it is needed
  bool failed;         // in the current computation of isl's
};

// `scratch` must be released before the query returns.
Model *model_new(Arena *scratch, Arena *results, Func *f, StmtList region);
Side *side_fork(Side *parent, Link *shared);
Frame *side_frame(Side *side, Link *link);
Instance *side_instance(Side *side, Site *site);
// The frame of the region, on the first side.
Frame *model_region(Model *m);
// Whether the column keeps its value throughout the region.
bool column_is_invariant(const Model *m, const Column *column);

// The value of an integer or bool expression at a position in a frame, valid where `known` holds.
Affine frame_value(Frame *frame, int position, Expr *e);
Formula *frame_condition(Frame *frame, int position, Expr *cond);
// What a trip of `loop` requires of its iterator, given the frame of the whole loop.
Formula *frame_loop_range(Frame *frame, Stmt *loop, Affine iterator);

Formula *instance_is_in_bounds(Instance *x);
Formula *instances_share_cell(Instance *x, Instance *y);
Formula *instance_precedes(Instance *x, Instance *y);
// Whether x is lexicographically less than y, or equal to it if `or_equal`.
Formula *formula_lex_less(Arena *a, const Affine *x, const Affine *y, int count, bool or_equal);

// From column.c. Columns with equal operands are one column.
Column *column_free(Model *m, Frame *owner, Expr *expr);
Column *column_param(Model *m, Expr *symbol);
// With no owner, it is a new one each time.
Column *column_opaque(Model *m, Frame *owner, Expr *e);
Affine model_quotient(Model *m, Affine x, Affine divisor);
Affine model_remainder(Model *m, Affine x, Affine divisor);
Affine model_product(Model *m, Affine x, Affine y);
Affine model_extremum(Model *m, ColumnKind kind, Affine x, Affine y);
Affine model_choice(Model *m, Formula *cond, Affine x, Affine y);
// What follows from product == x * y, as far as a linear formula can say it.
Formula *product_lemma(Arena *a, Affine product, Affine x, Affine y);
