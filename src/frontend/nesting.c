// Clang limits the nesting of brackets, and overflows its stack on any other kind: a long chain of
// `else if`, of prefix operators, or of terms. This estimates that depth from the text first.
#include "frontend/prelude.h"
#include "frontend/unit.h"

#include <string.h>

// What clang's parser recurses on costs far more stack than what only its later passes do.
enum { LIGHT = 1, HEAVY = 12, MAX_WEIGHT = 12000, MAX_BRACKETS = 256 };

typedef struct {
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

static void weigh_symbol(Gauge *g, char c, const char *next) {
  bool follows_operand = strchr("a)]", g->previous);
  if (strchr("([{", c) && g->brackets < MAX_BRACKETS) {
    g->weight += c == '(' && g->previous == ')' ? 2 * HEAVY : LIGHT; // after a cast
    g->in_list |= c == '{' && g->previous == '=';
    g->outer[g->brackets++] = g->weight;
  } else if (strchr(")]}", c) && g->brackets) {
    g->weight = g->outer[--g->brackets];
  } else if (c != '.' && !(c == g->previous && strchr("&|<>=", c))) {
    bool is_assignment = c == '=' && *next != '=' && !strchr("<>!", g->previous);
    g->weight += is_assignment || c == ':' || (!follows_operand && c != '=') ? HEAVY : LIGHT;
  }
  g->in_list &= c != ';';
  g->commas = c == ';' || c == '#' ? 0 : g->commas + (c == ',' && g->brackets && !g->in_list);
  if (strchr(";},#", c) && !is_word(next, "else"))
    g->weight = (g->brackets ? g->outer[g->brackets - 1] : 0) + (c == ',' ? g->commas : 0);
}

static int line_of(const char *text, const char *at) {
  int line = 1;
  for (; text < at; text++)
    line += *text == '\n';
  return line;
}

void check_nesting(Unit *u) {
  Gauge g = {.previous = ';'};
  const char *at = skip_inert(u->text);
  for (const char *next; *at && g.weight <= MAX_WEIGHT; at = next) {
    size_t length = identifier_length(at);
    next = skip_inert(at + (length ? length : 1));
    if (!length)
      weigh_symbol(&g, *at, next);
    else if (is_word(at, "if") || is_word(at, "for") || is_word(at, "while") || is_word(at, "do") ||
             is_word(at, "switch") || is_word(at, "sizeof"))
      g.weight += HEAVY;
    g.previous = length ? 'a' : *at;
  }
  if (g.weight <= MAX_WEIGHT)
    return;
  int line = line_of(u->text, at);
  Place place = {u->options.file, line + (u->options.line ? u->options.line - 1 : 0)};
  if (line <= u->macros.count)
    place = (Place){u->macros.at[line - 1]->file, u->macros.at[line - 1]->line};
  fail_at(u->ctx, FT_LIMIT, place,
          "this statement is nested too deeply, or has too many terms; split it into several");
}
