// ftc: schedules, checks, times and compiles kernels from C files. See docs/ftc.md.
#include "ftc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static Command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "commands.def" // NOLINT(readability-duplicate-include)
#undef COMMAND
    NULL};

static void print_commands(FILE *out) {
  fputs("usage: ftc COMMAND [ARGUMENT...]\n\n"
        "Schedules, checks, times and compiles loop kernels written in C.\n\n"
        "commands:\n",
        out);
  for (Command *const *command = commands; *command; command++)
    fprintf(out, "  %-13s %s\n", (*command)->name, (*command)->summary);
  fputs("\n`ftc COMMAND --help` describes one, and `ftc --version` prints the version.\n"
        "The exit status is 0 when done, 1 if something was refused or a check failed, and 2\n"
        "for bad usage.\n",
        out);
}

static Command *find_command(const char *name) {
  for (Command *const *command = commands; *command; command++)
    if (!strcmp(name, (*command)->name))
      return *command;
  fprintf(stderr, "ftc: error: unknown command `%s`\n\n", name);
  print_commands(stderr);
  exit(EXIT_USAGE);
}

static void print_warning(void *user, const char *text) {
  (void)user;
  clear_progress();
  fputs(text, stderr);
}

static int dispatch(int argc, char **argv) {
  if (argc < 2) {
    print_commands(stderr);
    return EXIT_USAGE;
  }
  if (!strcmp(argv[1], "--version")) {
    printf("ftc %s\n", ft_version());
    return EXIT_DONE;
  }
  if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
    if (argc > 2)
      print_help(find_command(argv[2]));
    else
      print_commands(stdout);
    return EXIT_DONE;
  }
  Invocation *in = allocate(1, sizeof *in);
  in->command = find_command(argv[1]);
  parse_command_line(in, argc - 2, argv + 2);
  if (!(in->ctx = ft_context_new()))
    give_up("out of memory");
  ft_context_on_warning(in->ctx, print_warning, NULL);
  ft_context_on_verbose(in->ctx, print_warning, NULL);
  int status = in->command->run(in);
  clear_progress();
  ft_call_free(in->call);
  ft_context_free(in->ctx);
  return status;
}

EXPORTED int ftc_main(int argc, char **argv);

int ftc_main(int argc, char **argv) {
  int status = dispatch(argc, argv);
  if (fflush(stdout) || ferror(stdout))
    give_up("cannot write to standard output: %s", strerror(errno));
  return status;
}
