// What steps and lowering know of each parallel scope. The table is scopes.def.
#pragma once

#include <ft/types.h>

typedef unsigned ScopeSet;
#define SCOPE_BIT(scope) (1U << (scope))
enum { NO_SCOPES = 0 };

// The words of the scopes from FT_OPENMP on, and then null.
extern const char *const scope_words[];

// Whether a loop of this scope runs in parallel inside loops of all those.
bool scope_may_nest(ft_parallel_scope scope, ScopeSet around);
bool scope_has_critical(ft_parallel_scope scope);
