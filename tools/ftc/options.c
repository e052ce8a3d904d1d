// The command line, read by the command's own table of options. Options and operands may come in
// any order, and a value may be attached, as in `-DN=4` and `--emit=c`.
#include "ftc.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const Option json_option[] = {{"--json", 0, NULL, "print the result as JSON"}, {0}};

static const Option help_option = {"--help", 'h', NULL, "print this help"};

// The command's options and then --help; null past those.
static const Option *option_at(Command *command, int index) {
  size_t lists = sizeof command->options / sizeof *command->options;
  for (size_t k = 0; k < lists && command->options[k]; k++)
    for (const Option *option = command->options[k]; option->name; option++)
      if (index-- == 0)
        return option;
  return index ? NULL : &help_option;
}

void print_help(Command *command) {
  printf("usage: ftc %s [OPTION...]", command->name);
  for (const char *const *operand = command->operands; *operand; operand++)
    printf(" %s", *operand);
  printf("\n\n%s\n\noptions:\n", command->description);
  const Option *option;
  for (int i = 0; (option = option_at(command, i)); i++) {
    const char *letter = option->letter ? formatted("-%c,", option->letter) : "";
    const char *form = formatted("%s %s", option->name, option->value ? option->value : "");
    printf("  %-3s %-21s %s\n", letter, form, option->help);
  }
}

// Also gives the value that is attached to it, or null.
static const Option *find_option(const Invocation *in, const char *word, const char **attached) {
  size_t length = strcspn(word, "=");
  const Option *option;
  for (int i = 0; (option = option_at(in->command, i)); i++) {
    if (strlen(option->name) == length && !strncmp(word, option->name, length)) {
      *attached = word[length] ? word + length + 1 : NULL;
      return option;
    }
    if (word[1] == option->letter) {
      *attached = word[2] ? word + 2 : NULL;
      return option;
    }
  }
  bad_usage(in, "unknown option `%s`", word);
}

static const Option *option_named(Command *command, const char *name) {
  const Option *option;
  for (int i = 0; (option = option_at(command, i)); i++)
    if (!strcmp(option->name, name))
      break;
  return option;
}

static void give_option(Invocation *in, const Option *option, const char *value) {
  in->given[in->given_count].option = option;
  in->given[in->given_count++].value = value;
}

// Returns how many of the words it took, which is 0 if they do not start with a compiler's flag.
static int take_compiler_flag(Invocation *in, char **words) {
  const Option *cflag = option_named(in->command, "--cflag");
  int count = cflag ? compiler_flag_words(words) : 0;
  for (int i = 0; i < count; i++) {
    if (!words[i])
      bad_usage(in, "%s must be followed by a value", words[0]);
    give_option(in, cflag, words[i]);
  }
  return count;
}

// Takes the option that the words start with, and returns how many of them that used.
static int take_option(Invocation *in, char **words) {
  int flag_words = take_compiler_flag(in, words);
  if (flag_words)
    return flag_words;
  const char *attached;
  const Option *option = find_option(in, words[0], &attached);
  if (option == &help_option) {
    print_help(in->command);
    exit(EXIT_DONE);
  }
  if (attached && !option->value)
    bad_usage(in, "%s takes no value", option->name);
  const char *value = attached || !option->value ? attached : words[1];
  if (option->value && (!value || !*value))
    bad_usage(in, "%s must be followed by %s", words[0], option->value);
  if (option->value && !option->repeats && has_option(in, option->name))
    bad_usage(in, "%s is given twice", option->name);
  give_option(in, option, value);
  return value && !attached ? 2 : 1;
}

// `->B` is a selector, and `-` a file.
static bool is_option(const char *word) {
  return word[0] == '-' && word[1] && word[1] != '>';
}

void parse_command_line(Invocation *in, int argc, char **argv) {
  in->given = allocate(argc, sizeof *in->given);
  const char *const *wanted = in->command->operands;
  int count = 0;
  bool options_ended = false;
  for (int i = 0; i < argc;) {
    if (!options_ended && !strcmp(argv[i], "--")) {
      options_ended = true;
      i++;
    } else if (!options_ended && is_option(argv[i])) {
      i += take_option(in, argv + i);
    } else if (wanted[count]) {
      in->operands[count++] = argv[i++];
    } else {
      bad_usage(in, "unexpected argument `%s`", argv[i]);
    }
  }
  if (wanted[count] && wanted[count][0] != '[')
    bad_usage(in, "%s is missing", wanted[count]);
}

static int first_given(const Invocation *in, const char *name) {
  for (int i = 0; i < in->given_count; i++)
    if (!strcmp(in->given[i].option->name, name))
      return i;
  return -1;
}

bool has_option(const Invocation *in, const char *name) {
  return first_given(in, name) >= 0;
}

const char *option_text(const Invocation *in, const char *name) {
  return has_option(in, name) ? in->given[first_given(in, name)].value : NULL;
}

const char **option_texts(const Invocation *in, const char *name) {
  const char **texts = allocate(in->given_count + 1, sizeof *texts);
  for (int i = 0, count = 0; i < in->given_count; i++)
    if (!strcmp(in->given[i].option->name, name))
      texts[count++] = in->given[i].value;
  return texts;
}

double option_number(const Invocation *in, const char *name, double fallback) {
  const char *text = option_text(in, name);
  if (!text)
    return fallback;
  char *end;
  double number = strtod(text, &end);
  if (*end || !isfinite(number) || number < 0)
    bad_usage(in, "%s takes a number that is not negative, not `%s`", name, text);
  return number;
}

int64_t option_integer(const Invocation *in, const char *name, int64_t fallback) {
  const char *text = option_text(in, name);
  if (!text)
    return fallback;
  char *end;
  errno = 0;
  int64_t number = strtoll(text, &end, 10);
  if (*end || errno || number < 0)
    bad_usage(in, "%s takes an integer that is not negative, not `%s`", name, text);
  return number;
}
