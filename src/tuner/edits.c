// Edits of a script: other values for the arguments that steps declare tunable, and steps left out.
// A decision is named after its line, so it carries over to any other script that has that line.
#include "schedule/state.h"
#include "script/script.h"
#include "tuner/space.h"

#include <math.h>
#include <string.h>

typedef struct {
  int64_t before, after;
} Resized;

typedef struct {
  Arena *arena;
  Decider *decider;
  Target *target;
  const char *line;
  LIST(Resized) tiles; // so far
} Editor;

static int ask(const Editor *e, const char *kind, int count) {
  return decide(e->decider, format(e->arena, "%s %s", kind, e->line), count);
}

// Scales the last number by one of the first `count` ratios. Whole vectors stay whole.
static Resized scale(Editor *e, StepArg *arg, const char *kind, int count) {
  static const double ratios[] = {1, 2, 0.5, 1.5, 0.7, 4, 0.25};
  if (!arg->given)
    return (Resized){0};
  int64_t *number = &arg->number;
  if (arg->count) {
    int64_t *numbers = arena_copy(e->arena, arg->numbers, arg->count, sizeof *numbers);
    arg->numbers = numbers;
    number = &numbers[arg->count - 1];
  }
  int64_t before = *number, grain = before % 8 == 0 && before > 8 ? 8 : 1;
  double scaled = (double)before * ratios[ask(e, kind, count)];
  *number = grain * llround(fmax(scaled / (double)grain, 1));
  return (Resized){before, *number};
}

static void follow_tile(const Editor *e, StepArg *arg) {
  for (int i = e->tiles.count - 1; i >= 0 && arg->given; i--)
    if (e->tiles.at[i].before == arg->number) {
      arg->number = e->tiles.at[i].after;
      return;
    }
}

static void exchange_neighbours(Editor *e, StepArg *arg) {
  int second = ask(e, "order", arg->count);
  if (!second)
    return;
  const char **texts = arena_copy(e->arena, arg->texts, arg->count, sizeof *texts);
  texts[second - 1] = arg->texts[second];
  texts[second] = arg->texts[second - 1];
  arg->texts = texts;
}

static void edit_argument(Editor *e, Tuning tuning, StepArg *arg) {
  static const int64_t chunks[] = {0, 1, 8};
  switch (tuning) {
  case TUNE_NEVER: break;
  case TUNE_TILE: PUSH(e->arena, e->tiles, scale(e, arg, "factor", 7)); break;
  case TUNE_WITH_TILE: follow_tile(e, arg); break;
  case TUNE_WIDTH: scale(e, arg, "width", 3); break;
  case TUNE_COPIES: scale(e, arg, "copies", 3); break;
  case TUNE_ORDER: exchange_neighbours(e, arg); break;
  case TUNE_SHARING: arg->number ^= ask(e, "sharing", 2); break;
  case TUNE_CHUNK: {
    int64_t chunk = chunks[ask(e, "chunk", COUNT_OF(chunks))];
    arg->number = chunk ? chunk : arg->number;
  }
  }
}

// Gives the line itself if nothing changes, and null if it is dropped.
static const char *edit_line(Editor *e, const char *text) {
  Arena *a = e->arena;
  ScriptLine line = script_parse_line(a, (Place){.line = 1, .column = 1, .text = text});
  if (!line.step.text)
    return text;
  StepCall call = script_bind(a, e->target, &line);
  Primitive *step = call.primitive;
  e->line = text;
  if (step->dispensable && ask(e, format(a, "drop-%s", step->name), 2))
    return NULL;
  const char *before = spell_call(a, NULL, &call, NULL);
  for (int i = 0; i < primitive_param_count(step); i++)
    edit_argument(e, step->params[i].tuning, &call.args[i]);
  const char *after = spell_call(a, NULL, &call, NULL);
  if (!strcmp(before, after))
    return text;
  return call.names.count ? format(a, "%s = %s", join(a, call.names, ", "), after) : after;
}

EditedScript edit_script(Decider *d, Target *target, const char *script, StringList kept) {
  Editor e = {d->arena, d, target};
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
