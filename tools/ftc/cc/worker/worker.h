// The half of ftc cc that uses the library. It runs in a process of its own for each source.
#pragma once

#include "../cc.h"

#include <ft/ft.h>

// toolchain.c: what the compiler and its flags allow.

typedef struct {
  const char *obstacle; // why no kernel can stand in for its code; else null
  const char *triple, *cpu;
  Words language;              // the flags that say what the text means
  unsigned fp;                 // FT_FP flags
  bool fuses_only_expressions; // and no product with a sum in a later statement
  bool keeps_errno;
  bool allows_interposition; // so a function that the file exports may not be inlined
  bool is_clang, is_for_library, has_debug_info;
  int threads;
} Toolchain;

Toolchain probe_toolchain(const Build *build, ft_context *ctx);

// plan.c

typedef struct NestPlan {
  const ft_loop_region *region;
  const char *name; // of its kernel
  const ft_outline *outline;
  const char *reason; // why it is left; null if it is taken
  bool is_warning;    // that reason is the user's mistake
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
const char *openmp_forwarders(Words names);
