// Clang limits the nesting of brackets, and overflows its stack on any other kind: a long chain of
// `else if`, of prefix operators, or of terms. This estimates that depth from the text first,
// looking through the macros that the text and the options define.
#include "frontend/prelude.h"
#include "frontend/unit.h"
#include "support/number.h"

#include <string.h>

// What clang's parser recurses on costs far more stack than what only its later passes do.
enum { LIGHT = 1, HEAVY = 12, MAX_WEIGHT = 12000, MAX_BRACKETS = 256 };
enum {
  MAX_MACRO_DEPTH = 1000,
  MAX_EXPANDED_TOKENS = 1 << 23,
  MAX_MACRO_PARAMS = 16,
  MAX_NAME = 128
};

typedef struct {
  const char *at, *end;
} TextRange;

// Of a macro or its call. The last takes in any that are too many.
typedef struct {
  TextRange at[MAX_MACRO_PARAMS];
  int count;
} Spans;

typedef struct {
  Spans params; // none if it takes no brackets
  TextRange body;
} Macro;

typedef const struct Expansion {
  const Macro *macro;
  Spans args;
  const struct Expansion *caller;
} Expansion;

typedef struct {
  Arena *arena;
  Map macros;
  int expanded, depth;     // tokens so far, and expansions that are open
  int weight;              // of the constructs that are open
  int outer[MAX_BRACKETS]; // the weight outside each open bracket
  int brackets;
  int commas;    // in this statement
  bool in_list;  // of an initialiser, whose commas are no operators
  char previous; // the last token: itself, or 'a' for a word
} Gauge;

static bool is_word(const char *at, const char *word) {
  return identifier_length(at) == strlen(word) && !strncmp(at, word, strlen(word));
}

// Past white space, comments and quoted text.
static const char *skip_inert(const char *at) {
  for (;;) {
    at += strspn(at, " \t\r\n\f\v\\");
    if (!strncmp(at, "/*", 2)) {
      const char *end = strstr(at + 2, "*/");
      at = end ? end + 2 : strchr(at, '\0');
    } else if (!strncmp(at, "//", 2)) {
      at += strcspn(at, "\r\n");
    } else if (*at == '"' || *at == '\'') {
      char quote = *at++;
      while (*at && *at != quote && *at != '\n')
        at += *at == '\\' && at[1] ? 2 : 1;
      at += *at == quote;
    } else {
      return at;
    }
  }
}

static void weigh_symbol(Gauge *g, char c, char next) {
  bool follows_operand = strchr("a)]", g->previous);
  if (strchr("([{", c) && g->brackets < MAX_BRACKETS) {
    g->weight += c == '(' && g->previous == ')' ? 2 * HEAVY : LIGHT; // after a cast
    g->in_list |= c == '{' && g->previous == '=';
    g->outer[g->brackets++] = g->weight;
  } else if (strchr(")]}", c) && g->brackets) {
    g->weight = g->outer[--g->brackets];
  } else if (c != '.' && !(c == g->previous && strchr("&|<>=", c))) {
    bool is_assignment = c == '=' && next != '=' && !strchr("<>!", g->previous);
    g->weight += is_assignment || c == ':' || (!follows_operand && c != '=') ? HEAVY : LIGHT;
  }
  g->in_list &= c != ';';
  g->commas = c == ';' || c == '#' ? 0 : g->commas + (c == ',' && g->brackets && !g->in_list);
}

static void weigh_token(Gauge *g, const char *at, size_t length) {
  if (strchr(";},#", g->previous) && !is_word(at, "else"))
    g->weight =
        (g->brackets ? g->outer[g->brackets - 1] : 0) + (g->previous == ',' ? g->commas : 0);
  if (!length)
    weigh_symbol(g, *at, at[1]);
  else if (is_word(at, "if") || is_word(at, "for") || is_word(at, "while") || is_word(at, "do") ||
           is_word(at, "switch") || is_word(at, "sizeof"))
    g->weight += HEAVY;
  g->previous = length ? 'a' : *at;
}

static const char *past_token(const char *at) {
  return skip_inert(at + max64((int64_t)identifier_length(at), 1));
}

// Reads from an opening bracket, and returns what follows the closing one.
static const char *read_spans(const char *at, const char *end, Spans *spans) {
  int open = 0;
  for (; at < end; at = past_token(at)) {
    open += (*at == '(') - (*at == ')');
    if (spans->count)
      spans->at[spans->count - 1].end = at;
    if (!open)
      return at + 1;
    if (open == 1 && strchr("(,", *at) && spans->count < MAX_MACRO_PARAMS)
      spans->at[spans->count++] = (TextRange){past_token(at), at};
  }
  return end;
}

static void define(Gauge *g, const char *name, const char *end) {
  size_t length = identifier_length(name);
  Macro *macro = MAKE(g->arena, Macro, .body = {name + length, end});
  if (name[length] == '(')
    macro->body.at = read_spans(name + length, end, &macro->params);
  macro->body.at += *macro->body.at == '='; // as in an option
  map_put_string(g->arena, &g->macros, arena_substring(g->arena, name, length), macro);
}

static const char *end_of_directive(const char *at) {
  for (; *at && *at != '\n'; at++)
    if (*at == '\\')
      at += strspn(at + 1, "\r") + (at[1 + strspn(at + 1, "\r")] == '\n');
  return at;
}

// A macro is not expanded inside itself.
static const Macro *macro_at(const Gauge *g, const char *at, Expansion *in) {
  size_t length = identifier_length(at);
  char name[MAX_NAME];
  if (!length || length >= MAX_NAME || !g->macros.count)
    return NULL;
  memcpy(name, at, length);
  name[length] = '\0';
  const Macro *macro = map_get_string(&g->macros, name);
  while (macro && in && in->macro != macro)
    in = in->caller;
  return in ? NULL : macro;
}

static const TextRange *argument_at(const char *at, Expansion *in) {
  size_t length = identifier_length(at);
  for (int i = 0; length && in && i < in->macro->params.count && i < in->args.count; i++) {
    const char *param = in->macro->params.at[i].at;
    if (*param == '.' ? is_word(at, "__VA_ARGS__")
                      : identifier_length(param) == length && !strncmp(param, at, length))
      return &in->args.at[i];
  }
  return NULL;
}

static bool is_too_much(const Gauge *g) {
  return g->weight > MAX_WEIGHT || g->expanded > MAX_EXPANDED_TOKENS;
}

// Returns where it became too much, if it did.
static const char *weigh_span(Gauge *g, TextRange span, Expansion *in) {
  if (++g->depth > MAX_MACRO_DEPTH)
    g->weight = MAX_WEIGHT + 1;
  const char *at = skip_inert(span.at), *next = at;
  while (next < span.end && !is_too_much(g)) {
    at = next;
    next = past_token(at);
    g->expanded += g->depth > 1;
    const TextRange *argument = argument_at(at, in);
    const Macro *macro = argument ? NULL : macro_at(g, at, in);
    if (g->depth == 1 && *at == '#' && is_word(next, "define")) {
      define(g, past_token(next), end_of_directive(at));
      next = skip_inert(end_of_directive(at));
    } else if (argument) {
      weigh_span(g, *argument, in->caller);
    } else if (macro && (!macro->params.count || (next < span.end && *next == '('))) {
      struct Expansion call = {macro, .caller = in};
      if (macro->params.count)
        next = skip_inert(read_spans(next, span.end, &call.args));
      weigh_span(g, macro->body, &call);
    } else {
      weigh_token(g, at, identifier_length(at));
    }
  }
  g->depth--;
  return at;
}

static int line_of(const char *text, const char *at) {
  int line = 1;
  for (; text < at; text++)
    line += *text == '\n';
  return line;
}

void check_nesting(Unit *u) {
  Gauge g = {u->arena, .previous = ';'};
  EACH (option, u->dialect.defines)
    define(&g, option, strchr(option, '\0'));
  const char *at = weigh_span(&g, (TextRange){u->text, strchr(u->text, '\0')}, NULL);
  if (!is_too_much(&g))
    return;
  int line = line_of(u->text, at);
  Place place = {u->options.file, line + (u->options.line ? u->options.line - 1 : 0)};
  if (line <= u->macros.count)
    place = (Place){u->macros.at[line - 1]->file, u->macros.at[line - 1]->line};
  if (g.expanded > MAX_EXPANDED_TOKENS)
    fail_at(u->ctx, FT_LIMIT, place, "macros expand to more than %d tokens", MAX_EXPANDED_TOKENS);
  fail_at(u->ctx, FT_LIMIT, place,
          "this statement is nested too deeply, or has too many terms; split it into several");
}
