// Calls a function of this process as an EXPR_CALL describes it.
#pragma once

#include "ast/expr.h"
#include "support/error.h"

// False if libffi cannot make such a call.
bool call_foreign(ft_context *ctx, void *address, Expr *call, const Value *args, Value *result);
