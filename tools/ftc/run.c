// ftc run: one call of the scheduled kernel, on .npy files.
#include "ftc.h"

#include <inttypes.h>
#include <string.h>

static const char result_name[] = "return";

static void check_outputs(const Invocation *in, const ft_program *program, const ft_call *call) {
  const char **outs = option_texts(in, "--out");
  for (int i = 0; outs[i]; i++) {
    Binding out = split_binding(in, "--out", outs[i]);
    bool is_result = !strcmp(out.name, result_name) && ft_program_result_type(program) != FT_VOID;
    if (!is_result && !ft_call_tensor(call, param_named(program, out.name)))
      give_up("--out takes an array of `%s`, and `%s` is none", ft_program_name(program), out.name);
    protect_sources(in, out.value);
    for (int k = 0; k < i; k++)
      if (is_same_output(split_binding(in, "--out", outs[k]).value, out.value))
        bad_usage(in, "two outputs go to `%s`", out.value);
  }
}

static void write_output(const Invocation *in, const ft_program *program, const ft_call *call,
                         ft_value result, Binding out) {
  ft_type type = ft_program_result_type(program);
  ft_value stored;
  ft_value_store(type, &stored, result);
  DLTensor returned = ft_tensor_view(type, &stored, 0, NULL);
  const DLTensor *tensor = ft_call_tensor(call, param_named(program, out.name));
  show_progress("writing %s", out.value);
  if (ft_npy_write(in->ctx, out.value, tensor ? tensor : &returned))
    give_up_with(in->ctx);
}

static ft_value element(ft_type type, const void *data, int64_t i) {
  return ft_value_load(type, (const char *)data + i * ft_type_size(type));
}

static void print_array(const char *name, ft_type type, const DLTensor *tensor) {
  enum { SHOWN = 6 };
  int64_t count = 1;
  printf("%s", name);
  for (int d = 0; d < tensor->ndim; d++) {
    printf("[%" PRId64 "]", tensor->shape[d]);
    count *= tensor->shape[d];
  }
  printf(" = {");
  for (int64_t i = 0; i < count && i < SHOWN; i++)
    printf("%s%s", i ? ", " : "", value_text(type, element(type, tensor->data, i)));
  printf("%s}\n", count > SHOWN ? ", ..." : "");
}

static void print_outcome(const ft_program *program, const ft_call *call, ft_outcome outcome) {
  clear_progress();
  for (int i = 0; i < ft_program_param_count(program); i++) {
    ft_type type = ft_program_param_type(program, i);
    if (ft_program_param_is_written(program, i) && ft_call_tensor(call, i) && type != FT_VOID)
      print_array(ft_program_param_name(program, i), type, ft_call_tensor(call, i));
  }
  if (ft_program_result_type(program) != FT_VOID)
    printf("%s %s\n", result_name, value_text(ft_program_result_type(program), outcome.result));
}

static int run(Invocation *in) {
  ft_program *program = load_program(in);
  ft_kernel *kernel = compile_kernel(in, program, compile_options(in));
  ft_call *call = complete_call(in, true);
  check_outputs(in, program, call);
  show_progress("running %s", ft_program_name(program));
  ft_outcome outcome;
  if (ft_call_run(call, kernel, &outcome))
    give_up_with(ft_call_context(call));
  clear_progress();
  note_wasteful_accesses(kernel);
  if (outcome.used_fallback)
    warn_of_fallback();
  for (const char **out = option_texts(in, "--out"); *out; out++)
    write_output(in, program, call, outcome.result, split_binding(in, "--out", *out));
  if (!has_option(in, "--json")) {
    print_outcome(program, call, outcome);
    return EXIT_DONE;
  }
  json_t *report = call_json(program, call);
  ft_type type = ft_program_result_type(program);
  json_object_set_new(report, "result",
                      type == FT_VOID ? json_null() : value_json(type, outcome.result));
  json_object_set_new(report, "used_fallback", json_boolean(outcome.used_fallback));
  print_json(report);
  return EXIT_DONE;
}

Command run_command = {
    .name = "run",
    .summary = "call the scheduled kernel on .npy files",
    .operands = {"FILE.c"},
    .description =
        "Calls the scheduled kernel once, and prints its result and the start of each\n"
        "array that it wrote. Sizes follow from the shapes of the files. An array that is\n"
        "not given starts as zeros if the kernel only stores or adds to it, and is\n"
        "otherwise generated. Only the files named by --out are written.",
    .options = {OPTIONS({"--out", 0, "NAME=FILE", "save an array, or `return`, as .npy", true},
                        {"--check-bounds", 0, NULL, "test every subscript"}),
                argument_options, source_options, schedule_options, json_option},
    .run = run};
