// Replays a script on a schedule, a line at a time.
#include "script/script.h"
#include "support/file.h"

#include <ft/script.h>
#include <string.h>

static void check_version(Arena *a, const ScriptLine *line, bool is_first) {
  ft_context *ctx = arena_context(a);
  if (!is_first)
    fail_at(ctx, FT_INVALID, line->step.place, "the version must come before every step");
  const char *version = line->args.count == 1 ? piece_unquoted(a, line->args.at[0]).text : "";
  if (line->names.count || !*version || version[strspn(version, "0123456789")])
    fail_at(ctx, FT_INVALID, line->step.place, "expected `version %d`", SCRIPT_VERSION);
  if (strcmp(version, format(a, "%d", SCRIPT_VERSION)) != 0)
    fail_at(ctx, FT_UNSUPPORTED, line->args.at[0].place,
            "this is a script of version %.20s, and Finetile " FT_VERSION " reads version %d",
            version, SCRIPT_VERSION);
}

// Text that was copied from a web page has no-break spaces. Two blanks keep the columns.
static const char *copy_line(Arena *a, const char *text, size_t length) {
  char *line = arena_substring(a, text, length);
  for (char *space = line; (space = strstr(space, "\xc2\xa0"));)
    memset(space, ' ', 2);
  return line;
}

// Moves `text` past the line.
static ScriptLine next_line(Arena *a, const char **text, const char *file, int number) {
  size_t length = strcspn(*text, "\r\n");
  Place place = {file, number, 1, copy_line(a, *text, length)};
  *text += length;
  *text += **text == '\r';
  *text += **text == '\n';
  return script_parse_line(a, place);
}

bool script_may_use_files(ft_context *ctx, Target *target, const char *text) {
  GUARD(ctx, true);
  for (const char *rest = skip_byte_order_mark(text); *rest;) {
    SCRATCH(scratch, ctx);
    ScriptLine line = next_line(scratch, &rest, "script", 1);
    if (!line.step.text || !strcasecmp(line.step.text, "version"))
      continue;
    StepCall call = script_bind(scratch, target, &line);
    for (int i = 0; i < primitive_param_count(call.primitive); i++)
      if (call.primitive->params[i].is_path && call.args[i].text)
        return true;
  }
  return false;
}

static void replay(ft_schedule *s, const char *text, const char *file) {
  ft_context *ctx = ft_schedule_context(s);
  if (strnlen(text, MAX_SCRIPT_BYTES + 1) > MAX_SCRIPT_BYTES)
    fail_at(ctx, FT_LIMIT, (Place){file}, "a script may be at most %d MiB", MAX_SCRIPT_BYTES >> 20);
  bool is_first = true;
  text = skip_byte_order_mark(text);
  for (int number = 1; *text && !ft_schedule_status(s); number++) {
    SCRATCH(scratch, ctx);
    ScriptLine line = next_line(scratch, &text, file, number);
    if (!line.step.text)
      continue;
    if (!strcasecmp(line.step.text, "version")) {
      check_version(scratch, &line, is_first);
    } else {
      StepCall call = script_bind(scratch, schedule_options(s)->target, &line);
      schedule_apply(s, &call);
    }
    is_first = false;
  }
}

static ft_status refused(ft_schedule *s) {
  schedule_refuse(s);
  return ft_schedule_status(s);
}

ft_status ft_apply_script(ft_schedule *s, const char *text, const char *file_name) {
  if (!s || ft_schedule_status(s))
    return ft_schedule_status(s);
  ft_context *ctx = ft_schedule_context(s);
  GUARD(ctx, refused(s));
  REQUIRE(ctx, text);
  replay(s, text, file_name ? file_name : "script");
  return ft_schedule_status(s);
}

ft_status ft_apply_script_file(ft_schedule *s, const char *path) {
  if (!s || ft_schedule_status(s))
    return ft_schedule_status(s);
  ft_context *ctx = ft_schedule_context(s);
  GUARD(ctx, refused(s));
  REQUIRE(ctx, path);
  SCRATCH(scratch, ctx);
  replay(s, file_read_text(scratch, path, MAX_SCRIPT_BYTES), path);
  return ft_schedule_status(s);
}

const char *ft_read_script(ft_context *ctx, const char *path) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, path);
  return file_read_text(arena_new(ctx), path, MAX_SCRIPT_BYTES);
}

// An argument that comes from no file is its own line.
static Piece lone_piece(Arena *a, const char *text) {
  return piece_part(a, (Piece){text, {.column = 1, .text = text}}, 0, strlen(text));
}

int ft_apply_step(ft_schedule *s, const char *name, const char *const *args, int count,
                  const char **results, int capacity) {
  if (!s || ft_schedule_status(s))
    return -1;
  ft_context *ctx = ft_schedule_context(s);
  GUARD(ctx, (refused(s), -1));
  REQUIRE(ctx, name);
  if (capacity > 0)
    REQUIRE(ctx, results);
  SCRATCH(scratch, ctx);
  ScriptLine line = {.step = {name}};
  for (int i = 0; i < count; i++) {
    require_argument(ctx, args ? args[i] : NULL, "args");
    PUSH(scratch, line.args, lone_piece(scratch, args[i]));
  }
  StepCall call = script_bind(scratch, schedule_options(s)->target, &line);
  StepResults made = schedule_apply(s, &call);
  for (int i = 0; i < made.count && i < capacity; i++)
    results[i] = made.at[i];
  return ft_schedule_status(s) ? -1 : made.count;
}
