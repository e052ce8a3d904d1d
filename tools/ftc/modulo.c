// ftc modulo: checks, edits or makes a modulo schedule in Wave's file format.
#include "ftc.h"

#include <stdlib.h>
#include <string.h>

ft_machine *load_machine(Invocation *in) {
  const char *name = option_text(in, "--machine");
  ft_machine *machine = name ? ft_machine_load(in->ctx, name) : NULL;
  if (name && !machine)
    give_up_with(in->ctx);
  if (name)
    note_source(in, name);
  return machine;
}

static ft_status move(const Invocation *in, ft_modulo *modulo, const char *text) {
  const char *equals = strrchr(text, '=');
  char *end = NULL;
  long cycle = equals ? strtol(equals + 1, &end, 10) : -1;
  if (cycle < 0 || cycle > INT32_MAX || end == equals + 1 || *end)
    bad_usage(in, "--move takes OPERATION=CYCLE, not `%s`", text);
  int operation = ft_modulo_find(modulo, formatted("%.*s", (int)(equals - text), text));
  return operation < 0 ? FT_INVALID
                       : ft_modulo_move(modulo, operation, (int)cycle, has_option(in, "--repair"));
}

static ft_status work(const Invocation *in, ft_modulo *modulo) {
  int64_t least_ii = option_integer(in, "--ii", 0);
  if (!has_option(in, "--check") && !has_option(in, "--move"))
    return ft_modulo_schedule(modulo, least_ii < INT32_MAX ? (int)least_ii : INT32_MAX);
  if (least_ii)
    bad_usage(in, "--ii is for a fresh schedule, so it does not go with --check or --move");
  for (const char **text = option_texts(in, "--move"); *text; text++)
    if (move(in, modulo, *text))
      return ft_error_status(in->ctx);
  return ft_modulo_check(modulo);
}

static json_t *modulo_json(const ft_modulo *modulo) {
  json_t *operations = json_array();
  for (int i = 0; i < ft_modulo_operation_count(modulo); i++)
    json_array_append_new(operations, json_pack("{so si}", "name",
                                                json_text(ft_modulo_operation_name(modulo, i)),
                                                "cycle", ft_modulo_cycle(modulo, i)));
  return json_pack("{sb si si si si so}", "valid", true, "ii", ft_modulo_ii(modulo), "stages",
                   ft_modulo_stages(modulo), "resource_bound", ft_modulo_resource_bound(modulo),
                   "recurrence_bound", ft_modulo_recurrence_bound(modulo), "operations",
                   operations);
}

static int modulo_schedule(Invocation *in) {
  note_source(in, in->operands[0]);
  ft_modulo *modulo = ft_modulo_read(in->ctx, in->operands[0], load_machine(in));
  if (!modulo || work(in, modulo)) {
    if (has_option(in, "--json"))
      print_json(
          json_pack("{sb so}", "valid", false, "error", json_text(ft_error_message(in->ctx))));
    give_up_with(in->ctx);
  }
  const char *output = option_text(in, "--output");
  output = output || has_option(in, "--check") || has_option(in, "--json") ? output : "-";
  if (has_option(in, "--svg"))
    save_text(in, option_text(in, "--svg"), ft_modulo_svg(modulo));
  if (output)
    save_text(in, output, ft_modulo_text(modulo, !has_option(in, "--no-table")));
  if (has_option(in, "--json"))
    print_json(modulo_json(modulo));
  else if (!output || strcmp(output, "-") != 0)
    printf("valid: II %d, %d stages, %d operations; resource bound %d, recurrence bound %d\n",
           ft_modulo_ii(modulo), ft_modulo_stages(modulo), ft_modulo_operation_count(modulo),
           ft_modulo_resource_bound(modulo), ft_modulo_recurrence_bound(modulo));
  return EXIT_DONE;
}

Command modulo_command = {
    .name = "modulo",
    .summary = "check, edit or make a modulo schedule in Wave's format",
    .operands = {"SCHEDULE.txt"},
    .description = "Schedules the file's graph afresh, ignoring its cycles. With --check, judges\n"
                   "those cycles instead, and lists every violation. The machine is the one that\n"
                   "the file names, or else Wave's default.",
    .options =
        {OPTIONS({"--check", 0, NULL, "status 0 if the schedule is valid, else 1"},
                 {"--output", 'o', "FILE", "where the schedule goes; standard output by default"},
                 {"--machine", 0, "MODEL", "host, wave, or a JSON file"},
                 {"--ii", 0, "N", "the least initiation interval to try"},
                 {"--move", 0, "OPERATION=CYCLE", "move one, by name or key", .repeats = true},
                 {"--repair", 0, NULL, "let other operations give way to a move"},
                 {"--no-table", 0, NULL, "leave out the reservation table, which Wave needs"},
                 {"--svg", 0, "FILE", "draw the iterations in flight"}),
         json_option},
    .run = modulo_schedule};
