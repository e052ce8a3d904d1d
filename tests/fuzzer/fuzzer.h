// The schedule fuzzer. A supervisor runs workers in processes of their own. A worker makes a
// kernel, grows chains of random steps on it, and judges each against the interpreter on the
// original.
#pragma once

#include "harness/trial.h"
#include "support/text.h"

#include <ft/ft.h>
#include <time.h>

enum {
  MAX_CHAIN_STEPS = 12,
  CHAINS_PER_KERNEL = 10,
  MAX_PRIMITIVES = 128,
  MAX_CASE_TEXT = 1 << 15
};

typedef enum { BACKEND_JIT, BACKEND_OBJECT, BACKEND_C, BACKEND_EMULATOR } Backend;

typedef enum {
  FAULT_NONE,
  FAULT_CRASH,
  FAULT_HANG,
  FAULT_INTERNAL,    // a step or the compiler failed where it must not
  FAULT_REWRITE,     // the scheduled program, interpreted, differs from the original
  FAULT_CODE,        // the compiled kernel does
  FAULT_RACE,        // two trips of a parallel loop touch one cell
  FAULT_FALLBACK,    // disjoint arguments took the overlap fallback
  FAULT_FALSE_CLASH, // a step was called illegal for a clash that does not happen
  FAULT_REPLAY       // the log does not give the same program
} Fault;

// All that is needed to judge one chain again.
typedef struct {
  char source[MAX_CASE_TEXT], script[MAX_CASE_TEXT];
  uint64_t seed; // of the arguments
  unsigned fp;
  Backend backend;
  ft_effort effort;
  char cpu[32]; // that the steps and the code are for; empty for this machine
  bool check_bounds;
} Subject;

typedef struct {
  long accepted, illegal, unproved, other;
} Tally;

// Memory that a worker shares with the supervisor, so that it survives a crash.
typedef struct {
  Subject subject; // what the worker is at
  Fault fault;
  char detail[8192];
  bool is_verbose; // refusals, the scheduled program and the fault are printed
  long kernel;     // the number of the one in hand
  long chains, steps, runs, clashes_shown, clashes_unreached;
  long launching_chains; // those with a loop that is bound to a GPU's blocks or threads
  Tally tallies[MAX_PRIMITIVES];
} Record;

// judge.c ---------------------------------------------------------------------------------------

typedef struct {
  Trial *start, *expected, *work;
  bool may_fall_back; // two arrays overlap, or the rows of a flat one do
} Sample;

typedef struct {
  Arena *arena;
  Record *record;
  ft_program *original;
  LIST(Sample) samples;
} Judge;

// Notes the fault and ends the process.
_Noreturn void convict(Record *record, Fault fault, const char *format, ...) PRINTF(3, 4);
// For the record's subject. False if it does not parse, or is undefined for all arguments tried.
bool judge_open(Judge *judge, Arena *a, Record *record);
// An empty schedule of the original, with the subject's settings.
ft_schedule *judge_schedule(Judge *judge);
// Applies a line of script, and checks the refusal if there is one. That is then cleared.
ft_status judge_step(Judge *judge, ft_schedule *s, const char *line);
void judge_result(Judge *judge, ft_schedule *s);
void judge_replay(Judge *judge, ft_schedule *s);
// All of these, on the record's subject. Steps that are refused are passed over.
void judge_subject(Record *record);

// clash.c: runs the clash that a refusal reports.
void judge_clash(Judge *judge, ft_schedule *s);

// race.c: describes a race that the program would have on these arguments, or returns null.
const char *find_race(Arena *a, const ft_program *program, const ft_target *target, Trial *trial);

// backend.c -------------------------------------------------------------------------------------

typedef struct {
  ft_kernel *kernel;
  void *library; // of an emitted file
} Compiled;

const ft_target *subject_target(ft_context *ctx, const Subject *subject);
// It lasts as long as the arena.
Compiled compile_subject(Arena *a, Record *record, ft_program *program);

// steps.c: a random line of script for a row of the step table, or null if nothing suits it.
const char *random_step(Arena *a, Random *random, Func *f, const ft_step *step, bool for_gpu);
// Hints for the automatic steps, which need not be the sizes that the kernel is run at.
const char *random_sizes(Arena *a, Random *random, Func *f);
// gpu.c: a few lines that bind loops, or use shared memory; or null.
const char *random_gpu_steps(Arena *a, Random *random, Func *f);
const char *random_product_tiles(Arena *a, Random *random, Func *f);

// shapes.c: a kernel of a kind that people write, which random ones seldom are.
typedef struct {
  const char *suited; // a step that it gives a chance to
  const char *source;
} Shape;

Shape classic_kernel(Random *random);
// idioms.c: likewise, with narrow types, structs, searches and so on.
Shape idiom_kernel(Random *random);
// narrow.c: likewise, with sums of bytes and of 16-bit floats.
Shape narrow_kernel(Random *random);

// worker.c --------------------------------------------------------------------------------------

typedef struct {
  uint64_t seed;
  long chains;
  time_t deadline;
  Backend backend;
  const char *favoured;    // a step to draw half of the time, or null
  bool ends_when_accepted; // the favoured step, for which suitable kernels are drawn
} Plan;

// Goes on from the record's kernel until the plan's chains are done.
void work(Record *record, const Plan *plan);
// Runs `job` in a process of its own, and returns the fault that it ends with.
Fault isolate(Record *record, void (*job)(Record *record, const Plan *plan), const Plan *plan);

// shrink.c: makes the record's subject as small as it can be and still have its fault.
void shrink(Record *record);
