// One call, which is made twice. In the first, gcc's code reports each access, so its arrays are
// made as far as they are used. In the second they have exactly that size, against guard pages.
#ifndef CALL_H
#define CALL_H

#include "differential.h"

enum { MAX_BUFFERS = 40, MAX_VIEWS = 8, MAX_OBSERVED = 4096, WINDOW_BYTES = 1 << 24 };

typedef enum { SIGNED, UNSIGNED, FLOATING, INDEX, ROWS } Kind;
typedef enum { VALUES_SMALL, VALUES_SPECIAL, VALUES_WIDE } Values;

// An argument that points into a buffer. If a part of a struct or row exists, so does the rest.
typedef struct {
  long offset, unit;
} View;

typedef struct {
  Kind kind;
  int bytes; // of an element
  View views[MAX_VIEWS];
  int view_count;
  long low, high; // the part that is used, in bytes from the origin
  bool is_written, may_overlap;
  bool is_empty;   // its rows have no elements, so C allows no access
  char *origin;    // in the call that is being made
  char *expected;  // the origin in gcc's call
  char *first_row; // for a table of rows
  long pitch;
} Buffer;

typedef struct {
  uint64_t seed;
  Scale scale;
  Values values;
  bool has_overlaps, is_reference;
  bool may_round; // the caller allows results that differ a little
  Random random;  // for the caller's requests
  Buffer buffers[MAX_BUFFERS];
  int count, handed_out;
  long double observed[2][MAX_OBSERVED]; // by is_reference
  int observed_count[2];
  char words[400];
} Call;

// The functions that a caller uses have no parameter for it.
extern Call call;

// Starts the caller's requests again.
void begin_call(bool is_reference);
// Gives the bytes from `low` to `high` of a buffer the values that they have before the call.
void fill(const Buffer *b, long low, long high);
// Extends the used part of a buffer, in gcc's call.
void use_bytes(Buffer *b, long low, long high);
// Where gcc's call keeps a buffer.
char *reference_origin(int index);
// Runs gcc's call. False if it is undefined or too long.
bool trace(Driver *drive, Kernel *reference, long most_blocks);

#endif
