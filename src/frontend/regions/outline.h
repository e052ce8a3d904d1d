// From a region to a function of its own.
#pragma once

#include "frontend/regions/tree.h"

// Sets of types, such that C lets an access of one change no object of another.
typedef unsigned TypeSet;

// What some statements do, with the helpers that they call.
typedef struct {
  ft_unit *unit;
  Stretch at;
  const char *obstacle; // the first reason why they cannot leave their function
  int obstacle_at;
  DefinitionList helpers; // callees before callers
  DefinitionList open;    // the helpers that are being inspected
  PhraseList uses;        // of variables that are declared outside
  PhraseList calls;       // of helpers
  PhraseList folded;      // expressions that are replaced by their values
  PhraseList openmp_loops;
  PhraseList float_writes;
  VariableList locals;    // declared in the statements or the helpers
  TypeSet loaded, stored; // through pointers
  int loops;
  ft_outline facts;
} Inspection;

// inspect.c
Inspection inspect_statements(ft_unit *u, PhraseList statements);
TypeSet type_set(CXType type);
// The variable that an lvalue is a part of; null if it is reached through a pointer.
Variable *whole_variable(Phrase *p);
_Noreturn void refuse_at(ft_unit *u, int at, const char *reason);

// openmp.c
// Refuses OpenMP loops that would mean something else without their pragmas, and notes their facts.
void check_openmp(Inspection *s);

// How a free variable reaches the function.
typedef enum {
  PASS_CONSTANT, // it does not: its value is written out
  PASS_NOTHING,  // nor does one that is only scratch
  PASS_VALUE,
  PASS_COPY,    // the address of a copy, which is copied back
  PASS_ADDRESS, // its own address
  PASS_ARRAY    // the address of its first element
} Passing;

typedef struct {
  Variable *variable;
  const char *source; // what it is called where the region stands: `n`, or `layer.width`
  const char *name;   // and in the function
  CXType type;
  PhraseList uses;
  Passing passing;
  int64_t constant;
  bool is_written, is_shared; // shared with helpers, which take it as a parameter too
  bool is_restrict, bounds_loop;
  StringList extents; // the names or expressions for those of its type that vary, outermost first
} Capture;
typedef LIST(Capture *) CaptureList;

// captures.c: integers come first, since the types of others may name them.
CaptureList find_captures(Inspection *s, FileRegion *r);
// What the caller calls its copy of the value.
const char *capture_copy(Arena *a, const Capture *c);
Capture *capture_used_at(CaptureList captures, Phrase *use);

// work.c: a C expression for the trips that the region's loops will make.
const char *work_expression(Inspection *s, FileRegion *r, CaptureList captures);

// declarations.c
// The definitions of the types that `code` names, in their order.
const char *types_needed_by(ft_unit *u, const char *code);
// The first of `words` that a declaration of the name has before any body; null if none has one.
const char *declared_with(ft_unit *u, const char *name, const char *words);

// function_text.c
const char *function_text(Inspection *s, CaptureList captures, const char *name);
// call_text.c: fills in `setup`, `call` and `finish`.
void write_call(Inspection *s, CaptureList captures, const char *name, ft_outline *outline);
const char *type_text(ft_unit *u, CXType type);
