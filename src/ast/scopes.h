// What steps and lowering know of each parallel scope. The table is scopes.def.
#pragma once

#include <ft/types.h>

typedef unsigned ScopeSet;
#define SCOPE_BIT(scope) (1U << (scope))
enum {
  NO_SCOPES = 0,
  BLOCK_SCOPES = SCOPE_BIT(FT_BLOCK_X) | SCOPE_BIT(FT_BLOCK_Y) | SCOPE_BIT(FT_BLOCK_Z),
  THREAD_SCOPES = SCOPE_BIT(FT_THREAD_X) | SCOPE_BIT(FT_THREAD_Y) | SCOPE_BIT(FT_THREAD_Z),
  DEVICE_SCOPES = BLOCK_SCOPES | THREAD_SCOPES
};

static inline bool scope_is_in(ft_parallel_scope scope, ScopeSet set) {
  return SCOPE_BIT(scope) & set;
}

// The words of the scopes from FT_OPENMP on, and then null.
extern const char *const scope_words[];
const char *scope_word(ft_parallel_scope scope);

// Whether a loop of this scope runs in parallel inside loops of all those.
bool scope_may_nest(ft_parallel_scope scope, ScopeSet around);
bool scope_has_critical(ft_parallel_scope scope);
