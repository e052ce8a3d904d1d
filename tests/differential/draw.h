// The state of a kernel while it is drawn from the templates of constructs.def.
#ifndef DRAW_H
#define DRAW_H

#include "differential.h"

// Stands for its argument as a string.
#define SOURCE(...) #__VA_ARGS__

enum { MAX_ARRAYS = 24, MAX_DEPTH = 8, MAX_ARGS = 16, SIZE_COUNT = 3 };

typedef struct {
  const char *name, *type;
  const char *width; // the length of a row; null for one dimension
  const struct Form *form;
  bool is_written;
} Array;

typedef struct {
  const char *name, *size; // an iterator, and the size that bounds it
  bool is_signed;
} Loop;

// What the letters of one construct's template stand for.
typedef struct {
  const char *type, *iterator_type;
  int id, constant, sizes[SIZE_COUNT];
  Array *arrays[26][2]; // by letter and rank
  Loop loops[MAX_DEPTH];
  int depth;
} Scope;

typedef struct {
  Random random;
  const Taste *taste;
  const char *name, *result_type;
  const char *outside;                    // at file scope, for gcc alone
  const char *top;                        // at file scope
  const char *params, *args;              // each with a comma before it
  const char *before, *after;             // in the caller, around the call
  const char *hints;                      // for the auto-scheduler
  const char *sizes[SIZE_COUNT], *scalar; // null until they are used
  Array arrays[MAX_ARRAYS];
  int array_count, deepest, names;
  bool is_restrict; // no arguments overlap
  bool is_mixed;    // arrays have several types
  bool has_extents; // so no size may be negative
  Scope scope;
} Draw;

// A use of a directive: `$name(args) { body }`, or `$name[args[0]][args[1]]`. Nothing is expanded.
typedef struct {
  const char *name, *args[MAX_ARGS], *body;
  int count;
} Use;

typedef const char *Directive(Draw *d, const Use *use);

// template.c
const char *expand(Draw *d, const char *text);
bool is_wanted(const Draw *d, const char *name);
// The index of a row drawn by weight from a table whose rows begin with a Choice.
typedef struct {
  const char *name;
  int weight;
} Choice;
int draw_row(Draw *d, const void *table, size_t row_size, int count);
#define DRAW_ROW(d, table) (&(table)[draw_row(d, table, sizeof *(table), COUNT_OF(table))])

// parameters.c
void add_parameter(Draw *d, const char *declaration, const char *argument);
const char *draw_type(Draw *d);
bool is_floating(const char *type);
void declare_arrays(Draw *d);
Directive size_directive, scalar_directive, array_directive, index_directive;

// loops.c
Directive for_directive, each_directive, local_directive;

// values.c
Directive integer_directive, mix_directive, value_directive, test_directive, cell_directive,
    statement_directive;

#endif
