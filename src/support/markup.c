#include "support/markup.h"

static void add_to_text(void *text, const char *piece) {
  text_add(text, piece);
}

Svg markup_picture(Text *t) {
  return (Svg){add_to_text, t};
}

void markup_add(Text *t, const char *text) {
  svg_put_escaped(&(Svg){add_to_text, t}, text);
}
