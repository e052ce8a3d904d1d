// ftc compile: the scheduled kernel as a file.
#include "ftc.h"

#include <string.h>

// Without --emit, the output's extension says what it is.
static const char *format_word(const Invocation *in, const char *path) {
  static const char *const by_extension[][2] = {
      {".o", "obj"},       {".c", "c"},       {".h", "header"}, {".ll", "llvm"}, {".s", "asm"},
      {".sched", "sched"}, {".sdfg", "sdfg"}, {".dot", "dot"},  {".ptx", "ptx"}};
  if (has_option(in, "--emit"))
    return option_text(in, "--emit");
  const char *extension = path ? strrchr(path, '.') : NULL;
  for (size_t i = 0; extension && i < sizeof by_extension / sizeof *by_extension; i++)
    if (!strcmp(extension, by_extension[i][0]))
      return by_extension[i][1];
  bad_usage(in, "say what to make with --emit");
}

static ft_format find_format(const Invocation *in, const char *word) {
  const char *all = "";
  for (ft_format format = 0; ft_format_name(format); format++) {
    if (!strcmp(word, ft_format_name(format)))
      return format;
    all = formatted("%s%s%s", all, *all ? ", " : "", ft_format_name(format));
  }
  bad_usage(in, "--emit takes one of %s, not `%s`", all, word);
}

static int write_simplified(Invocation *in, ft_format format, const char *path) {
  if (format != FT_EMIT_DOT && format != FT_EMIT_SDFG)
    bad_usage(in, "--simplify is only for --emit sdfg and --emit dot");
  ft_program *program = load_program(in);
  ft_options options = compile_options(in);
  options.threads = options.threads ? options.threads : FT_TYPICAL_CORES; // as ft_emit has it
  ft_dataflow *graph = ft_dataflow_new(schedule_program(in, program, options),
                                       &(ft_dataflow_options){.simplify = true, .fp = options.fp});
  save_text(in, path ? path : "-",
            (format == FT_EMIT_DOT ? ft_dataflow_dot : ft_dataflow_sdfg)(graph));
  return EXIT_DONE;
}

static int compile(Invocation *in) {
  const char *path = option_text(in, "--output");
  ft_format format = find_format(in, format_word(in, path));
  if (has_option(in, "--simplify"))
    return write_simplified(in, format, path);
  if (!path && format == FT_EMIT_OBJECT)
    bad_usage(in, "an object needs a file; give one with -o");
  int count;
  Invocation *parts = load_kernels(in, &count);
  ft_emit_item *items = allocate(count, sizeof *items);
  ft_options *options = allocate(count, sizeof *options);
  bool has_file = path && strcmp(path, "-") != 0;
  for (int i = 0; i < count; i++) {
    options[i] = compile_options(&parts[i]);
    items[i] = (ft_emit_item){parts[i].program, &options[i]};
    if (has_file)
      protect_sources(&parts[i], path);
  }
  show_progress("compiling %s", ft_program_name(items[0].program));
  ft_output *output = ft_emit_all(items, count, format);
  if (!output || (has_file && ft_write_file(in->ctx, path, output->data, output->size)))
    give_up_with(in->ctx);
  clear_progress();
  if (!has_file)
    fwrite(output->data, 1, output->size, stdout);
  for (int i = 0; i < count; i++)
    ft_call_free(parts[i].call);
  return EXIT_DONE;
}

Command compile_command = {
    .name = "compile",
    .summary = "write the scheduled kernel as an object, C, a header or another form",
    .operands = {"FILE.c"},
    .description =
        "Writes the scheduled kernel in one of these forms:\n"
        "  obj, c, asm, llvm  the function under its own name and signature; it needs\n"
        "                     neither Finetile nor LLVM, and links with -fopenmp -lm\n"
        "  header             its declaration, with all that it must be linked with\n"
        "  ptx                with --device cuda, the card's code on its own\n"
        "  ir                 the scheduled loops, in the kernel language\n"
        "  sched              the steps that scheduled it, as a script\n"
        "  sdfg, dot          its dataflow graph, for DaCe or Graphviz\n"
        "With `-f A -f B` a file has several kernels, each with the -s that follows it.\n"
        "With `--cpu A,B` an object has a version for each CPU. -g adds line tables.",
    .options =
        {OPTIONS({"--emit", 0, "FORM", "what to write; by default, as OUT's extension says"},
                 {"--output", 'o', "OUT", "the file; text may go to standard output"},
                 {"--target", 0, "TRIPLE", "such as aarch64-linux-gnu; the host by default"},
                 {"--simplify", 0, NULL, "simplify the dataflow graph"},
                 {"--report-fallback", 0, NULL, "make each call that takes the plain loops say so"},
                 {"--check-bounds", 0, NULL, "test every subscript, and abort at a bad one"}),
         source_options, schedule_options},
    .run = compile};
