// The inside of a checked call. Everything here is in the call's own context, and only reads the
// program.
#pragma once

#include "analysis/entry.h"
#include "runtime/tensor.h"

#include <ft/timing.h>

typedef enum {
  FROM_NOWHERE,
  FROM_CALLER, // or generated: it stays from run to run
  FROM_CALL    // inferred or allocated for one run
} Origin;

// What a parameter has been given.
typedef struct {
  const Param *param;
  bool is_read, is_written;
  bool may_be_unset; // when a run allocates it
  Origin origin;
  bool is_blank;     // a pointer that is about to be allocated: not null, but with no memory yet
  int inferred_from; // the parameter whose shape gave this size
  int64_t bytes;     // behind a pointer; -1 for an unchecked one
  int64_t length;    // of ft_arg_length; else -1
  DLTensor tensor;
  int64_t shape[MAX_TENSOR_RANK];
  DLManagedTensor *owned;
} Argument;

// The elements of a buffer that a call accesses, counted from its base.
typedef struct {
  bool is_known;
  int64_t begin, end;
} Reach;

// What a call knows about a buffer.
typedef struct {
  const Buffer *buffer;
  int param; // that points straight at it; -1 for a global, or behind a pointer in a struct
  bool is_read, is_written;
  bool describes_others; // the entry reads it, before any subscript is checked
  const char *name;      // for people: "x", or for a field "w.scale"
  // Made on first use: its range, the buffers that must be there to find that, and the compiled
  // scan of index arrays, if it takes one.
  const BufferRange *range;
  IntList range_needs;
  ft_kernel *scanner;
  bool is_checked; // in this run
  // For generating a field: what the caller asked for, and the array that a pointer field got.
  bool has_value;
  int64_t value, length;
  DLManagedTensor *owned;
  int64_t row_bytes; // of the rows that were made up for a table, which follow one another
} Array;

struct ft_call {
  ft_context *ctx;
  Arena *arena;
  const ft_program *program;
  Func *func;          // unscheduled
  Argument *arguments; // for each parameter
  Value *values;       // likewise
  Array *arrays;       // for each buffer
  const struct Roles *roles;
  int64_t *rehearsed; // the scalars and lengths with which the kernel last stayed inside
  ft_status refusal;  // of an argument
  bool is_for_card;   // in this run
};

// call.c

Array *call_array(const ft_call *call, Var *var); // null unless it is a buffer
// Frees what was made up for a pointer that is no parameter.
void call_disown(ft_call *call, Array *array);
void call_forget(ft_call *call, int param);
// Ranges may test a pointer for null, so one that is yet to be allocated must be something else.
void call_leave_blank(ft_call *call, int param);
// Gives a pointer parameter a new tensor of zeros.
void call_allocate(ft_call *call, int param, int rank, const int64_t *shape, Origin origin);
// Forgets what the last run inferred and allocated, and infers sizes again.
void call_begin(ft_call *call);
// Fails unless the kernel has this call's signature.
void call_require_kernel(const ft_call *call, const ft_kernel *kernel);
// Runs any kernel on `values`, and fails if it does.
ft_outcome call_invoke(ft_call *call, const ft_kernel *kernel, const Value *values);

// cards.c

// Whether the host may read the array. In a run on a card, that is only known of tensors.
bool call_can_read(const ft_call *call, const Array *array);
// Fails if some tensor is on a card.
void call_require_host(const ft_call *call);
// As ft_kernel_call, and a kernel for a GPU is told the tensors' sizes.
ft_status call_kernel(const ft_call *call, const ft_kernel *kernel, const Value *values,
                      ft_outcome *outcome);

// sizes.c

// False if the value is undefined, or needs an argument that is not there yet.
bool call_evaluate(const ft_call *call, Expr *e, Value *value);
// Fails in those cases. Null is 0.
int64_t call_integer(const ft_call *call, Expr *e);
void call_infer_sizes(ft_call *call);

typedef struct {
  char *base;    // null if there is none yet
  int64_t bytes; // -1 if unknown
} Memory;
Memory call_memory(const ft_call *call, const Array *array);
// Where a load reads, or null if that cannot be told yet or is outside its memory.
void *call_address(const ft_call *call, Expr *load);
// Of what a pointer parameter points at: a number or a struct.
size_t param_element_size(const Param *param);
// A given tensor's extent, as the declaration counts it; -1 where its shape says nothing of that.
int64_t argument_extent(const Argument *argument, int d);

// ranges.c

// Fills in `range` and `range_needs`.
void call_analyze_range(ft_call *call, Array *array);
Reach call_reach(ft_call *call, Array *array);

// trial_run.c

// Whether the unscheduled loops, tried out under bounds checks, keep inside this call's tensors.
bool call_stays_inside(ft_call *call);

// checks.c

// All that ft_call_run does before it runs.
void call_prepare_for(ft_call *call, const ft_kernel *kernel);
// Likewise, for work that reads the tensors on the host.
void call_prepare(ft_call *call);
// Fails unless the tensors given have the declared ranks, without which they tell no sizes.
void call_check_ranks(const ft_call *call);
// The shape for a pointer parameter that was not given. Returns the rank.
int call_shape_for(ft_call *call, int param, int64_t *shape);

// work.c

ft_work call_count(ft_call *call); // of a prepared call

// derived_programs.c: programs made from the call's own, and compiled in its context.

// Each is freed with `a`, unless that is the call's arena, whose context frees it.
ft_kernel *variant_compile(ft_call *call, Arena *a, ft_program variant, const ft_options *options);
// A copy of the kernel's signature, with no result and a last parameter: an array of FT_I64.
struct Func *variant_with_output(Arena *a, Func *f, int length, Var **output);
// Runs such a variant.
void variant_run(ft_call *call, const ft_kernel *kernel, int64_t *output);
// The unscheduled loops: serial, in strict arithmetic, and failing at a false assumption or at an
// access outside a declared extent or this call's tensors. With `fuel`, also after that many trips
// of <While> loops.
ft_kernel *variant_reference(ft_call *call, Arena *a, int64_t fuel);
// Runs the reference. If that fails, the message says what the source or the arguments are guilty
// of.
Value variant_run_reference(ft_call *call, const ft_kernel *reference);
// Compiles and runs the reference, and puts back what it wrote.
void variant_rehearse(ft_call *call, int64_t fuel);
