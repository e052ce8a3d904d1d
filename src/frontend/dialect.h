// The C that the user's compiler sees: its target, its macros, and the rules that its flags choose.
#pragma once

#include "support/list.h"
#include "target/target.h"

#include <ft/source.h>

typedef struct {
  Target *target;
  StringList flags;       // for clang, but for the CPU's
  StringList defines;     // those among them that define a macro, as NAME or NAME=VALUE
  const char *cpu_flag;   // may be null
  bool is_cpu_named;      // or else it is this machine's
  bool is_char_named;     // its sign does not follow from the target
  bool overflow_wraps;    // -fwrapv
  bool types_may_overlap; // -fno-strict-aliasing, or the kernel has a type that may alias
  bool has_openmp;
  bool has_no_builtins;   // so a standard name that no system header declares is the user's
  bool has_limited_range; // complex products and quotients take no care of infinities
} Dialect;

// Fails for a flag that changes the meaning of C in a way that no kernel can follow.
Dialect dialect_of(Arena *a, const ft_source_options *options);
// Whether the text names a macro that tells the architecture, or one that tells the CPU.
bool names_target_macro(const char *text);
