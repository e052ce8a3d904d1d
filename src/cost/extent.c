#include "cost/extent.h"

#include <math.h>

// Runs with smaller gaps than this between them, as a part of their length, count as one.
static const double small_gap = 0.25;

double dimension_width(const StreamDim *dim, const Nest *nest, const double *spans) {
  double range = dim->high - dim->low, extent = dim->extent;
  for (int l = 0; l < nest->count; l++) {
    if (spans[l] <= 1 || dim->reach[l] == 0)
      continue;
    double own = fabs(dim->reach[l]) * (fmin(spans[l], dim->period[l]) - 1);
    range += isnan(own) ? INFINITY : own;
    // A loop that was merged from several runs on through the rows that follow.
    if (own >= 2 * dim->extent && dim->coefficients[l] == dim->reach[l])
      extent = INFINITY;
  }
  return fmax(fmin(range + 1, extent), 1);
}

// How many different subscripts a dimension takes, and how far apart the nearest two are.
static double dimension_count(const StreamDim *dim, const Nest *nest, const double *spans,
                              double *gap) {
  double points = dim->high - dim->low + 1;
  bool is_scattered = false;
  *gap = points > 1 ? 1 : INFINITY;
  for (int l = 0; l < nest->count; l++) {
    double reach = fabs(dim->reach[l]);
    if (spans[l] <= 1 || reach == 0)
      continue;
    points *= spans[l];
    is_scattered |= isnan(reach);
    *gap = fmin(*gap, isnan(reach) ? LINE_BYTES : fmax(reach, 1));
  }
  if (isinf(*gap))
    return 1;
  // Scattered subscripts spread over the whole dimension.
  if (is_scattered && isfinite(dim->extent))
    *gap = fmax(dim->extent / points, 1);
  return fmin(points, 1 + (dimension_width(dim, nest, spans) - 1) / *gap);
}

Coverage stream_extent(const Stream *stream, const Nest *nest, const double *spans) {
  double size = (double)ft_type_size(stream->var->type), rows = 1;
  Coverage extent = {.run = size, .cell_bytes = size};
  for (int d = stream->var->rank - 1; d >= 0; d--) {
    double gap, count = dimension_count(&stream->dims[d], nest, spans, &gap);
    if (count <= 1)
      continue;
    extent.cell_bytes *= count;
    double step = gap * stream->dims[d].stride * size;
    if (!extent.row_stride && step <= extent.run * (1 + small_gap) + LINE_BYTES / 2.0) {
      extent.run += step * (count - 1);
    } else {
      rows *= count;
      extent.row_stride = extent.row_stride ? extent.row_stride : step;
    }
  }
  // Along a diagonal, one loop moves several dimensions.
  double cells = 1;
  for (int d = 0; d < stream->var->rank; d++)
    cells *= stream->dims[d].high - stream->dims[d].low + 1;
  for (int l = 0; l < nest->count; l++)
    cells *= stream_moves_with(stream, l) ? fmax(spans[l], 1) : 1;
  if (extent.cell_bytes > 2 * cells * size)
    return (Coverage){cells * LINE_BYTES, size,
                      extent.row_stride ? extent.row_stride : extent.run / cells, cells * size};
  extent.bytes = rows * ceil(extent.run / LINE_BYTES) * LINE_BYTES;
  return extent;
}
