// The selector parser: recursive descent over tokens, with a function for each rule.
//
//   selector := term ('|' term)*
//   term     := factor ('&' factor)*
//   factor   := unit [relation] | relation
//   unit     := '!' (unit | relation) | '(' selector ')' | label | '#' digits | '<' Kind '>'
//             | derived | '@' name ['.' digits] | '<-|' | '->|' | '<~|'
//   relation := arrow factor | direct '(' unit direct ')' '*' factor
//   derived  := '$' name ('.' name-or-digits)* '{' selector (',' selector)* '}' ['.' digits]
#include "selector/selector.h"
#include "selector/syntax.h"
#include "support/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *spelling;
  Axis axis;
  bool distant;
} Arrow;

// A spelling stands before those that begin it.
static const Arrow arrows[] = {
    {"<<-", AXIS_PARENT, true},   {"->>", AXIS_CHILD, true}, {"<<:", AXIS_NEXT, true},
    {":>>", AXIS_PREVIOUS, true}, {"<<~", AXIS_CALL, true},  {"<-", AXIS_PARENT, false},
    {"->", AXIS_CHILD, false},    {"<:", AXIS_NEXT, false},  {":>", AXIS_PREVIOUS, false},
    {"<~", AXIS_CALL, false},
};

typedef struct {
  const char *spelling;
  SelectorForm form;
  const char *meant; // most likely, where it follows a unit directly
} Landmark;

static const Landmark landmarks[] = {
    {"<-|", SELECT_ROOT, "<-<-|"}, {"->|", SELECT_LEAF, "&->|"}, {"<~|", SELECT_UNCALLED, "&<~|"}};

// Any other token is one character, which is its kind.
enum { TOKEN_END, TOKEN_NAME = 256, TOKEN_DIGITS, TOKEN_ARROW, TOKEN_LANDMARK };

typedef struct {
  int kind, start, end;
  const Arrow *arrow;
  const Landmark *landmark;
  bool opens_repeat; // the `(` of `(M<-)*`
} Token;

typedef struct {
  Arena *arena;
  const char *text;
  Token *next;
  int depth;
  // Where only labels are left to match, as of a call or a replaced statement: words for the place.
  const char *labels_only;
} Parser;

static _Noreturn void refuse(const Parser *p, int offset, ft_status status, const char *reason) {
  // A quote ends at a line break, which to a selector is only white space.
  char *line = arena_string(p->arena, p->text);
  for (char *c = line; (c = strpbrk(c, "\r\n"));)
    *c = ' ';
  fail_at(arena_context(p->arena), status, (Place){.column = offset + 1, .text = line}, "%s",
          reason);
}

static _Noreturn void refuse_next(const Parser *p, const char *reason) {
  refuse(p, p->next->start, FT_INVALID, reason);
}

static const char *token_text(const Parser *p, const Token *token) {
  return arena_substring(p->arena, p->text + token->start, token->end - token->start);
}

static _Noreturn void expected(const Parser *p, const char *what) {
  int kind = p->next->kind;
  const char *found = kind == TOKEN_END ? "its end"
                      : kind < TOKEN_NAME && !isgraph(kind)
                          ? "a character outside the language"
                          : format(p->arena, "`%s`", token_text(p, p->next));
  refuse_next(p, format(p->arena, "expected %s in the selector, but found %s", what, found));
}

static bool starts_with(const char *text, const char *prefix) {
  return !strncmp(text, prefix, strlen(prefix));
}

static Token scan(const char *text, int start) {
  static const char digits[] = "0123456789";
  static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  start += (int)strspn(text + start, " \t\r\n\f\v");
  const char *at = text + start;
  if (strspn(at, digits))
    return (Token){TOKEN_DIGITS, start, start + (int)strspn(at, digits)};
  // C identifiers may hold any letter, and those past ASCII are bytes with the high bit set.
  int length = 0;
  while (at[length] && (strchr(letters, at[length]) || at[length] & 0x80))
    length++;
  if (length)
    return (Token){TOKEN_NAME, start, start + length};
  for (const Landmark *l = landmarks; l < landmarks + COUNT_OF(landmarks); l++)
    if (starts_with(at, l->spelling))
      return (Token){TOKEN_LANDMARK, start, start + (int)strlen(l->spelling), .landmark = l};
  for (const Arrow *arrow = arrows; arrow < arrows + COUNT_OF(arrows); arrow++)
    if (starts_with(at, arrow->spelling))
      return (Token){TOKEN_ARROW, start, start + (int)strlen(arrow->spelling), arrow};
  return (Token){*at, start, start + (*at != '\0')};
}

// Only its far end tells `(M<-)*` from a group. Marking those here spares the parser backtracking.
static Token *tokenize(Arena *a, const char *text) {
  LIST(Token) tokens = {0};
  do
    PUSH(a, tokens, scan(text, tokens.count ? LAST(tokens).end : 0));
  while (LAST(tokens).kind != TOKEN_END);
  IntList open = {0};
  for (int i = 0; i < tokens.count; i++) {
    if (tokens.at[i].kind == '(')
      PUSH(a, open, i);
    if (tokens.at[i].kind == ')' && open.count)
      tokens.at[open.at[--open.count]].opens_repeat = tokens.at[i + 1].kind == '*';
  }
  return tokens.at;
}

static bool accept(Parser *p, int kind) {
  if (p->next->kind != kind)
    return false;
  p->next++;
  return true;
}

static const char *expect(Parser *p, int kind, const char *what) {
  if (!accept(p, kind))
    expected(p, what);
  return token_text(p, p->next - 1);
}

static int number(Parser *p, const char *what) {
  long long value = strtoll(expect(p, TOKEN_DIGITS, what), NULL, 10);
  if (value > INT_MAX)
    refuse(p, p->next[-1].start, FT_INVALID, "this number is too large");
  return (int)value;
}

static void descend(Parser *p) {
  if (++p->depth > MAX_SELECTOR_DEPTH)
    refuse(p, p->next->start, FT_LIMIT,
           format(p->arena, "a selector may nest at most %d deep", MAX_SELECTOR_DEPTH));
}

// The next token asks about the tree.
static void require_tree(const Parser *p) {
  if (p->labels_only)
    refuse_next(p, format(p->arena,
                          "%s only labels, IDs, derived labels, call arrows, `<~|` and logic "
                          "are allowed",
                          p->labels_only));
}

static Selector *selector(Parser *p);
static Selector *factor(Parser *p);
static Selector *unit(Parser *p);

static Selector *combine(Parser *p, SelectorForm form, SelectorList parts) {
  return parts.count == 1 ? parts.at[0] : MAKE(p->arena, struct Selector, form, .parts = parts);
}

static Selector *repeat(Parser *p, const Arrow *arrow) {
  if (arrow->distant)
    refuse(p, p->next[-1].start, FT_INVALID, "only a direct arrow can be repeated with `*`");
  p->next++;
  Selector *stops = unit(p);
  if (p->next->arrow != arrow)
    expected(p, format(p->arena, "`%s` again", arrow->spelling));
  p->next++;
  expect(p, ')', "`)`");
  expect(p, '*', "`*`");
  return stops;
}

static Selector *relation(Parser *p) {
  const Arrow *arrow = p->next->arrow;
  const char *outside = p->labels_only;
  if (arrow->axis == AXIS_CALL)
    p->labels_only = "to the right of a call arrow";
  else
    require_tree(p);
  descend(p);
  p->next++;
  struct Selector *s = MAKE(p->arena, struct Selector, SELECT_RELATION, .axis = arrow->axis,
                            .distant = arrow->distant);
  if (p->next->opens_repeat)
    s->stops = repeat(p, arrow);
  PUSH(p->arena, s->parts, factor(p));
  p->depth--;
  p->labels_only = outside;
  return s;
}

static int kind(Parser *p) {
  const char *name = expect(p, TOKEN_NAME, "a kind of statement");
  StringList names = {0};
  for (int k = 0; ft_stmt_kind_name(k); k++) {
    if (!strcmp(name, ft_stmt_kind_name(k))) {
      expect(p, '>', "`>`");
      return k;
    }
    PUSH(p->arena, names, ft_stmt_kind_name(k));
  }
  const char *nearest = nearest_word(name, names);
  const char *hint = nearest ? format(p->arena, "did you mean `<%s>`?", nearest)
                             : format(p->arena, "the kinds are %s", join(p->arena, names, ", "));
  refuse(p, p->next[-1].start, FT_INVALID,
         format(p->arena, "unknown kind of statement `<%s>`; %s", name, hint));
}

// 0 if there is none.
static int ordinal(Parser *p) {
  if (!accept(p, '.'))
    return 0;
  int value = number(p, "a number");
  if (!value)
    refuse(p, p->next[-1].start, FT_INVALID, "statements of one name are counted from 1");
  return value;
}

static void derived(Parser *p, struct Selector *s) {
  Text name = {p->arena};
  text_add(&name, expect(p, TOKEN_NAME, "the name of a step"));
  while (accept(p, '.')) {
    int wanted = p->next->kind == TOKEN_DIGITS ? TOKEN_DIGITS : TOKEN_NAME;
    text_printf(&name, ".%s", expect(p, wanted, "a name or a number"));
  }
  s->name = text_string(&name);
  expect(p, '{', "`{`");
  const char *outside = p->labels_only;
  p->labels_only = "inside `{}`";
  do
    PUSH(p->arena, s->parts, selector(p));
  while (accept(p, ','));
  p->labels_only = outside;
  expect(p, '}', "`,` or `}`");
  if (p->next->kind == '.')
    require_tree(p);
  s->number = ordinal(p);
}

static void loop(Parser *p, struct Selector *s) {
  s->name = expect(p, TOKEN_NAME, "the name of an iterator");
  s->number = ordinal(p);
}

static Selector *atom(Parser *p) {
  struct Selector *s = MAKE(p->arena, struct Selector, .start = p->next->start);
  const Landmark *landmark = p->next->landmark;
  if (p->next->kind == '<' || (landmark && landmark->form != SELECT_UNCALLED))
    require_tree(p);
  if (accept(p, TOKEN_LANDMARK)) {
    s->form = landmark->form;
  } else if (accept(p, '#')) {
    s->form = SELECT_ID;
    s->number = number(p, "a number");
  } else if (accept(p, '<')) {
    s->form = SELECT_KIND;
    s->number = kind(p);
  } else if (accept(p, '@')) {
    s->form = SELECT_LOOP;
    loop(p, s);
  } else if (accept(p, '$')) {
    s->form = SELECT_DERIVED;
    derived(p, s);
  } else {
    s->form = SELECT_LABEL;
    s->name = expect(p, TOKEN_NAME, "a label, `@iterator`, `<Kind>`, `#id` or `$step{...}`");
  }
  s->end = p->next[-1].end;
  return s;
}

static Selector *unit(Parser *p) {
  descend(p);
  Selector *s;
  if (accept(p, '!')) {
    SelectorList parts = {0};
    PUSH(p->arena, parts, p->next->arrow ? relation(p) : unit(p));
    s = MAKE(p->arena, struct Selector, SELECT_NOT, .parts = parts);
  } else if (accept(p, '(')) {
    s = selector(p);
    expect(p, ')', "`)`");
  } else {
    s = atom(p);
  }
  p->depth--;
  return s;
}

static Selector *factor(Parser *p) {
  if (p->next->arrow)
    return relation(p);
  int start = p->next->start;
  SelectorList parts = {0};
  PUSH(p->arena, parts, unit(p));
  const Token *next = p->next;
  if (next->landmark)
    refuse_next(p, format(p->arena, "`%s` is a selector, not an arrow; did you mean `%.*s%s`?",
                          next->landmark->spelling, next[-1].end - start, p->text + start,
                          next->landmark->meant));
  bool ends_repeat = next->arrow && next[1].kind == ')' && next[2].kind == '*';
  if (next->arrow && !ends_repeat)
    PUSH(p->arena, parts, relation(p));
  return combine(p, SELECT_AND, parts);
}

static Selector *term(Parser *p) {
  SelectorList parts = {0};
  do
    PUSH(p->arena, parts, factor(p));
  while (accept(p, '&'));
  return combine(p, SELECT_AND, parts);
}

static Selector *selector(Parser *p) {
  SelectorList parts = {0};
  do
    PUSH(p->arena, parts, term(p));
  while (accept(p, '|'));
  return combine(p, SELECT_OR, parts);
}

Selector *selector_parse(Arena *a, const char *text) {
  require_argument(arena_context(a), text, "selector");
  if (strnlen(text, MAX_SELECTOR_LENGTH + 1) > MAX_SELECTOR_LENGTH)
    fail(arena_context(a), FT_LIMIT, "a selector may be at most %d bytes long",
         MAX_SELECTOR_LENGTH);
  Parser p = {a, text, tokenize(a, text)};
  Selector *s = selector(&p);
  if (p.next->kind != TOKEN_END)
    expected(&p, "`&`, `|`, an arrow or the end");
  return s;
}
