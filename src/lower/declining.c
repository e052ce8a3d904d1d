// The status becomes an ordinary result, so the back ends need not know of it.
#include "lower/declining.h"
#include "lower/low_build.h"

static void require_no_failure(ft_context *ctx, const Lowered *module) {
  if (module->source->result != FT_VOID)
    fail(ctx, FT_INVALID, "`%s` has a result, so it cannot also return whether it declined",
         module->source->name);
  EACH (failure, module->failures)
    fail_at(ctx, FT_UNSUPPORTED, failure.place, "a call could fail after it has begun to write: %s",
            failure.reason);
}

void return_whether_declined(Arena *a, Lowered *module) {
  require_no_failure(arena_context(a), module);
  RegList params = {0};
  LowExprList args = {0};
  EACH (param, module->entry->params) {
    PUSH(a, params, arena_copy(a, param, 1, sizeof *param));
    PUSH(a, args, low_reg(a, LAST(params)));
  }
  PUSH(a, params, MAKE(a, Reg, "declined", {FT_POINTER, 1}, FT_I32));
  Reg *status = MAKE(a, Reg, "status", {FT_I32, 1});
  LowExpr *done = low_number(a, FT_I32, LOW_DONE);
  LowExpr *call =
      low_new(a, (struct LowExpr){LOW_INVOKE, status->type, .args = args, .func = module->entry});
  LowExpr *declined = low_cast(a, FT_I32, low_binary(a, FT_OP_NE, low_reg(a, status), done));
  LowStmtList body = {0};
  PUSH(a, body, MAKE(a, LowStmt, LOW_LET, status, call));
  PUSH(a, body,
       MAKE(a, LowStmt, LOW_STORE, NULL, declined,
            LIST_COPY(a, LOWS(low_reg(a, LAST(params)), low_int(a, 0)))));
  PUSH(a, body, MAKE(a, LowStmt, LOW_RETURN, NULL, done));
  module->entry = MAKE(a, LowFunc, "attempt", params, FT_I32, body);
  PUSH(a, module->funcs, module->entry);

  struct Func *signature = func_copy(a, module->source);
  signature->result = FT_I32;
  module->source = signature;
}
