// The memory that a stream covers while each loop l of its nest makes spans[l] trips.
#pragma once

#include "cost/nest.h"

enum { LINE_BYTES = 64 };

typedef struct {
  double bytes;      // in whole cache lines
  double run;        // contiguous bytes
  double row_stride; // in bytes, between the nearest runs; 0 if there is just one
  double cell_bytes; // of the cells alone
} Coverage;

Coverage stream_extent(const Stream *stream, const Nest *nest, const double *spans);
// How many subscripts lie from its first to its last in one dimension; infinite if that is unknown.
double dimension_width(const StreamDim *dim, const Nest *nest, const double *spans);
