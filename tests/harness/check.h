// Checks a schedule by running it. The kernel is C text and the schedule is a script.
//
// A run takes random data, in arrays that end at a guard page. Integer parameters take awkward
// sizes (0, 1, around powers of two, primes); those for which the original is undefined are passed
// over. The reference is the interpreter on the original; against it go the interpreter on the
// scheduled program, and the compiled kernel, which must not take its fallback.
#pragma once

#include <criterion/criterion.h>
#include <ft/ft.h>

#define SOURCE(...) #__VA_ARGS__

typedef struct {
  const char *source, *script; // the script may be null
  const char *sizes;           // such as "n=5 m=33; n=64 m=1", run as well as the awkward ones
  unsigned fp;
  const char *shows; // text that the scheduled program must contain
  // With a card, such as "sm_80", the kernel runs in the emulator, and ptxas assembles it.
  const char *gpu;
  const char *ptx, *lacks; // text that its PTX must contain, and must not
  bool is_slow;            // so only `sizes` are run
} Case;

// CHECK(source, script, .fp = FT_FP_STRICT)
#define CHECK(...) check_case((Case){__VA_ARGS__}, __FILE__, __LINE__)
// The last line of the script is refused with this status, in a message that contains `words`, and
// the program is then as the steps before it left it.
#define CHECK_REFUSED(status, words, ...)                                                          \
  check_refused(status, words, (Case){__VA_ARGS__}, __FILE__, __LINE__)

void check_case(Case c, const char *file, int line);
void check_refused(ft_status status, const char *words, Case c, const char *file, int line);
// Runs any program, scheduled or not, as CHECK does.
void check_program(ft_program *program, const char *sizes);
void check_program_on(const char *gpu, ft_program *program, const char *sizes);
