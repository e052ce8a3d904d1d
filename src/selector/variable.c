// Finding the variable that a step is given, by its name or by a selector for its declaration.
#include "ast/walk.h"
#include "program/print.h"
#include "selector/selector.h"
#include "support/text.h"

#include <string.h>

// A buffer has no declaration.
typedef struct {
  Var *var;
  Stmt *def;
} Candidate;
typedef LIST(Candidate) Candidates;

static bool declares(Stmt *s, const char *name) {
  return s->kind == FT_STMT_VAR_DEF && !strcmp(s->var->name, name);
}

// An inlined body leaves its declarations in the caller's list, but not in the caller's scope.
static bool is_in_chain(CallSite *site, CallSite *chain) {
  while (chain && chain != site)
    chain = chain->caller;
  return chain == site;
}

static Stmt *def_in_scope(Arena *a, Func *f, Stmt *from, const char *name) {
  StmtList path = stmt_path(a, f->root, from->tag->id);
  for (int level = path.count - 1; level > 0; level--) {
    StmtList siblings = stmt_siblings(path.at[level - 1], path.at[level]);
    for (int i = INDEX_OF(siblings, path.at[level]); i >= 0; i--) {
      Stmt *s = siblings.at[i];
      if (declares(s, name) && !s->tag->hidden && is_in_chain(s->tag->call, from->tag->call))
        return s;
    }
  }
  return NULL;
}

static void add_buffers(Arena *a, Func *f, const char *name, Candidates *found) {
  int param = func_param_named(f, name);
  EACH (buffer, f->buffers)
    if (!strcmp(buffer.var->name, name))
      PUSH(a, *found, (Candidate){buffer.var});
  // The name of a struct stands for its fields.
  for (int i = 0, named = found->count; i < f->buffers.count && param >= 0 && !named; i++)
    if (buffer_param(f, &f->buffers.at[i]) == param && f->buffers.at[i].var->type != FT_POINTER)
      PUSH(a, *found, (Candidate){f->buffers.at[i].var});
}

static void add_locals(Arena *a, StmtList list, const char *name, bool hidden, Candidates *found) {
  EACH (s, list)
    if (declares(s, name) && s->tag->hidden == hidden)
      PUSH(a, *found, (Candidate){s->var, s});
}

// The first of these that has any: declarations with that label, since `t = cache(L, t)` gives the
// name a new meaning; what C would find; declarations inside the statement; those anywhere.
static Candidates candidates_for(Arena *a, Func *f, Stmt *from, const char *name) {
  Candidates found = {0};
  StmtList all = stmts_flatten(a, f->root->body);
  EACH (s, all)
    if (s->kind == FT_STMT_VAR_DEF && !s->tag->hidden && tag_has_label(s->tag, name))
      PUSH(a, found, (Candidate){s->var, s});
  if (found.count)
    return found;
  Stmt *def = from ? def_in_scope(a, f, from, name) : NULL;
  if (def)
    PUSH(a, found, (Candidate){def->var, def});
  else
    add_buffers(a, f, name, &found);
  if (from && !found.count)
    add_locals(a, stmts_flatten(a, STMTS(from)), name, false, &found);
  if (!from || !found.count)
    add_locals(a, all, name, false, &found);
  if (!found.count)
    add_locals(a, all, name, true, &found);
  return found;
}

static _Noreturn void refuse_ambiguous(Arena *a, Func *f, const char *name, Candidates found) {
  enum { MOST_LISTED = 12 };
  Text notes = {a};
  for (int i = 0; i < found.count && i < MOST_LISTED; i++) {
    Stmt *def = found.at[i].def;
    if (!def) {
      text_printf(&notes, "\nnote: `%s` is outside the kernel", found.at[i].var->name);
      continue;
    }
    text_add(&notes, "\n");
    if (def->tag->place.file)
      text_printf(&notes, "%s:%d: ", def->tag->place.file, def->tag->place.line);
    text_printf(&notes, "note: `%s` is `%s`", def->tag->hidden ? name : selector_naming(a, f, def),
                print_stmt_head(a, def));
  }
  fail(arena_context(a), FT_INVALID, "`%s` is ambiguous: it names %d variables%s", name,
       found.count, text_string(&notes));
}

static _Noreturn void refuse_unknown(Arena *a, Func *f, const char *name) {
  ft_context *ctx = arena_context(a);
  int param = func_param_named(f, name);
  if (param >= 0)
    fail(ctx, FT_INVALID, "`%s` is %s, not an array or a local variable", name,
         f->params.at[param].var->type == FT_POINTER ? "an unused pointer" : "a scalar parameter");
  StringList names = {0};
  EACH (buffer, f->buffers)
    PUSH(a, names, buffer.var->name);
  EACH (s, stmts_flatten(a, f->root->body)) {
    if (s->kind == FT_STMT_FOR && !strcmp(s->var->name, name))
      fail(ctx, FT_INVALID, "`%s` is an iterator, not an array or a local variable", name);
    if (s->kind == FT_STMT_VAR_DEF && !s->tag->hidden) {
      PUSH(a, names, s->var->name);
      APPEND(a, names, s->tag->labels);
    }
  }
  const char *nearest = nearest_word(name, names);
  if (nearest)
    fail(ctx, FT_INVALID, "no variable is named `%s`; did you mean `%s`?", name, nearest);
  fail(ctx, FT_INVALID, "no variable is named `%s`", name);
}

Var *select_var(Arena *a, Func *f, Stmt *from, const char *name) {
  ft_context *ctx = arena_context(a);
  require_argument(ctx, name, "variable");
  SCRATCH(scratch, ctx);
  Candidates found = candidates_for(scratch, f, from, name);
  if (found.count == 1)
    return found.at[0].var;
  if (found.count)
    refuse_ambiguous(scratch, f, name, found);
  if (is_identifier(name) && !select_all(scratch, f, name).count)
    refuse_unknown(scratch, f, name);
  Stmt *def = select_one(scratch, f, name);
  if (def->kind != FT_STMT_VAR_DEF)
    fail(ctx, FT_INVALID, "`%s` is a <%s>, where a variable is needed", name,
         ft_stmt_kind_name(def->kind));
  return def->var;
}

const char *selector_naming_var(Arena *a, Func *f, Stmt *from, Var *var) {
  SCRATCH(scratch, arena_context(a));
  Stmt *def = var->kind == VAR_LOCAL ? stmt_find_def(f->root, var) : NULL;
  if (!def || def->tag->hidden)
    return arena_string(a, var->name);
  // A generated variable's name is no more stable than an ID.
  Candidates found = candidates_for(scratch, f, from, var->name);
  if (!def->tag->derivation && found.count == 1 && found.at[0].var == var)
    return arena_string(a, var->name);
  return selector_naming(a, f, def);
}
