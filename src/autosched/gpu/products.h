#pragma once

#include "autosched/auto.h"

// Tiles the nest, and binds its loops, if it is a product that gains by that.
bool try_product(Auto *au, Stmt *loop);
