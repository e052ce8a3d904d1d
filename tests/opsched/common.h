// What the tests of this folder share.
#pragma once

#include "harness/paths.h"
#include "support/file.h"
#include "support/text.h"

#include <criterion/criterion.h>
#include <ft/ft.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASSERT_SAYS(text, words) cr_assert(strstr(text, words), "`%s` is not in:\n%s", words, text)

static inline const char *fixture(Arena *a, const char *name) {
  return file_read_text(a, format(a, "%s/tests/fixtures/%s", source_dir, name), 1 << 20);
}

// Skips the test if the published data is not at hand.
static inline const char *data_path(Arena *a, const char *name) {
  const char *folder = getenv("FT_TEST_DATA");
  const char *path = format(a, "%s/%s", folder ? folder : "", name);
  if (!folder || access(path, R_OK) != 0)
    cr_skip_test("FT_TEST_DATA does not name a folder with %s", name);
  return path;
}

// The text with the first `old` replaced.
static inline const char *edited(Arena *a, const char *text, const char *old, const char *fresh) {
  const char *at = strstr(text, old);
  cr_assert(at, "`%s` is not in:\n%s", old, text);
  return format(a, "%.*s%s%s", (int)(at - text), text, fresh, at + strlen(old));
}

// With a byte-order mark, CR LF, blanks at the ends of lines, and blank lines.
static inline const char *as_saved_on_windows(Arena *a, const char *text) {
  Text t = {a};
  text_add(&t, "\xef\xbb\xbf");
  for (; *text; text++)
    text_printf(&t, *text == '\n' ? " \t\r\n\r%c" : "%c", *text);
  return text_string(&t);
}
