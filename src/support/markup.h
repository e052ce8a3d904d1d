// Text inside HTML and SVG.
#pragma once

#include "support/text.h"

// Adds one line that stays text, in an element or a quoted attribute.
void markup_add(Text *t, const char *text);
