// Selectors on scheduled programs, and the names of statements and variables.
#include "ast/walk.h"
#include "harness/check.h"
#include "selector/selector.h"
#include "support/text.h"

#include <string.h>

static const char two_nests[] =
    "void f(long n, const int x[n][n], int y[n][n], int z[n]) {\n"
    "  Li: for (long i = 0; i < n; i++)\n"
    "    Lj: for (long j = 0; j < n; j++) S: y[i][j] = x[i][j] + z[i];\n"
    "  for (long k = 0; k < n; k++) z[k] = 0;\n"
    "}\n";

static ft_program *scheduled(ft_context *ctx, const char *source, const char *script) {
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  ft_apply_script(s, script, NULL);
  ft_program *program = ft_schedule_program(s);
  cr_assert(program, "%s", ft_error_message(ctx));
  return program;
}

Test(derived, labels_nest) {
  static const struct {
    const char *script, *selector;
    int count;
  } cases[] = {
      {"split(Li, 4)", "Li|@i", 0},
      {"split(Li, 4)", "$split.1{Li}<-$split.0{@i}&->Lj", 1},
      {"split(Li, 4)", "$split{Li}|$split.0{Lj}|$split.0{Li, Li}", 0},
      {"split(Li, 4)\nsplit(Lj, 2)", "$split.0{Li|Lj}", 2},
      {"split(Li, 4)\nsplit(Lj, 2)", "$split.0{!Li&<~|}", 1},
      {"io, ii = split(Li, 4)\nsplit(ii, 2)", "$split.0{$split.1{#1}}&$split.0{ii}", 1},
      {"merge(Li, Lj)", "$merge{Li, Lj}", 1},
      {"merge(Li, Lj)", "$merge{Lj, Li}", 0},
      {"reorder(Lj, Li)", "Li<-Lj", 1},
      {"copy = cache(Li, x)", "$cache.fill.1{copy}<-$cache.fill.0{copy}", 1},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    ft_program *program = scheduled(ctx, two_nests, cases[i].script);
    cr_expect_eq(ft_program_find_all(program, cases[i].selector, NULL, 0), cases[i].count,
                 "%s after %s", cases[i].selector, cases[i].script);
  }
  ft_context_free(ctx);
}

Test(derived, what_became_of_a_label) {
  static const char *const cases[][3] = {
      {"split(Li, 4)", "Li", "`Li` was split into `$split.0{Li}` and `$split.1{Li}`"},
      {"a, b = split(@k, 4)", "@k", "and `$split.1{@k}`, labelled `a` and `b`"},
      {"merge(Li, Lj)", "S<-Lj", "`Lj` was merged into `$merge{Li, Lj}`"},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    cr_expect_null(ft_program_find(scheduled(ctx, two_nests, cases[i][0]), cases[i][1]));
    cr_expect(strstr(ft_error_message(ctx), cases[i][2]), "%s", ft_error_message(ctx));
  }
  ft_context_free(ctx);
}

static Stmt *twin_nest(Tags *tags, Tag *source, int depth) {
  Arena *a = tags->arena;
  StmtList body = {0};
  for (int k = 0; k < 3 && depth; k++)
    PUSH(a, body, twin_nest(tags, source, depth - 1));
  Tag *tag = depth == 1 ? tag_hidden(tags, NULL) : tag_derive(tags, "copy", source, NULL);
  return stmt_if(a, tag, expr_bool(a, true), body, (StmtList){0});
}

Test(derived, statements_derived_alike_are_named_without_ids) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Func *f = ft_parse(ctx, two_nests, NULL)->func;
  Tags tags = {a, f->next_id};
  Tag *source = select_one(a, f, "Li")->tag;
  StmtList body = STMTS(twin_nest(&tags, source, 2), twin_nest(&tags, source, 2));
  f = func_with_root(a, f, stmt_with_body(a, f->root, body), tags.next_id);
  StmtList copies = select_all(a, f, "$copy{Li}");
  cr_assert_eq(copies.count, 20);
  cr_expect_eq(select_all(a, f, "<-<-<-|").count, 18, "hidden statements are looked through");
  EACH (s, copies) {
    const char *name = selector_naming(a, f, s);
    cr_expect_null(strchr(name, '#'), "%s", name);
    cr_expect_eq(select_one(a, f, name), s, "%s", name);
  }
  ft_context_free(ctx);
}

static const char scopes[] = "void helper(int v[4]) { int t = v[0]; H: v[1] = t; }\n"
                             "void f(long n, int x[n], int y[4]) {\n"
                             "  int t = 1;\n"
                             "  helper(y);\n"
                             "  A: for (long i = 0; i < n; i++) x[i] += t;\n"
                             "  B: for (long i = 0; i < n; i++) {\n"
                             "    int t = x[i], inner = 2, y[1] = {3};\n"
                             "    C: x[i] = t * inner + y[0];\n"
                             "  }\n"
                             "}\n";

// The ID of the declaration; 0 for a buffer and -1 for a failure.
static int declaration(Arena *a, Func *f, const char *from, const char *name) {
  GUARD(arena_context(a), -1);
  Stmt *start = from ? select_one(a, f, from) : NULL;
  Var *var = select_var(a, f, start, name);
  cr_expect_eq(select_var(a, f, start, selector_naming_var(a, f, start, var)), var);
  return var->kind == VAR_BUFFER ? 0 : stmt_find_def(f->root, var)->tag->id;
}

Test(derived, variables) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Func *f = ft_parse(ctx, scopes, NULL)->func;
  StmtList defs = select_all(a, f, "<VarDef>");
  cr_assert_eq(defs.count, 5);
  cr_expect_eq(declaration(a, f, "A", "t"), defs.at[0]->tag->id);
  cr_expect_eq(declaration(a, f, "H", "t"), defs.at[1]->tag->id);
  cr_expect_eq(declaration(a, f, "C", "t"), defs.at[2]->tag->id);
  cr_expect_eq(declaration(a, f, "B", "inner"), defs.at[3]->tag->id);
  cr_expect_eq(declaration(a, f, NULL, "inner"), defs.at[3]->tag->id);
  cr_expect_eq(declaration(a, f, "C", "y"), defs.at[4]->tag->id);
  cr_expect_eq(declaration(a, f, NULL, "<VarDef>&!<~|"), defs.at[1]->tag->id);
  cr_expect_eq(declaration(a, f, "A", "y"), 0);
  cr_expect_eq(declaration(a, f, NULL, "x"), 0);

  static const char *const refused[][2] = {{"t", "names 3 variables"},
                                           {"y", "names 2 variables"},
                                           {"n", "scalar parameter"},
                                           {"i", "is an iterator"},
                                           {"A", "is a <For>"},
                                           {"iner", "did you mean `inner`"},
                                           {"<VarDef>", "matches 5 statements"}};
  for (int i = 0; i < COUNT_OF(refused); i++) {
    cr_expect_eq(declaration(a, f, NULL, refused[i][0]), -1);
    cr_expect(strstr(ft_error_message(ctx), refused[i][1]), "%s", ft_error_message(ctx));
  }
  ft_context_free(ctx);
}
