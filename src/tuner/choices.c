// The choices that a user's callback declares. Each becomes one or more numbered decisions, of
// which 0 is the default, and under a tuner is noted in the log.
#include "schedule/state.h"
#include "support/text.h"

#include <ft/tune.h>
#include <inttypes.h>
#include <string.h>

static void require_name(ft_schedule *s, const char *name) {
  if (!name || !*name)
    fail(s->ctx, FT_INVALID, "a choice needs a name");
}

static void note_choice(Arena *a, ft_schedule *s, const char *name, const char *value) {
  if (s->lineage->choose)
    ft_schedule_comment(s, format(a, "%s: %s", name, value));
}

int64_t ft_choose(ft_schedule *s, const char *name, const int64_t *values, int count) {
  const int64_t usual = values && count > 0 ? values[0] : 0;
  if (!s)
    return usual;
  GUARD(s->ctx, (schedule_refuse(s), usual));
  require_name(s, name);
  if (!values || count < 1)
    fail(s->ctx, FT_INVALID, "the choice `%s` has no values", name);
  SCRATCH(a, s->ctx);
  int64_t value = values[schedule_choose(s, name, count)];
  note_choice(a, s, name, format(a, "%" PRId64, value));
  return value;
}

int64_t ft_choose_factor(ft_schedule *s, const char *name, int64_t usual, int64_t least,
                         int64_t most) {
  if (!s)
    return usual;
  GUARD(s->ctx, (schedule_refuse(s), usual));
  require_name(s, name);
  if (least < 1 || usual < least || usual > most)
    fail(s->ctx, FT_INVALID, "the factor `%s` needs 1 <= least <= usual <= most", name);
  int64_t values[128] = {usual};
  int count = 1;
  for (int shift = 0; shift < 62; shift++)
    for (int64_t odd = 1; odd <= 3; odd += 2)
      if (odd << shift >= least && odd << shift <= most && odd << shift != usual)
        values[count++] = odd << shift;
  return ft_choose(s, name, values, count);
}

bool ft_choose_flag(ft_schedule *s, const char *name, bool usual) {
  return ft_choose(s, name, FT_VALUES(usual, !usual));
}

// A decision for each position says which of the remaining loops goes there.
void ft_choose_order(ft_schedule *s, const char *name, const char **loops, int count) {
  if (!s || s->refusal.status)
    return;
  GUARD(s->ctx, schedule_refuse(s));
  require_name(s, name);
  if (count < 1)
    fail(s->ctx, FT_INVALID, "the order `%s` has no loops", name);
  REQUIRE(s->ctx, loops);
  for (int i = 0; i < count; i++)
    REQUIRE(s->ctx, loops[i]);
  SCRATCH(a, s->ctx);
  for (int i = 0; i + 1 < count; i++) {
    int ahead = schedule_choose(s, format(a, "%s %d", name, i), count - i);
    const char *chosen = loops[i + ahead];
    memmove(loops + i + 1, loops + i, ahead * sizeof *loops);
    loops[i] = chosen;
  }
}
