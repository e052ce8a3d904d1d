#include "common.h"
#include "support/number.h"

static void assert_invalid(ft_context *ctx, const char *text, int line, const char *words) {
  cr_assert_neq(ft_modulo_check(ft_modulo_parse(ctx, text, "s", NULL)), FT_OK, "%s", text);
  ASSERT_SAYS(ft_error_message(ctx), words);
  cr_assert_eq(ft_error_place(ctx).line, line, "%s", ft_error_message(ctx));
}

static void note_warning(void *said, const char *text) {
  text_add(said, text);
}

Test(modulo, files_go_in_and_out) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Text warnings = {a};
  ft_context_on_warning(ctx, note_warning, &warnings);
  const char *text = fixture(a, "wave_schedule.txt");
  ft_modulo *m = ft_modulo_parse(ctx, as_saved_on_windows(a, text), NULL, NULL);
  cr_assert_eq(ft_modulo_check(m), FT_OK, "%s", ft_error_message(ctx));
  cr_assert_str_eq(ft_modulo_text(m, true), text);
  cr_assert_null(strstr(ft_modulo_text(m, false), "UNITS"));
  ft_modulo *bare = ft_modulo_parse(ctx, ft_modulo_text(m, false), NULL, NULL);
  cr_assert_str_eq(ft_modulo_text(bare, true), text);
  cr_assert_eq(ft_modulo_reserved(m, "VALU_UNITS", 4), 2);
  cr_assert_str_eq(text_string(&warnings), "");

  assert_invalid(ctx, edited(a, text, "Interval: 2", "Interval: 0"), 1, "must be from 1");
  assert_invalid(ctx, edited(a, text, "Stages: 3", "Stages: 2"), 2, "wrong number of stages");
  assert_invalid(ctx, edited(a, text, "\n    1 |", "\n    2 |"), 12, "next row must be 1");
  assert_invalid(ctx, edited(a, text, "    2 |   ", "    9 |   "), 11, "VALU_UNITS overfull");
  assert_invalid(ctx, edited(a, text, "| Add  ", ""), 20, "bad row");
  assert_invalid(ctx, edited(a, text, "| 3  ", "| x  "), 20, "expected the cycle");
  assert_invalid(ctx, edited(a, text, "| 1       | (0,)", "| 2 | (0,)"), 20, "wrong stage");
  assert_invalid(ctx, edited(a, text, "| 3       | 1", "| 3 | 0"), 20, "wrong relative cycle");
  assert_invalid(ctx, edited(a, text, "1       | (0,)", "1 | (9,)"), 20, "unknown user");
  assert_invalid(ctx, edited(a, text, "| (2, 1)  ", "| (2,0) "), 19, "used twice");
  assert_invalid(ctx, edited(a, text, "| 0       | 0", "| 1 | 1"), 18, "dependence on `load`");
  ASSERT_SAYS(ft_error_message(ctx), "s:19:1: error:");
  assert_invalid(ctx, edited(a, text, "distance 2", "distance 1"), 16, "dependence on `scale`");
  assert_invalid(ctx, edited(a, text, "ReadGlobal", "Add"), 19, "VALU_UNITS is overfull");

  const char *moved = edited(a, text, "(2, 1)          | 2       | 0", "(2, 1) | 3 | 1");
  m = ft_modulo_parse(ctx, edited(a, moved, "| Mul", "| Hypot"), "s", NULL);
  cr_assert_eq(ft_modulo_check(m), FT_OK);
  ASSERT_SAYS(text_string(&warnings), "out of date");
  ASSERT_SAYS(text_string(&warnings), "does not list the type `Hypot`");
  ft_context_free(ctx);
}

Test(modulo, keys_may_be_negative) {
  ft_context *ctx = ft_context_new();
  ft_modulo *m = ft_modulo_parse(
      ctx,
      "Initiation Interval: 2\nNumber of Stages: 2\n"
      "Node Name | Node Type | Node Sort Key | Cycle | Relative Cycle | Stage | User Sort Keys\n"
      "load | ReadGlobal | (-1,) | 0 | 0 | 0 | (0, -1)\n"
      "twice | Add | (0, -1) | 2 | 0 | 1 |\n",
      NULL, NULL);
  cr_assert_eq(ft_modulo_check(m), FT_OK, "%s", ft_error_message(ctx));
  const char *text = ft_modulo_text(m, true);
  ASSERT_SAYS(text, "| (0, -1)\n");
  cr_assert_str_eq(ft_modulo_text(ft_modulo_parse(ctx, text, NULL, NULL), true), text);
  ft_context_free(ctx);
}

Test(modulo, the_table_is_written_for_a_machine_without_units) {
  ft_context *ctx = ft_context_new();
  Text warnings = {arena_new(ctx)};
  ft_context_on_warning(ctx, note_warning, &warnings);
  ft_machine *machine =
      ft_machine_parse(ctx,
                       "{\"format\": \"finetile-machine\", \"version\": 1, \"name\": \"free\","
                       " \"operations\": [{\"types\": [\"Add\"], \"delay\": 1}]}",
                       "free.json");
  cr_assert(machine, "%s", ft_error_message(ctx));
  ft_modulo *m = ft_modulo_parse(
      ctx,
      "Initiation Interval: 1\nNumber of Stages: 1\n"
      "Node Name | Node Type | Node Sort Key | Cycle | Relative Cycle | Stage | User Sort Keys\n"
      "twice | Add | (0,) | 0 | 0 | 0 |\n",
      NULL, machine);
  const char *text = ft_modulo_text(m, true);
  ASSERT_SAYS(text, "\nCycle | ");
  cr_assert_eq(ft_modulo_check(ft_modulo_parse(ctx, text, NULL, machine)), FT_OK);
  cr_assert_str_eq(text_string(&warnings), "");
  ft_context_free(ctx);
}

Test(modulo, waves_example) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *path = data_path(a, "wave/schedule.txt"), *text = file_read_text(a, path, 1 << 20);
  ft_modulo *m = ft_modulo_read(ctx, path, NULL);
  cr_assert_eq(ft_modulo_check(m), FT_OK, "%s", ft_error_message(ctx));
  cr_assert(!strncmp(ft_modulo_text(m, true), text, strlen(text)));
  cr_assert(ft_modulo_resource_bound(m) == 3 && ft_modulo_recurrence_bound(m) == 2);

  cr_assert_eq(ft_modulo_move(m, ft_modulo_find(m, "17"), 8, false), FT_ILLEGAL);
  ASSERT_SAYS(ft_error_message(ctx), "MMA_UNITS is overfull");
  cr_assert_eq(ft_modulo_move(m, ft_modulo_find(m, "(17,)"), 10, false), FT_ILLEGAL);
  ASSERT_SAYS(ft_error_message(ctx), "dependence on `mma_M_0_N_0_K_1`");
  cr_assert_eq(ft_modulo_move(m, ft_modulo_find(m, "read_21"), 1, false), FT_ILLEGAL);
  ASSERT_SAYS(ft_error_message(ctx), "dependence on `read_21`");
  cr_assert(!strncmp(ft_modulo_text(m, true), text, strlen(text)));

  cr_assert_eq(ft_modulo_move(m, ft_modulo_find(m, "4"), 1, true), FT_OK);
  cr_assert_geq(ft_modulo_cycle(m, ft_modulo_find(m, "5")), 3);
  cr_assert_eq(ft_modulo_schedule(m, 0), FT_OK);
  cr_assert_eq(ft_modulo_ii(m), 3);
  ft_context_free(ctx);
}

static const char two_units[] =
    "{\"format\": \"finetile-machine\", \"version\": 1, \"name\": \"two\","
    " \"units\": [{\"name\": \"x\", \"capacity\": 1}, {\"name\": \"y\", \"capacity\": 1}],"
    " \"operations\": [{\"types\": [\"X\"], \"delay\": 1, \"uses\": [{\"unit\": \"x\"}]},"
    " {\"types\": [\"Y\"], \"delay\": 2, \"uses\": [{\"unit\": \"y\"}]},"
    " {\"types\": [\"XY\"], \"delay\": 1,"
    "  \"uses\": [{\"unit\": \"x\"}, {\"unit\": \"y\", \"offset\": 1}]}]}";
static const char *const types[] = {"X", "Y", "X", "XY"};

// The example of cyclic dependences in Aho, Lam, Sethi and Ullman.
Test(modulo, textbook_example) {
  ft_context *ctx = ft_context_new();
  ft_modulo *m = ft_modulo_new(ft_machine_parse(ctx, two_units, NULL));
  const int edges[][4] = {{0, 1, 2, 0}, {1, 2, 1, 0}, {2, 3, 1, 0}, {1, 3, 2, 0}, {3, 1, 1, 1}};
  for (int i = 0; i < 4; i++)
    ft_modulo_add_operation(m, (char[]){(char)('a' + i), 0}, types[i]);
  for (int i = 0; i < COUNT_OF(edges); i++)
    ft_modulo_add_dependence(m, edges[i][0], edges[i][1], edges[i][2], edges[i][3]);
  cr_assert_eq(ft_modulo_check(m), FT_INVALID);
  cr_assert_eq(ft_modulo_schedule(m, 0), FT_OK, "%s", ft_error_message(ctx));
  cr_assert_eq(ft_modulo_ii(m), 4);
  for (int i = 0; i < 4; i++)
    cr_assert_eq(ft_modulo_cycle(m, i), i ? i + 3 : 0);
  ASSERT_SAYS(ft_modulo_svg(m), "II 4, 2 stages");

  cr_assert_eq(ft_modulo_add_operation(m, "a|b", "X"), -1);
  cr_assert_eq(ft_modulo_add_operation(m, "e", "Z"), -1);
  ft_modulo_add_user(m, 3, 0);
  cr_assert_eq(ft_modulo_schedule(m, 0), FT_ILLEGAL);
  ASSERT_SAYS(ft_error_message(ctx), "depends on itself");
  ft_context_free(ctx);
}

Test(modulo, random_graphs_and_moves_stay_valid) {
  ft_context *ctx = ft_context_new();
  ft_machine *machine = ft_machine_parse(ctx, two_units, NULL);
  Random r = {3};
  int repaired = 0;
  for (int round = 0; round < 200; round++) {
    ft_modulo *m = ft_modulo_new(machine);
    int size = (int)random_between(&r, 1, 12);
    for (int i = 0; i < size; i++)
      ft_modulo_add_operation(m, "op", types[random_between(&r, 0, 3)]);
    for (int i = 0; i < size * 3 / 2; i++) {
      int from = (int)random_between(&r, 0, size - 1), to = (int)random_between(&r, 0, size - 1);
      ft_modulo_add_dependence(m, from, to, (int)random_between(&r, 0, 4),
                               from < to ? 0 : (int)random_between(&r, 1, 3));
    }
    cr_assert_eq(ft_modulo_schedule(m, 0), FT_OK, "%s", ft_error_message(ctx));
    cr_assert_geq(ft_modulo_ii(m), ft_modulo_recurrence_bound(m));
    for (int move = 0; move < 5; move++) {
      int operation = (int)random_between(&r, 0, size - 1), before = ft_modulo_cycle(m, operation);
      int cycle = (int)max64(0, before + random_between(&r, -4, 4));
      bool was_refused = ft_modulo_move(m, operation, cycle, false) != FT_OK;
      bool done = ft_modulo_move(m, operation, cycle, true) == FT_OK;
      repaired += was_refused && done;
      cr_assert_eq(ft_modulo_cycle(m, operation), done ? cycle : before);
      cr_assert_eq(ft_modulo_check(ft_modulo_parse(ctx, ft_modulo_text(m, true), NULL, machine)),
                   0);
    }
    ft_modulo_free(m);
  }
  cr_assert_gt(repaired, 100);
  ft_context_free(ctx);
}
