// What the commands of ftc share. A command is one file, which defines a Command, and one row in
// commands.def.
#pragma once

#include "messages.h"

#include <ft/ft.h>

// A list of these ends with one that has no name.
typedef struct {
  const char *name;  // "--emit"
  char letter;       // of the short form, or 0
  const char *value; // a word for what it takes; null for a flag
  const char *help;
  bool repeats;
} Option;

typedef struct Invocation Invocation;

typedef const struct {
  const char *name;
  const char *summary;      // for the list of commands
  const char *operands[3];  // such as "FILE.c"; one in brackets may be left out
  const char *description;  // for its own help, in lines of up to 80 columns
  const Option *options[6]; // lists of them
  int (*run)(Invocation *in);
} Command;

#define COMMAND(name) extern Command name##_command;
#include "commands.def"
#undef COMMAND

// A list of options, for a Command at file scope.
#define OPTIONS(...) ((const Option[]){__VA_ARGS__, {0}})

// One run of a command. It lasts as long as the process.
struct Invocation {
  Command *command;
  ft_context *ctx;
  ft_program *program;    // after load_program,
  ft_call *call;          // with what --arg gives
  const char **libraries; // and those of --library, loaded
  const char *operands[3];
  int given_count;
  struct {
    const Option *option;
    const char *value;
  } *given;
  const struct Source {
    const char *path;
    const struct Source *earlier;
  } *sources; // the files read so far
};

// options.c: the command line. An option is asked for by its long name.

extern const Option json_option[];

// Ends the process after printing help, or for bad usage.
void parse_command_line(Invocation *in, int argc, char **argv);
void print_help(Command *command);
bool has_option(const Invocation *in, const char *name);
const char *option_text(const Invocation *in, const char *name); // null if it is absent
// Every value of an option that repeats, ending with a null.
const char **option_texts(const Invocation *in, const char *name);
// Neither may be negative.
double option_number(const Invocation *in, const char *name, double fallback);
int64_t option_integer(const Invocation *in, const char *name, int64_t fallback);

// compiler_flags.c: the flags of a C compiler, which the command line takes as values of --cflag.

// How many of the words make such a flag: 0, 1 or 2.
int compiler_flag_words(char **words);
// Those flags with -D and -I, in their order, ending with a null.
const char **compiler_arguments(const Invocation *in);
// What follows `prefix` in the last flag that begins with it; null if none does.
const char *compiler_flag_value(const Invocation *in, const char *prefix);

// report.c: errors and results.

// Each prints a message and ends the process, with EXIT_USAGE or EXIT_REFUSED.
_Noreturn void bad_usage(const Invocation *in, const char *format, ...) PRINTF(2, 3);
_Noreturn void give_up_with(const ft_context *ctx); // its error

// Prints the value and frees it.
void print_json(json_t *value);

// Notes a file that the command reads; refuses an output that is one of those.
void note_source(Invocation *in, const char *path);
void protect_sources(const Invocation *in, const char *output);
// Whether two outputs, which need not exist yet, are one file. False if either is null.
bool is_same_output(const char *x, const char *y);
// Writes a result to a file, or to standard output for "-". Null stands for the context's error.
void save_text(const Invocation *in, const char *path, const char *text);

// kernel.c: from the first operand and these options to a kernel.

extern const Option source_options[];   // -f, -D, -I, --grad and its kin
extern const Option schedule_options[]; // -s, --auto, --arg, the FP switches, --cpu, -v

ft_program *load_program(Invocation *in);
// What the options above, and --target, --check-bounds and --cache where a command has them, ask.
ft_options compile_options(Invocation *in);
// The program after the script and --auto.
ft_program *load_scheduled_program(Invocation *in);
ft_program *schedule_program(const Invocation *in, ft_program *program, ft_options options);
ft_kernel *compile_kernel(const Invocation *in, ft_program *program, ft_options options);

// several.c: an invocation for each -f and each CPU of --cpu, with its program loaded.
Invocation *load_kernels(const Invocation *in, int *count);
// instructions.c: ends the process if it differs from its meaning, and warns if it cannot run here.
void verify_instruction(const Invocation *in, const ft_instruction *instruction);

// gradient.c

// The derivative that --grad asks for; without it, the program itself.
ft_program *differentiate(const Invocation *in, ft_program *program);

// arguments.c: what a kernel is run on.

extern const Option argument_options[]; // --seed, --cache, --library

typedef struct {
  const char *name, *value;
} Binding;
Binding split_binding(const Invocation *in, const char *option, const char *text);
int param_named(const ft_program *program, const char *name); // -1 if there is none

// Makes the invocation's call; load_program does this.
void bind_arguments(Invocation *in);
// The positive integers that are given or that follow from shapes, as "m=512 n=64".
const char *known_sizes(const Invocation *in);
// The call, with generated arguments for those not given. From here on, a kernel that
// crashes ends the process with a message and EXIT_REFUSED.
ft_call *complete_call(Invocation *in, bool zero_outputs);

bool is_integer(ft_type type);
const char *value_text(ft_type type, ft_value value);
json_t *value_json(ft_type type, ft_value value);
// "sgemm(m=4, n=5, k=6)"; and an object with the function, its scalars and its arrays' shapes.
const char *call_text(const ft_program *program, const ft_call *call);
json_t *call_json(const ft_program *program, const ft_call *call);

// verify.c and bench.c

// Ends the process unless the kernel agrees with the unscheduled loops.
ft_agreement verify_kernel(const Invocation *in, const ft_program *program, ft_call *call,
                           ft_kernel *kernel);
bool verified_nothing(ft_agreement agreement); // there are results, and all are unverified
const char *agreement_text(ft_agreement agreement);
json_t *agreement_json(const ft_program *program, const ft_call *call, ft_agreement agreement);
void warn_of_fallback(void);
void note_wasteful_accesses(const ft_kernel *kernel); // that the emulator has seen
const char *seconds_text(double seconds);             // "21.3 ms"

// modulo.c and explain_machine.c

ft_machine *load_machine(Invocation *in); // null without --machine
extern const Option machine_options[];    // --machine, --compare, --svg, --perfetto
int explain_on_machine(Invocation *in);
