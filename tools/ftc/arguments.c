// From --arg and --seed to a call with every argument in place, for the commands that run a kernel.
#include "ftc.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const Option argument_options[] = {
    {"--seed", 0, "N", "for the inputs that are not given; 0 by default"},
    {"--cache", 0, "DIR", "keep compiled kernels there for later runs"},
    {"--library", 0, "FILE.so", "defines the kernel's outside functions", .repeats = true},
    {0}};

Binding split_binding(const Invocation *in, const char *option, const char *text) {
  const char *equals = strchr(text, '=');
  if (!equals || equals == text || !equals[1])
    bad_usage(in, "%s takes NAME=%s, not `%s`", option, strcmp(option, "--out") ? "VALUE" : "FILE",
              text);
  return (Binding){formatted("%.*s", (int)(equals - text), text), equals + 1};
}

int param_named(const ft_program *program, const char *name) {
  int param = ft_program_param_count(program) - 1;
  while (param >= 0 && strcmp(ft_program_param_name(program, param), name) != 0)
    param--;
  return param;
}

// A whole number may be written as 1e6.
static bool parse_number(const char *text, bool wants_float, ft_arg *arg) {
  char *end;
  if (!strcasecmp(text, "true") || !strcasecmp(text, "false")) {
    *arg = ft_arg_int(!strcasecmp(text, "true"));
    return true;
  }
  errno = 0;
  int base = strpbrk(text, "xX") ? 16 : 10;
  *arg = strchr(text, '-') ? ft_arg_int(strtoll(text, &end, base))
                           : ft_arg_uint(strtoull(text, &end, base));
  if (!wants_float && !errno && end != text && !*end)
    return true;
  double number = strtod(text, &end);
  bool is_whole = !wants_float && number == trunc(number) && fabs(number) < 0x1p53;
  *arg = is_whole ? ft_arg_int((int64_t)number) : ft_arg_float(number);
  return end != text && (!*end || (wants_float && !strcmp(end, "f")));
}

static ft_arg parse_length(const Invocation *in, Binding binding) {
  char *end;
  double length = strtod(binding.value + 1, &end);
  if (end == binding.value + 1 || strcmp(end, "]") != 0 || length != trunc(length) || length < 0 ||
      length > 0x1p53)
    bad_usage(in, "a length is written as in %s=[100], not `%s`", binding.name, binding.value);
  return ft_arg_length((int64_t)length);
}

static ft_arg read_tensor(Invocation *in, const char *path) {
  show_progress("reading %s", path);
  DLManagedTensor **kept = allocate(1, sizeof *kept);
  if (!(*kept = ft_npy_read(in->ctx, path)))
    give_up_with(in->ctx);
  note_source(in, path);
  return ft_arg_tensor(&(*kept)->dl_tensor);
}

static ft_arg parse_arg(Invocation *in, const ft_program *program, Binding binding) {
  int param = param_named(program, binding.name);
  ft_type type = ft_program_param_type(program, param);
  bool is_pointer = ft_program_param_rank(program, param) > 0;
  const char *value = binding.value;
  ft_arg number;
  bool is_number = parse_number(value, ft_type_kind(type) == FT_KIND_FLOAT, &number);
  if (value[0] == '[')
    return parse_length(in, binding);
  if (!strcasecmp(value, "null"))
    return ft_arg_pointer(NULL);
  if (is_pointer && is_number && access(value, F_OK) != 0)
    give_up("`%s` is an array; give a .npy file, or a length as in --arg '%s=[%s]'", binding.name,
            binding.name, value);
  if (!is_pointer && (is_number || param < 0))
    return number;
  if (!is_pointer && access(value, F_OK) != 0)
    give_up("`%s` is a scalar, and `%s` is neither a number nor a file", binding.name, value);
  return read_tensor(in, value);
}

static void require_sizes(ft_call *call) {
  const char *names = "", *options = "", *name;
  int count = 0;
  for (; (name = ft_call_missing_size(call, count)); count++) {
    names = formatted("%s%s`%s`", names, count ? ", " : "", name);
    options = formatted("%s --arg %s=N", options, name);
  }
  if (count)
    give_up("no value for the size%s %s; add%s", count > 1 ? "s" : "", names, options);
}

// The reason names the pointer, between backquotes.
static _Noreturn void ask_for_length(const char *reason) {
  const char *name = reason + strcspn(reason, "`");
  name += *name != '\0';
  give_up("%s; add --arg '%.*s=[N]'", reason, (int)strcspn(name, "`"), name);
}

static void report_crash(int number) {
  static const char arithmetic[] = "ftc: error: the kernel divided an integer by zero\n";
  static const char memory[] =
      "ftc: error: the kernel crashed; `ftc verify` and --check-bounds test its subscripts\n";
  const char *message = number == SIGFPE ? arithmetic : memory;
  (void)!write(STDERR_FILENO, message, strlen(message));
  _exit(EXIT_REFUSED);
}

static void catch_crashes(void) {
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  struct sigaction action = {.sa_handler = report_crash, .sa_flags = SA_ONSTACK};
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGBUS, &action, NULL);
  sigaction(SIGFPE, &action, NULL);
}

// No call is made, so a global that another file defines can be given a size too. The
// auto-scheduler checks the name.
static bool is_only_a_hint(const Invocation *in, Binding binding) {
  ft_arg number;
  return in->command == &compile_command && has_option(in, "--auto") &&
         param_named(in->program, binding.name) < 0 &&
         parse_number(binding.value, false, &number) && number.value.i > 0;
}

void bind_arguments(Invocation *in) {
  const ft_program *program = in->program;
  ft_call *call = in->call = ft_call_new(program);
  if (!call)
    give_up("out of memory");
  const char **args = option_texts(in, "--arg");
  for (int i = 0; args[i]; i++) {
    Binding binding = split_binding(in, "--arg", args[i]);
    for (int k = 0; k < i; k++)
      if (!strncmp(args[k], args[i], strlen(binding.name) + 1))
        bad_usage(in, "--arg %s is given twice", binding.name);
    if (!is_only_a_hint(in, binding) &&
        ft_call_set(call, binding.name, parse_arg(in, program, binding)))
      give_up_with(ft_call_context(call));
  }
}

bool is_integer(ft_type type) {
  return ft_type_kind(type) == FT_KIND_SIGNED || ft_type_kind(type) == FT_KIND_UNSIGNED;
}

const char *known_sizes(const Invocation *in) {
  const char *sizes = "";
  ft_call_missing_size(in->call, 0); // which infers those that it can
  for (int i = 0; i < ft_program_param_count(in->program); i++) {
    ft_type type = ft_program_param_type(in->program, i);
    int64_t value = ft_call_value(in->call, i).i;
    if (!ft_program_param_rank(in->program, i) && is_integer(type) && value > 0)
      sizes = formatted("%s%s%s=%" PRId64, sizes, *sizes ? " " : "",
                        ft_program_param_name(in->program, i), value);
  }
  const char **args = option_texts(in, "--arg");
  for (int i = 0; args[i]; i++) {
    Binding field = split_binding(in, "--arg", args[i]);
    ft_arg number;
    if (param_named(in->program, field.name) < 0 && parse_number(field.value, false, &number) &&
        number.value.i > 0)
      sizes = formatted("%s%s%s=%" PRId64, sizes, *sizes ? " " : "", field.name, number.value.i);
  }
  return sizes;
}

ft_call *complete_call(Invocation *in, bool zero_outputs) {
  ft_generate_options options = {(uint64_t)option_integer(in, "--seed", 0), zero_outputs};
  ft_call *call = in->call;
  require_sizes(call);
  show_progress("making inputs");
  catch_crashes();
  ft_status status = ft_call_generate(call, &options);
  if (status == FT_UNPROVED)
    ask_for_length(ft_error_reason(ft_call_context(call)));
  if (status)
    give_up_with(ft_call_context(call));
  return call;
}

const char *value_text(ft_type type, ft_value value) {
  if (ft_type_kind(type) == FT_KIND_FLOAT) {
    double rounded;
    ft_value_store(type, &rounded, value);
    int digits = 2 * (int)ft_type_size(type) + 1; // which tell all values apart
    return formatted("%.*g", digits, ft_value_load(type, &rounded).f);
  }
  return type == FT_U64 ? formatted("%" PRIu64, value.u) : formatted("%" PRId64, value.i);
}

json_t *value_json(ft_type type, ft_value value) {
  if (ft_type_kind(type) == FT_KIND_FLOAT)
    return isfinite(value.f) ? json_real(value.f) : json_string(value_text(type, value));
  return type == FT_U64 && value.i < 0 ? json_string(value_text(type, value))
                                       : json_integer(value.i);
}

const char *call_text(const ft_program *program, const ft_call *call) {
  const char *text = "";
  for (int i = 0; i < ft_program_param_count(program); i++)
    if (!ft_program_param_rank(program, i))
      text = formatted("%s%s%s=%s", text, *text ? ", " : "", ft_program_param_name(program, i),
                       value_text(ft_program_param_type(program, i), ft_call_value(call, i)));
  return formatted("%s(%s)", ft_program_name(program), text);
}

json_t *call_json(const ft_program *program, const ft_call *call) {
  json_t *arguments = json_object();
  for (int i = 0; i < ft_program_param_count(program); i++) {
    const DLTensor *tensor = ft_call_tensor(call, i);
    ft_type type = ft_program_param_type(program, i);
    json_t *value = tensor                              ? json_array()
                    : ft_program_param_rank(program, i) ? json_null()
                                                        : value_json(type, ft_call_value(call, i));
    for (int d = 0; tensor && d < tensor->ndim; d++)
      json_array_append_new(value, json_integer(tensor->shape[d]));
    json_object_set_new(arguments, ft_program_param_name(program, i), value);
  }
  return json_pack("{so so}", "function", json_text(ft_program_name(program)), "arguments",
                   arguments);
}
