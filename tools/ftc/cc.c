// The help of ftc cc. The launcher runs the command itself; see cc/cc.h.
#include "ftc.h"

static int refuse_misplaced(Invocation *in) {
  bad_usage(in, "the options of `ftc cc` come before the compiler");
}

Command cc_command = {
    .name = "cc",
    .summary = "run a C compiler, and make the loop nests of its sources faster",
    .operands = {"COMPILER", "[ARGUMENT...]"},
    .description =
        "Stands before GCC or Clang, as in `make CC=\"ftc cc gcc\"`. It compiles the loop\n"
        "nests that it can clearly improve, within the compiler's own flags, and leaves\n"
        "all else to the compiler. These options come before the compiler.",
    .options = {OPTIONS(
        {"--report", 0, NULL, "say what was done with each nest, or why not"},
        {"--json", 0, "FILE", "add that to a file, as a line for each source"},
        {"--threads", 0, "N", "plan for so many threads, even without -fopenmp"},
        {"--record", 0, "DIR", "make a program that notes its nests' sizes there"},
        {"--use", 0, "DIR", "plan for those sizes, and keep what is timed to be faster"},
        {"--all", 0, NULL, "take every nest that can be taken, to test them"},
        {"--budget", 0, "SECONDS", "of CPU time for one source; 60 by default"})},
    .run = refuse_misplaced};
