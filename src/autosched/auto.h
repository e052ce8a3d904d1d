// What the rules of the auto-scheduler share. A rule looks at the program, estimates what some
// steps would gain, and tries them in a transaction. The steps prove their own legality, so a rule
// can be wrong about speed but never about results.
#pragma once

#include "cost/loop_kind.h"
#include "schedule/step.h"

#include <ft/auto.h>
#include <ft/loops.h>
#include <ft/variables.h>

// The program as steps see it once they touch it, with `if (e > m) m = e` as a reduction.
typedef struct {
  Func *written;
  Scenario scenario;
  const char *hints;     // that the scenario was made from; may be null
  IntList foreign;       // outermost loops that are planned for another scenario
  double argument_bytes; // that the kernel touches, which steps do not change; 0 until needed
} View;

typedef struct {
  ft_schedule *s;
  ft_context *ctx;
  Arena *arena;
  Target *target;
  unsigned fp;
  int threads;
  int open; // transactions
  View *view;
  bool use_libraries;
  struct Route *route; // through the forks; null outside a search
} Auto;

// The rules, a file each.
void rule_normalize(Auto *au);
void rule_channels(Auto *au);
void rule_strides(Auto *au);
void rule_privatize(Auto *au);
void rule_inline(Auto *au);
void rule_use_lib(Auto *au);
void rule_recurrences(Auto *au);
void rule_pivots(Auto *au);
void rule_swap(Auto *au);
void rule_compute_at(Auto *au);
void rule_fission_fuse(Auto *au);
void rule_strips(Auto *au);
void rule_diagonals(Auto *au);
void rule_time_tile(Auto *au);
void rule_untangle(Auto *au);
void rule_vectorize_serial(Auto *au);
void rule_peel(Auto *au);
void rule_terms(Auto *au);
void rule_tensorize(Auto *au);
void rule_block_transposes(Auto *au);
void rule_small_versions(Auto *au);
void rule_tile(Auto *au);
void rule_lanewise(Auto *au);
void rule_stream(Auto *au);
void rule_prefetch(Auto *au);
void rule_parallelize(Auto *au);
void rule_unroll(Auto *au);
void rule_pipeline(Auto *au);
void rule_pluto(Auto *au);
void rule_reorder(Auto *au);

// Opens a transaction, with the reason for it as a comment.
void auto_try(Auto *au, const char *why, ...) PRINTF(2, 3);
void auto_begin(Auto *au); // with no comment
// Closes it, and returns whether its steps were accepted. If not, they are undone.
bool auto_keep(Auto *au);
void auto_undo(Auto *au);
// Whether a tuner is there to choose. Without one, a rule need not look for alternatives.
bool auto_is_tuned(const Auto *au);
// One of `count` alternatives: the first, unless a tuner has chosen another.
int auto_choose(Auto *au, const char *name, int count);
// The same for a choice that shapes what later rules can do. The search tries each alternative, and
// keeps the one whose whole program the model finds cheapest.
int auto_fork(Auto *au, const char *name, int count);
// What the steps since a copy of the scenario was made have added to the work of a call.
double auto_added_cycles(const Auto *au, const Scenario *before);

// Statements are known by ID, since each step rebuilds the tree. A statement that is gone is null.
Func *auto_func(const Auto *au);
// The same program, for the cost model. It holds until the next step.
const Scenario *auto_scenario(const Auto *au);
Stmt *auto_find(const Auto *au, int id);
StmtList auto_path(const Auto *au, int id);
const char *auto_selector(const Auto *au, int id);
int selector_id(const char *selector); // of a step's result; -1 for null
// Gives these loops of the path this order, by a step that names only the stretch that is wrong.
void auto_order_loops(Auto *au, StmtList path, StringList wanted);
// The outermost loops that are this scenario's to plan.
StmtList auto_nests(const Auto *au);
// Of all <For>s in those, outer ones first.
IntList auto_loop_ids(const Auto *au);

bool stmts_have_marks(StmtList list);
// Whether the statement is inside a vector loop or a library call, where no rule has business.
bool auto_is_settled(const Auto *au, int id);
