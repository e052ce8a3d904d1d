// The emulator: a device that runs a kernel's device code on the CPU, and reports what would go
// wrong on a card, whether or not it happens to give the right answer here.
//
// The low form is first flattened into actions on numbered slots, so that a thread is only its
// slots and a position, and can stop anywhere. Blocks run one after another, in a shuffled order.
// So do the threads of a block, each until it has to wait for its warp or at a barrier.
#pragma once

#include "lower/device/device.h"
#include "runtime/gpu/host.h"

typedef enum {
  DO_CONSTANT, // `constant`
  DO_MOVE,     // (x)
  DO_OP,       // `op`, on operands of the type `from`
  DO_CAST,     // likewise
  DO_BITCAST,  // (x), which has `number` lanes of `from`
  DO_ADDRESS,  // (pointer, offset), in elements of `number` bytes
  DO_EXTRACT,  // (vector, lane), of `number` lanes
  DO_INSERT,   // (lane, scalar) into the result
  // (pointer, offset, mask, value). `number` is the alignment, or 0 where each lane has an offset.
  DO_LOAD,
  DO_STORE,
  DO_FETCH_ADD,    // (pointer, offset, addend)
  DO_COMPARE_SWAP, // (pointer, offset, expected, desired)
  DO_DEVICE,       // the DeviceOp `op`, with its `number`
  DO_JUMP,         // to the action at `number`
  DO_JUMP_UNLESS,  // (condition), likewise
  DO_END
} ActionKind;

enum { NO_SLOT = -1 };

// A vector takes a slot for each lane.
typedef struct {
  ActionKind kind;
  int op, number;
  Type type, from;
  int lanes, result, args[4];
  Value constant;
  const Place *place;
  const char *array; // that an access is made through
} Action;

// A LOW_STACK, of which each thread has its own, or the `data` of a LOW_GLOBAL.
typedef struct {
  int64_t size;
  const void *data;
} FixedMemory;

// The parameters are in the first slots.
typedef struct {
  LIST(Action) actions;
  LIST(Type) params;
  LIST(FixedMemory) fixed;
  int slot_count, threads[3], shared_bytes;
  bool can_fail;
} FlatFunction;

// The counts of one place in the source.
typedef struct {
  ft_gpu_access access;
  int64_t requests;
  int64_t lanes, used_bytes; // for each lane, how much of its sector the warp uses in that trip
} AccessCounts;

// The state of a GpuKernel that is emulated.
typedef struct {
  LIST(FlatFunction) functions;
  int grain;                   // the smallest access, in bytes, up to 4
  LIST(AccessCounts) accesses; // with room for one for each action that accesses memory
} Emulation;

// flatten.c
Emulation *emulation_new(Arena *a, const DeviceCode *code);

// device.c
extern Device emulated_device;

// Each piece of memory has a range of addresses to itself, far from all others, so an access that
// leaves one never lands in another. Shared memory is the first, and then come `fixed`.
enum { REGION_BITS = 37, FIRST_FIXED_REGION = 1, FIRST_ALLOCATED_REGION = 1 << 16 };

static inline Address region_address(int64_t region) {
  return ((Address)1 << 56) + ((Address)region << REGION_BITS) + ((Address)1 << (REGION_BITS - 1));
}
