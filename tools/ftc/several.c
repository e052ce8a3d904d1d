// `ftc compile` with several kernels or CPUs. Each pair of them is loaded as if it were the only
// one, since the source may test for the CPU.
#include "ftc.h"

#include <string.h>

static bool is_named(const Invocation *in, int index, const char *name) {
  return !strcmp(in->given[index].option->name, name);
}

// A script belongs to the -f before it; one before any belongs to all. `function` counts from 1.
static Invocation part_of(const Invocation *in, int function, int function_count, const char *cpu) {
  Invocation part = *in;
  part.given = allocate(in->given_count, sizeof *in->given);
  part.given_count = 0;
  for (int i = 0, owner = 0; i < in->given_count; i++) {
    owner += is_named(in, i, "--function");
    bool is_owned = is_named(in, i, "--function") || (is_named(in, i, "--script") && owner);
    if (is_named(in, i, "--arg") || (is_owned && function_count > 1 && owner != function))
      continue;
    part.given[part.given_count++] = in->given[i];
    if (is_named(in, i, "--cpu"))
      part.given[part.given_count - 1].value = cpu;
  }
  return part;
}

// Without --cpu there is one, which is null.
static const char **listed_cpus(const Invocation *in, int *count) {
  const char *list = option_text(in, "--cpu");
  const char **cpus = allocate(list ? strlen(list) + 1 : 1, sizeof *cpus);
  *count = !list;
  for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
    at += strspn(at, " ");
    if (!*(cpus[(*count)++] = formatted("%.*s", (int)strcspn(at, ","), at)))
      bad_usage(in, "the list of CPUs `%s` has an empty name", list);
  }
  return cpus;
}

static bool takes(const Invocation *part, const char *argument) {
  return param_named(part->program, formatted("%.*s", (int)strcspn(argument, "=.[-"), argument)) >=
         0;
}

// An argument goes to the kernels that have such a parameter, or to all if none has.
static void share_arguments(const Invocation *in, Invocation *parts, int count) {
  for (int i = 0; i < in->given_count; i++) {
    bool is_taken = false;
    for (int k = 0; is_named(in, i, "--arg") && k < count; k++)
      is_taken |= takes(&parts[k], in->given[i].value);
    for (int k = 0; is_named(in, i, "--arg") && k < count; k++)
      if (!is_taken || takes(&parts[k], in->given[i].value))
        parts[k].given[parts[k].given_count++] = in->given[i];
  }
  for (int k = 0; k < count; k++) {
    ft_call_free(parts[k].call);
    bind_arguments(&parts[k]);
  }
}

Invocation *load_kernels(const Invocation *in, int *count) {
  int function_count = 0, cpu_count;
  for (int i = 0; i < in->given_count; i++)
    function_count += is_named(in, i, "--function");
  const char **cpus = listed_cpus(in, &cpu_count);
  *count = (function_count ? function_count : 1) * cpu_count;
  Invocation *parts = allocate(*count, sizeof *parts);
  for (int k = 0; k < *count; k++) {
    parts[k] = part_of(in, k / cpu_count + 1, function_count, cpus[k % cpu_count]);
    load_program(&parts[k]);
  }
  share_arguments(in, parts, *count);
  return parts;
}
