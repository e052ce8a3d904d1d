// What compiling and emitting share: the meaning of ft_options, up to the low form.
#pragma once

#include "lower/lower.h"

#include <ft/kernel.h>

// The options, checked, with copies of their strings. `options` may be null.
ft_options options_copy(Arena *a, const ft_options *options);
Target *options_target(ft_context *ctx, const ft_options *options);

// Frees the program with the arena, and returns it. If it is null, passes on the failure.
ft_program *program_adopt(Arena *a, ft_program *program);
// Another handle on the same program, which lasts as long as the arena.
ft_program *program_share(Arena *a, const ft_program *program);

// The program as the options schedule it. It lasts as long as the arena.
ft_program *plan_schedule(Arena *a, ft_program *program, const ft_options *options);
const Lowered *plan_lower(Arena *a, const ft_program *scheduled, const ft_options *options);
