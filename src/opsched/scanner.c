#include "opsched/scanner.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

static bool is_blank(char c) {
  return isspace((unsigned char)c);
}

static void trim(Scanner *s) {
  while (s->at < s->end && is_blank(*s->at))
    s->at++;
  while (s->at < s->end && is_blank(s->end[-1]))
    s->end--;
}

bool scan_line(Scanner *s) {
  while (*s->rest) {
    s->line_number++;
    s->line = s->at = s->rest;
    s->rest = s->end = s->line + strcspn(s->line, "\r\n");
    s->rest += *s->rest == '\r';
    s->rest += *s->rest == '\n';
    trim(s);
    if (s->at < s->end)
      return true;
  }
  s->at = s->end;
  return false;
}

Place scan_place(const Scanner *s) {
  if (!s->line)
    return (Place){s->file, 1};
  return (Place){s->file, s->line_number, (int)(s->at - s->line) + 1, s->line};
}

void scan_expected(const Scanner *s, const char *what) {
  fail_at(s->ctx, FT_INVALID, scan_place(s), "expected %s", what);
}

bool scan_accept(Scanner *s, const char *words) {
  Scanner next = *s;
  for (; *words; words++) {
    if (*words == ' ')
      trim(&next);
    else if (next.at < next.end && strncasecmp(next.at, words, 1) == 0)
      next.at++;
    else
      return false;
  }
  trim(&next);
  *s = next;
  return true;
}

void scan_require(Scanner *s, const char *words) {
  if (!scan_accept(s, words))
    fail_at(s->ctx, FT_INVALID, scan_place(s), "expected `%s`", words);
}

int64_t scan_integer(Scanner *s, const char *what, int64_t low, int64_t high) {
  char *after = NULL;
  int64_t value = s->at < s->end ? strtoimax(s->at, &after, 10) : 0;
  if (!after || after == s->at || after > s->end || *after == '.' || isalpha((unsigned char)*after))
    fail_at(s->ctx, FT_INVALID, scan_place(s), "expected %s, an integer", what);
  if (low == high && value != low)
    fail_at(s->ctx, FT_INVALID, scan_place(s), "%s must be %" PRId64, what, low);
  if (value < low || value > high)
    fail_at(s->ctx, FT_INVALID, scan_place(s), "%s must be from %" PRId64 " to %" PRId64, what, low,
            high);
  s->at = after;
  trim(s);
  return value;
}

void scan_require_end(const Scanner *s) {
  if (s->at != s->end)
    scan_expected(s, "nothing more here");
}

Scanner scan_field(Scanner *s, char separator) {
  Scanner field = *s;
  const char *found = memchr(s->at, separator, s->end - s->at);
  field.end = found ? found : s->end;
  s->at = found ? found + 1 : s->end;
  trim(&field);
  trim(s);
  return field;
}

const char *scan_rest(Arena *a, const Scanner *s) {
  return arena_substring(a, s->at, s->end - s->at);
}
