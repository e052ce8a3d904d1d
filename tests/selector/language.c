// What each form of selector matches, and what is said about a malformed one.
#include "harness/check.h"
#include "selector/selector.h"
#include "support/text.h"

#include <string.h>

static const char loops[] = "void a(long n, const int x[n], int y[n]) {\n"
                            "  S0: y[0] = 0;\n"
                            "  Li: for (long i = 0; i < n; i++) {\n"
                            "    S1: y[i] = 1;\n"
                            "    Lj: for (long j = 0; j < n; j++) R1: y[i] += x[j];\n"
                            "  }\n"
                            "  Lk: for (long k = 0; k < n; k++) {\n"
                            "    int t;\n"
                            "    S2: t = x[k];\n"
                            "    I1: if (t > 0) S3: y[k] = t;\n"
                            "    else Lm: for (long m = 0; m < n; m++) R2: y[m] += t;\n"
                            "  }\n"
                            "  S4: y[0] = 2;\n"
                            "}\n";
// By ID.
static const char *const loops_names[] = {"root", "S0", "Li", "S1", "Lj", "R1", "Lk",
                                          "t",    "S2", "I1", "S3", "Lm", "R2", "S4"};

static const char calls[] = "void h(int v[4]) { L: for (int x = 0; x < 4; x++) T: v[x] = 0; }\n"
                            "void g(int v[4][4]) {\n"
                            "  L: G: for (int y = 0; y < 4; y++) ch: h(v[y]);\n"
                            "}\n"
                            "void b(int w[4][4][4]) {\n"
                            "  L: M: for (int z = 0; z < 4; z++) c1: g(w[z]);\n"
                            "  c2: h(w[0][0]);\n"
                            "  h(w[1][1]);\n"
                            "}\n";
static const char *const calls_names[] = {"root", "m", "g1", "h1", "t1", "h2", "t2", "h3", "t3"};

typedef struct {
  const char *selector, *expected;
} Example;

static void check_examples(const char *source, const char *const *names, int name_count,
                           const Example *examples, int count) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, source, NULL);
  cr_assert(program, "%s", ft_error_message(ctx));
  cr_assert_eq(ft_program_find_all(program, "#0|!#0", NULL, 0), name_count);
  Arena *a = arena_new(ctx);
  for (const Example *e = examples; e < examples + count; e++) {
    const ft_match *matches[16];
    int found = ft_program_find_all(program, e->selector, matches, COUNT_OF(matches));
    cr_assert_geq(found, 0, "%s", ft_error_message(ctx));
    StringList actual = {0};
    for (int k = 0; k < found; k++)
      PUSH(a, actual, names[ft_match_id(matches[k])]);
    cr_expect_str_eq(join(a, actual, " "), e->expected, "%s gave `%s`, not `%s`", e->selector,
                     join(a, actual, " "), e->expected);
  }
  ft_context_free(ctx);
}

Test(language, nesting_and_order) {
  static const Example examples[] = {
      {"Li", "Li"},
      {"Nope", ""},
      {"@j", "Lj"},
      {"<For><<-@k", "Lm"},
      {"<For>", "Li Lj Lk Lm"},
      {"Li|R2|S0", "S0 Li R2"},
      {"Li&<If>", ""},
      {"Lj<-Li", "Lj"},
      {"<-Li", "S1 Lj"},
      {"<-<For>", "S1 Lj R1 t S2 I1 R2"},
      {"<ReduceTo><<-<For>", "R1 R2"},
      {"(<For>|<Store>)<<-Lk", "S2 S3 Lm"},
      {"R1<-Lj<-Li", "R1"},
      {"<For><-(!<For><-)*Lk", "Lm"},
      {"<For><-(!<For><-)*<-|", "Li Lk"},
      {"<ReduceTo><-(<For><-)*Li", "R1"},
      {"<ReduceTo><-(<For><-)*Lk", ""},
      {"<-I1", "S3 Lm"},
      {"Lj->R1", "Lj"},
      {"<For>-><ReduceTo>", "Lj Lm"},
      {"<For>->><ReduceTo>", "Li Lj Lk Lm"},
      {"<For>->(!<For>->)*S3", "Lk"},
      {"->>R1", "root Li Lj"},
      {"<For>&!->><For>", "Lj Lm"},
      {"<-|", "root"},
      {"<-<-|", "S0 Li Lk S4"},
      {"->|", "S0 S1 R1 t S2 S3 R2 S4"},
      {"<:Lk", "Li Lj R1"},
      {"<:S2", "t"},
      {":>S0", "Li S1"},
      {":>R1", "Lk t"},
      {"<:S4", "Lk I1 Lm R2"},
      {":>S3", "Lm R2"},
      {"<<:Lj", "S0 S1"},
      {"<For>:>>S1", "Lj Lk Lm"},
      {":>>Lk", "S4"},
      {"Li<<:R1", ""},
      {"<Store>:>S0<:Li", "S1"},
      {"<Store><:(<Store><:)*Lj", "S0 S1"},
      {"<Store>:>(!<If>:>)*Li", "S2 S3 S4"},
      {"<For>:>(<Store>:>)*S0", "Li Lj"},
      {"<For>|<Store><-I1", "Li Lj Lk S3 Lm"},
      {"S1|S3<-I1", "S1 S3"},
      {"!<For>&<<-Li", "S1 R1"},
      {"!Li&<For>", "Lj Lk Lm"},
      {"<If>|<For>&<<-Li", "Lj I1"},
  };
  check_examples(loops, loops_names, COUNT_OF(loops_names), examples, COUNT_OF(examples));
}

Test(language, spelling) {
  static const Example examples[] = {
      {"#4", "Lj"},
      {"#99", ""},
      {"li", ""},
      {"<Func>", "root"},
      {"<VarDef>", "t"},
      {"@j.1", "Lj"},
      {"@j.2", ""},
      {"!!Li", "Li"},
      {"Li|->|&<-Li", "Li S1"},
      {" < For >\t<-\r\n( ! < For > <- ) * @ k . 1 ", "Lm"},
      {"<-(Lj<-Li)", "R1"},
      {"<ReduceTo><-((Lj|Lm)<-)*Li", "R1"},
      {"<-(!<-Li<-)*Li", "S1 Lj"},
      {"$split.0{Li}", ""},
  };
  check_examples(loops, loops_names, COUNT_OF(loops_names), examples, COUNT_OF(examples));
}

Test(language, calls) {
  static const Example examples[] = {
      {"L", "m g1 h1 h2 h3"},
      {"L&M", "m"},
      {"L<~c1", "g1"},
      {"<For><<~c1", "g1 h1"},
      {"T<~c1", ""},
      {"T<~ch<~c1", "t1"},
      {"<~c2", "h2 t2"},
      {"L&<~|", "m"},
      {"L<~<~|", "g1 h2 h3"},
      {"T<<~(c1|c2)", "t1 t2"},
      {"T<~(ch<~)*c1", "t1"},
      {"T<~(c2<~)*c1", ""},
      {"c1", ""},
      {"@x", "h1 h2 h3"},
      {"@x.2", "h2"},
      {"L<-L", "g1 h1"},
  };
  check_examples(calls, calls_names, COUNT_OF(calls_names), examples, COUNT_OF(examples));
}

Test(language, malformed) {
  static const struct {
    const char *selector;
    int column;
    const char *words;
  } cases[] = {
      {"", 1, "its end"},
      {"Li Lj", 4, "found `Lj`"},
      {"Li<-", 5, "its end"},
      {"Li<-|", 3, "did you mean `Li<-<-|`?"},
      {"<Fro>", 2, "did you mean `<For>`?"},
      {"<for>", 2, "did you mean `<For>`?"},
      {"<For", 5, "`>`"},
      {"(Li", 4, "`)`"},
      {"Li)", 3, "found `)`"},
      {"Li||Lj", 4, "found `|`"},
      {"#", 2, "a number"},
      {"#99999999999", 2, "too large"},
      {"@i.0", 4, "from 1"},
      {"9L", 1, "found `9`"},
      {"<-(Li->)*Lk", 6, "`<-` again"},
      {"<<-(Li<<-)*Lk", 1, "direct arrow"},
      {"<-(Li<-)Lk", 8, "found `)`"},
      {"<-(Li|Lj<-)*Lk", 6, "`<-` again"},
      {"$split.0", 9, "`{`"},
      {"$split.0{}", 10, "found `}`"},
      {"$split.0{<For>}", 10, "inside `{}`"},
      {"$split.0{Lj<-Li}", 12, "inside `{}`"},
      {"$split.0{->|}", 10, "inside `{}`"},
      {"Li<~<For>", 5, "right of a call arrow"},
      {"Li<~c<-Lk", 6, "right of a call arrow"},
      {"Li<~(<If><~)*c", 6, "right of a call arrow"},
      {"Li\x01", 3, "outside the language"},
  };
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, loops, NULL);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    cr_expect_eq(ft_program_find_all(program, cases[i].selector, NULL, 0), -1);
    const char *message = ft_error_message(ctx);
    cr_expect_eq(ft_error_status(ctx), FT_INVALID, "%s", message);
    cr_expect_eq(ft_error_place(ctx).column, cases[i].column, "%s", message);
    cr_expect(strstr(message, cases[i].words) && strchr(message, '^'), "%s", message);
  }
  ft_context_free(ctx);
}

static const char *repeated(Arena *a, const char *head, int count, const char *tail) {
  Text t = {a};
  for (int i = 0; i < count; i++)
    text_add(&t, head);
  text_add(&t, tail);
  return text_string(&t);
}

Test(language, limits) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, loops, NULL);
  Arena *a = arena_new(ctx);
  const char *heads[] = {"(", "!", "<-", "Li<-", "$a{", "<-("};
  for (int i = 0; i < COUNT_OF(heads); i++) {
    const char *deep = repeated(a, heads[i], MAX_SELECTOR_DEPTH + 1, "Li");
    cr_expect_eq(ft_program_find_all(program, deep, NULL, 0), -1);
    cr_expect_eq(ft_error_status(ctx), FT_LIMIT, "%s", ft_error_message(ctx));
  }
  const char *deepest = repeated(a, "!", MAX_SELECTOR_DEPTH - 1, "Li");
  cr_expect_eq(ft_program_find_all(program, deepest, NULL, 0), COUNT_OF(loops_names) - 1);
  const char *longest = repeated(a, "x|", MAX_SELECTOR_LENGTH / 2 - 1, "Li");
  cr_expect_eq(ft_program_find_all(program, longest, NULL, 0), 1);
  cr_expect_eq(ft_program_find_all(program, format(a, "%s ", longest), NULL, 0), -1);
  cr_expect_eq(ft_error_status(ctx), FT_LIMIT);
  ft_context_free(ctx);
}

Test(language, when_one_is_needed) {
  static const struct {
    const char *source, *selector, *words;
  } cases[] = {
      {loops, "<ReduceTo>", "matches 2 statements"},
      {loops, "<ReduceTo>", "`R2` is `y[m] += t"},
      {loops, "LI", "did you mean `Li`?"},
      {loops, "j", "did you mean `@j`?"},
      {loops, "<For><-Outermost", "nothing is labelled `Outermost`; the labels are `S0`, `Li`"},
      {loops, "Li<-Lk", "no statement matches `Li<-Lk`"},
      {calls, "c1", "`<~c1`"},
      {calls, "T<~c3", "no call is labelled `c3`"},
      {calls, "L", "`@x.2` is `for"},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    cr_expect_null(ft_program_find(ft_parse(ctx, cases[i].source, NULL), cases[i].selector));
    cr_expect(strstr(ft_error_message(ctx), cases[i].words), "%s", ft_error_message(ctx));
  }
  ft_context_free(ctx);
}

Test(language, inspection) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, calls, &(ft_source_options){.file = "b.c"});
  const ft_match *loop = ft_program_find(program, "G");
  cr_assert(loop, "%s", ft_error_message(ctx));
  cr_expect_eq(ft_match_kind(loop), FT_STMT_FOR);
  cr_expect_str_eq(ft_match_label(loop, 0), "L");
  cr_expect_str_eq(ft_match_label(loop, 1), "G");
  cr_expect_null(ft_match_label(loop, 2));
  cr_expect_str_eq(ft_match_selector(loop), "G");
  cr_expect_str_eq(ft_match_variable(loop), "y");
  cr_expect_str_eq(ft_match_place(loop).file, "b.c");
  cr_expect_eq(ft_match_place(loop).line, 3);
  cr_expect(strstr(ft_match_text(loop), "w[z][y][x] = 0"), "%s", ft_match_text(loop));
  cr_expect_null(strchr(ft_match_headline(loop), '\n'));
  cr_expect_eq(ft_match_parent(loop), ft_program_find(program, "M"));
  cr_expect_eq(ft_match_child(loop, 0), ft_program_find(program, "@x.1"));
  cr_expect_null(ft_match_child(loop, 1));

  const ft_match *root = ft_match_parent(ft_match_parent(loop));
  cr_expect_null(ft_match_parent(root));
  cr_expect_eq(ft_match_child_count(root), 3);
  ft_loop_bounds bounds;
  cr_expect_eq(ft_match_loop_bounds(root, &bounds), FT_INVALID);
  cr_assert_eq(ft_match_loop_bounds(loop, &bounds), FT_OK);
  cr_expect(bounds.trips == 4 && bounds.step == 1);
  ft_match_loop_bounds(ft_program_find(ft_parse(ctx, loops, NULL), "Lj"), &bounds);
  cr_expect(bounds.trips == -1 && !strcmp(bounds.begin, "0") && !strcmp(bounds.end, "n"));

  cr_expect_null(ft_program_find(program, NULL));
  cr_expect_null(ft_match_text(ft_program_find(NULL, "G")));
  ft_context_free(ctx);
}
