// The inside of a schedule, for the files that apply and log steps.
#pragma once

#include "schedule/choice.h"
#include "schedule/step.h"

// Freeing a schedule recurses through its versions.
enum { MAX_SCHEDULE_STEPS = 4096 };

// What a schedule and its forks have in common.
typedef struct Lineage {
  Func *original;
  const char *script; // the steps that led to the first version; may be null
  Arena *arena;
  struct Testability *testability; // of the original; null until a step asks
  bool is_testable; // the entry can find the range of every buffer that it must compare
  Chooser *choose;
  void *chooser_data;
  const struct Verdict *verdict; // on the forks of the first version; kept only for a chooser
} Lineage;

// The program after some step. Its arena holds that of the version before.
typedef const struct Version {
  Arena *arena;
  Func *func;
  const struct Version *previous;
  const char *line; // of the log; null in the first version
  int steps;
} Version;

typedef struct {
  Version *version;
  bool was_refused;
} Savepoint;

struct ft_schedule {
  ft_context *ctx;
  Arena *arena;
  ft_schedule_options options;
  Lineage *lineage;
  Version *version; // the schedule has one reference to its arena
  LIST(Savepoint) savepoints;
  bool is_automatic;    // while a step is running that picks others
  int lost_savepoints;  // begun after memory ran out
  StringList selectors; // by ID
  Arena *texts;         // holds the next two, until the version changes
  const char *log, *text;
  Arena *evidence; // holds the clash
  const struct Clash *clash;
  Error refusal;
};

// Takes over one reference to the version's arena.
void schedule_set_version(ft_schedule *s, Version *version);

// For strings that last until the version changes.
Arena *schedule_texts(ft_schedule *s);

// log.c
// The call as a script spells it. `operands` are those that `f` gave, or null if some are not
// found.
const char *spell_call(Arena *a, Func *f, const StepCall *call, const Operand *operands);
// The operands that were given by ID, and have no name but a derived label.
StmtList unnamed_operands(Step *step, const StepCall *call);
// Labels one of them, and returns the line of the log that does so.
const char *label_operand(Step *step, const StepCall *call, Stmt *s);
// Labels the step's results, and returns what goes before the call in the log.
const char *label_results(Step *step, const StepCall *call);

// label.c
void step_label(Step *step, int id, const char *label);
