// Each line of a comment is a version of the schedule with the same program, so it is undone as a
// step is.
#include "schedule/state.h"

#include <string.h>

// With its `// `, a line stays under 100 characters unless one word is longer.
enum { COMMENT_WIDTH = 96 };

static int first_line_length(const char *text) {
  int length = (int)strcspn(text, "\r\n");
  for (int end = COMMENT_WIDTH; length > COMMENT_WIDTH && end > 0; end--)
    if (text[end] == ' ')
      return end;
  return length;
}

void ft_schedule_comment(ft_schedule *s, const char *text) {
  if (!s || s->refusal.status)
    return;
  GUARD(s->ctx, schedule_refuse(s));
  REQUIRE(s->ctx, text);
  Arena *a = arena_new(s->ctx);
  arena_hold(a, s->version->arena);
  Version *version = s->version;
  do {
    if (version->steps >= MAX_SCHEDULE_STEPS)
      fail(s->ctx, FT_LIMIT, "a schedule may have at most %d steps", MAX_SCHEDULE_STEPS);
    int length = first_line_length(text);
    version = MAKE(a, struct Version, a, version->func, version, format(a, "// %.*s", length, text),
                   version->steps + 1);
    text += length + strspn(text + length, text[length] == ' ' ? " " : "\r\n");
  } while (*text);
  schedule_set_version(s, version);
}
