// Files of code, which hold any number of kernels and of versions of each.
#pragma once

#include "support/file.h"
#include "support/list.h"

#include <ft/emit.h>

typedef struct {
  ft_program *program;
  ft_options options; // for one CPU
} ScheduledItem;
typedef LIST(ScheduledItem) ScheduledItemList;

// For an object, C, a header, LLVM IR or assembly.
Bytes emit_code_file(Arena *a, ScheduledItemList items, ft_format format);
