// What the steps on variables share.
#pragma once

#include "ast/uses.h"
#include "schedule/step.h"

// The words for an ft_mem_type.
#define MEMORY_WORDS WORDS("auto", "stack", "heap", "shared")

// The statements after a declaration, in which it can be used.
StmtList var_scope(Step *step, Stmt *def);
// The statements that "around all of `s`" means: itself, or for the root its body.
StmtList region_of(Arena *a, Stmt *s);
void replace_region(Step *step, StmtList region, StmtList replacement);

// The <VarDef> of a variable argument. Refuses a parameter.
Stmt *require_local(Step *step, const Operand *var);
// The statement that hands the variable's address to an outside function, which ties its layout; or
// null. The second refuses if there is one.
Stmt *address_taken(StmtList list, Var *var);
void require_unshared(Step *step, StmtList list, Var *var);
// Refuses unless the region uses the variable, which is declared outside it and is unshared there.
void require_used_from_outside(Step *step, Stmt *s, Var *var);
int require_dimension(Step *step, Var *var, int64_t dim);
// Refuses a declaration that cannot be where its `memory` says.
void require_fit(Step *step, Stmt *def);

// var_unflatten.c: whether the first subscripts of a local seem to count rows and columns at once.
bool var_hides_rows(Arena *a, Stmt *def, StmtList scope);

bool stmts_declare(StmtList list, Var *var);
// Whether `e` has one value throughout the region, and can be named outside it.
bool is_invariant_in(Arena *a, StmtList region, Expr *e);
ExprList exprs_splice(Arena *a, ExprList list, int at, int removed, ExprList added);

// Like stmts_redirect, for a map that is one-to-one. Promises go along, and the new subscripts are
// simplified with what is known at each.
StmtList stmts_move_accesses(Arena *a, Facts *known, StmtList list, Var *from, Var *to,
                             ExprList (*map)(Arena *a, ExprList index, void *data), void *data);
StmtList stmts_drop_promises(Arena *a, StmtList list, Var *var);
// Without <Assert>, <Assume> and <Eval>. These three also drop what they leave empty.
StmtList stmts_drop_checks(Arena *a, StmtList list);
// Without the writes to `var`.
StmtList stmts_drop_writes(Arena *a, StmtList list, Var *var);
StmtList stmts_drop_prefetches(Arena *a, StmtList list, Var *var);
// Without the locals declared in the list that nothing reads.
StmtList stmts_prune(Arena *a, StmtList list);
