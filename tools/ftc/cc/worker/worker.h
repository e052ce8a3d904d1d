// The half of ftc cc that uses the library. It runs in a process of its own for each source.
#pragma once

#include "../cc.h"

#include <ft/ft.h>

// For the declarations that we add to a source. Their names start with `__ft_`, and end up local.
#define HIDDEN "__attribute__((__visibility__(\"hidden\")))"

// toolchain.c: what the compiler and its flags allow.

typedef struct {
  const char *obstacle; // why no kernel can stand in for its code; else null
  const char *triple, *cpu;
  Words language;              // the flags that say what the text means
  unsigned fp;                 // FT_FP flags
  bool fuses_only_expressions; // and no product with a sum in a later statement
  bool keeps_errno;
  bool allows_interposition; // so another library may replace a function that the file exports
  bool is_clang, is_for_library, has_debug_info;
  int threads;
} Toolchain;

Toolchain probe_toolchain(const Build *build, ft_context *ctx);

// A set of values that a nest's sizes had in a recorded run.
typedef struct {
  const json_t *sizes; // an object
  double calls, seconds;
  double gain; // 0 unless it has been timed
} Shape;

enum { MAX_SHAPES = 16 };
#define LEAST_TIMED_GAIN 1.05

typedef struct {
  const char *problem;      // why there is no record to go by; else null
  Shape shapes[MAX_SHAPES]; // those that took the most time come first
  int count;
} Record;

// plan.c

typedef struct NestPlan {
  const ft_loop_region *region;
  const char *name; // of its kernel
  const ft_outline *outline;
  const char *code;     // its text
  int ordinal;          // among the regions of its function
  const Record *record; // under --use; it may be that of a region around it
  const char *reason;   // why it is left; null if it is taken
  bool is_warning;      // that reason is the user's mistake
  // Once it has been scheduled:
  const char *sizes, *script;
  double gain;
  bool is_measured;
  const char *guard;  // a condition in C, under which it pays
  const char *object; // a temporary file
  struct NestPlan *next;
} NestPlan;

typedef struct {
  const Build *build;
  const Source *source;
  ft_context *ctx;
  const char *text; // preprocessed
  ft_unit *unit;
  const Toolchain *toolchain;
  NestPlan *nests; // in source order; those that are taken do not overlap
} SourcePlan;

void plan_nests(SourcePlan *plan);

// guard.c: the condition under which the schedule is expected to pay.
const char *guard_for(const NestPlan *nest, ft_schedule *s, ft_auto_options options);

// The same, but true for the shapes at which it was timed to be faster, and false for the others.
const char *guard_with_timings(const NestPlan *nest, const Record *timed);

// profile.c

// The start of the path of the nest's files in a profile's folder.
const char *profile_stem(const SourcePlan *plan, const NestPlan *nest, const char *folder);
// The members that open each of its lines there, after the brace.
const char *profile_heading(const NestPlan *nest);
const Record *read_record(const SourcePlan *plan, const NestPlan *nest);
// The value that the shape gives one of the nest's sizes; false if it gives none.
bool shape_value(const Shape *shape, const char *name, long long *value);
const char *shape_text(const NestPlan *nest, const Shape *shape); // "m=64 n=8"
// An earlier timing of the same thing, or 0; and a new one for later builds.
double kept_timing(const SourcePlan *plan, const NestPlan *nest, uint64_t key);
void keep_timing(const SourcePlan *plan, const NestPlan *nest, uint64_t key, double gain);
uint64_t add_to_hash(uint64_t hash, const void *bytes, size_t size);

// record.c: the code of a build with --record.

const char *recording_before(const NestPlan *nest);
const char *recording_after(const NestPlan *nest);
const char *recorder(const SourcePlan *plan);

// race.c: the nest's record, with gains for the shapes that matter and that could be timed.
Record race_compiler(const SourcePlan *plan, const NestPlan *nest, const ft_program *program);

// assemble.c: makes "merged.o" of the nests that are taken, leaving any that might not link.
// Returns why it could not, or null.
const char *assemble(SourcePlan *plan);

// symbols.c

Words undefined_symbols(const char *object);
bool is_openmp_symbol(const char *name);
// The first symbol that a kernel needs and that the project's link line may lack; else null. `own`
// are those that the source's own code needs.
const char *missing_symbol(SourcePlan *plan, Words needed, Words own);
// C that defines these functions of OpenMP by finding them when the program runs.
const char *openmp_forwarders(Words names, const char *triple);
