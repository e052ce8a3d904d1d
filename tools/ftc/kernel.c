// From a C file and the options that most commands share to a program and how to compile it.
#include "ftc.h"

#include <dlfcn.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

void omp_set_num_threads(int count);

const Option source_options[] = {
    {"--function", 'f', "NAME", "the kernel, if the file has several", .repeats = true},
    {"--define", 'D', "NAME=VALUE", "define a macro", .repeats = true},
    {"--include", 'I', "DIR", "look for headers there", .repeats = true},
    {"--cflag", 0, "FLAG", "a C compiler's flag; -std=c11, -fwrapv and such need no --cflag",
     .repeats = true},
    {"--grad", 0, "PART", "take a derivative: forward, backward or tangent"},
    {"--wrt", 0, "NAME", "with respect to this parameter", .repeats = true},
    {"--of", 0, "NAME", "of this parameter, or of `return`", .repeats = true},
    {"--tape", 0, "MODE", "all, nothing or no-reuse; or VAR=always, VAR=never", .repeats = true},
    {0}};

const Option schedule_options[] = {
    {"--script", 's', "SCRIPT", "apply a schedule script", .repeats = true},
    {"--auto", 0, NULL, "schedule for the sizes of --arg, after the script"},
    {"--arg", 'a', "NAME=VALUE", "a size, a scalar, FILE.npy, [LENGTH] or null", .repeats = true},
    {"--strict-fp", 0, NULL, "give the C function's bits; implies the next three"},
    {"--no-fma", 0, NULL, "never fuse a multiply and an add"},
    {"--no-reassociate", 0, NULL, "never reorder a floating-point reduction"},
    {"--exact-math", 0, NULL, "give libm's results in vector code too"},
    {"--cpu", 0, "NAME", "make code for this CPU, such as x86-64-v3"},
    {"--threads", 0, "N", "plan for so many threads; 1 gives serial code"},
    {"--device", 0, "NAME", "where the kernel runs: cpu, cuda, or emulator"},
    {"--gpu", 0, "NAME", "plan for this card, such as sm_90"},
    {"--verbose", 'v', NULL, "print the program and its IR; twice, every step"},
    {0}};

static void load_libraries(Invocation *in) {
  const char **libraries = in->libraries = option_texts(in, "--library");
  for (int i = 0; libraries[i]; i++) {
    if (!strchr(libraries[i], '/') && !access(libraries[i], F_OK))
      libraries[i] = formatted("./%s", libraries[i]);
    note_source(in, libraries[i]);
    if (!dlopen(libraries[i], RTLD_NOW | RTLD_GLOBAL))
      give_up("cannot load a library: %s", dlerror());
  }
}

ft_program *load_program(Invocation *in) {
  // Only `compile` takes several, and it loads them one by one.
  for (const char *const *name = (const char *const[]){"--function", "--script", NULL}; *name;
       name++)
    if (has_option(in, *name) && option_texts(in, *name)[1])
      bad_usage(in, "%s is given twice", *name);
  load_libraries(in);
  const char *path = in->operands[0];
  ft_source_options options = {.function = option_text(in, "--function"),
                               .arguments = compiler_arguments(in),
                               .triple = option_text(in, "--target"),
                               .cpu = option_text(in, "--cpu")};
  ft_program *program = ft_parse_file(in->ctx, path, &options);
  if (!program)
    give_up_with(in->ctx);
  for (int i = 0; ft_program_file(program, i); i++)
    note_source(in, ft_program_file(program, i));
  in->program = differentiate(in, program);
  bind_arguments(in);
  return in->program;
}

static void schedule_automatically(ft_schedule *s, void *in) {
  show_progress("scheduling");
  const char *sizes = known_sizes(in);
  ft_auto_schedule(s, &(ft_auto_options){.sizes = *sizes ? sizes : NULL});
}

static int thread_count(const Invocation *in) {
  int64_t threads = option_integer(in, "--threads", 0);
  if (has_option(in, "--threads") && (threads < 1 || threads > FT_MAX_THREADS))
    bad_usage(in, "--threads takes a number from 1 to %d", FT_MAX_THREADS);
  return (int)threads;
}

static ft_device device_named(const Invocation *in) {
  static const char *const names[] = {
      [FT_DEVICE_CPU] = "cpu", [FT_DEVICE_CUDA] = "cuda", [FT_DEVICE_EMULATOR] = "emulator"};
  const char *name = option_text(in, "--device");
  if (!name)
    return has_option(in, "--gpu") ? FT_DEVICE_CUDA : FT_DEVICE_CPU;
  for (ft_device device = 0; device < sizeof names / sizeof *names; device++)
    if (!strcasecmp(name, names[device]))
      return device;
  bad_usage(in, "--device takes cpu, cuda or emulator, not `%s`", name);
}

static const char *cpu_name(const Invocation *in) {
  const char *name = option_text(in, "--cpu");
  name = name ? name : compiler_flag_value(in, "-mcpu=");
  name = name ? name : compiler_flag_value(in, "-march=");
  return name && !strncmp(name, "armv", strlen("armv")) ? "generic" : name;
}

static bool may_fuse(const Invocation *in) {
  const char *contraction = compiler_flag_value(in, "-ffp-contract=");
  return !has_option(in, "--no-fma") && (!contraction || strcmp(contraction, "off") != 0);
}

static bool wants_lines(const Invocation *in) {
  const char *level = compiler_flag_value(in, "-g");
  return level && strcmp(level, "0") != 0;
}

ft_options compile_options(Invocation *in) {
  ft_options options = {.schedule = has_option(in, "--auto") ? schedule_automatically : NULL,
                        .user = in,
                        .script_name = option_text(in, "--script"),
                        .check_bounds = has_option(in, "--check-bounds"),
                        .report_fallback = has_option(in, "--report-fallback"),
                        .line_tables = wants_lines(in),
                        .cpu = cpu_name(in),
                        .triple = option_text(in, "--target"),
                        .cache_folder = option_text(in, "--cache"),
                        .threads = thread_count(in),
                        .device = device_named(in),
                        .gpu = option_text(in, "--gpu")};
  if (options.gpu && options.device == FT_DEVICE_CPU)
    bad_usage(in, "--gpu is for --device cuda and --device emulator");
  options.fp = (has_option(in, "--strict-fp") ? FT_FP_STRICT : 0) |
               (may_fuse(in) ? 0 : FT_FP_NO_FMA) |
               (has_option(in, "--no-reassociate") ? FT_FP_NO_REASSOCIATE : 0) |
               (has_option(in, "--exact-math") ? FT_FP_EXACT_MATH : 0);
  for (int i = 0; i < in->given_count; i++)
    options.verbose += in->given[i].option->letter == 'v';
  if (options.script_name) {
    note_source(in, options.script_name);
    if (!(options.script = ft_read_script(in->ctx, options.script_name)))
      give_up_with(in->ctx);
  }
  return options;
}

ft_program *schedule_program(const Invocation *in, ft_program *program, ft_options options) {
  if (!options.script && !options.schedule)
    return program;
  const ft_target *target = ft_target_named(in->ctx, options.triple, options.cpu);
  if (options.device != FT_DEVICE_CPU)
    target = ft_target_with_gpu(in->ctx, target, options.gpu);
  if (!target)
    give_up_with(in->ctx);
  ft_schedule *s = ft_schedule_new(program, &(ft_schedule_options){.fp = options.fp,
                                                                   .verbose = options.verbose,
                                                                   .target = target,
                                                                   .threads = options.threads});
  if (options.script)
    ft_apply_script(s, options.script, options.script_name);
  if (options.schedule)
    options.schedule(s, options.user);
  if (!(program = ft_schedule_program(s)))
    give_up_with(in->ctx);
  return program;
}

ft_program *load_scheduled_program(Invocation *in) {
  ft_program *program = load_program(in);
  return schedule_program(in, program, compile_options(in));
}

ft_kernel *compile_kernel(const Invocation *in, ft_program *program, ft_options options) {
  if (options.threads) // it is run as it was planned
    omp_set_num_threads(options.threads);
  show_progress("compiling %s", ft_program_name(program));
  ft_kernel *kernel = ft_compile(program, &options);
  if (!kernel)
    give_up_with(in->ctx);
  return kernel;
}
