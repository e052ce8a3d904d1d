// Steps on variables; docs/steps.md has an example of each. Options may be null.
//
// `var` is a name, looked up from the step's statement if it has one, or a selector of a <VarDef>.
// A step that makes a variable returns the selector of its <VarDef>. Dimensions count from 0.
#ifndef FT_VARIABLES_H
#define FT_VARIABLES_H

#include <ft/schedule.h>

// Copies ----------------------------------------------------------------------------------------

typedef struct ft_cache_options {
  ft_mem_type memory;
  const char *tier;   // a memory tier of a machine model
  const char *along;  // for ft_cache, a loop: only the loads that vary with it use the copy
  const char *across; // likewise, only those that do not
  void *reserved[3];
} ft_cache_options;

// Makes a statement work on a local copy of the part of `var` that it uses.
FT_API const char *ft_cache(ft_schedule *s, const char *stmt, const char *var);
FT_API const char *ft_cache_with(ft_schedule *s, const char *stmt, const char *var,
                                 const ft_cache_options *options);

// Collects a statement's reductions into `var` in a local, and then reduces that into `var`.
FT_API const char *ft_cache_reduction(ft_schedule *s, const char *stmt, const char *var);
FT_API const char *ft_cache_reduction_with(ft_schedule *s, const char *stmt, const char *var,
                                           const ft_cache_options *options);

typedef struct ft_rfactor_options {
  const char *var; // needed if the loop reduces into several
  const char *at;  // the statement that the partial results last for; the whole reduction if null
  void *reserved[4];
} ft_rfactor_options;

// Gives each iteration of a reduction loop a partial result of its own, and combines them later.
FT_API const char *ft_rfactor(ft_schedule *s, const char *loop);
FT_API const char *ft_rfactor_with(ft_schedule *s, const char *loop,
                                   const ft_rfactor_options *options);

// Gives each iteration its own copy of a variable that it writes before it reads.
FT_API const char *ft_privatize(ft_schedule *s, const char *loop, const char *var);

// Where values are computed and kept ------------------------------------------------------------

// Computes ahead of the loop, into a new local, the largest expression that reads `var` and that
// each trip computes alike. It is stored as `type`, if that holds all its values and is FT_BF16 or
// an integer of 8 or 16 bits.
FT_API const char *ft_precompute(ft_schedule *s, const char *loop, const char *var, ft_type type);

// Deletes a local, and computes its value at each read.
FT_API void ft_inline(ft_schedule *s, const char *var);

typedef struct ft_compute_at_options {
  // The storage lasts for a trip of this outer loop, or stays where it is if this is the root.
  // Cells that earlier trips have computed are then not computed again.
  const char *store_at;
  bool whole; // the other locals that its producers compute and the loop reads move with it
  void *reserved[3];
} ft_compute_at_options;

// Computes in each trip of `loop` the part of a local that the trip reads. `var` may also select
// the nest that produces it.
FT_API const char *ft_compute_at(ft_schedule *s, const char *var, const char *loop);
FT_API const char *ft_compute_at_with(ft_schedule *s, const char *var, const char *loop,
                                      const ft_compute_at_options *options);

// Makes a dimension of a local a ring of `size` entries; for 0, of the fewest that will do.
FT_API void ft_fold_storage(ft_schedule *s, const char *var, int dim, int64_t size);

// Keeps a scalar in the array element that it is finally stored in.
FT_API void ft_accumulate_in(ft_schedule *s, const char *var);

// Layout ----------------------------------------------------------------------------------------

typedef enum ft_var_split_mode {
  FT_VAR_SPLIT_AUTO,    // pads a local, and makes a view of a parameter
  FT_VAR_SPLIT_RELAXED, // the size may grow, so a parameter is refused
  FT_VAR_SPLIT_FIXED    // the size must stay, so a local that would grow is refused
} ft_var_split_mode;

typedef struct ft_var_split_options {
  int64_t factor; // the length of the inner dimension; or else
  int64_t nparts; // that of the outer one
  ft_var_split_mode mode;
  void *reserved[4];
} ft_var_split_options;

// Makes two dimensions of one: subscript x becomes x / factor and x % factor.
FT_API void ft_var_split(ft_schedule *s, const char *var, int dim, int64_t factor);
FT_API void ft_var_split_with(ft_schedule *s, const char *var, int dim,
                              const ft_var_split_options *options);
// Makes one dimension of `dim` and the next.
FT_API void ft_var_merge(ft_schedule *s, const char *var, int dim);
// Transposes a local: its new dimension k is the old dimension order[k].
FT_API void ft_var_reorder(ft_schedule *s, const char *var, const int *order, int count);
// Adds `factor` times the subscript of dimension `by` to that of `dim`, in a local.
FT_API void ft_var_skew(ft_schedule *s, const char *var, int dim, int by, int64_t factor);
// Moves into the stores of a local the operation, such as a scaling, that all of its loads get.
FT_API void ft_var_absorb(ft_schedule *s, const char *var);
// These drop and add a dimension of length 1.
FT_API void ft_var_squeeze(ft_schedule *s, const char *var, int dim);
FT_API void ft_var_unsqueeze(ft_schedule *s, const char *var, int dim);

// Makes a local hold its values in a type of twice the size: signed integers, or floats.
FT_API void ft_var_widen(ft_schedule *s, const char *var);

// Rounds a dimension of a local up to a multiple (0 for none), and then adds `extra` entries.
FT_API void ft_var_pad(ft_schedule *s, const char *var, int dim, int64_t extra, int64_t multiple);
// Starts a local at a multiple of `bytes`, a power of two up to 4096.
FT_API void ft_var_align(ft_schedule *s, const char *var, int bytes);
// Says where a local lives.
FT_API void ft_set_mem_type(ft_schedule *s, const char *var, ft_mem_type memory);

// The machine -----------------------------------------------------------------------------------

typedef struct ft_prefetch_options {
  int64_t distance; // in trips, or with `rows` in groups of rows; 0 for 1
  // For a loop whose trips each take a piece of several rows. A trip then asks for as many bytes of
  // a later group of rows, in the order of their addresses.
  bool rows;
  void *reserved[4];
} ft_prefetch_options;

// Starts each trip by prefetching the cells of `var` that are used `distance` trips later.
FT_API void ft_prefetch(ft_schedule *s, const char *loop, const char *var, int64_t distance);
FT_API void ft_prefetch_with(ft_schedule *s, const char *loop, const char *var,
                             const ft_prefetch_options *options);
// Makes the statement's stores to `var` bypass the caches; to every parameter, if `var` is null.
FT_API void ft_stream_stores(ft_schedule *s, const char *stmt, const char *var);
// Names the execution context, in a machine model, that runs a statement.
FT_API void ft_set_context(ft_schedule *s, const char *stmt, const char *context);

// What becomes of an operand whose layout BLAS cannot take.
typedef enum ft_matmul_mode {
  FT_MATMUL_KEEP_LAYOUT, // the step is refused
  FT_MATMUL_VAR_REORDER, // a local is transposed
  FT_MATMUL_TRANSPOSE    // it is copied first
} ft_matmul_mode;

typedef struct ft_matmul_options {
  ft_matmul_mode mode;
  void *reserved[4];
} ft_matmul_options;

// Replaces a nest by calls of CBLAS's matrix product, and returns the <MatMul>.
FT_API const char *ft_as_matmul(ft_schedule *s, const char *loop);
FT_API const char *ft_as_matmul_with(ft_schedule *s, const char *loop,
                                     const ft_matmul_options *options);

#endif
