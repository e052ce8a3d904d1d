// HTML and SVG in a Text.
#pragma once

#include "support/svg.h"
#include "support/text.h"

// Adds one line that stays text, in an element or a quoted attribute.
void markup_add(Text *t, const char *text);
// A picture that is drawn at the end of the text.
Svg markup_picture(Text *t);
