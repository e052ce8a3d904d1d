// Where a kernel's time goes, and why: its loops' memlets, set against the limits of this machine.
// docs/explain.md describes the model.
#ifndef FT_EXPLAIN_H
#define FT_EXPLAIN_H

#include <ft/call.h>
#include <ft/dataflow.h>

// Where data can be. The first FT_CACHE_LEVELS are the caches.
typedef enum ft_level { FT_LEVEL_L1, FT_LEVEL_L2, FT_LEVEL_L3, FT_LEVEL_MEMORY } ft_level;

// The best that some number of threads can do together.
typedef struct ft_roof {
  int threads;
  double ops_per_second; // on floats, with a multiply-add as two; doubles get half
  double bytes_per_second[FT_LEVEL_MEMORY + 1]; // between each level and the core
} ft_roof;

typedef struct ft_roofline {
  ft_roof serial, parallel; // one thread, and as many as OpenMP gives
  void *reserved[4];
} ft_roofline;

// Runs kernels that do nothing else, for about half a second, with memory of four times the last
// cache.
FT_API ft_status ft_roofline_measure(ft_context *ctx, ft_roofline *roofline);

typedef struct ft_explain_options {
  // Arguments to time the kernel on, which also give the sizes. Without them the kernel is not run.
  ft_call *call;
  double seconds; // to spend on timing; 0.2 by default
  // If there is no call: values of integer parameters, as in ft_auto_options. Others are guessed.
  const char *sizes;
  const ft_roofline *roofline; // null to measure it now
  const char *source_file;     // shown on the page; by default, the unscheduled program is
  void *reserved[4];
} ft_explain_options;

typedef struct ft_explanation ft_explanation;

// Explains a kernel, and reports a failure in its context. The result outlives the kernel.
// `options` may be null.
FT_API ft_explanation *ft_explain(ft_kernel *kernel, const ft_explain_options *options);
// Frees the explanation with its reports and strings.
FT_API void ft_explanation_free(ft_explanation *explanation);

typedef enum ft_bottleneck {
  FT_BOTTLENECK_NONE, // it does nothing that is counted
  FT_BOTTLENECK_ARITHMETIC,
  FT_BOTTLENECK_MEMORY
} ft_bottleneck;

// A loop, or the whole kernel, over one call. The explanation owns it; new fields go at the end.
typedef struct ft_loop_report {
  const char *name; // its selector, or the kernel's name
  ft_place place;
  const ft_traffic *traffic;
  bool is_vectorized; // it, or a loop inside or around it
  double ops;         // on floats and on integer data
  // As in `traffic`, but scaled down where the loop around it keeps data in the cache.
  double moved_bytes[FT_CACHE_LEVELS];
  double ops_per_byte; // moved to and from memory; 0 if nothing is
  ft_level fits_in;    // the first that holds its footprint
  ft_bottleneck bottleneck;
  ft_level busiest;                          // the level whose traffic takes longest
  double arithmetic_seconds, memory_seconds; // the least that each could take
  double seconds;                            // measured; NaN if it was not
  double modelled_seconds;                   // what the auto-scheduler's cost model expects
} ft_loop_report;

// The whole kernel is at 0, and then come its loops in source order, but for those inside
// vector loops, unrolled loops and copies. Null past the last.
FT_API const ft_loop_report *ft_explanation_loop(const ft_explanation *explanation, int index);

typedef enum ft_explain_format {
  FT_EXPLAIN_REPORT, // for a terminal
  FT_EXPLAIN_JSON,
  FT_EXPLAIN_HTML, // one page that needs no other file
  FT_EXPLAIN_SVG   // the page's roofline plot
} ft_explain_format;

// Returns the explanation in one of those forms. The explanation owns the string.
FT_API const char *ft_explanation_text(ft_explanation *explanation, ft_explain_format form);

#endif
