// Kernels: programs compiled for this machine, ready to call.
#ifndef FT_KERNEL_H
#define FT_KERNEL_H

#include <ft/schedule.h>

typedef struct ft_kernel ft_kernel;

// What came of one call. The strings last as long as the kernel.
typedef struct ft_outcome {
  ft_value result;
  bool used_fallback; // a test at entry failed, as when arguments overlap, so the plain loops ran
  ft_place place;     // after a failure, its statement
  const char *reason; // and what went wrong there
} ft_outcome;

typedef enum ft_effort {
  FT_EFFORT_NORMAL,
  FT_EFFORT_LOW,     // compiles several times sooner, to slow code with the same results
  FT_EFFORT_BASELINE // what a C compiler makes of the unscheduled loops: LLVM's -O3, vectorizers on
} ft_effort;

typedef enum ft_device {
  FT_DEVICE_CPU,
  FT_DEVICE_CUDA,    // an NVIDIA card
  FT_DEVICE_EMULATOR // the card's code, run slowly on the CPU with every access checked
} ft_device;

// How a program is scheduled and compiled. Zero is the default for every field.
typedef struct ft_options {
  ft_schedule_fn *schedule;
  void *user;         // for `schedule` and `on_error`
  const char *script; // the text of a schedule script, which runs before `schedule`
  int verbose;        // 1 prints the final program and its LLVM IR; 2 also that after each step
  unsigned fp;        // FT_FP flags
  // Called when a call through the typed entry fails, which then returns zero. Without it, such a
  // call prints its place and aborts, as `assert` does.
  void (*on_error)(void *user, ft_status status, const ft_outcome *outcome);
  bool check_bounds;    // every subscript is tested, and a bad one fails the call
  bool poison;          // temporaries start as NaNs or odd bits, which shows a read of an unset one
  bool report_fallback; // each call that takes the plain loops says so on standard error
  // For ft_emit, of a kernel with no result. The function then returns an int: 0 if it did its
  // work, and 1 if a test at entry failed or it lacked memory, in which case it has written nothing
  // and the caller runs the loops. It never aborts, and a kernel that could fail later is refused.
  bool declines;
  ft_effort effort;
  // As for ft_target_named. A kernel may be for any CPU whose code this machine can run; another
  // triple is only for ft_emit.
  const char *cpu, *triple;
  // Names of scalar parameters, divided by commas. The first call with each combination of their
  // values schedules and compiles a version in which they are constants, and the kernel keeps it.
  // So `schedule`, and the context's allocator and printers, then run on the caller's thread.
  const char *specialize;
  // A folder in which compiled kernels are kept for later runs, and the most bytes that it may
  // hold, 256 MiB by default. Processes may share it.
  const char *cache_folder;
  uint64_t cache_limit;
  const char *script_name; // the file that messages about `script` name
  // How many threads to plan for; 1 gives serial code, whatever the schedule or a pragma says. The
  // default is the target's cores for ft_compile, and FT_TYPICAL_CORES for ft_emit. How many share
  // a parallel loop when it runs is up to OpenMP.
  int threads;
  ft_device device;
  const char *gpu; // the card to plan for, as for ft_target_with_gpu; not for FT_DEVICE_CPU
  // Debuggers and profilers can tell the source's line for each instruction, and emitted C has
  // `#line`.
  bool line_tables;
  void *reserved[5];
} ft_options;

// Schedules the program as the options say, and compiles it. Where nothing schedules it, loops
// under `#pragma omp parallel for` get threads if that is legal, and otherwise a warning.
// A program that is already scheduled keeps its FT_FP flags; asking for more is an error.
// `options` may be null.
FT_API ft_kernel *ft_compile(ft_program *program, const ft_options *options);
// Frees the kernel and its code.
FT_API void ft_kernel_free(ft_kernel *kernel);

// Calls the kernel. `args` has a value for each parameter, and `outcome` may be null. Many threads
// may call one kernel at once, and no call touches the context.
FT_API ft_status ft_kernel_call(const ft_kernel *kernel, const ft_value *args, ft_outcome *outcome);
// Returns the typed entry, to be cast to the type of the C function; FT_ENTRY does that.
FT_API void (*ft_kernel_entry(const ft_kernel *kernel))(void);

// Returns the context that the kernel belongs to.
FT_API ft_context *ft_kernel_context(const ft_kernel *kernel);
// The scheduled program, which the kernel owns; with `specialize`, the program as it was given.
// After a hit in the disk cache, the first call may run the script, and so uses the context.
FT_API ft_program *ft_kernel_program(ft_kernel *kernel);
// The steps that scheduled it, as a script; empty if there were none.
FT_API const char *ft_kernel_log(ft_kernel *kernel);
// The FT_FP flags that it keeps to.
FT_API unsigned ft_kernel_fp(const ft_kernel *kernel);
// Whether its code came from the disk cache.
FT_API bool ft_kernel_was_cached(const ft_kernel *kernel);
// How many compiled versions it holds: 1, unless it specializes.
FT_API int ft_kernel_version_count(const ft_kernel *kernel);

// Returns the kernel's machine code as bytes, which the kernel owns.
FT_API const void *ft_kernel_image(ft_kernel *kernel, size_t *size);
// Makes a kernel of such bytes in another process on the same machine. `program` is the one that
// they were compiled from, scheduled or not. Only `on_error` and `user` are taken from the options.
// Damaged bytes are refused.
FT_API ft_kernel *ft_kernel_load(ft_program *program, const void *image, size_t size,
                                 const ft_options *options);

#endif
