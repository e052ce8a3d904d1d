// ftc steps: what a script may say, from the library's table.
#include "ftc.h"

#include <string.h>

static const char *const kind_names[] = {
    [FT_STEP_ARG_STMT] = "statement",   [FT_STEP_ARG_LOOP] = "loop",
    [FT_STEP_ARG_STMTS] = "statements", [FT_STEP_ARG_VARIABLE] = "variable",
    [FT_STEP_ARG_INTEGER] = "integer",  [FT_STEP_ARG_BOOL] = "true|false",
    [FT_STEP_ARG_WORD] = "word",        [FT_STEP_ARG_TEXT] = "text"};

static void print_arg(const ft_step_arg *arg) {
  printf("%s%s%s", arg->is_optional ? "[" : "", arg->key, arg->needs_key ? "=" : "");
  if (arg->kind == FT_STEP_ARG_WORD)
    for (int k = 0; arg->words[k]; k++)
      printf("%s%s", k ? "|" : arg->needs_key ? "" : "=", arg->words[k]);
  else if (arg->needs_key)
    fputs(kind_names[arg->kind], stdout);
  printf("%s%s", arg->is_repeated ? "..." : "", arg->is_optional ? "]" : "");
}

static void print_wrapped(const char *text) {
  enum { WIDTH = 76 };
  while (*text) {
    int length = (int)strlen(text);
    const char *space = length > WIDTH ? memrchr(text, ' ', WIDTH + 1) : NULL;
    length = space ? (int)(space - text) : length;
    printf("    %.*s\n", length, text);
    text += length + (space != NULL);
  }
}

static void print_step(const ft_step *step) {
  for (int k = 0; ft_step_result(step, k); k++)
    printf("%s%s", k ? ", " : "", ft_step_result(step, k));
  if (ft_step_result(step, 0))
    fputs(ft_step_has_more_results(step) ? ", ... = " : " = ", stdout);
  printf("%s(", ft_step_name(step));
  ft_step_arg arg;
  for (int k = 0; ft_step_describe_arg(step, k, &arg); k++) {
    fputs(k ? ", " : "", stdout);
    print_arg(&arg);
  }
  puts(")");
  print_wrapped(ft_step_help(step));
}

static json_t *step_json(const ft_step *step) {
  json_t *args = json_array(), *results = json_array();
  ft_step_arg arg;
  for (int k = 0; ft_step_describe_arg(step, k, &arg); k++) {
    json_t *words = arg.words ? json_array() : NULL;
    for (int w = 0; arg.words && arg.words[w]; w++)
      json_array_append_new(words, json_string(arg.words[w]));
    const char *kind = arg.kind == FT_STEP_ARG_BOOL ? "bool" : kind_names[arg.kind];
    json_array_append_new(args, json_pack("{ss ss sb sb sb so*}", "key", arg.key, "kind", kind,
                                          "optional", arg.is_optional, "needs_key", arg.needs_key,
                                          "repeated", arg.is_repeated, "words", words));
  }
  for (int k = 0; ft_step_result(step, k); k++)
    json_array_append_new(results, json_string(ft_step_result(step, k)));
  return json_pack("{ss ss so so}", "name", ft_step_name(step), "help", ft_step_help(step),
                   "arguments", args, "results", results);
}

static int list_steps(Invocation *in) {
  const ft_step *only = ft_step_named(in->operands[0]), *step;
  if (in->operands[0] && !only)
    give_up("unknown step `%s`; `ftc steps` lists them", in->operands[0]);
  json_t *list = has_option(in, "--json") ? json_array() : NULL;
  for (int i = 0; (step = ft_step_at(i)); i++) {
    if (only && step != only)
      continue;
    if (list)
      json_array_append_new(list, step_json(step));
    else
      print_step(step);
  }
  if (list)
    print_json(list);
  return EXIT_DONE;
}

Command steps_command = {
    .name = "steps",
    .summary = "list the steps that a schedule script may use",
    .operands = {"[STEP]"},
    .description =
        "Describes every step, or the one named: its results, its arguments and what it\n"
        "does. Arguments in brackets may be left out.",
    .options = {json_option},
    .run = list_steps};
