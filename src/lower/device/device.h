// The low form of a kernel that runs on a GPU.
//
// The module's `funcs` are the host's side. They test the arguments, run the loops that lie around
// launches, and reach the card only through the four calls at the end of this file. They never load
// or store through a buffer's pointer, which is an address on the device. The entry's pointer to
// its result is the host's.
//
// The module's `device` holds what runs on the card. That is ordinary low form, and LOW_DEVICE for
// all that a CPU lacks. It has no LOW_CALL, LOW_INSTRUCTION, LOW_ALLOCATE, LOW_FREE, LOW_PREFETCH,
// LOW_FENCE or LOW_PARALLEL, and no streaming store.
// - A pointer is a plain address: in the device's memory, in the block's shared memory, in the
//   thread's own LOW_STACK, or in a LOW_GLOBAL, which always has `data`.
// - An access must be aligned as its `alignment` says, and otherwise for one element.
// - LOW_FETCH_ADD also takes floats. For FT_F32 it takes a subnormal operand or result for 0.
// - Atomics order nothing; only barriers do.
// - Of the operators of CLASS_MATH it has only those for which math_routine_name is not null, and
//   it has no FDIM, FMOD, REMAINDER, NEXTAFTER or LOGB. The others are LOW_INVOKEs of `routines`.
#pragma once

#include "lower/low.h"

// A LOW_DEVICE has one of these in `device.op`, and some use `device.number`. It is the whole value
// of a LOW_LET, or of a LOW_EVAL if it gives nothing.
//
// A block's threads are numbered with x running fastest, and each 32 in a row are a warp. The
// operations of a warp are reached by all 32 of its lanes together.
typedef enum {
  // Gives, as FT_I64, the place of this block or thread along the ft_parallel_scope `number`.
  DEVICE_INDEX,
  // Gives the start of the block's shared memory, which is aligned to 128 bytes and is not set.
  DEVICE_SHARED,
  // Waits until every thread of the block has come to this very barrier. What they wrote before
  // it, all can read after it.
  DEVICE_BARRIER,

  // Of a warp. (value, lane): the FT_U32 `value` of the lane with that FT_I32 number.
  DEVICE_SHUFFLE,
  // Of a warp: `ldmatrix`. (pointer): reads as many 8x8 matrices of 16-bit cells from shared memory
  // as its FT_U32 result has lanes, which is 1, 2 or 4. Row i of matrix r is the 16 aligned bytes
  // at
  // the pointer of lane 8r + i; other lanes' pointers are not used. Element r of lane l holds the
  // cells [l/4][2*(l%4)] and, in its high half, [l/4][2*(l%4) + 1]. If `number` is 1, it holds
  // [2*(l%4)][l/4] and [2*(l%4) + 1][l/4].
  DEVICE_LOAD_MATRICES,
  // Of a warp: `mma`. (a, b, c): gives A B + C, where A is 16 x 8p, B is 8p x 8, and `number` is
  // the
  // Type of their cells, p of which fill 32 bits: FT_F16, FT_BF16, FT_I8, FT_U8, or FT_F32 for
  // tf32,
  // whose low 13 bits are ignored. `a` is 4 FT_U32 and `b` is 2. `c` and the result are 4 FT_F32,
  // or FT_I32 for bytes. In lane l, with e counting the cells of an element from its low bits:
  //     a[r] holds A[l/4 + 8*(r%2)][(l%4 + 4*(r/2))*p + e]
  //     b[r] holds B[(l%4 + 4*r)*p + e][l/4]
  //     c[r] is    C[l/4 + 8*(r/2)][2*(l%4) + r%2]
  // If A's bytes are signed and B's are not, or the reverse, `number` adds OTHER_TYPE times B's.
  DEVICE_MULTIPLY,

  // `cp.async`. (to, from, is_inside): starts to copy `number` bytes, which is 4, 8 or 16, from the
  // device's memory to shared memory. Both pointers are aligned to that. If the FT_BOOL is false,
  // it writes zeros, and `from` may be any address. Nobody may touch the bytes at `to` until this
  // thread has awaited the copy, and other threads only after a barrier that follows that.
  DEVICE_COPY,
  // Makes a group, which may be empty, of the copies that this thread started since the last one.
  DEVICE_COMMIT,
  // Waits until all of this thread's groups have landed, but for the latest `number`.
  DEVICE_AWAIT,
} DeviceOp;
enum { OTHER_TYPE = 256 };

// What one launch runs. Each thread calls `func`, which returns nothing. Its parameters are scalars
// and pointers to the device's memory, and none is FT_BOOL or a 16-bit float.
typedef const struct {
  LowFunc *func;    // its name is the kernel's symbol in the PTX
  int threads[3];   // of a block, along x, y and z
  int shared_bytes; // dynamic shared memory; past 48 KB the driver must be asked for it
  // The last parameter points at an FT_I32 that is 0 at first. A thread that fails sets it and
  // returns at once. From then on the others may read what it never wrote, and no barrier or
  // operation of a warp waits for it.
  bool can_fail;
} DeviceKernel;

typedef struct DeviceCode {
  LIST(DeviceKernel *) kernels;
  LIST(LowFunc *) routines; // that the kernels invoke; callees come before their callers
} DeviceCode;

// The LOW_CALLs by which the host's side drives the card. Whoever runs the entry supplies them, and
// knows the context and the stream. They take effect in the order in which they are made. Those
// that return an int32_t give 0, or else the entry fails at once with FT_UNSUPPORTED, and whoever
// runs it reports the driver's own error instead.

// int32_t (int32_t kernel, int64_t x, int64_t y, int64_t z, const int64_t *arguments)
// Launches the kernel at that position in `kernels`, on a grid that is not empty and is within the
// card's limits. Each argument lies at the start of 8 bytes of its own.
#define DEVICE_LAUNCH_FUNCTION "ft_device_launch"
// void *(int64_t bytes)
// Memory on the device that is not set and is aligned to 256 bytes; or null, which is no error.
// What has not been freed when the entry returns is freed by whoever ran it.
#define DEVICE_ALLOCATE_FUNCTION "ft_device_allocate"
// void (void *memory), which may be null. Earlier launches may still use it.
#define DEVICE_FREE_FUNCTION "ft_device_free"
// int32_t (void *to, const void *from, int64_t bytes)
// Waits for earlier launches, and copies from the device to the host.
#define DEVICE_READ_FUNCTION "ft_device_read"
