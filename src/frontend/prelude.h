// What C text can use without a file on disk: the public headers, and a prelude of standard names.
#pragma once

#include "support/list.h"

typedef struct {
  const char *name, *text;
} PublicHeader;

// The files of include/ft, ending with a null name. The build generates it.
extern const PublicHeader public_headers[];

// Stands in for <omp.h>, which Clang has only if LLVM's OpenMP is installed. GCC's does not parse.
extern const char openmp_header[];

// Adds to <complex.h> the macros that glibc defines only for GCC.
extern const char complex_header[];

// Declares the standard names that `texts` mention, other than those in `without`. It is empty if
// the first text has an #include.
const char *prelude_for(Arena *a, StringList texts, StringList without);
bool has_include(const char *text);
// The length of the identifier that `text` starts with.
size_t identifier_length(const char *text);
