// What passes between the tuner and its worker. Both are one version of the library on one machine.
//
// The worker starts with a socket and a memory file. The file holds a Layout, then the lists that
// it counts, then at `data_at` the arguments' bytes, and then as much room again for the outputs.
#pragma once

#include "support/list.h"

#include <ft/types.h>

enum { WORKER_SOCKET = 3, WORKER_MEMORY = 4, WORKER_SLOTS = 8, MAX_WORKER_TEXT = 4096 };

// Places are offsets in the arguments' bytes.
typedef struct {
  int64_t at, size;
  bool is_read; // too, so it is restored before every call
} WrittenSpan;

typedef struct {
  int64_t at, target; // a pointer inside a struct
} Relocation;

typedef struct {
  ft_value value;
  bool is_place; // `value.i` is where it points
} PassedValue;

typedef struct {
  char name[MAX_WORKER_TEXT];
  int64_t at; // of a global's copy; -1 if this names a shared library
} Import;

typedef struct {
  char version[32];
  int threads;
  int values, spans, relocations, imports;
  int64_t data_at, data_size;
} Layout;

typedef struct {
  int slot;
  int64_t object_size; // if not 0, an object follows, to be loaded into the slot first
  // With 0, one call on fresh arguments, whose outputs are copied back. Else so many are timed.
  int64_t calls;
  bool is_for_card;
  bool sets_rounding; // and runs on one thread
  int rounding;       // a mode of <fenv.h>
} Request;

typedef struct {
  int32_t code;   // of the inner entry
  double seconds; // for one call
  ft_value result;
  ft_status status; // of the worker itself, with its reason
  char reason[512];
} Reply;

// False if the other end has gone.
bool socket_send(int socket, const void *bytes, size_t size);
