#pragma once

#include "frontend/translator.h"

// For the operand of an operator, and for that of a cast. Other types are left as they are.
Node *unrounded(Translator *t, Node *node);
Node *cast_operand(Translator *t, Node *cast);
