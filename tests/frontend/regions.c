// The regions of a whole file. tests/ftc/cc.c runs what is made of them.
#include <criterion/criterion.h>
#include <ft/ft.h>
#include <string.h>

static ft_context *ctx;

static void set_up(void) {
  ctx = ft_context_new();
}

static void tear_down(void) {
  ft_context_free(ctx);
}

TestSuite(regions, .init = set_up, .fini = tear_down);

static const char two_nests[] = "# 10 \"a \\\"b\\\".c\"\n"
                                "static void f(int n, float *x) {\n"
                                "  int i;\n"
                                "  for (i = 0; i < n; i++) x[i] = 0;\n"
                                "  x[0] = 1;\n"
                                "  for (i = 0; i < n; i++)\n"
                                "    for (int j = 0; j < i; j++) x[i] += x[j];\n"
                                "}\n"
                                "void g(float *x) { int side = 8; f(side * 4, x); }\n";

Test(regions, come_in_source_order_with_their_places) {
  ft_unit *unit = ft_unit_parse(ctx, two_nests, NULL);
  static const struct {
    int line, parent, nests;
  } expected[] = {{12, -1, 2}, {12, 0, 1}, {14, 0, 1}, {15, 2, 1}};
  for (int i = 0; i < 4; i++) {
    const ft_loop_region *r = ft_unit_region(unit, i);
    cr_assert(r);
    cr_expect(r->place.line == expected[i].line && r->parent == expected[i].parent &&
                  r->nests == expected[i].nests,
              "region %d", i);
    cr_expect_str_eq(r->place.file, "a \"b\".c");
    cr_expect(!strncmp(two_nests + r->begin, "for", 3) && two_nests[r->end - 1] == ';');
  }
  cr_expect_null(ft_unit_region(unit, 4));
  ft_unit_free(unit);
}

Test(regions, scratch_is_no_parameter_and_calls_give_sizes) {
  ft_unit *unit = ft_unit_parse(ctx, two_nests, NULL);
  const ft_outline *outline = ft_unit_outline(unit, 0, "both");
  cr_assert(outline, "%s", ft_error_message(ctx));
  cr_expect_str_eq(outline->known_sizes, "n=32");
  cr_expect(outline->depth == 2 && outline->size_count == 1 && outline->sizes[0].bounds_loop);
  cr_expect_eq(outline->counted_depth, 2);
  ft_program *program = ft_unit_program(unit, outline);
  float x[4] = {9, 9, 9, 9};
  cr_assert_eq(ft_program_param_count(program), 2);
  cr_expect_eq(ft_interpret(program, (ft_value[]){{.i = 4}, {.p = x}}, NULL), FT_OK);
  cr_expect(x[0] == 1 && x[3] == 4);
}

Test(regions, refusals) {
  ft_unit *unit =
      ft_unit_parse(ctx, "int f(int n) {\n  while (n)\n    return 1;\n  return 0;\n}\n", NULL);
  cr_expect_null(ft_unit_outline(unit, 0, "k"));
  cr_expect(ft_error_status(ctx) == FT_UNSUPPORTED && ft_error_place(ctx).line == 3);
  cr_expect(!ft_unit_outline(unit, 1, "k") && ft_error_status(ctx) == FT_INVALID);
  cr_expect(!ft_unit_outline(unit, 0, "no name") && ft_error_status(ctx) == FT_INVALID);
  cr_expect_null(
      ft_unit_parse(ctx, "", &(ft_unit_options){.arguments = (const char *[]){"-m32", NULL}}));
}

// Clang makes what it can of these, and no tree that it leaves may be misread.
Test(regions, broken_text_costs_only_its_own_nests) {
  static const char *const broken[] = {
      "void f(int *x) { for (;;", "void f(int *x) { for (nope i = 0;;) while (); do; }",
      "void f(int *x) { if () for (;;) x[y] = ; switch () while (1) case: }",
      "# 1 \"\nfor (;;) \"\n#pragma", "void f(x) { while (x) l: }"};
  for (size_t i = 0; i < sizeof broken / sizeof *broken; i++) {
    ft_unit *unit = ft_unit_parse(ctx, broken[i], NULL);
    cr_assert(unit, "%s", ft_error_message(ctx));
    for (int k = 0; ft_unit_region(unit, k); k++)
      cr_expect_null(ft_unit_outline(unit, k, "k"), "%s", broken[i]);
  }
}

Test(regions, a_kernel_that_declines_cannot_fail_later) {
  ft_program *p = ft_parse(ctx, "void f(int *x) { x[0] = 1; assert(x[1]); }", NULL);
  cr_expect_null(ft_emit(p, FT_EMIT_OBJECT, &(ft_options){.declines = true}));
  cr_expect(strstr(ft_error_reason(ctx), "after it has begun to write"));
  cr_expect_null(ft_compile(p, &(ft_options){.declines = true}));
  cr_expect(strstr(ft_error_reason(ctx), "only for ft_emit"));
}
