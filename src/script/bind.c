// Fits the arguments of a line to the parameters of its step, and converts them. What they name in
// the program is the schedule's business.
#include "schedule/expression.h"
#include "script/script.h"
#include "selector/syntax.h"

#include <string.h>

typedef struct {
  Arena *arena;
  ft_context *ctx;
  Target *target;
  Primitive *primitive;
  int param_count;
  PieceList values[MAX_STEP_PARAMS];
} Binding;

static bool is_required(const StepParam *param) {
  return !param->optional && !param->keyword;
}

static _Noreturn void misused(const Binding *b, Place place, const char *reason) {
  StringList params = {0};
  for (int i = 0; i < b->param_count; i++) {
    const StepParam *param = &b->primitive->params[i];
    const char *text = format(b->arena, "%s%s%s", param->key, param->keyword ? "=" : "",
                              param->keyword || param->repeated ? "..." : "");
    PUSH(b->arena, params, is_required(param) ? text : format(b->arena, "[%s]", text));
  }
  fail_at(b->ctx, FT_INVALID, place, "%s\nnote: the step is %s(%s)", reason, b->primitive->name,
          join(b->arena, params, ", "));
}

static const char *hint(Arena *a, const char *word, StringList candidates) {
  const char *nearest = nearest_word(word, candidates);
  return nearest ? format(a, "; did you mean `%s`?", nearest) : "";
}

static Primitive *find_step(Arena *a, Piece name) {
  Primitive *primitive = script_step_named(name.text);
  if (primitive)
    return primitive;
  StringList names = {0};
  for (int i = 0; script_step_at(i); i++)
    PUSH(a, names, script_step_at(i)->name);
  const char *nearest = hint(a, name.text, names);
  fail_at(arena_context(a), FT_INVALID, name.place, "unknown step `%.80s`%s", name.text,
          *nearest ? nearest : format(a, "\nnote: the steps are %s", join(a, names, ", ")));
}

static int find_param(const Binding *b, Piece key) {
  StringList keys = {0};
  for (int i = 0; i < b->param_count; i++) {
    if (!strcasecmp(key.text, b->primitive->params[i].key))
      return i;
    PUSH(b->arena, keys, b->primitive->params[i].key);
  }
  misused(b, key.place,
          format(b->arena, "%s has no argument `%.80s`%s", b->primitive->name, key.text,
                 hint(b->arena, key.text, keys)));
}

static void give(Binding *b, int param, Piece value) {
  value = piece_unquoted(b->arena, value);
  if (!b->primitive->params[param].repeated) {
    PUSH(b->arena, b->values[param], value);
    return;
  }
  EACH (item, piece_items(b->arena, value))
    PUSH(b->arena, b->values[param], piece_unquoted(b->arena, item));
}

// Takes the arguments of the form `key=value`, and returns the others.
static PieceList give_by_key(Binding *b, PieceList args) {
  PieceList others = {0};
  EACH (quoted, args) {
    Piece arg = piece_unquoted(b->arena, quoted);
    size_t equals = strcspn(arg.text, "=");
    Piece key = piece_part(b->arena, arg, 0, equals);
    if (!arg.text[equals] || arg.text[equals + 1] == '=' || !is_identifier(key.text)) {
      PUSH(b->arena, others, arg);
      continue;
    }
    int param = find_param(b, key);
    if (b->values[param].count)
      misused(b, key.place, format(b->arena, "`%s` is given twice", key.text));
    give(b, param, piece_part(b->arena, arg, equals + 1, strlen(arg.text)));
  }
  return others;
}

static bool starts_as_integer(const char *text) {
  text += strspn(text, "[ \t");
  text += *text == '-' || *text == '+';
  return *text >= '0' && *text <= '9';
}

// How many of the arguments a repeated parameter takes: a list alone, or else all that it can
// without starving the parameters after it.
static int share_of(const Binding *b, int param, PieceList args) {
  const StepParam *params = b->primitive->params;
  if (args.at[0].text[0] == '[')
    return 1;
  int most = args.count, count = 1;
  for (int i = param + 1; i < b->param_count; i++)
    most -= is_required(&params[i]) && !b->values[i].count && params[i].kind != ARG_INT;
  bool takes_integers = params[param].kind == ARG_INT;
  while (count < most && (takes_integers || !starts_as_integer(args.at[count].text)))
    count++;
  return count;
}

static void give_by_position(Binding *b, PieceList args) {
  for (int i = 0; i < b->param_count && args.count; i++) {
    const StepParam *param = &b->primitive->params[i];
    if (param->keyword || b->values[i].count)
      continue;
    int share = param->repeated ? share_of(b, i, args) : 1;
    EACH (arg, SLICE(args, 0, share))
      give(b, i, arg);
    args = SLICE(args, share, args.count);
  }
  if (args.count)
    misused(b, args.at[0].place, format(b->arena, "too many arguments for %s", b->primitive->name));
}

// An integer may be a formula over the target's sizes, so that one script suits many CPUs.
static bool evaluates(const Binding *b, const char *text, int64_t *number) {
  Target *t = b->target;
  NamedNumber sizes[] = {{"vector_bytes", t->vector_bytes},
                         {"vector_registers", t->vector_registers},
                         {"cache_line", t->cache_line},
                         {"l1_bytes", t->l1_bytes},
                         {"l2_bytes", t->l2_bytes},
                         {"l3_bytes", t->l3_bytes},
                         {"cores", t->cores}};
  GUARD(b->ctx, false);
  *number = parse_constant(b->arena, text, (NamedNumbers){sizes, COUNT_OF(sizes)});
  return true;
}

static int64_t integer(const Binding *b, const StepParam *param, Piece value) {
  int64_t number;
  if (evaluates(b, value.text, &number))
    return number;
  if (ft_error_status(b->ctx) == FT_NO_MEMORY)
    fail_again(b->ctx);
  misused(b, value.place,
          format(b->arena, "`%s` must be an integer, not `%.80s`\nnote: %s", param->key, value.text,
                 ft_error_reason(b->ctx)));
}

static int64_t choice(const Binding *b, const StepParam *param, Piece value) {
  const char *const *words = param->kind == ARG_BOOL ? WORDS("false", "true") : param->words;
  StringList all = {0};
  for (int i = 0; words[i]; i++) {
    if (!strcasecmp(value.text, words[i]))
      return i;
    PUSH(b->arena, all, words[i]);
  }
  fail_at(b->ctx, FT_INVALID, value.place, "`%s` must be %s or %s, not `%.80s`", param->key,
          join(b->arena, SLICE(all, 0, all.count - 1), ", "), LAST(all), value.text);
}

static bool parses(Arena *a, const char *selector) {
  GUARD(arena_context(a), false);
  return selector_parse(a, selector);
}

// Moves the caret of a syntax error from the selector to the script's line.
static void check_selector(const Binding *b, Piece value) {
  if (parses(b->arena, value.text))
    return;
  int column = ft_error_place(b->ctx).column;
  value.place.column += column ? column - 1 : 0;
  fail_at(b->ctx, ft_error_status(b->ctx), value.place, "%s", ft_error_reason(b->ctx));
}

static StepArg convert(const Binding *b, const StepParam *param, PieceList values) {
  const char **texts = NEW_ARRAY(b->arena, const char *, values.count);
  int64_t *numbers = NEW_ARRAY(b->arena, int64_t, values.count);
  for (int k = 0; k < values.count; k++) {
    if (param_is_selector(param))
      check_selector(b, values.at[k]);
    if (param->kind == ARG_INT)
      numbers[k] = integer(b, param, values.at[k]);
    else if (param->kind == ARG_BOOL || param->kind == ARG_WORD)
      numbers[k] = choice(b, param, values.at[k]);
    else
      texts[k] = values.at[k].text;
  }
  StepArg arg = {.given = true, .place = values.at[0].place};
  if (param->repeated) {
    arg.count = values.count;
    arg.texts = texts[0] ? texts : NULL;
    arg.numbers = texts[0] ? NULL : numbers;
  } else {
    arg.text = texts[0];
    arg.number = numbers[0];
  }
  return arg;
}

static StringList result_names(const Binding *b, PieceList names) {
  Primitive *primitive = b->primitive;
  int most = primitive->more_results ? MAX_STEP_RESULTS : 0;
  while (most < COUNT_OF(primitive->results) && primitive->results[most])
    most++;
  if (names.count > most)
    fail_at(b->ctx, FT_INVALID, names.at[most].place, "too many names: %s has %s%d result%s",
            primitive->name, primitive->more_results ? "at most " : "", most, most == 1 ? "" : "s");
  StringList texts = {0};
  EACH (name, names) {
    EACH (earlier, texts)
      if (!strcmp(name.text, earlier) && strcmp(name.text, "_") != 0)
        fail_at(b->ctx, FT_INVALID, name.place, "`%.80s` names two results", name.text);
    PUSH(b->arena, texts, name.text);
  }
  return texts;
}

StepCall script_bind(Arena *a, Target *target, const ScriptLine *line) {
  Primitive *primitive = find_step(a, line->step);
  Binding b = {a, arena_context(a), target, primitive, primitive_param_count(primitive)};
  StepCall call = {primitive, .names = result_names(&b, line->names), .place = line->step.place};
  give_by_position(&b, give_by_key(&b, line->args));
  for (int i = 0; i < b.param_count; i++) {
    const StepParam *param = &primitive->params[i];
    if (b.values[i].count)
      call.args[i] = convert(&b, param, b.values[i]);
    else if (is_required(param))
      misused(&b, call.place, format(a, "%s needs the argument `%s`", primitive->name, param->key));
  }
  return call;
}
