// The differential fuzzer: random C text, compiled by Finetile and by gcc -O0. It uses only the
// public API, so it shares no belief about C with the library. docs/fuzzing.md describes it.
#ifndef DIFFERENTIAL_H
#define DIFFERENTIAL_H

#include <ft/ft.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

// support.c ---------------------------------------------------------------------------------------

typedef struct {
  uint64_t state;
} Random;

uint64_t scramble(uint64_t a, uint64_t b);
int between(Random *r, int low, int high);
bool chance(Random *r, int percent);
#define PICK(r, ...)                                                                               \
  ((const char *[]){__VA_ARGS__})[between(r, 0, COUNT_OF(((const char *[]){__VA_ARGS__})) - 1)]

// The strings that these return last until forget_strings.
const char *format(const char *form, ...) __attribute__((format(printf, 1, 2)));
const char *replace(const char *text, const char *old, const char *new);
void forget_strings(void);

_Noreturn void give_up(const char *why);
// Runs a shell command, and gives up if it fails.
void run_command(const char *command);
// Zeroed memory that forked processes share.
void *shared_memory(size_t size);

// case.c ------------------------------------------------------------------------------------------

typedef enum { ROUTE_JIT, ROUTE_OBJECT, ROUTE_C, ROUTE_EMULATOR } Route;

// A kernel, the function that calls it, and how it is compiled.
typedef struct {
  char name[48]; // of the kernel; its caller is drive_NAME
  uint64_t seed; // for the arguments, and for steps that are still to be drawn
  unsigned route, fp, effort, threads;
  char cpu[32];
  char flag[32];       // for both compilers
  char steps[4096];    // one in a line; those that are refused are passed over
  int steps_to_draw;   // and to add to `steps`, once the kernel has been parsed
  char last_step[256]; // to add after them
  char source[32768];  // with the caller under #ifdef DRIVER
} Case;

void save_case(const Case *c, const char *path);
void load_case(Case *c, const char *path);

// kernel.c ----------------------------------------------------------------------------------------

typedef struct {
  const char *only;    // a construct that is in every kernel, or null
  const char *without; // names of constructs, array forms and loop spellings, between commas
  bool is_timed;       // plans are automatic, and for the sizes at which they will be timed
  bool is_for_gpu;     // plans are for a GPU, and run on the emulator
} Taste;

void draw_case(Case *c, uint64_t seed, long number, const Taste *taste);
bool is_construct(const char *name);

// steps.c -----------------------------------------------------------------------------------------

// Applies the case's steps and draws the rest. Returns the schedule, whose status is FT_OK unless a
// step failed in a way that no step may.
ft_schedule *schedule_case(Case *c, ft_program *program);

// calls.c -----------------------------------------------------------------------------------------

typedef void Kernel(void);
typedef void Driver(Kernel *kernel);

// What a caller may use, as C.
extern const char driver_prelude[];

typedef enum { SIZES_SMALL, SIZES_LARGE, SIZES_TIMED } Scale;

// The size at which a nest of so many loops is timed.
int timed_size(int depth);
// Calls gcc's kernel on the arguments that the seed gives, and remembers the results. False if the
// call is undefined or too long, or if it rounds and the kernel is free to round otherwise.
bool call_reference(Driver *drive, Kernel *reference, uint64_t seed, Scale scale, const Case *c);
// Calls a kernel on the same arguments. Returns the first difference, or null.
const char *call_again(Driver *drive, Kernel *kernel);
// Of the latest call: its numbers and overlaps in words, and the processor time that it took.
const char *describe_call(void);
double seconds_of_call(void);

// judge.c -----------------------------------------------------------------------------------------

typedef enum { AGREES, REFUSED, WRONG, FAILS, SLOW, CRASHES, HANGS } Verdict;

// Shared between the supervisor and its workers.
typedef struct {
  int current; // the case that is being judged
  Verdict verdict;
  char stage[512], detail[2048];
  long agreed[4], refused, never_defined; // kernels; those that agreed, by route
  long calls, discarded;
} Progress;

typedef struct {
  const char *folder; // for temporary files
  bool is_timed, is_verbose, shows_refusals;
  Progress *progress;
} Court;

// Has gcc compile the cases, which have one flag. Returns the path of the library.
const char *build_references(const Court *court, const Case *cases, int count);
// Judges the cases from progress->current on, and stops at the first fault.
Verdict judge_here(const Court *court, const char *references, Case *cases, int count);
// The same in a new process, so that a crash or a hang is a verdict too.
Verdict judge_apart(const Court *court, const char *references, Case *cases, int count);

// shrink.c ----------------------------------------------------------------------------------------

// Deletes the constructs and the steps that the verdict does not need.
void shrink(const Court *court, Case *c, Verdict verdict);

#endif
