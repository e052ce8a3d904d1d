// Shared by the files that translate loops.
#pragma once

#include "frontend/translator.h"

struct Counting;

// A variable from outside a loop that the loop assigns.
typedef struct {
  Decl *decl;
  Object *object;
  int assignments;
  bool is_reset; // some assignment is not `x += amount`
  // Some assignment may be skipped, or adds an amount that is read from memory.
  bool is_uneven;
  int retargets; // the object's count when the loop began
} Assigned;
typedef LIST(Assigned *) AssignedList;

// The scalars that hold the variable and that the loop may change.
ObjectList assigned_scalars(Translator *t, Assigned *variable);
void forget_assigned(Translator *t, Node *loop, AssignedList assigned);
void loop_enter(Translator *t, Loop *loop);
// Nothing is known about where the body was left, but its pointers now have targets.
void join_after_body(Translator *t, Nested *body);
// `counting` is null for a loop that is not counted.
struct Tag *source_loop_tag(Translator *t, Node *node, const struct Counting *counting);

// If the node is `x += amount`, `x = x - amount` or the like, gives the amount and its sign.
Node *increment_amount(Node *node, int *sign);

// The values that a counted loop's iterator takes.
typedef struct Counting {
  Decl *decl;
  Object *scalar;  // the variable, or the subscript of a pointer
  Node *increment; // the first, if there are several
  Var *symbol;
  Expr *begin, *end;  // as for a <For>
  int64_t step;       // or just its sign, if there is a `stride`:
  Expr *stride;       // the size of a step that is not a constant
  bool may_reverse;   // the stride is of a signed type, and may be negative
  int direction;      // in which a stride of an unsigned type moves it; else 0
  bool may_step_back; // the stride has no sign, and may be so large that adding it subtracts
  int moves_in;       // the part of the loop that has the increments
} Counting;

// wrapping.c. Unlike is_nonnegative, it knows products.
bool is_never_negative(Translator *t, Expr *e);

// increments.c
bool mentions(Node *node, Decl *decl);
// Fills in the variable, its increment, and what they say of the stride.
bool find_iterator(Translator *t, Node *loop, AssignedList assigned, Counting *c);
// A loop's condition, with the variable in place of its increment if that is there.
Node *without_increment(Translator *t, Node *node, Node *increment);

// Whether the loop is counted. It emits nothing, and changes no state.
bool recognise_counting(Translator *t, Node *loop, AssignedList assigned, Counting *counting);
// iterator_range.c. The first asks about the variable's own type, if that is narrower than 64 bits.
bool iterator_wraps(Translator *t, const Counting *c);
bool iterator_stays_in_range(Translator *t, Node *loop, Counting *c);
// The value of the variable, given its value as FT_I64.
Expr *counting_value(Translator *t, const Counting *counting, Expr *wide);
void translate_counted(Translator *t, Node *node, AssignedList assigned, const Counting *c);

// Pointers that a loop which is not counted swaps in every trip. Opening comes before its variables
// are forgotten, entering at the top of its body, and closing at the end.
typedef struct Counters Counters;
Counters *swaps_open(Translator *t, Node *node, AssignedList assigned);
void counters_enter(Translator *t, const Counters *counters);
void swaps_close(Translator *t, Loop *loop, Counters *swaps, Nested *body);
