// The emulator while it runs, for the files of this folder.
#pragma once

#include "runtime/emulator/emulator.h"
#include "support/number.h"
#include "target/cards.h"

#include <setjmp.h>

// A value that stems from memory that was never set is no fault yet: a tile's cells past an edge
// are often computed with and then dropped. It is one when it decides something or is a result.
typedef struct {
  Value value;
  const Action *unset; // the load that it stems from, if that read such memory
} Slot;

// Time counts the stretches between barriers, through all blocks and launches. Two accesses race
// if they are in one stretch, or in different blocks of one launch.
typedef struct {
  uint32_t time;
  uint32_t action : 21, thread : 10;
  uint32_t has_company : 1; // another thread did the same at that time
} Visit;

// What is known of each `grain` bytes.
typedef struct {
  Visit write, read, atomic;
  bool is_awaited; // a copy into it is under way
  const Action *unset;
} History;

typedef enum { ON_DEVICE, SHARED, PRIVATE, CONSTANT } Space;

typedef struct {
  Space space;
  int64_t begin, end; // what may be accessed; for each thread, if it is PRIVATE
  bool is_callers;    // a copy of the caller's arrays, which is all set
  char *bytes;
  History *history;
} Region;

typedef struct {
  const Action *action;
  Address to;
  int group;
  uint8_t bytes[MAX_ACCESS_BYTES];
  const Action *unset;
} Copy;

typedef struct {
  int number;
  const Action *at; // the next action, which is the one that it waits at
  Slot *slots;
  Copy *copies; // that it has started and not awaited
  int copy_count, groups;
} Thread;

typedef struct {
  int action, thread, turn;
  Address address;
  int size;
  bool is_shared, is_write;
  int used_bytes; // of its sector
} Sample;

// Of one call.
typedef struct {
  GpuCall *call;
  Emulation *emulation;
  Random random;
  Region *allocated;
  int allocated_count;
  uint32_t time;
  bool *is_counted; // for each function
  // Of the launch that is running:
  jmp_buf escape;
  const FlatFunction *function;
  uint32_t launch_time, block_time; // their first stretches
  int64_t block[3];
  Region *own; // shared memory, and then the function's `fixed`
  Thread *threads;
  int thread_count;
  Slot *slots;
  uint8_t *turns; // while it samples: how often each thread has run each action
  Sample *samples;
  int sample_count;
} Emulator;

// launch.c
void emulate_launch(Emulator *m, const Launch *launch);
// Ends the launch, and fails the call at the thread's present action.
_Noreturn void report(Emulator *m, const Thread *t, ft_status status, const char *format, ...)
    PRINTF(4, 5);
// Zeros, or it ends the launch.
void *emulator_memory(Emulator *m, size_t count, size_t size);
// Room for one more element. The list's room is known from its count.
void *emulator_grow(Emulator *m, void *list, int count, size_t size);
// "(3, 0, 0)"
typedef struct {
  char text[80];
} Coordinates;
Coordinates thread_coordinates(const Emulator *m, int thread);
int thread_index(const Emulator *m, int thread, int axis);

// execute.c: runs the thread until it ends, or waits at a barrier or for its warp.
void run_thread(Emulator *m, Thread *t);
// The slot's value, which decides `what`.
Value require_set(Emulator *m, const Thread *t, int slot, const char *what);

// memory.c. These check an access of the thread's present action, and make it.
Region *find_region(Emulator *m, Address address, int64_t *offset); // null if there is none
void require_aligned(Emulator *m, const Thread *t, Address address, int alignment);
// Returns what the bytes' `unset` is.
const Action *read_memory(Emulator *m, const Thread *t, Address address, int size, void *to);
void write_memory(Emulator *m, const Thread *t, Address address, int size, const void *from,
                  const Action *unset);
void start_copy(Emulator *m, Thread *t, Address to, Address from, bool is_inside);
void await_copies(Emulator *m, Thread *t, int groups_left);

// warps.c: all its lanes wait at one operation.
void run_warp(Emulator *m, Thread *lanes);

// counts.c
void sample_access(Emulator *m, const Thread *t, Address address, int size, bool is_write);
void count_samples(Emulator *m);
