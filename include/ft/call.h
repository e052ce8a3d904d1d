// Checked calls: arguments as tensors, used where they are and checked against the signature.
//
// A call holds one set of arguments for a program, and can run any kernel that was compiled from it
// under any schedule. It has a context of its own, for its errors and its memory, so each thread
// may make, run and free calls while others do. It must be freed, and before its program is.
#ifndef FT_CALL_H
#define FT_CALL_H

#include <ft/kernel.h>
#include <ft/tensor.h>

typedef struct ft_call ft_call;

// Makes a call with no arguments yet. Returns null if the program is null, or if there is no
// memory.
FT_API ft_call *ft_call_new(const ft_program *program);
// Frees the call and the tensors that it still owns.
FT_API void ft_call_free(ft_call *call);
// Returns the context in which its failures are reported, for ft_error_message and the like.
FT_API ft_context *ft_call_context(const ft_call *call);
// Forgets the arguments and any refusal of one, and frees the tensors that the call made.
FT_API void ft_call_reset(ft_call *call);

// An argument, as the functions below make it.
typedef struct ft_arg {
  int kind;
  ft_value value;
} ft_arg;

// The call copies the description, and borrows the data. A tensor must be contiguous, and have the
// type and the shape that were declared; for a bare pointer, any shape that is long enough will do.
// A scalar parameter takes a tensor of rank 0 too.
FT_API ft_arg ft_arg_tensor(const DLTensor *tensor);
// Does the same for a tensor that the kernel must not write.
FT_API ft_arg ft_arg_read_only(const DLTensor *tensor);
// Gives a signed integer, which must fit the parameter's type.
FT_API ft_arg ft_arg_int(int64_t value);
// Gives an unsigned integer, which must fit the parameter's type.
FT_API ft_arg ft_arg_uint(uint64_t value);
// Gives a floating-point number, which is rounded to the parameter's type.
FT_API ft_arg ft_arg_float(double value);
// A pointer that nothing is known about, and that goes unchecked. It may be null.
FT_API ft_arg ft_arg_pointer(const void *pointer);
// No data, but how many elements to give a bare pointer that the call allocates or generates.
FT_API ft_arg ft_arg_length(int64_t length);

// Gives the parameter with that name its argument. A refusal sticks until the call is reset, so a
// run of these needs no checks. For ft_call_generate, the name may also be that of a struct's
// field, such as "w.n": an integer is then its value, and a length its array's.
FT_API ft_status ft_call_set(ft_call *call, const char *name, ft_arg arg);
// Does the same for the parameter at a position, counted from 0.
FT_API ft_status ft_call_set_at(ft_call *call, int param, ft_arg arg);

// From now on, a run that allocates this output does not first fill it with zeros.
FT_API void ft_call_leave_unset(ft_call *call, int param);

// Infers omitted sizes from shapes, allocates omitted outputs as zeros, checks every argument and
// runs the kernel. The arguments stay for another run. `outcome` may be null.
FT_API ft_status ft_call_run(ft_call *call, const ft_kernel *kernel, ft_outcome *outcome);

// Returns the value that a parameter had in the last run, whether it was given, inferred or made.
FT_API ft_value ft_call_value(const ft_call *call, int param);
// Returns its tensor, or null for a scalar or an unchecked pointer. A tensor that the call
// allocated lasts until its next run.
FT_API const DLTensor *ft_call_tensor(const ft_call *call, int param);
// Hands over a tensor that the call allocated or generated; null for any other.
FT_API DLManagedTensor *ft_call_take(ft_call *call, int param);

// The names of the sizes that are neither given nor inferable, counted from 0; null past the last.
// A size is an integer that extents, loop bounds or subscripts depend on.
FT_API const char *ft_call_missing_size(ft_call *call, int index);

// Whether a parameter is an integer that the extents of an input use, and so may be left out.
FT_API bool ft_call_is_input_size(const ft_call *call, int param);

// What follows compiles variants of the program. If that names outside functions or globals, they
// are looked up in the program's context, which no other thread may then be using.

typedef struct ft_generate_options {
  uint64_t seed;
  bool zero_outputs; // an array that the kernel only stores or adds to starts as zeros
  void *reserved[4];
} ft_generate_options;

// Makes up every argument that is still missing, but for sizes. The same seed gives the same data
// on every machine. Arrays that subscripts or loop bounds depend on get values that stay within
// bounds, which a checked trial run confirms. `options` may be null.
FT_API ft_status ft_call_generate(ft_call *call, const ft_generate_options *options);

typedef struct ft_agreement {
  int64_t compared;   // elements of the outputs, and the result
  int64_t different;  // those that agree, but not bit for bit
  int64_t not_finite; // those that are NaN or infinite in both, and so show little
  int64_t sensitive;  // those that agree only once the rounding error has been measured
  double worst;       // the largest error over its allowance
  bool used_fallback; // the kernel ran its unscheduled loops, so the schedule went untested
  // Elements that differ outright, where rounding alone could do that. They are neither shown to be
  // right nor wrong; FT_FP_STRICT decides them.
  int64_t unverified;
  void *reserved[4];
} ft_agreement;

// Runs the unscheduled loops, with strict arithmetic and every subscript and assumption checked,
// and then the kernel, and compares what they leave. The arguments end as they began. The status is
// FT_MISMATCH if they disagree, and FT_OUT_OF_BOUNDS if the loops leave a declared extent or a
// tensor. It is FT_UNPROVED if the loops differ from run to run. docs/calls.md gives the tolerance.
// `agreement` may be null.
FT_API ft_status ft_call_verify(ft_call *call, ft_kernel *kernel, ft_agreement *agreement);

#endif
