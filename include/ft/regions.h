// The loop nests of a whole C file, each as a kernel that can be called where the nest stands.
// `ftc cc` is built on this; docs/cc.md describes both.
#ifndef FT_REGIONS_H
#define FT_REGIONS_H

#include <ft/program.h>

typedef struct ft_unit ft_unit;

typedef struct ft_unit_options {
  const char *file; // for places before the first line marker
  // The compiler's flags, as for ft_source_options. OpenMP's pragmas count only under "-fopenmp" or
  // "-fopenmp-simd".
  const char *const *arguments;
  const char *triple;
  bool is_from_gcc; // which passes over the pragmas that only Clang knows
  void *reserved[4];
} ft_unit_options;

// `text` is what the user's compiler writes under -E, so its macros are that compiler's. Parts that
// Clang cannot read, such as GCC's own extensions, cost only the regions that need them.
// `options` may be null.
FT_API ft_unit *ft_unit_parse(ft_context *ctx, const char *text, const ft_unit_options *options);
// Frees the unit with its regions and outlines.
FT_API void ft_unit_free(ft_unit *unit);

// A loop nest, or neighbouring nests with the statements between them. The unit owns it.
typedef struct ft_loop_region {
  const char *function;
  ft_place place;
  // Its bytes in the text, with the pragmas that belong to its loops. They may be replaced by a
  // block, which must end with `marker` before the bytes themselves so that they keep their lines.
  size_t begin, end;
  const char *marker;
  int parent; // the region around it, or -1
  int nests;  // side by side
  // What `#pragma ft` says. Of a region that is not off, a malformed one is an error in outlining.
  bool is_off;
  const char *sizes;       // as for ft_auto_options; may be null
  const char *steps;       // the lines of a script; may be null
  const char *script_file; // as it is written; may be null
} ft_loop_region;

// Regions count from 0 in source order, each before those inside it. Null past the last.
FT_API const ft_loop_region *ft_unit_region(const ft_unit *unit, int index);

// An integer that a kernel takes by value.
typedef struct ft_outline_size {
  const char *name;  // of the parameter
  const char *value; // a C expression, for use after `setup`
  bool bounds_loop;
} ft_outline_size;

// A region as a function whose parameters are its free variables. The unit owns it.
typedef struct ft_outline {
  const char *text; // a C file that defines the function, and needs no other
  // GNU C to put in the region's place, for an object that ft_emit made with `declines`:
  //
  //     { SETUP if (CALL) { FINISH } else { MARKER THE REGION } }
  const char *setup, *call, *finish;
  const char *work; // an expression for use after `setup`: about how many trips its loops make
  const ft_outline_size *sizes;
  int size_count;
  const char *known_sizes; // those that the file's own constants give, as "m=64 n=64"

  int depth;         // of its loops, with those of helpers
  int counted_depth; // of those whose trips `work` knows
  int helper_loops;  // in all the calls of helpers
  bool has_floats;
  bool has_threads; // an OpenMP pragma shares one of its loops
  // The kernel means what the region does only if the caller allows for these.
  const char *sets_errno;      // a maths function that it calls and that may; else null
  const char *const *exported; // inlined helpers that a library could replace, ending with a null
  bool stores_products;        // so fusing it with a sum would reach across statements
  bool declares_reductions;    // it has sums of floats, and OpenMP's clauses name them all
} ft_outline;

// Names the function `name`. Fails with FT_UNSUPPORTED, and the place, if the region cannot leave
// its function.
FT_API const ft_outline *ft_unit_outline(ft_unit *unit, int region, const char *name);
// Parses an outline's text under the unit's flags.
FT_API ft_program *ft_unit_program(ft_unit *unit, const ft_outline *outline);

#endif
