// The entry reads memory before the kernel runs. If the kernel overwrites a value through another
// argument, what the entry has read is stale.
//
// A stale value that only goes into a range does no harm, since the test of that overlap fails.
// But the entry may also *follow* a value, by letting it decide what else is loaded or divided by,
// and a stale one may then cause a fault. So it follows only values whose overlap with every writer
// can be tested first, without following any.
#pragma once

#include "analysis/entry.h"
#include "analysis/model.h"

// Kept for the time of one question about the entry.
typedef struct Caution {
  Arena *arena;
  Func *func;    // the kernel itself, which the surveyed one may be a copy of
  bool is_probe; // every value may be followed, since the question is only whether any is
  bool follows;  // some value that another argument may overwrite has been followed
  Map verdicts;
} Caution;

// Makes the survey of a whole kernel one for its entry, before it is used.
void take_caution(Survey *survey, Caution *caution);
// A model of the whole kernel, which hoists, with such a survey.
Model *entry_model(Arena *scratch, Arena *results, Func *f, Caution *caution);

// For the cells of a buffer.
bool may_follow(const Survey *survey, Moment when, Var *var);
// Whether the entry must not follow `e`. These three are false unless the survey is for the entry.
bool may_mislead(const Survey *survey, Moment when, Expr *e);
// Whether it must not follow `decider`, and the rest may fault in a way that `decider` cannot.
bool misleads_into(const Survey *survey, Expr *decider, StmtList list, ExprList exprs);
// Whether evaluating `e` would follow what must not be followed.
bool is_misled(const Survey *survey, Moment when, Expr *e);

// From entry_ranges.c and entry_rows.c: the queries of entry.h, under a given caution.
BufferRange cautious_range(Tags *tags, const Buffer *buffer, Caution *caution);
EntryTest cautious_subscripts(Tags *tags, const Buffer *buffer, Caution *caution);
