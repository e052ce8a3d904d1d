// The code of a build with --record. The compiler's own nests run, between two readings of the
// clock, and the program adds what it saw to the profile when it exits. The code needs only the C
// library, and is written as preprocessed text, so that the project's macros and headers cannot
// touch it.
#include "worker.h"

#include <ctype.h>
#include <string.h>

static const char runtime[] =
    "struct __ft_shape { long calls, nanoseconds, values[MOST_SIZES]; };\n"
    "struct __ft_nest {\n"
    "  const char *path, *heading, *bounds; int count; const char *names[MOST_SIZES];\n"
    "};\n"
    "struct __ft_seen { char lock; struct __ft_shape shapes[MOST_SHAPES]; };\n"
    "int *__errno_location(void);\n"
    "int clock_gettime(int, long *), open(const char *, int, ...), close(int);\n"
    "int snprintf(char *, unsigned long, const char *, ...);\n"
    "long write(int, const void *, unsigned long);\n"
    "long __ft_now(void) " HIDDEN ";\n"
    "long __ft_now(void) {\n"
    "  long now[2] = {0, 0};\n"
    "  clock_gettime(1, now);\n"
    "  return now[0] * 1000000000 + now[1];\n"
    "}\n"
    // A new shape takes the place of the one that has had the least time. A call that finds the
    // table in use goes unnoted, so no thread, signal handler or forked child can wait for ever.
    "static void __ft_note(const struct __ft_nest *nest, struct __ft_seen *seen, long start,\n"
    "                      const long *values) {\n"
    "  long time = __ft_now() - start;\n"
    "  struct __ft_shape *shape, *least = seen->shapes;\n"
    "  int i = -1;\n"
    "  if (__sync_lock_test_and_set(&seen->lock, 1)) return;\n"
    "  for (shape = seen->shapes; shape < seen->shapes + MOST_SHAPES; shape++) {\n"
    "    for (i = 0; i < nest->count; i++)\n"
    "      if (nest->bounds[i] == 'y' && shape->values[i] != values[i]) break;\n"
    "    if (i == nest->count && shape->calls) break;\n"
    "    if (shape->nanoseconds < least->nanoseconds) least = shape;\n"
    "  }\n"
    "  if (shape == seen->shapes + MOST_SHAPES) shape = least, shape->calls = shape->nanoseconds = "
    "0;\n"
    "  for (i = 0; i < nest->count; i++) shape->values[i] = values[i];\n"
    "  shape->calls++, shape->nanoseconds += time + 1;\n"
    "  __sync_lock_release(&seen->lock);\n"
    "}\n"
    // The line starts with a line break, so that a torn one before it cannot spoil it.
    "static void __ft_save(const struct __ft_nest *nest, const struct __ft_seen *seen) {\n"
    "  static char line[MOST_BYTES];\n"
    "  char *at = line + snprintf(line, MOST_BYTES, \"\\n{%s,\\\"shapes\\\":[\", nest->heading);\n"
    "  const struct __ft_shape *shape;\n"
    "  int i, file, was = *__errno_location();\n"
    "  for (shape = seen->shapes; shape < seen->shapes + MOST_SHAPES; shape++) {\n"
    "    if (!shape->calls) continue;\n"
    "    at += snprintf(at, line + MOST_BYTES - at,\n"
    "                   \"%s{\\\"calls\\\":%ld,\\\"nanoseconds\\\":%ld,\\\"sizes\\\":{\",\n"
    "                   at[-1] == '[' ? \"\" : \",\", shape->calls, shape->nanoseconds);\n"
    "    for (i = 0; i < nest->count; i++)\n"
    "      at += snprintf(at, line + MOST_BYTES - at, \"%s\\\"%s\\\":%ld\", i ? \",\" : \"\",\n"
    "                     nest->names[i], shape->values[i]);\n"
    "    *at++ = '}', *at++ = '}';\n"
    "  }\n"
    "  *at++ = ']', *at++ = '}';\n"
    "  if ((file = open(nest->path, 02002101, 0666)) >= 0)\n" // to append, and not past an exec
    "    write(file, line, at - line), close(file);\n"
    "  *__errno_location() = was;\n"
    "}\n";

const char *recording_before(const NestPlan *nest) {
  const char *values = "";
  for (int i = 0; i < nest->outline->size_count; i++)
    values = formatted("%s(long)%s, ", values, nest->outline->sizes[i].value);
  return formatted("{ %s extern long __ft_now(void) " HIDDEN "; "
                   "extern void %s_ran(long, const long *) " HIDDEN "; "
                   "long __ft_sizes[] = {%s0}, __ft_start = __ft_now(); {",
                   nest->outline->setup, nest->name, values);
}

const char *recording_after(const NestPlan *nest) {
  return formatted(" } %s_ran(__ft_start, __ft_sizes); }", nest->name);
}

static const char *c_string(const char *text) {
  char *quoted = allocate(4 * strlen(text) + 3, 1), *out = quoted;
  *out++ = '"';
  for (const unsigned char *in = (const void *)text; *in; in++)
    out += sprintf(out, isalnum(*in) || strchr("/._-:, ", *in) ? "%c" : "\\%03o", *in);
  *out = '"';
  return quoted;
}

static const char *nest_definitions(const SourcePlan *plan, const NestPlan *nest) {
  const char *bounds = "", *names = "", *name = nest->name;
  for (int i = 0; i < nest->outline->size_count; i++) {
    bounds = formatted("%s%c", bounds, nest->outline->sizes[i].bounds_loop ? 'y' : 'n');
    names = formatted("%s%s, ", names, c_string(nest->outline->sizes[i].name));
  }
  const char *path = formatted("%s.jsonl", profile_stem(plan, nest, plan->build->record));
  return formatted("static const struct __ft_nest %s_nest = {%s, %s, \"%s\", %d, {%s0}};\n"
                   "static struct __ft_seen %s_seen;\n"
                   "void %s_ran(long, const long *) " HIDDEN ";\n"
                   "void %s_ran(long start, const long *values) {\n"
                   "  __ft_note(&%s_nest, &%s_seen, start, values);\n"
                   "}\n"
                   "__attribute__((__destructor__)) static void %s_save(void) {\n"
                   "  __ft_save(&%s_nest, &%s_seen);\n"
                   "}\n",
                   name, c_string(path), c_string(profile_heading(nest)), bounds,
                   nest->outline->size_count, names, name, name, name, name, name, name, name,
                   name);
}

const char *recorder(const SourcePlan *plan) {
  enum { ROOM_FOR_NUMBER = 32, ROOM_FOR_KEYS = 256 };
  const char *text = "";
  size_t most_sizes = 0, most_bytes = 0;
  for (const NestPlan *nest = plan->nests; nest; nest = nest->next) {
    if (nest->reason)
      continue;
    size_t count = nest->outline->size_count, bytes = ROOM_FOR_KEYS;
    for (size_t i = 0; i < count; i++)
      bytes += strlen(nest->outline->sizes[i].name) + ROOM_FOR_NUMBER;
    most_sizes = count > most_sizes ? count : most_sizes;
    most_bytes = bytes > most_bytes ? bytes : most_bytes;
    text = formatted("%s%s", text, nest_definitions(plan, nest));
  }
  return formatted("enum { MOST_SIZES = %zu, MOST_SHAPES = %d, MOST_BYTES = %zu };\n%s%s",
                   most_sizes + 1, MAX_SHAPES, (MAX_SHAPES + 1) * most_bytes, runtime, text);
}
