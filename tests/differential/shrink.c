// Makes a failing case smaller. It deletes only whole constructs, since a part of one could read a
// local that is not set, which gcc would not report.
#include "differential.h"

#include <string.h>

typedef struct {
  Court court;
  Case *best, *trial;
  Verdict verdict;
  Progress *shown; // gets the words of the smallest failure
} Shrinker;

static bool still_fails(Shrinker *s) {
  Progress *progress = s->court.progress;
  progress->current = 0;
  if (judge_apart(&s->court, build_references(&s->court, s->trial, 1), s->trial, 1) != s->verdict) {
    *s->trial = *s->best;
    return false;
  }
  *s->best = *s->trial;
  memcpy(s->shown->stage, progress->stage, sizeof progress->stage);
  memcpy(s->shown->detail, progress->detail, sizeof progress->detail);
  return true;
}

static bool delete_text(Shrinker *s, char *start, const char *end) {
  memmove(start, end, strlen(end) + 1);
  return still_fails(s);
}

static char *after_block(char *open) {
  for (int depth = 0;; open++) {
    depth += (*open == '{') - (*open == '}');
    if (!depth)
      return open + 1;
  }
}

// A construct is a block whose first line begins with its name, as a comment.
static void delete_constructs(Shrinker *s) {
  char *source = s->trial->source;
  for (char *name = strstr(source, "/* "); name; name = strstr(name, "/* ")) {
    char *open = memrchr(source, '{', name - source);
    char *line = memrchr(source, '\n', open - source);
    bool is_alone = name == strstr(source, "/* ") && !strstr(name + 1, "/* ");
    name = !is_alone && delete_text(s, line, after_block(open)) ? line : name + 1;
  }
}

static void delete_steps(Shrinker *s) {
  for (char *step = s->trial->steps; *step;)
    if (!delete_text(s, step, strchr(step, '\n') + 1))
      step = strchr(step, '\n') + 1;
}

void shrink(const Court *court, Case *c, Verdict verdict) {
  static Case *trial;
  static Progress *progress;
  if (!trial) {
    trial = shared_memory(sizeof *trial);
    progress = shared_memory(sizeof *progress);
  }
  Shrinker s = {*court, c, trial, verdict, court->progress};
  s.court.progress = progress;
  s.court.shows_refusals = false;
  *trial = *c;
  if (trial->route != ROUTE_JIT) {
    trial->route = ROUTE_JIT;
    still_fails(&s);
  }
  delete_steps(&s);
  delete_constructs(&s);
}
