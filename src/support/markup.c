#include "support/markup.h"

#include <string.h>

void markup_add(Text *t, const char *text) {
  for (; *text; text++) {
    if (strchr("<>&\"", *text))
      text_printf(t, "&#%d;", *text);
    else
      text_add_bytes(t, (unsigned char)*text < ' ' && *text != '\t' ? " " : text, 1);
  }
}
