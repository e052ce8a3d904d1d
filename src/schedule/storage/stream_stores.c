// stream_stores(S, var): marks the stores in S as not worth caching. The values stay the same, and
// lowering fences them before another thread can look.
#include "ast/rewrite.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

typedef struct {
  Var *var; // null for every buffer
  int count;
} Streamer;

static void mark_store(const Rewriter *r, Stmt *s, StmtList *out) {
  Streamer *streamer = r->data;
  if (s->kind != FT_STMT_STORE ||
      (streamer->var ? s->var != streamer->var : s->var->kind != VAR_BUFFER)) {
    PUSH(r->arena, *out, rewrite_parts(r, s));
    return;
  }
  struct ft_stmt store = *s;
  store.streaming = true;
  streamer->count++;
  PUSH(r->arena, *out, stmt_new(r->arena, store));
}

static void run(Step *step) {
  Stmt *s = step->args[0].stmt;
  Streamer streamer = {step->args[1].var};
  StmtList region = region_of(step->scratch, s);
  StmtList marked = rewrite_stmts(&(Rewriter){step->arena, &streamer, .stmt = mark_store}, region);
  if (!streamer.count)
    refuse(step, FT_INVALID, s, "`%s` has no plain store to %s", step_name(step, s),
           streamer.var ? format(step->scratch, "`%s`", streamer.var->name) : "a parameter");
  replace_region(step, region, marked);
}

Primitive stream_stores_step = {
    .name = "stream_stores",
    .help = "Makes a statement's stores to a variable, or to every parameter, bypass the caches.",
    .params = {{"stmt", ARG_STMT}, {"var", ARG_VAR, .optional = true}},
    .run = run,
};

void ft_stream_stores(ft_schedule *s, const char *stmt, const char *var) {
  APPLY(s, stream_stores, {stmt}, {var});
}
