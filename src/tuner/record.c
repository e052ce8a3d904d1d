// Each line stands alone and is added by one write, so a run that is killed loses at most the last.
#include "tuner/record.h"
#include "support/file.h"
#include "support/json.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { RECORD_VERSION = 1, MAX_RECORD_BYTES = 1 << 30 };
static const char format_name[] = "finetile-tuning";
static const char line_start[] = "{\"format\": \"finetile-tuning\"";

const char *ft_trial_result_name(ft_trial_result result) {
  static const char *const names[] = {"timed", "refused", "wrong", "crashed", "timed out"};
  return (unsigned)result < COUNT_OF(names) ? names[result] : NULL;
}

// Whatever the locale's decimal point is.
static const char *number_text(Arena *a, double number) {
  char text[64];
  json_t *value = json_real(number);
  size_t size = json_dumpb(value, text, sizeof text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
  json_decref(value);
  if (!size)
    fail(arena_context(a), FT_NO_MEMORY, "out of memory");
  return arena_substring(a, text, size);
}

const char *record_line(Arena *a, const RecordKey *key, const TuneTrial *trial) {
  Text t = {a};
  text_printf(&t, "%s, \"version\": %d, \"function\": %s, \"kernel\": \"%s\", \"sizes\": %s",
              line_start, RECORD_VERSION, json_quote(a, key->function), key->kernel,
              json_quote(a, key->sizes));
  text_printf(&t, ", \"cpu\": %s, \"threads\": %d, \"start\": \"%s\", \"rank\": %d",
              json_quote(a, key->cpu), key->threads, key->start, trial->rank);
  text_printf(&t, ", \"result\": \"%s\"", ft_trial_result_name(trial->result));
  if (trial->result)
    text_printf(&t, ", \"reason\": %s", json_quote(a, trial->reason));
  else
    text_printf(&t, ", \"seconds\": %s, \"relative\": %s", number_text(a, trial->seconds),
                number_text(a, trial->cost));
  StringList choices = {0};
  EACH (d, point_changes(a, trial->point))
    PUSH(a, choices, format(a, "%s: %d", json_quote(a, d.name), d.index));
  text_printf(&t, ", \"choices\": {%s}, \"script\": %s}\n", join(a, choices, ", "),
              json_quote(a, trial->script));
  return text_string(&t);
}

static double positive_number(Json *node) {
  if (!(json_number_value(node->value) > 0))
    json_fail(node, "expected a positive number");
  return json_number_value(node->value);
}

static Point read_choices(Arena *a, Json *choices) {
  if (!json_is_object(choices->value))
    json_fail(choices, "expected an object");
  Point point = {0};
  for (void *item = json_object_iter(choices->value); item;
       item = json_object_iter_next(choices->value, item)) {
    const char *name = arena_string(a, json_object_iter_key(item));
    PUSH(a, point, (Decision){name, (int)json_int(json_member(choices, name), 0, INT32_MAX)});
  }
  return point;
}

static TuneTrial read_trial(Arena *a, Json *line) {
  StringList results = {0};
  for (ft_trial_result result = 0; ft_trial_result_name(result); result++)
    PUSH(line->arena, results, ft_trial_result_name(result));
  TuneTrial trial = {json_choice(json_member(line, "result"), results, "result"), .cost = INFINITY,
                     .point = read_choices(a, json_member(line, "choices")),
                     .script = arena_string(a, json_text(json_member(line, "script"))),
                     .rank = (int)json_int_or(json_member(line, "rank"), 0, INT32_MAX, 0)};
  if (trial.result) {
    trial.reason = arena_string(a, json_text(json_member(line, "reason")));
  } else {
    trial.seconds = positive_number(json_member(line, "seconds"));
    trial.cost = positive_number(json_member(line, "relative"));
  }
  return trial;
}

static bool has_text(Json *line, const char *member, const char *text) {
  return !strcmp(json_text(json_member(line, member)), text);
}

static bool has_key(Json *line, const RecordKey *key) {
  return key && has_text(line, "kernel", key->kernel) && has_text(line, "sizes", key->sizes) &&
         has_text(line, "cpu", key->cpu) && has_text(line, "start", key->start) &&
         json_int(json_member(line, "threads"), 1, INT32_MAX) == key->threads;
}

// False after a failure, whose place is within the line.
static bool read_line(Arena *a, Bytes text, const RecordKey *key, TuneTrialList *trials) {
  GUARD(arena_context(a), false);
  SCRATCH(scratch, arena_context(a));
  Json *line = json_parse(scratch, arena_substring(scratch, text.at, text.size), NULL);
  json_require_format(line, format_name, RECORD_VERSION);
  if (has_key(line, key))
    PUSH(a, *trials, read_trial(a, line));
  return true;
}

TuneTrialList record_parse(Arena *a, const char *text, const char *file, const RecordKey *key) {
  ft_context *ctx = arena_context(a);
  TuneTrialList trials = {0};
  for (int number = 1; *text; number++) {
    Bytes line = {text, strcspn(text, "\n")};
    if (strspn(text, " \t\r") < line.size && !read_line(a, line, key, &trials))
      fail_at(ctx, ft_error_status(ctx), (Place){file, number, ft_error_place(ctx).column},
              "this is no line of a tuning record: %s", ft_error_reason(ctx));
    text += line.size + (text[line.size] != '\0');
  }
  return trials;
}

static void close_record(void *record) {
  close(((RecordFile *)record)->file);
}

// It starts as our lines do, but is not whole.
static bool is_torn(const char *line) {
  size_t length = strlen(line);
  if (strncmp(line, line_start, length < strlen(line_start) ? length : strlen(line_start)) != 0)
    return false;
  json_t *whole = json_loads(line, 0, NULL);
  json_decref(whole);
  return !whole;
}

RecordFile *record_open(Arena *a, const char *path, const char **text) {
  ft_context *ctx = arena_context(a);
  RecordFile *record =
      MAKE(a, RecordFile, ctx, path, open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (record->file < 0)
    fail(ctx, FT_IO, "cannot open the record %s: %s", path, strerror(errno));
  arena_defer(a, close_record, record);
  Bytes bytes = file_read(a, path, MAX_RECORD_BYTES);
  // A machine that loses power may leave zeros where the last write should be.
  size_t size = strlen(bytes.at), zeros = 0;
  while (size + zeros < bytes.size && !bytes.at[size + zeros])
    zeros++;
  if (size + zeros < bytes.size)
    fail_at(ctx, FT_INVALID, (Place){path}, "this is no tuning record: it has a NUL byte");
  const char *begin = skip_byte_order_mark(bytes.at), *last = strrchr(begin, '\n');
  last = last ? last + 1 : begin;
  const char *end = is_torn(last) ? last : bytes.at + size;
  *text = arena_substring(a, begin, end - begin);
  record_parse(a, *text, path, NULL);
  if (end < bytes.at + bytes.size && ftruncate(record->file, end - bytes.at))
    fail(ctx, FT_IO, "cannot mend the record %s: %s", path, strerror(errno));
  if (end > last)
    record_append(record, "\n");
  return record;
}

void record_append(const RecordFile *record, const char *line) {
  for (size_t left = strlen(line); left;) {
    ssize_t written = write(record->file, line, left);
    if (written < 0 && errno == EINTR)
      continue;
    if (written <= 0)
      fail(record->ctx, FT_IO, "cannot write the record %s: %s", record->path, strerror(errno));
    line += written;
    left -= written;
  }
}
