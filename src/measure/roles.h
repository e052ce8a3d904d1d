// What a kernel does with the values of each parameter and buffer, as far as is needed to make up
// inputs that it can work on. It is a guess: it ignores the order of statements.
#pragma once

#include "ast/func.h"

// A dimension of an array.
typedef struct {
  Var *var;
  int dim;
} ArrayDim;

typedef struct {
  bool begins_loop, ends_loop;
  bool ends_late_loop;    // one that begins at something other than a constant
  bool is_extent;         // or a stride or an offset
  LIST(ArrayDim) targets; // where its values, or iterators that they bound, are subscripts
  bool has_neighbours;    // it is read at two different subscripts, as ptr[i] and ptr[i + 1] are
  bool has_diagonal;      // it is read as a[i][i]
  bool is_single;         // it is read only at constant subscripts
  bool is_wrapped; // a mask or a remainder cuts it down, as in a hash table, so any value will do
  bool is_output;  // it is only stored or added to
} Role;

typedef const struct Roles {
  Role *params, *buffers;
  bool needs_positive; // a root, a logarithm, a power, a shift or a division is applied to data
  bool divides_integers;
  bool has_promises;
  bool is_indirect; // some subscript is read from memory
} Roles;

Roles *roles_of(Arena *a, Func *f);
// Whether its values decide which memory is accessed, or how long a loop runs.
bool role_steers(const Role *role);
