// Checks the invariants that expr.h, stmt.h and func.h state: types, scopes, unique IDs and
// declarations, jump targets. Fails with `status` at the first breach.
#pragma once

#include "ast/func.h"

void verify_func(ft_context *ctx, Func *f, ft_status status);

// How far lowering has come. Each stage keeps the rules of those before it.
typedef enum {
  STAGE_SCHEDULED, // the tree of the steps
  STAGE_TEAMS,     // with the statements of ast/lowered.h, and a team around each parallel loop
  STAGE_VECTORS    // parallel and vector loops count from 0 by 1, and no unrolling is left to do
} Stage;

// For the tree after a pass of lowering. From STAGE_TEAMS on, copies of code share their IDs and
// variables. Fails with FT_INTERNAL, and names the pass.
void verify_lowered(ft_context *ctx, Func *f, Stage stage, const char *pass);
