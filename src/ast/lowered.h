// The statements that only lowering makes. Steps, selectors and the analysis never see them, so
// they are numbered apart from the public kinds.
//
// TEAM      every thread of a new team of `marks.parallel` runs body; a <For> inside with that mark
//           shares its trips out among them. If there is a `cond` and it holds, the calling thread
//           is the whole team.
// CRITICAL  one thread of the team at a time runs body under lock number `value`, or else under the
//           first. A team has TEAM_LOCKS of them.
// LET       binds the symbol `var` to `value` for body
// LAUNCH    runs body on a GPU, with `index` blocks along x, y and z. A <For> in it that is bound
// to an axis counts from 0 to the grid's
//           or the block's size, and each block or thread makes one trip; see
//           lower/device/launch.h.
// DEVICE    the DeviceOp `op`, with the number `step`, on `index`. If it gives `end` words, the
// calls
//           of `device_word` that follow it take them.
//
// Lowering also marks a <ReduceTo> with REDUCE_ATOMIC, or in a plain loop with REDUCE_PRIVATE if
// its terms may be regrouped. And it casts an EXPR_ADDRESS to FT_I64.
#pragma once

#include "ast/stmt.h"

#define STMT_TEAM ((ft_stmt_kind)64)
#define STMT_CRITICAL ((ft_stmt_kind)65)
#define STMT_LET ((ft_stmt_kind)66)
#define STMT_LAUNCH ((ft_stmt_kind)67)
#define STMT_DEVICE ((ft_stmt_kind)68)

enum { TEAM_LOCKS = 16 };

// Like ft_stmt_kind_name, for these too.
const char *stmt_kind_name(ft_stmt_kind kind);

Stmt *stmt_team(Arena *a, Tag *tag, ft_parallel_scope scope, StmtList body);
Stmt *stmt_critical(Arena *a, Tag *tag, StmtList body);
Stmt *stmt_let(Arena *a, Tag *tag, Var *symbol, Expr *value, StmtList body);
