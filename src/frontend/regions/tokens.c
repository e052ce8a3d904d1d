// Tokens, line markers and pragmas of preprocessed text.
#include "frontend/regions/tokens.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_word_byte(char c) {
  return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '\\' || c & 0x80;
}

static int line_end(const char *text, int at) {
  return at + (int)strcspn(text + at, "\n");
}

// Only the operators that would mislead a reader of single characters are longer than one.
static int token_end(const char *text, int at) {
  char first = text[at];
  if (first == '"' || first == '\'') {
    for (at++; text[at] && text[at] != first && text[at] != '\n'; at++)
      at += text[at] == '\\' && text[at + 1];
    return at + (text[at] == first);
  }
  if (!is_word_byte(first))
    return !first ? at : at + 1 + (!strncmp(text + at, "&&", 2) || !strncmp(text + at, "->", 2));
  while (is_word_byte(text[at]))
    at++;
  return at;
}

static int skip_space(const char *text, int at) {
  while (isspace((unsigned char)text[at]))
    at++;
  return at;
}

Stretch token_at(const char *text, int at) {
  while (text[at = skip_space(text, at)] == '#')
    at = line_end(text, at);
  return (Stretch){at, token_end(text, at)};
}

bool token_is(const char *text, Stretch token, const char *spelling) {
  size_t length = token.end - token.begin;
  return !strncmp(text + token.begin, spelling, length) && !spelling[length];
}

bool token_is_among(const char *text, Stretch token, const char *words) {
  for (const char *word = words; *word; word += strspn(word, " ")) {
    size_t length = strcspn(word, " ");
    if ((int)length == token.end - token.begin && !memcmp(word, text + token.begin, length))
      return true;
    word += length;
  }
  return false;
}

bool is_among(const char *word, const char *words) {
  return token_is_among(word, (Stretch){0, (int)strlen(word)}, words);
}

bool token_is_word(const char *text, Stretch token) {
  return is_word_byte(text[token.begin]) && !isdigit((unsigned char)text[token.begin]);
}

const char *stretch_text(Arena *a, const char *text, Stretch s) {
  return arena_substring(a, text + s.begin, s.end - s.begin);
}

int find_outside_brackets(const char *text, int at, char wanted) {
  Stretch token = token_at(text, at);
  for (int depth = 0; text[token.begin] && (depth > 0 || text[token.begin] != wanted);
       token = token_at(text, token.end))
    depth += !!strchr("([{", text[token.begin]) - !!strchr(")]}", text[token.begin]);
  return token.begin;
}

// ---- Directives ----

// `# 12 "file.c" 2 3`, where the flag 3 stands for a system header.
static void read_marker(Arena *a, const char *line, Directive *d) {
  char *rest;
  d->is_marker = true;
  d->next_line = (int)strtol(line, &rest, 10);
  Stretch name = token_at(rest, 0);
  if (rest[name.begin] != '"')
    return;
  d->quoted_file = stretch_text(a, rest, name);
  d->is_system = strchr(rest + name.end, '3');
}

static Directive read_directive(Arena *a, const char *text, Stretch at, Directive latest) {
  Directive d = {at, .quoted_file = latest.quoted_file, .is_system = latest.is_system};
  const char *line = stretch_text(a, text, (Stretch){at.begin + 1, at.end});
  Stretch first = token_at(line, 0);
  if (token_is(line, first, "pragma"))
    d.pragma = line + skip_space(line, first.end);
  else if (token_is(line, first, "line"))
    read_marker(a, line + first.end, &d);
  else if (isdigit((unsigned char)line[first.begin]))
    read_marker(a, line, &d);
  return d;
}

Listing listing_new(Arena *a, const char *text, const char *file) {
  Listing l = {text, file};
  Directive latest = {0};
  for (int at = 0; text[at = skip_space(text, at)]; at = line_end(text, at)) {
    if (text[at] != '#')
      continue;
    latest = read_directive(a, text, (Stretch){at, line_end(text, at)}, latest);
    PUSH(a, l.directives, latest);
  }
  return l;
}

int directives_before(const Listing *l, int at) {
  int low = 0, high = l->directives.count;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (l->directives.at[middle].at.begin < at)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// The marker that `at` lies under, with `next_line` moved on to the line of `at`.
static Directive marker_over(const Listing *l, int at) {
  int i = directives_before(l, at);
  while (i > 0 && !l->directives.at[i - 1].is_marker)
    i--;
  Directive marker = i ? l->directives.at[i - 1] : (Directive){{0, -1}, .next_line = 1};
  for (int k = marker.at.end + 1; k < at; k++)
    marker.next_line += l->text[k] == '\n';
  return marker;
}

static const char *unquoted(Arena *a, const char *quoted) {
  Text t = {a};
  for (const char *c = quoted + 1; *c && *c != '"'; c++) {
    char byte = *c == '\\' && c[1] ? *++c : *c;
    if (c[-1] == '\\' && strspn(c, "01234567") >= 3) {
      byte = (char)((c[0] - '0') * 64 + (c[1] - '0') * 8 + c[2] - '0');
      c += 2;
    }
    text_add_bytes(&t, &byte, 1);
  }
  return text_string(&t);
}

Place listing_place(Arena *a, const Listing *l, int at) {
  Directive marker = marker_over(l, at);
  int start = at;
  while (start > 0 && l->text[start - 1] != '\n')
    start--;
  return (Place){marker.quoted_file ? unquoted(a, marker.quoted_file) : l->file, marker.next_line,
                 at - start + 1, l->text + start};
}

const char *listing_line(Arena *a, const Listing *l, int at) {
  Directive marker = marker_over(l, at);
  return format(a, "%d %s", marker.next_line, marker.quoted_file ? marker.quoted_file : "");
}

// ---- Names ----

// After an operand, `&` is the binary operator. After `)` it may follow a cast.
static bool ends_operand(const char *text, Stretch token) {
  return text[token.begin] == ']' ||
         (is_word_byte(text[token.begin]) &&
          !token_is_among(text, token, "return sizeof else do case __extension__"));
}

Map count_mentions(Arena *a, const char *text, Stretch s) {
  Map names = {0};
  Stretch previous = {s.begin, s.begin};
  bool follows_ampersand = false;
  EACH_TOKEN(token, text, s) {
    if (token_is_word(text, token) && !token_is_among(text, previous, ". ->")) {
      const char *name = stretch_text(a, text, token);
      if (!map_get_string(&names, name))
        map_put_string(a, &names, name, NEW(a, NameUses));
      NameUses *mentions = map_get_string(&names, name);
      // `&p[i]` and `&p->x` are the addresses of what `p` points at.
      mentions->is_address_taken |=
          follows_ampersand && !token_is_among(text, token_at(text, token.end), "[ ->");
      PUSH(a, mentions->offsets, token.begin);
    }
    if (!token_is_among(text, token, "( __extension__"))
      follows_ampersand = token_is(text, token, "&") && !ends_operand(text, previous);
    previous = token;
  }
  return names;
}
