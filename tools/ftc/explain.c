// ftc explain: where a kernel's time goes, and why.
#include "ftc.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static const Option host_options[] = {
    {"--html", 0, "FILE", "write a page with the source, the loops and a roofline"},
    {"--no-run", 0, NULL, "do not time the kernel"},
    {"--seconds", 0, "S", "to spend timing it; 0.2 by default"},
    {0}};

// With those that --arg makes zero or negative, which would be no use as hints.
static const char *all_sizes(const Invocation *in) {
  const char *sizes = known_sizes(in);
  for (const char **text = option_texts(in, "--arg"); *text; text++) {
    const char *name = split_binding(in, "--arg", *text).name;
    int param = param_named(in->program, name);
    ft_type type = ft_program_param_type(in->program, param);
    if (!ft_program_param_rank(in->program, param) && is_integer(type))
      sizes = formatted("%s %s=%" PRId64, sizes, name, ft_call_value(in->call, param).i);
  }
  return sizes;
}

static void refuse_option(const Invocation *in, const char *name, const char *reason) {
  if (has_option(in, name))
    bad_usage(in, "%s %s", name, reason);
}

static int explain_on_host(Invocation *in) {
  refuse_option(in, "--compare", "needs --machine");
  refuse_option(in, "--perfetto", "needs --machine");
  ft_explain_options options = {.seconds = option_number(in, "--seconds", 0)};
  ft_program *program = load_program(in);
  ft_kernel *kernel = compile_kernel(in, program, compile_options(in));
  if (has_option(in, "--no-run") || ft_call_missing_size(in->call, 0))
    options.sizes = all_sizes(in);
  else
    options.call = complete_call(in, false);
  // A pipe cannot be read a second time.
  struct stat source;
  if (!stat(in->operands[0], &source) && S_ISREG(source.st_mode))
    options.source_file = in->operands[0];
  show_progress("measuring");
  ft_explanation *explanation = ft_explain(kernel, &options);
  if (!explanation)
    give_up_with(in->ctx);
  clear_progress();
  const char *page = option_text(in, "--html"), *plot = option_text(in, "--svg");
  if (page)
    save_text(in, page, ft_explanation_text(explanation, FT_EXPLAIN_HTML));
  if (plot)
    save_text(in, plot, ft_explanation_text(explanation, FT_EXPLAIN_SVG));
  ft_explain_format form = has_option(in, "--json") ? FT_EXPLAIN_JSON : FT_EXPLAIN_REPORT;
  if ((!page || strcmp(page, "-") != 0) && (!plot || strcmp(plot, "-") != 0))
    save_text(in, "-", ft_explanation_text(explanation, form));
  return EXIT_DONE;
}

static int explain(Invocation *in) {
  if (!has_option(in, "--machine"))
    return explain_on_host(in);
  for (const Option *option = host_options; option->name; option++)
    refuse_option(in, option->name, "does not go with --machine");
  return explain_on_machine(in);
}

Command explain_command = {
    .name = "explain",
    .summary = "say where the time goes, and why",
    .operands = {"FILE.c"},
    .description =
        "Gives for each loop nest the bytes that it moves, its footprint against each\n"
        "cache, its operations per byte, and whether memory or arithmetic limits it. If\n"
        "--arg gives every size, the nests are also timed. After --auto, each step is\n"
        "listed with its reason.\n"
        "\n"
        "With --machine, it instead places the operations in time on a machine model, and\n"
        "gives the makespan, the critical path and what each operation on it waited\n"
        "for. Those cycles are modelled, not measured.",
    .options = {host_options, source_options, schedule_options, argument_options, machine_options,
                json_option},
    .run = explain};
