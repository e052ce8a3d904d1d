// ftc select: the statements that a selector matches.
#include "ftc.h"

static void print_match(const ft_match *match) {
  printf("#%d\t<%s>\t", ft_match_id(match), ft_stmt_kind_name(ft_match_kind(match)));
  for (int k = 0; ft_match_label(match, k); k++)
    printf("%s%s", k ? "," : "", ft_match_label(match, k));
  ft_place place = ft_match_place(match);
  printf("\t%s:%d\n", place.file ? place.file : "", place.line);
}

static json_t *match_json(const ft_match *match) {
  json_t *labels = json_array();
  for (int k = 0; ft_match_label(match, k); k++)
    json_array_append_new(labels, json_text(ft_match_label(match, k)));
  ft_place place = ft_match_place(match);
  const ft_match *parent = ft_match_parent(match);
  return json_pack("{si ss so so si si so so}", "id", ft_match_id(match), "kind",
                   ft_stmt_kind_name(ft_match_kind(match)), "labels", labels, "file",
                   json_text(place.file), "line", place.line, "column", place.column, "parent",
                   parent ? json_integer(ft_match_id(parent)) : json_null(), "text",
                   json_text(ft_match_headline(match)));
}

static int select_statements(Invocation *in) {
  ft_program *program = load_scheduled_program(in);
  const char *selector = in->operands[1];
  int count = ft_program_find_all(program, selector, NULL, 0);
  const ft_match **matches = allocate(count + 1, sizeof *matches);
  if (count < 0 || ft_program_find_all(program, selector, matches, count) < 0)
    give_up_with(in->ctx);
  clear_progress();
  if (has_option(in, "--json")) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
      json_array_append_new(list, match_json(matches[i]));
    print_json(list);
    return EXIT_DONE;
  }
  for (int i = 0; i < count; i++)
    print_match(matches[i]);
  return EXIT_DONE;
}

Command select_command = {
    .name = "select",
    .summary = "list the statements that a selector matches",
    .operands = {"FILE.c", "SELECTOR"},
    .description =
        "Prints a line for each statement that the selector matches, after the script if\n"
        "there is one: its #id, <Kind>, labels and file:line, divided by tabs. No match\n"
        "is no error. Quote the selector for the shell:\n"
        "  'Li'             the statements with that label\n"
        "  '@j'             the loops whose iterator is j\n"
        "  '<For><<-Li'     the loops inside Li\n"
        "  '$split.0{Li}'   the outer loop that split made of Li",
    .options = {source_options, schedule_options, json_option},
    .run = select_statements};
