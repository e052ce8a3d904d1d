// What the steps that undo a way of writing share. Each of them also says whether a loop looks like
// its kind, so that a rule need not try it everywhere. Looking so proves nothing.
#pragma once

#include "schedule/step.h"

// reroll.c: how many copies of one body the loop seems to hold; 1 if it is not unrolled.
int unrolled_copies(Arena *a, Func *f, Stmt *loop, unsigned fp);
// unblock.c: the size of the blocks that the loop seems to run over, or 0.
int64_t block_size(Arena *a, Stmt *loop);
// unflatten.c: what the loop's iterator is divided by, or null. With `as_written`, the divisions
// that only give a flat subscript its row and column do not count, since they cost nothing.
Expr *counter_divisor(Arena *a, Func *f, Stmt *loop, bool as_written);
// unswitch.c: the first condition in the loop that can be tested before it, or null. With
// `two_way`, only that of an <If> with two branches, or of a choice between two arrays.
Expr *invariant_condition(Arena *a, Func *f, Stmt *loop, bool two_way);

// prune.c: the scalar locals that the loop sets and nothing reads; with `only_updated`, just those
// that it adds to or the like.
VarList unread_scalars(Arena *a, Func *f, Stmt *loop, bool only_updated);
// The loop without the stores to those, and without their declarations in it.
Stmt *without_unread_stores(Arena *a, Func *f, Stmt *loop);

// partial_sums.c: the body of the loop, with sums that are only ever added together kept in one.
StmtList with_one_sum(Arena *a, Func *f, Stmt *loop, StmtList body, unsigned fp);

// temporaries.c

// Gives the loop's body with the scalars that last for one trip replaced by their values. False if
// the body has more than stores and branches, or a value would have to move past a change to it.
bool body_without_temporaries(Arena *a, Func *f, Stmt *loop, StmtList *body);
// Whether `e` has one value throughout the loop, and may be evaluated just before it.
bool can_precede_loop(Arena *a, Func *f, Stmt *loop, Expr *e);
