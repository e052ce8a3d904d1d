// The price of a program on a card. docs/gpu.md describes the model.
#pragma once

#include "cost/scenario.h"

// Over one call: of an outermost loop, or of the root.
double gpu_seconds(const Scenario *sc, Stmt *s);

// The sectors that a warp would touch in a typical access inside `nest`, if its lanes ran along
// `loop`. Dense floats take 4, and scattered ones 32.
double sectors_along(const Scenario *sc, Stmt *nest, Stmt *loop);
