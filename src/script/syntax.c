// Divides a line of a script into its names, its step and its arguments.
//
// Only (), [] and {} are brackets. `<`, `>` and `=` stand for themselves, as selectors and affine
// maps need. Nothing between quotes is a bracket, a comma or a comment.
#include "script/script.h"

#include <string.h>

static const char blanks[] = " \t\f\v";
static const char openers[] = "([{", closers[] = ")]}";

static Place place_within(Piece piece, size_t offset) {
  piece.place.column += (int)offset;
  return piece.place;
}

static _Noreturn void malformed(Arena *a, Piece piece, size_t offset, const char *reason) {
  fail_at(arena_context(a), FT_INVALID, place_within(piece, offset), "%s", reason);
}

Piece piece_part(Arena *a, Piece piece, size_t first, size_t end) {
  while (first < end && strchr(blanks, piece.text[first]))
    first++;
  while (first < end && strchr(blanks, piece.text[end - 1]))
    end--;
  return (Piece){arena_substring(a, piece.text + first, end - first), place_within(piece, first)};
}

static bool is_quote(char c) {
  return c == '"' || c == '\'';
}

Piece piece_unquoted(Arena *a, Piece piece) {
  const char *closer = is_quote(piece.text[0]) ? strchr(piece.text + 1, piece.text[0]) : NULL;
  return closer && !closer[1] ? piece_part(a, piece, 1, closer - piece.text) : piece;
}

static bool is_at_end(const char *text) {
  return !*text || !strncmp(text, "//", 2);
}

static size_t closing_quote(Arena *a, Piece piece, size_t at) {
  const char *closer = strchr(piece.text + at + 1, piece.text[at]);
  if (!closer)
    malformed(a, piece, at, "this quote is never closed");
  return closer - piece.text;
}

static void add_item(Arena *a, Piece piece, size_t first, size_t end, PieceList *items) {
  Piece item = piece_part(a, piece, first, end);
  if (*item.text)
    PUSH(a, *items, item);
  else if (items->count || piece.text[end] == ',')
    malformed(a, piece, end, "an argument is missing here");
}

// Collects the items in the bracket that opens at `start`, and returns the offset after its end.
static size_t divide(Arena *a, Piece piece, size_t start, PieceList *items) {
  IntList open = {0};
  for (size_t at = start, first = start + 1;; at++) {
    char c = piece.text[at];
    if (is_at_end(piece.text + at))
      malformed(a, piece, LAST(open),
                format(a, "this `%c` is not closed on its line", piece.text[LAST(open)]));
    if (is_quote(c)) {
      at = closing_quote(a, piece, at);
    } else if (strchr(openers, c)) {
      PUSH(a, open, (int)at);
    } else if (strchr(closers, c)) {
      char wanted = closers[strchr(openers, piece.text[open.at[--open.count]]) - openers];
      if (c != wanted)
        malformed(a, piece, at, format(a, "expected `%c`, but found `%c`", wanted, c));
    }
    if (open.count > 1 || (open.count == 1 && c != ','))
      continue;
    add_item(a, piece, first, at, items);
    first = at + 1;
    if (!open.count)
      return first;
  }
}

PieceList piece_items(Arena *a, Piece piece) {
  PieceList items = {0};
  if (piece.text[0] == '[' && !piece.text[divide(a, piece, 0, &items)])
    return items;
  items.count = 0;
  PUSH(a, items, piece);
  return items;
}

typedef struct {
  Arena *arena;
  Piece line;
  size_t at;
} Reader;

static char peek(Reader *r) {
  r->at += strspn(r->line.text + r->at, blanks);
  return is_at_end(r->line.text + r->at) ? '\0' : r->line.text[r->at];
}

static bool accept(Reader *r, char c) {
  bool found = peek(r) == c;
  r->at += found;
  return found;
}

static Piece word(Reader *r) {
  static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  peek(r);
  size_t first = r->at;
  r->at += strspn(r->line.text + first, letters);
  return piece_part(r->arena, r->line, first, r->at);
}

static Piece name(Reader *r, const char *what) {
  bool is_comment = peek(r) == '#' || peek(r) == '/';
  Piece piece = word(r);
  if (!is_identifier(piece.text))
    malformed(
        r->arena, piece, 0,
        format(r->arena, "expected %s%s", what, is_comment ? "; comments start with `//`" : ""));
  return piece;
}

ScriptLine script_parse_line(Arena *a, Place place) {
  Reader r = {a, {place.text, place}};
  ScriptLine line = {0};
  if (!peek(&r))
    return line;
  line.step = name(&r, "a step, such as `split(L, 8)`");
  if (peek(&r) == ',' || peek(&r) == '=') {
    PUSH(a, line.names, line.step);
    while (accept(&r, ','))
      PUSH(a, line.names, name(&r, "a name for a result"));
    if (!accept(&r, '='))
      malformed(a, r.line, r.at, "expected `=` after the names of the results");
    line.step = name(&r, "a step");
  }
  if (peek(&r) == '(')
    r.at = divide(a, r.line, r.at, &line.args);
  else if (!strcasecmp(line.step.text, "version"))
    PUSH(a, line.args, word(&r));
  else
    malformed(a, r.line, r.at, format(a, "expected `(` after `%.80s`", line.step.text));
  accept(&r, ';');
  if (peek(&r))
    malformed(a, r.line, r.at, "expected the end of the line, which holds one step");
  return line;
}
