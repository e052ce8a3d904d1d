// Lowering: from a scheduled program to the low form of low.h.
#pragma once

#include "lower/low.h"
#include "target/target.h"

typedef struct {
  bool check_bounds;              // test each subscript against its extent, where that is known
  bool poison;                    // fill locals with a pattern where they are declared
  bool verify;                    // check the tree after each pass, and the low form at the end
  bool serial;                    // start no threads
  bool declines, report_fallback; // as in ft_options
  // Lower `original`, with threads where its source asked for them, and no tests at entry.
  bool baseline;
} LowerOptions;

// A way in which a call can fail.
typedef struct {
  ft_status status;
  Place place;
  const char *reason;
} Failure;

typedef struct {
  Op op;
  Type type;
} MathFunction;

// The functions of CLASS_MATH that take their vector form, with any number of lanes and on scalars.
typedef struct {
  LIST(MathFunction) functions;
  bool exponents_vary; // so that a constant one must get no shortcut
} Approximations;

bool approximates(const Approximations *all, Op op, Type type);

// As C's `assert` words it, without a line break.
enum { FAILURE_MESSAGE_SIZE = 2048 };
void describe_failure(char message[FAILURE_MESSAGE_SIZE], Failure failure, const char *kernel);

// What the entry returns, unless it fails: then it returns 1 + a position in `failures`.
// The scheduled loops return LOW_NEEDS_PLAIN to the entry if they could not start.
enum { LOW_DONE = 0, LOW_FELL_BACK = -1, LOW_NEEDS_PLAIN = -2 };

typedef struct {
  Func *source; // for the C signature
  unsigned fp;
  Approximations approximations;
  LIST(LowFunc *) funcs; // callees before callers; the last is `entry`
  // Returns an FT_I32. Its parameters are those of `source`; then, unless the result is void, a
  // pointer to where it goes.
  LowFunc *entry;
  LIST(Failure) failures;       // if there are none, a call cannot fail
  LIST(Outside *) callees;      // of every LOW_CALL, one for each name; omp_* and cblas_* too
  LIST(Intrinsic *) intrinsics; // of every LOW_INSTRUCTION
  LIST(const Buffer *) globals; // of every LOW_GLOBAL
  bool has_threads, has_blas;
  struct DeviceCode *device; // null unless the target has a card; see device/device.h
} Lowered;

// The result lives in `a`, and refers to the program's nodes.
const Lowered *lower_program(Arena *a, const ft_program *program, const Target *target,
                             LowerOptions options);
