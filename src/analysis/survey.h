// The survey of a kernel: where its accesses stand, and what must hold for control to reach them.
// Every analysis starts from one, made in a single walk. Positions count in order of evaluation.
#pragma once

#include "ast/func.h"
#include "support/map.h"

typedef enum {
  LINK_SPAN,  // says nothing: the kernel, the region, a block, or a loop as a whole
  LINK_TRIP,  // one trip of the <For> or <While> `stmt`
  LINK_GUARD, // runs if `cond` held at its start
  LINK_FACT,  // `cond`, if any, is known to hold at its start: after an <Assume> or a <VarDef>
  LINK_MAYBE  // follows a jump, so it may not run
} LinkKind;

// A stretch of the program. Links nest, and the chain around an access is its context.
typedef const struct Link {
  const struct Link *outer;
  LinkKind kind;
  Stmt *stmt;
  Expr *cond;
  int depth;      // 0 for the kernel
  int begin, end; // positions
  bool is_denied; // a guard that runs if `cond` did not hold
} Link;

// An access, an effect or a whole statement.
typedef const struct Site {
  Stmt *stmt;
  Link *link;
  int position, end; // only a statement has an end
  Var *var;
  ExprList index;
  Expr *load;
  bool reads, writes;
  bool any_cell; // it is by address, or its address is passed to a call
  Link *governs; // for an assertion or a jump: the stretch in which it decides what runs
} Site;
typedef LIST(Site *) SiteList;

// The evaluations of something at one place. With a null link, they may be at any time.
typedef struct {
  Link *link;
  int position;
  bool is_first; // only the first matters, and each execution of the link that gets there makes one
} Moment;

typedef struct Usage {
  Var *var;
  Link *scope;          // the kernel, for a buffer
  SiteList sites;       // in the region
  SiteList writes;      // anywhere, and through its views too
  struct Usage *viewed; // for a view of a buffer: that buffer's, which has the writes of both
  bool is_volatile;     // it counts as written everywhere
} Usage;

typedef struct {
  Arena *arena;
  Func *func;
  Link *region;
  LIST(Usage *) usages;
  // In the region, in order. The effects are impure calls, assertions and jumps.
  SiteList statements, effects;
  LIST(Link *) trips;
  Map by_var, by_id;
  struct Caution *caution; // if it is made for the entry; see stale.h
} Survey;

// The region is a run of siblings, or the root alone.
Survey *survey_new(Arena *a, Func *f, StmtList region);
// Null if the kernel neither declares nor writes it, and the region does not read it.
const Usage *survey_usage(const Survey *survey, Var *var);
// For statements of the region. The link is that of a trip of the loop.
Site *survey_statement(const Survey *survey, Stmt *s);
Link *survey_trip(const Survey *survey, Stmt *loop);
bool survey_writes(const Survey *survey, Link *link, Var *var);
// Whether the link writes a variable that `e` loads.
bool survey_changes(const Survey *survey, Link *link, Expr *e);
bool survey_declares(const Survey *survey, Link *link, Var *var); // inside that link
// An extent that is promised, as at the start of the variable's scope; else null.
Expr *survey_extent(const Survey *survey, Var *var, int dim);
// `e`, as evaluated at that position of the link, with each scalar that is assigned only once, such
// as `int next = i + 1`, replaced by its value. New nodes go to `a`.
// Floating-point scalars, of which formulas can say nothing, are left as they are.
Expr *survey_resolve(Arena *a, const Survey *survey, Link *link, int position, Expr *e);
Expr *survey_resolve_floats_too(Arena *a, const Survey *survey, Link *link, int position, Expr *e);

bool link_holds(Link *link, int position);
Link *link_at_depth(Link *link, int depth);
Link *link_common(Link *x, Link *y);
// Whether `outer` is the link itself or one around it.
bool link_is_inside(Link *link, Link *outer);
