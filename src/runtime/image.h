// A compiled kernel apart from any process, and its form as bytes.
#pragma once

#include "lower/lower.h"
#include "support/file.h"

typedef struct {
  Bytes object;
  LIST(Failure) failures;
  const char *log;
  unsigned fp;
} Image;

Failure failure_copy(Arena *a, Failure failure); // with its strings

// The bytes also record the signature of `f`, and image_origin.
Bytes image_pack(Arena *a, const Image *image, Func *f);
// Returns null, or why the bytes cannot be used. The image points into them.
const char *image_unpack(Arena *a, Bytes bytes, Func *f, Image *image);
// This build of the library, its LLVM, its C library and its CPU.
const char *image_origin(Arena *a);
