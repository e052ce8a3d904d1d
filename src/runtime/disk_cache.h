// The disk cache: a folder with a file for each compiled kernel.
#pragma once

#include "ast/func.h"
#include "support/file.h"

#include <ft/kernel.h>

typedef struct {
  const char *folder, *path;
  const char *key; // all that decides the code, as text
  uint64_t limit;
} CacheEntry;

// For the program as `script` will schedule it, or as it is if that is null.
CacheEntry disk_cache_entry(Arena *a, const ft_program *program, const char *script,
                            const ft_options *options);
// What was stored under this key; null bytes if nothing was. The content may be damaged.
Bytes disk_cache_read(Arena *a, CacheEntry entry);
// Also evicts the entries that were used least lately, down to the limit. A folder that cannot be
// written gives a warning, not a failure.
void disk_cache_write(Arena *a, CacheEntry entry, Bytes content);
