#pragma once

#include "lower/lower.h"

// Gives each nest of a function that has very many a function of its own.
void split_into_parts(Arena *a, Lowered *module);
