// A profile is a folder with a file for each nest, to which every run adds a line of JSON. A line
// that is torn, of another version or for other code is passed over. docs/cc.md has the format.
#include "worker.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PROFILE_VERSION = 1 };

// FNV-1a. Profiles store it, so it must not change.
uint64_t add_to_hash(uint64_t hash, const void *bytes, size_t size) {
  hash = hash ? hash : 0xcbf29ce484222325;
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
  return hash;
}

// Of the nest's own text, whatever its lines and its spacing.
static const char *code_key(const NestPlan *nest) {
  uint64_t hash = 0;
  for (const char *at = nest->code; *at; at++) {
    if (*at == '#' && !isalpha((unsigned char)at[1]))
      at += strcspn(at, "\n") - 1;
    else if (!isspace((unsigned char)*at))
      hash = add_to_hash(hash, at, 1);
  }
  return formatted("%016" PRIx64, hash);
}

// Without the folders, which may differ between builds.
const char *profile_stem(const SourcePlan *plan, const NestPlan *nest, const char *folder) {
  const char *path = plan->source->path, *slash = strrchr(path, '/');
  return formatted("%s/%.100s.%.100s.%d", folder, slash ? slash + 1 : path, nest->region->function,
                   nest->ordinal);
}

const char *profile_heading(const NestPlan *nest) {
  return formatted("\"format\":\"finetile profile\",\"version\":%d,\"code\":\"%s\"",
                   PROFILE_VERSION, code_key(nest));
}

// Declares `line` and sets it to each line of the text that is not blank. It changes the text.
#define EACH_LINE(line, text)                                                                      \
  for (char *rest_, *line = (text) ? strtok_r(text, "\r\n", &rest_) : NULL; line;                  \
       line = strtok_r(NULL, "\r\n", &rest_))

// Null for a line that is torn or foreign.
static json_t *read_line(const char *text, const char **code) {
  json_t *line = json_loads(text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3), 0, NULL);
  const char *format;
  int version;
  if (!json_unpack(line, "{s:s,s:i,s:s}", "format", &format, "version", &version, "code", code) &&
      !strcmp(format, "finetile profile") && version == PROFILE_VERSION)
    return line;
  json_decref(line);
  return NULL;
}

bool shape_value(const Shape *shape, const char *name, long long *value) {
  const json_t *number = json_object_get(shape->sizes, name);
  *value = json_integer_value(number);
  return json_is_integer(number);
}

const char *shape_text(const NestPlan *nest, const Shape *shape) {
  const char *text = "";
  long long value;
  for (int i = 0; i < nest->outline->size_count; i++)
    if (shape_value(shape, nest->outline->sizes[i].name, &value))
      text = formatted("%s%s%s=%lld", text, *text ? " " : "", nest->outline->sizes[i].name, value);
  return text;
}

static bool has_same_trips(const NestPlan *nest, const Shape *x, const Shape *y) {
  for (int i = 0; i < nest->outline->size_count; i++) {
    ft_outline_size size = nest->outline->sizes[i];
    long long first, second;
    if (size.bounds_loop &&
        (shape_value(x, size.name, &first) != shape_value(y, size.name, &second) ||
         first != second))
      return false;
  }
  return true;
}

static int by_time(const void *x, const void *y) {
  double first = ((const Shape *)x)->seconds, second = ((const Shape *)y)->seconds;
  return (first < second) - (first > second);
}

// Where there is no room, it competes with the shape that has taken the least time.
static void add_shape(Record *record, const NestPlan *nest, json_t *given) {
  Shape shape = {0};
  double nanoseconds;
  if (json_unpack(given, "{s:F,s:F,s:o}", "calls", &shape.calls, "nanoseconds", &nanoseconds,
                  "sizes", &shape.sizes) ||
      shape.calls < 1 || nanoseconds < 0)
    return;
  shape.seconds = (nanoseconds + 1) / 1e9;
  int i = 0;
  while (i < record->count && !has_same_trips(nest, &record->shapes[i], &shape))
    i++;
  if (i < record->count) {
    record->shapes[i].calls += shape.calls;
    record->shapes[i].seconds += shape.seconds;
  } else if (i < MAX_SHAPES) {
    record->shapes[record->count++] = shape;
  } else if (shape.seconds > record->shapes[i - 1].seconds) {
    record->shapes[i - 1] = shape;
  }
  qsort(record->shapes, record->count, sizeof shape, by_time);
}

const Record *read_record(const SourcePlan *plan, const NestPlan *nest) {
  Record *record = allocate(1, sizeof *record);
  char *text = read_whole(formatted("%s.jsonl", profile_stem(plan, nest, plan->build->use)), NULL);
  const char *own = code_key(nest);
  int good = 0, stale = 0, torn = 0;
  EACH_LINE(each, text) {
    const char *code;
    json_t *line = read_line(each, &code), *shapes = json_object_get(line, "shapes");
    bool is_whole = json_is_array(shapes), is_good = is_whole && !strcmp(code, own);
    ++*(is_good ? &good : is_whole ? &stale : &torn);
    for (size_t i = 0; is_good && i < json_array_size(shapes); i++)
      add_shape(record, nest, json_array_get(shapes, i));
  }
  record->problem = torn    ? "its profile has a damaged line, or one of another version"
                    : good  ? NULL
                    : stale ? "its profile is stale, since the code has changed"
                            : "the profile does not have it";
  return record;
}

// ---- Timings ----

static const char *timings_path(const SourcePlan *plan, const NestPlan *nest) {
  return formatted("%s.timed", profile_stem(plan, nest, plan->build->use));
}

double kept_timing(const SourcePlan *plan, const NestPlan *nest, uint64_t key) {
  char *text = read_whole(timings_path(plan, nest), NULL);
  EACH_LINE(each, text) {
    const char *code, *race;
    double gain;
    if (!json_unpack(read_line(each, &code), "{s:s,s:F}", "race", &race, "gain", &gain) &&
        strtoull(race, NULL, 16) == key && gain > 0)
      return gain;
  }
  return 0;
}

void keep_timing(const SourcePlan *plan, const NestPlan *nest, uint64_t key, double gain) {
  append_line(timings_path(plan, nest), formatted("{%s,\"race\":\"%016" PRIx64 "\",\"gain\":%.17g}",
                                                  profile_heading(nest), key, gain));
}
