// Checks the invariants that expr.h, stmt.h and func.h state: types, scopes, unique IDs and
// declarations, jump targets. Fails with `status` at the first breach.
#pragma once

#include "ast/func.h"

void verify_func(ft_context *ctx, Func *f, ft_status status);
