// Checks what low.h promises the back ends: scopes, types, labels and the place of effects. Fails
// with FT_INTERNAL at the first breach.
#pragma once

#include "lower/low.h"

void verify_low(ft_context *ctx, LowFunc *f);
