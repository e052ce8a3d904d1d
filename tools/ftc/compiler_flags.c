// The flags of a C compiler among ftc's own options. The library knows what they mean.
#include "ftc.h"

#include <string.h>

// A value follows each, in the same word or in the next.
static const char *const with_value[] = {"-U",      "-include",   "-imacros",  "-isystem",
                                         "-iquote", "-idirafter", "-isysroot", "--sysroot"};
static const char *const prefixes[] = {"-std=", "-O", "-g", "-W", "-m", "-pedantic"};
// `-fNAME` names the kernel, so of the flags that look like it only these are a compiler's.
static const char *const whole_words[] = {
    "-w",           "-c",        "-ansi",         "-pipe", "-pthread", "-undef",
    "-nostdinc",    "-fwrapv",   "-ftrapv",       "-fpic", "-fPIC",    "-fpie",
    "-fPIE",        "-fopenmp",  "-fcommon",      "-flto", "-fhosted", "-fexceptions",
    "-fpermissive", "-fbuiltin", "-ffreestanding"};

static bool starts_with(const char *word, const char *prefix) {
  return !strncmp(word, prefix, strlen(prefix));
}

int compiler_flag_words(char **words) {
  const char *word = words[0];
  for (size_t i = 0; i < sizeof with_value / sizeof *with_value; i++)
    if (starts_with(word, with_value[i]))
      return strcmp(word, with_value[i]) ? 1 : 2;
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
    if (starts_with(word, prefixes[i]))
      return 1;
  for (size_t i = 0; i < sizeof whole_words / sizeof *whole_words; i++)
    if (!strcmp(word, whole_words[i]))
      return 1;
  return starts_with(word, "-f") && strpbrk(word + 2, "-=");
}

const char **compiler_arguments(const Invocation *in) {
  const char **words = allocate(in->given_count + 1, sizeof *words);
  for (int i = 0, count = 0; i < in->given_count; i++) {
    const Option *option = in->given[i].option;
    if (option->letter == 'D' || option->letter == 'I')
      words[count++] = formatted("-%c%s", option->letter, in->given[i].value);
    else if (!strcmp(option->name, "--cflag"))
      words[count++] = in->given[i].value;
  }
  return words;
}

const char *compiler_flag_value(const Invocation *in, const char *prefix) {
  const char *value = NULL;
  for (const char **flag = option_texts(in, "--cflag"); *flag; flag++)
    if (starts_with(*flag, prefix))
      value = *flag + strlen(prefix);
  return value;
}
