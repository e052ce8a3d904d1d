// The verifiers of the lowered tree and of the low form must notice what a faulty pass would leave.
#include "program/verify.h"
#include "ast/lowered.h"
#include "harness/check.h"
#include "lower/low_build.h"
#include "lower/low_verify.h"

#include <string.h>

static ft_context *ctx;
static Arena *arena;
static Func *kernel;
static Stmt *loop;

static void start(void) {
  ctx = ft_context_new();
  arena = arena_new(ctx);
  const char *source = "void f(int n, float x[n]) { for (int i = 1; i < n; i++) x[i] = 0; }";
  kernel = ft_parse(ctx, source, NULL)->func;
  loop = LAST(kernel->root->body);
}

static void stop(void) {
  ft_context_free(ctx);
}

TestSuite(verify, .init = start, .fini = stop);

static bool accepts(Stage stage, StmtList body) {
  GUARD(ctx, false);
  Stmt *root = stmt_with_body(arena, kernel->root, body);
  verify_lowered(ctx, func_with_root(arena, kernel, root, kernel->next_id), stage, "the pass");
  return true;
}

static bool accepts_low(LowStmtList body) {
  GUARD(ctx, false);
  verify_low(ctx, &(LowFunc){"f", .body = body});
  return true;
}

static void expect_refusal(bool accepted, const char *words) {
  cr_assert(!accepted, "expected: %s", words);
  cr_expect(strstr(ft_error_message(ctx), words), "%s", ft_error_message(ctx));
  ft_error_clear(ctx);
}

Test(verify, teams) {
  Stmt *shared = stmt_with_marks(arena, loop, (LoopMarks){.parallel = FT_OPENMP});
  Stmt *critical = stmt_critical(arena, loop->tag, STMTS(loop));
  Stmt *team = stmt_team(arena, loop->tag, FT_OPENMP, STMTS(shared, critical));
  cr_expect(accepts(STAGE_TEAMS, STMTS(team)));
  expect_refusal(accepts(STAGE_SCHEDULED, STMTS(team)), "after the pass: malformed Team");
  expect_refusal(accepts(STAGE_TEAMS, STMTS(shared)), "no team");
  expect_refusal(accepts(STAGE_TEAMS, STMTS(critical)), "outside a team");
  expect_refusal(accepts(STAGE_TEAMS, STMTS(stmt_team(arena, loop->tag, FT_OPENMP, STMTS(team)))),
                 "cannot start here");
  expect_refusal(accepts(STAGE_VECTORS, STMTS(team)), "count from 0");
}

Test(verify, bindings) {
  Stmt *let = stmt_let(arena, loop->tag, loop->var, expr_int(arena, 3), loop->body);
  cr_expect(accepts(STAGE_TEAMS, STMTS(let, let)));
  expect_refusal(accepts(STAGE_TEAMS, STMTS(let, loop->body.at[0])), "out of scope");
  expect_refusal(accepts(STAGE_TEAMS, STMTS(stmt_with_body(arena, let, STMTS(loop)))), "twice");
}

#define LOW_PAIR(x, y) ((LowStmtList){(LowStmt *[]){x, y}, 2, 0})

Test(verify, low_form) {
  Reg *x = MAKE(arena, Reg, "x", {FT_I64, 1}, .is_mutable = true);
  LowStmt let = {LOW_LET, x, low_int(arena, 1)}, set = {LOW_SET, x, low_int(arena, 2)};
  LowStmt narrow = {LOW_SET, x, low_number(arena, FT_I32, 2)};
  LowStmt jump = {LOW_GOTO, .label = 1}, label = {LOW_LABEL, .label = 1};
  cr_expect(accepts_low(LOW_PAIR(&let, &set)));
  cr_expect(accepts_low(LOW_PAIR(&jump, &label)));
  expect_refusal(accepts_low(LOW_PAIR(&set, &let)), "cannot be set");
  expect_refusal(accepts_low(LOW_PAIR(&let, &narrow)), "another type");
  expect_refusal(accepts_low(LOW_PAIR(&label, &jump)), "no label ahead");
}
