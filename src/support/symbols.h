// Variables of this process, by name.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The variable of that name and size that the process exports, or null.
void *find_exported_variable(const char *name, size_t size);
// The same among all symbols of a program or library that was compiled from a file with the last
// component of `source`. A static variable must be that file's. Stripped files have no such
// symbols.
void *find_compiled_variable(const char *name, size_t size, const char *source, bool is_static);
