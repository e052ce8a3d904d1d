// Stencil programs, in the model of GT4Py: assignments to whole fields on a grid of ni x nj x nk
// points. docs/stencils.md has the rules.
//
//     ft_stencil *st = ft_stencil_new(ctx, "slope");
//     ft_stencil_fields(st, "height", FT_F32, &(ft_field_options){.i = {1, 1}});
//     ft_stencil_fields(st, "out", FT_F32, NULL);
//     FT_COMPUTATION(st, FT_PARALLEL)
//       FT_INTERVAL(st, 0, FT_K_END)
//         FT_ASSIGN(st, out, 0.5f * (height(1, 0, 0) - height(-1, 0, 0)));
//     ft_program *program = ft_stencil_finish(st);
//
// The kernel takes `int64_t ni, nj, nk`, and then the fields and scalars in the order of their
// declaration. A field is an array [k][j][i] that includes its halo. The first failure sticks:
// later calls do nothing, and ft_stencil_finish reports it.
#ifndef FT_STENCIL_H
#define FT_STENCIL_H

#include <ft/builder.h>

typedef struct ft_stencil ft_stencil;

// Begins a stencil whose kernel has that name.
FT_API ft_stencil *ft_stencil_new(ft_context *ctx, const char *name);
// Checks the stencil and gives its program, or null. Frees the stencil either way.
FT_API ft_program *ft_stencil_finish(ft_stencil *st);
// Frees a stencil that will not be finished.
FT_API void ft_stencil_free(ft_stencil *st);
// Messages about what follows give this place.
FT_API void ft_stencil_place(ft_stencil *st, const char *file, int line);

// Cells on either side of the domain, along one axis.
typedef struct ft_halo {
  int before, after;
} ft_halo;

enum { FT_AXIS_I = 1, FT_AXIS_J = 2, FT_AXIS_K = 4 };

typedef struct ft_field_options {
  ft_halo i, j, k;
  unsigned axes; // those that it varies along; 0 for all three
  void *reserved[2];
} ft_field_options;

// Each declares one name, or several divided by commas. `options` may be null.
FT_API void ft_stencil_fields(ft_stencil *st, const char *names, ft_type type,
                              const ft_field_options *options);
FT_API void ft_stencil_scalars(ft_stencil *st, const char *names, ft_type type);
// Fields that belong to the kernel. Each is computed as far beyond the domain as its readers need.
FT_API void ft_stencil_temporaries(ft_stencil *st, const char *names, ft_type type);

// A C expression over the declared names, `ni`, `nj`, `nk` and the point's position `i`, `j`, `k`.
// `f(di, dj, dk)` is the field `f` at a constant offset, and `f` alone is `f(0, 0, 0)`.
FT_API const ft_expr *ft_stencil_expr(ft_stencil *st, const char *text);
// Returns one of those names at an offset, for programs that generate stencils.
FT_API const ft_expr *ft_stencil_at(ft_stencil *st, const char *name, int di, int dj, int dk);
// Returns a builder whose operators combine such expressions. The stencil owns it; add no statement
// or variable to it.
FT_API ft_builder *ft_stencil_builder(ft_stencil *st);

// The order of the K levels. I and J are always parallel.
typedef enum ft_computation_order { FT_PARALLEL, FT_FORWARD, FT_BACKWARD } ft_computation_order;

// An interval's end that takes in the last level.
enum { FT_K_END = INT32_MAX };

// A position along I or J: `offset` cells past the domain's first cell, or past its end.
typedef enum ft_anchor { FT_ANCHOR_NONE, FT_ANCHOR_START, FT_ANCHOR_END } ft_anchor;
typedef struct ft_region_bound {
  ft_anchor anchor;
  int offset;
} ft_region_bound;

// The points from each `begin` up to, but not including, its `end`. A zero bound is no limit.
typedef struct ft_region {
  ft_region_bound i_begin, i_end, j_begin, j_end;
} ft_region;

// Each of these opens a scope, and ft_stencil_end closes the innermost. A computation holds
// intervals, and an interval holds assignments, masks and regions.
FT_API bool ft_stencil_computation(ft_stencil *st, ft_computation_order order);
// The levels from `begin` up to, but not including, `end`. A negative bound counts from nk.
FT_API bool ft_stencil_interval(ft_stencil *st, int begin, int end);
// The points where `condition` holds. It is evaluated once, before what the mask holds.
FT_API bool ft_stencil_mask(ft_stencil *st, const ft_expr *condition);
// Opens a scope for the points of a region.
FT_API bool ft_stencil_region(ft_stencil *st, const ft_region *region);
// The other points of the mask or the region that has just been closed.
FT_API bool ft_stencil_otherwise(ft_stencil *st);
// Closes the innermost open scope.
FT_API void ft_stencil_end(ft_stencil *st);

// Acts as if it finished its whole plane before the next assignment began.
FT_API void ft_stencil_assign(ft_stencil *st, const char *field, const ft_expr *value);

// The expressions of these macros become strings for ft_stencil_expr, after the caller's macros
// have expanded. A scope takes a C statement, which must not be left by break, goto or return.
#define FT_ASSIGN(st, field, ...)                                                                  \
  (FT_HERE_(st), ft_stencil_assign(st, FT_TEXT_(field), ft_stencil_expr(st, FT_TEXT_(__VA_ARGS__))))
#define FT_COMPUTATION(st, order) FT_WITHIN_(st, ft_stencil_computation(st, order), __LINE__)
#define FT_INTERVAL(st, begin, end) FT_WITHIN_(st, ft_stencil_interval(st, begin, end), __LINE__)
#define FT_MASK(st, ...)                                                                           \
  FT_WITHIN_(st, ft_stencil_mask(st, ft_stencil_expr(st, FT_TEXT_(__VA_ARGS__))), __LINE__)
#define FT_OTHERWISE(st) FT_WITHIN_(st, ft_stencil_otherwise(st), __LINE__)
// In C, the first column is FT_REGION(st, .i_end = FT_FROM_START(1)).
#define FT_REGION(st, ...)                                                                         \
  FT_WITHIN_(st, ft_stencil_region(st, &(const ft_region){__VA_ARGS__}), __LINE__)
// clang-format off
#define FT_FROM_START(offset) {FT_ANCHOR_START, offset}
#define FT_FROM_END(offset) {FT_ANCHOR_END, offset}
// clang-format on

#define FT_TEXT_(...) #__VA_ARGS__
#define FT_HERE_(st) ft_stencil_place(st, __FILE__, __LINE__)
#define FT_WITHIN_(st, open, line) FT_WITHIN_AT_(st, (open), line)
#define FT_WITHIN_AT_(st, open, line)                                                              \
  for (bool ft_within_##line = (FT_HERE_(st), open); ft_within_##line;                             \
       ft_stencil_end(st), ft_within_##line = false)

#endif
