#include <criterion/criterion.h>
#include <ft/builder.h>
#include <string.h>

static ft_context *ctx;

static void open_context(void) {
  ctx = ft_context_new();
}

static void close_context(void) {
  ft_context_free(ctx);
}

TestSuite(builder, .init = open_context, .fini = close_context);

// Sums an array of any rank, by recursion over slices.
static void add_up(ft_builder *b, const ft_var *sum, const ft_var *x) {
  if (!ft_var_rank(x)) {
    ft_build_reduce(b, FT_OP_ADD, sum, NULL, 0, ft_build_load(b, x, NULL, 0));
    return;
  }
  ft_build_label(b, "L");
  FT_FOR (b, i, ft_build_int(b, 0), ft_build_extent(b, x, 0))
    FT_CALL (b, "add_up")
      add_up(b, sum, ft_build_slice(b, x, FT_EXPRS(i)));
}

Test(builder, builds_any_rank_with_labels_that_repeat) {
  ft_builder *b = ft_builder_new(ctx, "total");
  ft_build_result_type(b, FT_I32);
  const ft_expr *n = ft_build_scalar(b, "n", FT_I32);
  const ft_var *x = ft_build_array(b, "x", FT_U8, FT_EXPRS(n, ft_build_int(b, 3)), FT_ARRAY_CONST);
  const ft_var *sum = ft_build_local(b, "sum", FT_I32, NULL, 0);
  ft_build_store(b, sum, NULL, 0, ft_build_int(b, 0));
  add_up(b, sum, x);
  ft_build_return(b, ft_build_load(b, sum, NULL, 0));
  ft_program *program = ft_builder_finish(b);
  cr_assert(program, "%s", ft_error_message(ctx));
  cr_assert_str_eq(strstr(ft_program_text(program), "int32_t total"),
                   "int32_t total(int32_t n, const uint8_t x[n][3]) {\n"
                   "  int32_t sum;\n"
                   "  sum = 0;\n"
                   "  L: for (int64_t i = 0; i < (int64_t)n; i++) {\n"
                   "    for (int64_t i_2 = 0; i_2 < 3; i_2++) { // L\n"
                   "      sum += (int32_t)x[i][i_2];\n"
                   "    }\n"
                   "  }\n"
                   "  return sum;\n"
                   "}\n");
  uint8_t data[] = {1, 2, 3, 4, 5, 250};
  ft_value args[] = {{.i = 2}, {.p = data}}, result;
  cr_assert_eq(ft_interpret(program, args, &result), FT_OK);
  cr_assert_eq(result.i, 265);

  ft_program *bound = ft_program_bind(program, "n", (ft_value){.i = 1});
  ft_program_free(program);
  cr_assert_eq(ft_interpret(bound, args, &result), FT_ASSERTION);
  args[0].i = 1;
  cr_assert(ft_interpret(bound, args, &result) == FT_OK && result.i == 6);
}

Test(builder, a_check_moves_out_of_a_loop_and_fails_in_the_same_calls) {
  ft_builder *b = ft_builder_new(ctx, "mark");
  const ft_expr *n = ft_build_scalar(b, "n", FT_I64), *five = ft_build_int(b, 5);
  const ft_var *y = ft_build_array(b, "y", FT_I32, FT_EXPRS(five), 0);
  FT_FOR_STEP (b, i, ft_build_int(b, 1), n, 3) {
    const ft_expr *is_inside = ft_build_binary(b, FT_OP_LT, i, five);
    cr_assert(ft_build_proves(b, ft_build_binary(b, FT_OP_LE, n, five), is_inside));
    cr_assert(!ft_build_proves(b, NULL, is_inside));
    cr_assert_str_eq(ft_build_text(b, ft_build_simplify(b, ft_build_binary(b, FT_OP_MIN, i, n))),
                     "i");
    ft_build_check(b, is_inside, "it is past the end");
    ft_build_store(b, y, FT_EXPRS(i), i);
  }
  ft_program *program = ft_builder_finish(b);
  const char *text = ft_program_text(program);
  cr_assert(strstr(text, "ft_assert") < strstr(text, "for ("), "%s", text);
  int data[5];
  for (int size = -1; size < 12; size++)
    cr_assert_eq(ft_interpret(program, (ft_value[]){{.i = size}, {.p = data}}, NULL),
                 size <= 7 ? FT_OK : FT_ASSERTION);
}

Test(builder, a_counted_loop_may_be_left_early) {
  ft_builder *b = ft_builder_new(ctx, "mark");
  const ft_var *y = ft_build_array(b, "y", FT_I32, FT_EXPRS(ft_build_int(b, 5)), 0);
  FT_FOR_STEP (b, i, ft_build_int(b, 4), ft_build_int(b, -1), -1) {
    const ft_expr *cell = ft_build_load(b, y, FT_EXPRS(i));
    FT_IF (b, ft_build_binary(b, FT_OP_LT, cell, ft_build_int(b, 0)))
      ft_build_break(b);
    FT_ELSE (b)
      FT_IF (b, cell)
        ft_build_continue(b);
    ft_build_store(b, y, FT_EXPRS(i), i);
  }
  int data[] = {0, -1, 0, 9, 0};
  cr_assert_eq(ft_interpret(ft_builder_finish(b), &(ft_value){.p = data}, NULL), FT_OK);
  cr_assert_arr_eq(data, ((int[]){0, -1, 2, 9, 4}), sizeof data);
}

static int twice(int x) {
  return 2 * x;
}

Test(builder, calls_outside_functions_and_reads_tables) {
  ft_register_function(ctx, "twice", (void (*)(void))twice, true);
  ft_builder *b = ft_builder_new(ctx, "look");
  ft_build_result_type(b, FT_F64);
  const ft_expr *i = ft_build_scalar(b, "i", FT_I64);
  const ft_var *table = ft_build_table(b, "table", FT_I32, (int64_t[]){2}, 1, (int[]){3, 8});
  const ft_expr *doubled =
      ft_build_outside_call(b, "twice", FT_I32, FT_EXPRS(ft_build_load(b, table, FT_EXPRS(i))));
  ft_build_return(b, ft_build_unary(b, FT_OP_SQRT, doubled));
  ft_program *program = ft_builder_finish(b);
  ft_value result;
  cr_assert(ft_interpret(program, &(ft_value){.i = 1}, &result) == FT_OK && result.f == 4);
  cr_assert_eq(ft_interpret(program, &(ft_value){.i = 2}, &result), FT_OUT_OF_BOUNDS);
}

static void refused(ft_builder *b, const char *words) {
  cr_assert_null(ft_builder_finish(b));
  cr_assert(strstr(ft_error_message(ctx), words), "%s", ft_error_message(ctx));
}

Test(builder, the_first_mistake_is_reported) {
  ft_builder *b = ft_builder_new(ctx, "f");
  ft_build_place(b, "gen.c", 7);
  ft_build_store(b, ft_build_array(b, "x", FT_F32, FT_EXPRS(NULL), 0), NULL, 0, ft_build_int(b, 1));
  ft_build_end(b);
  refused(b, "gen.c:7: error: `x` takes 1 subscripts, not 0");

  b = ft_builder_new(ctx, "f");
  const ft_expr *escaped = ft_build_for(b, "i", ft_build_int(b, 0), ft_build_int(b, 2), 1);
  ft_build_end(b);
  ft_build_assert(b, escaped);
  refused(b, "out of scope (`i`)");

  b = ft_builder_new(ctx, "f");
  ft_build_block(b);
  refused(b, "still open");

  b = ft_builder_new(ctx, "f");
  ft_build_break(b);
  refused(b, "nothing to leave");

  b = ft_builder_new(ctx, "f");
  while (ft_build_block(b))
    ;
  refused(b, "nested more than 256");
  refused(ft_builder_new(ctx, "a b"), "not a C identifier");
}

Test(builder, the_interpreter_finds_undefined_behaviour) {
  for (int divide = 0; divide < 2; divide++) {
    ft_builder *b = ft_builder_new(ctx, "f");
    const ft_expr *n = ft_build_scalar(b, "n", FT_I32);
    const ft_var *t = ft_build_local(b, "t", FT_I32, NULL, 0);
    ft_build_store(b, t, NULL, 0,
                   divide ? ft_build_binary(b, FT_OP_REM, n, n) : ft_build_load(b, t, NULL, 0));
    cr_assert_eq(ft_interpret(ft_builder_finish(b), &(ft_value){0}, NULL), FT_UNDEFINED);
    cr_assert(strstr(ft_error_message(ctx), divide ? "`n % n` is undefined" : "before it is set"));
  }
}
