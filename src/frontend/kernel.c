// Translates the kernel itself: walks its body until no guess has proved wrong.
#include "ast/walk.h"
#include "frontend/translator.h"
#include "program/verify.h"
#include "recover/recover.h"
#include "support/context.h"

#include <string.h>

static StmtList walk_once(Translator *t, Function *kernel) {
  Frame frame = {0};
  StmtList body = {0};
  t->frame = &frame;
  t->out = &body;
  PUSH(t->scratch, t->open_lists, 0);
  t->func = MAKE(t->arena, struct Func, kernel->symbol);
  translate_signature(t, kernel);
  frame.function = kernel;
  translate_body(t);
  check_lent(t);
  assume_nested_structs_exist(t);
  body = resolve_unions(t, body);
  check_trust(t, body);
  require_fixed_extents(t, kernel, body);
  t->frame = NULL;
  t->out = NULL;
  return body;
}

// The premise is asserted too, so that whatever is made from the Func alone is never wrong.
static Func *with_exact(Translator *t, Func *f, Func *exact) {
  Arena *a = t->arena;
  struct Func *completed = func_copy(a, exact);
  Expr *premise = whole_premise(t, completed);
  Tags tags = {a, f->next_id};
  StmtList body = {0};
  if (premise)
    PUSH(a, body,
         stmt_new(a, (struct ft_stmt){FT_STMT_ASSERT, tag_hidden(&tags, f->root->tag),
                                      .cond = premise}));
  APPEND(a, body, f->root->body);
  struct Func *result = func_copy(a, func_with_body(a, f, body, tags.next_id));
  result->premise = premise;
  result->exact = completed;
  return result;
}

// `t` comes with the version's options and its lessons, and is left as the last walk left it.
static StmtList walk(Translator *t, Unit *u, Function *kernel) {
  (void)setjmp(t->lessons->restart);
  StmtList body;
  do {
    *t = (Translator){u,
                      u->lasting,
                      u->arena,
                      t->lessons,
                      .is_exact = t->is_exact,
                      .sees_failed_malloc = t->sees_failed_malloc};
    body = walk_once(t, kernel);
  } while (t->guessed_wrong);
  report_refusals(t);
  return body;
}

typedef struct {
  Arena *arena;
  Map vars;
} Used;

static void use(Used *used, Var *var) {
  if (var)
    map_put(used->arena, &used->vars, var, var);
}

static bool note_buffer(void *used, Expr *e) {
  if (e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS)
    use(used, e->var);
  return true;
}

// A copy of a struct reads every field, and most are never used.
static void drop_unused_buffers(Translator *t, StmtList body) {
  Used used = {t->scratch};
  Walker uses = {.expr = note_buffer, .data = &used};
  walk_stmts(&uses, body);
  EACH (premise, t->premises)
    walk_expr(&uses, premise);
  EACH (s, stmts_flatten(t->scratch, body)) {
    use(&used, s->var);
    EACH (promise, s->promises)
      use(&used, promise.var);
  }
  EACH (param, t->func->params)
    EACH (extent, param.extents)
      walk_expr(&uses, extent);
  int kept = t->func->buffers.count;
  for (int i = kept - 1; i >= 0; i--) {
    Buffer buffer = t->func->buffers.at[i];
    bool is_parameter = buffer.base && buffer.base->kind == EXPR_SYMBOL && !buffer.is_field;
    if (!is_parameter && !buffer.may_be_overwritten && !map_get(&used.vars, buffer.var))
      continue;
    walk_expr(&uses, buffer.base);
    use(&used, buffer.table);
    t->func->buffers.at[--kept] = buffer;
  }
  t->func->buffers = SLICE(t->func->buffers, kept, t->func->buffers.count);
}

static Func *attempt_version(Translator *t, Unit *u, Function *kernel) {
  StmtList body = walk(t, u, kernel);
  Arena *a = t->arena;
  body = drop_unneeded(t, body);
  if (t->has_closed_forms) // inside a loop, its number of trips is known not to be negative
    body = simplify_exprs_in(a, NULL, body);
  note_aliasing(t, body);
  mark_overwritten(t, body);
  drop_unused_buffers(t, body);
  distrust_extents(t, body);
  t->func->definitions = ctype_definitions(u, t->named_types);
  Tag *tag = MAKE(a, struct Tag, .place = cursor_place(u, kernel->cursor));
  t->func->root = stmt_new(a, (struct ft_stmt){FT_STMT_FUNC, tag, .body = body});
  t->func->files = unit_files(u);
  t->func->is_static = clang_getCursorLinkage(kernel->cursor) == CXLinkage_Internal;
  if (!u->macros.count &&
      ((u->uses_plain_char && !u->dialect.is_char_named) || unit_names_target(u)))
    t->func->only_for = u->dialect.target->triple;
  Func *f = func_number(a, t->func);
  verify_func(u->ctx, f, FT_UNSUPPORTED);
  return recover_dimensions(a, f);
}

static Func *translate_version(Translator *t, Unit *u, Function *kernel) {
  Func *f;
  do {
    f = attempt_version(t, u, kernel);
    distrust_overwritten(t, f);
  } while (t->guessed_wrong);
  return f;
}

static Func *forget_failure(ft_context *ctx, const Error *before) {
  ctx->error = *before;
  return NULL;
}

// The version with the kernel's own branches for a failed malloc. Null if it has none, or if they
// are not in the kernel language; a failure is then reported as any other.
static Func *translate_with_failed_malloc(Unit *u, Function *kernel) {
  const Error *before = arena_copy(u->arena, &u->ctx->error, 1, sizeof *before);
  GUARD(u->ctx, forget_failure(u->ctx, before));
  Translator t = {.lessons = NEW(u->arena, Lessons), .is_exact = true, .sees_failed_malloc = true};
  Func *f = translate_version(&t, u, kernel);
  return locals_tested_for_null(u->arena, f->root->body).count > t.own_null_tests ? f : NULL;
}

Func *translate_kernel(Unit *u, Function *kernel) {
  Translator t = {.lessons = NEW(u->arena, Lessons)};
  Func *f = translate_version(&t, u, kernel);
  Func *exact = t.allocates ? translate_with_failed_malloc(u, kernel) : NULL;
  if (!exact && (t.premises.count || has_overwritable(f)))
    exact = translate_version(&(Translator){.lessons = t.lessons, .is_exact = true}, u, kernel);
  return exact ? with_exact(&t, f, exact) : f;
}
