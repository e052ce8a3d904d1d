// From a point to a scheduled program. The decisions are those that the user's callback declares,
// or without one, those that the auto-scheduler's rules leave open.
#pragma once

#include "ast/func.h"
#include "tuner/point.h"

#include <ft/auto.h>
#include <ft/kernel.h>

typedef struct {
  ft_schedule *base; // after the options' script
  const ft_options *options;
  ft_auto_options hints;
} Space;

Space space_new(Arena *a, ft_program *base, const ft_options *options, const char *sizes,
                int threads);

typedef struct {
  Point point;         // every decision that was asked for
  ft_program *program; // null if a step was refused; the context then has the reason
  double price;        // in seconds, by the cost model; 0 unless it was asked for
} Built;

// The result lasts as long as `a`.
Built space_build(const Space *space, Arena *a, Point wanted, bool is_priced);
