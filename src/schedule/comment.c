// A comment is a version of the schedule with the same program, so it is undone as a step is.
#include "schedule/state.h"

#include <string.h>

void ft_schedule_comment(ft_schedule *s, const char *text) {
  if (!s || s->refusal.status)
    return;
  GUARD(s->ctx, schedule_refuse(s));
  REQUIRE(s->ctx, text);
  if (s->version->steps >= MAX_SCHEDULE_STEPS)
    fail(s->ctx, FT_LIMIT, "a schedule may have at most %d steps", MAX_SCHEDULE_STEPS);
  Arena *a = arena_new(s->ctx);
  arena_hold(a, s->version->arena);
  Text lines = {a};
  do {
    int length = (int)strcspn(text, "\r\n");
    text_printf(&lines, "%s// %.*s", lines.length ? "\n" : "", length, text);
    text += length + strspn(text + length, "\r\n");
  } while (*text);
  schedule_set_version(s, MAKE(a, struct Version, a, s->version->func, s->version,
                               text_string(&lines), s->version->steps + 1));
}
