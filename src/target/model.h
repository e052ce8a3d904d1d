// A machine model as plain data. Parts refer to each other by position in these lists.
#pragma once

#include "support/text.h"

#include <ft/machine.h>

enum { MAX_MACHINE_BYTES = 1 << 20, MAX_MACHINE_PARTS = 64, MAX_BANKS = 64, MAX_DELAY = 4096 };

// For modulo scheduling: functional units, and the types of operation that use them.
typedef struct {
  const char *name;
  int capacity;
} MachineUnit;

// One of the unit, in the cycle that is `offset` after the operation starts.
typedef struct {
  int unit, offset;
} UnitUse;

typedef struct {
  StringList types; // "*" stands for any that no class names
  int delay;        // until its users may start,
  int distance;     // this many iterations later
  LIST(UnitUse) uses;
} OperationClass;

// For timelines: contexts run one operation at a time, and compute on engines that they may share.
typedef enum { WORK_ELEMENTWISE, WORK_CONTRACTION, WORK_KINDS } WorkKind;

typedef struct {
  const char *name;
  WorkKind runs;
  int64_t operations_per_cycle;
} MachineEngine;

typedef struct {
  const char *name;
  IntList engines; // none if it only moves data
} MachineContext;

// Byte x is on bank x / word % count. Fewer than `limit` successive accesses may be queued on one,
// or the context `starves` would wait too long.
typedef struct {
  int count; // 0 if the tier has no banks
  int word, limit, starves;
} MachineBanks;

typedef struct {
  const char *name;
  int64_t bytes;
  bool compute; // whether engines can reach it
  // Allocations are aligned to a unit. A transfer pays for whole units, and this many times over
  // for one of which it needs only part.
  int64_t unit, partial_read, partial_write;
  MachineBanks banks;
} MachineTier;

typedef struct {
  int from, to;
  IntList contexts; // that may drive it; the first is the default
  int64_t startup, bytes_per_cycle;
} MachinePath;

struct ft_machine {
  Arena *arena;
  const char *name, *json;
  bool is_shipped;
  LIST(MachineUnit) units;
  LIST(OperationClass) classes;
  LIST(MachineEngine) engines;
  LIST(MachineContext) contexts; // in order of priority at a bank
  LIST(MachineTier) tiers;
  LIST(MachinePath) paths;
  int argument_tier, local_tier; // where memory is that names no tier
};
typedef const struct ft_machine Machine;

// The model lives in `a`.
ft_machine *machine_parse(Arena *a, const char *json, const char *file);
ft_machine *machine_shipped(Arena *a, const char *name); // null if there is none of that name

StringList machine_context_names(Arena *a, Machine *m);
StringList machine_tier_names(Arena *a, Machine *m);
// These give null if there is none.
const OperationClass *machine_class(Machine *m, const char *type);
const MachinePath *machine_path(Machine *m, int from, int to);
