// Edits of a script: other factors, orders and ways to share out a loop, and steps left out. A
// decision is named after its line, so it carries over to any other script that has that line.
#include "script/script.h"
#include "tuner/space.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int64_t before, after;
} Resized;

typedef struct {
  Arena *arena;
  Decider *decider;
  const char *line;
  StringList args;
  LIST(Resized) splits; // so far
} Editor;

// The last argument that is a bare positive integer, or -1.
static int last_number(const Editor *e) {
  for (int i = e->args.count - 1; i > 0; i--)
    if (!e->args.at[i][strspn(e->args.at[i], "0123456789")] && e->args.at[i][0] > '0')
      return i;
  return -1;
}

static int64_t number_at(const Editor *e, int position) {
  return strtoll(e->args.at[position], NULL, 10);
}

static void set_number(Editor *e, int position, int64_t value) {
  e->args.at[position] = format(e->arena, "%" PRId64, value);
}

static int ask(const Editor *e, const char *kind, int count) {
  return decide(e->decider, format(e->arena, "%s %s", kind, e->line), count);
}

// Scales the step's factor by one of the first `count` ratios. Whole vectors stay whole.
static Resized scale_factor(Editor *e, const char *kind, int count) {
  static const double ratios[] = {1, 2, 0.5, 1.5, 0.7, 4, 0.25};
  int position = last_number(e);
  if (position < 0)
    return (Resized){0};
  int64_t before = number_at(e, position), grain = before % 8 == 0 && before > 8 ? 8 : 1;
  double scaled = (double)before * ratios[ask(e, kind, count)];
  int64_t after = grain * llround(fmax(scaled / (double)grain, 1));
  set_number(e, position, after);
  return (Resized){before, after};
}

static void edit_split(Editor *e) {
  PUSH(e->arena, e->splits, scale_factor(e, "factor", 7));
}

static void edit_width(Editor *e) {
  scale_factor(e, "width", 3);
}

static void edit_copies(Editor *e) {
  scale_factor(e, "copies", 3);
}

// A packed copy is laid out in the tiles of a split, so it follows the latest with its factor.
static void follow_split(Editor *e) {
  int position = last_number(e);
  for (int i = e->splits.count - 1; i >= 0 && position == 2; i--)
    if (e->splits.at[i].before == number_at(e, position)) {
      set_number(e, position, e->splits.at[i].after);
      return;
    }
}

static void edit_order(Editor *e) {
  int loops = 0;
  while (loops < e->args.count && !strchr(e->args.at[loops], '='))
    loops++;
  int second = ask(e, "order", loops);
  if (!second)
    return;
  const char *first = e->args.at[second - 1];
  e->args.at[second - 1] = e->args.at[second];
  e->args.at[second] = first;
}

static void edit_sharing(Editor *e) {
  static const char *const ways[] = {NULL, "dynamic=true, chunk=1", "dynamic=true, chunk=8",
                                     "chunk=1", "dynamic=false"};
  const char *way = ways[ask(e, "sharing", COUNT_OF(ways))];
  if (!way)
    return;
  StringList kept = {0};
  EACH (arg, e->args)
    if (strncmp(arg, "dynamic=", 8) != 0 && strncmp(arg, "chunk=", 6) != 0)
      PUSH(e->arena, kept, arg);
  PUSH(e->arena, kept, way);
  e->args = kept;
}

static const struct {
  const char *step;
  void (*edit)(Editor *e);
  bool may_drop;
} edits[] = {
    {"split", edit_split},           {"tile", edit_split},
    {"var_split", follow_split},     {"reorder", edit_order},
    {"vectorize", edit_width, true}, {"unroll", edit_copies, true},
    {"unroll_and_jam", edit_copies}, {"parallelize", edit_sharing, true},
    {"prefetch", edit_copies, true}, {"cache", NULL, true},
    {"cache_reduction", NULL, true}, {"fold_storage", NULL, true},
    {"stream_stores", NULL, true},   {"var_pad", NULL, true},
};

// Gives the line itself if nothing changes, and null if it is dropped.
static const char *edit_line(Editor *e, const char *text) {
  Arena *a = e->arena;
  ScriptLine line = script_parse_line(a, (Place){.line = 1, .column = 1, .text = text});
  e->line = text;
  e->args = (StringList){0};
  EACH (arg, line.args)
    PUSH(a, e->args, arg.text);
  const char *before = join(a, e->args, ", ");
  for (int i = 0; i < COUNT_OF(edits) && line.step.text; i++) {
    if (strcmp(edits[i].step, line.step.text) != 0)
      continue;
    if (edits[i].may_drop && ask(e, format(a, "drop-%s", edits[i].step), 2))
      return NULL;
    if (edits[i].edit)
      edits[i].edit(e);
  }
  const char *after = join(a, e->args, ", ");
  if (!strcmp(before, after))
    return text;
  return format(a, "%.*s(%s)", (int)strcspn(text, "("), text, after);
}

EditedScript edit_script(Decider *d, const char *script, StringList kept) {
  Editor e = {d->arena, d};
  EditedScript edited = {0};
  while (*(script += strspn(script, "\n"))) {
    const char *line = arena_substring(e.arena, script, strcspn(script, "\n"));
    script += strlen(line);
    bool is_kept = false;
    EACH (other, kept)
      is_kept |= !strcmp(line, other);
    PUSH(e.arena, edited, (EditedLine){line, is_kept ? line : edit_line(&e, line)});
  }
  return edited;
}
