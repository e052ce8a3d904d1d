// Whole files in and out. Failures name the path.
#pragma once

#include "support/arena.h"

typedef struct {
  const char *at; // followed by a NUL
  size_t size;
} Bytes;

// Fails past `limit` bytes, without reading further.
Bytes file_read(Arena *a, const char *path, size_t limit);
// Likewise, less a UTF-8 byte-order mark. A NUL byte, as in UTF-16, is an error.
const char *file_read_text(Arena *a, const char *path, size_t limit);
const char *skip_byte_order_mark(const char *text);

// The path of `name` from the folder that this library was loaded from; null if nothing is there.
const char *file_beside_library(Arena *a, const char *name);

// Writes beside `path` and renames into place, so a failure or a signal leaves the old file and
// no other. A device, a pipe or standard output is written directly. A symbolic link is followed.
void file_write(ft_context *ctx, const char *path, const void *bytes, size_t size);
