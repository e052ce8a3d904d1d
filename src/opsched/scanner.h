// A cursor for formats that are read line by line. It always knows its place.
#pragma once

#include "support/text.h"

// Start one as `Scanner s = {ctx, file, text}`, and call scan_line.
typedef struct {
  ft_context *ctx;
  const char *file;
  const char *rest; // the text after this line
  int line_number;
  const char *line, *at, *end; // `end` leaves out trailing blanks, and may be moved in
} Scanner;

// Goes to the next line that is not blank. False at the end of the text.
bool scan_line(Scanner *s);
Place scan_place(const Scanner *s);
_Noreturn void scan_expected(const Scanner *s, const char *what);

// Each of these also steps over the blanks that follow what it reads.
bool scan_accept(Scanner *s, const char *words); // in any letter case, with any blanks between
void scan_require(Scanner *s, const char *words);
int64_t scan_integer(Scanner *s, const char *what, int64_t low, int64_t high);
void scan_require_end(const Scanner *s);
// A scanner over the text before the next `separator`, or over all that is left. Steps past both.
Scanner scan_field(Scanner *s, char separator);
const char *scan_rest(Arena *a, const Scanner *s);
