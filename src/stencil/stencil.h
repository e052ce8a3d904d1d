// The inside of a stencil. ft_stencil_finish takes it through these files in order:
//
//     levels.c       which levels each read needs and which assignments it may see; races
//     halos.c        how far beyond the domain each assignment runs
//     stages.c       which assignments share a loop nest, and what storage each temporary needs
//     control.c      loops, masks and regions
//     computation.c  storage, accesses and values
#pragma once

#include "builder/builder.h"
#include "support/text.h"

#include <ft/stencil.h>

enum { AXIS_I, AXIS_J, AXIS_K, AXES };
enum { BEFORE, AFTER, SIDES };
// Of an offset, a bound or a halo.
enum { MAX_DISTANCE = 1024 };

typedef struct {
  int at[AXES];
} Offset;

// Cells beyond the domain.
typedef struct {
  int at[AXES][SIDES];
} Halo;

// Along one axis, from its BEFORE bound up to but not including its AFTER bound.
typedef struct {
  ft_region_bound at[SIDES];
} AxisRange;

// What a temporary has to hold at once.
typedef enum { STORE_POINT, STORE_PLANE, STORE_VOLUME } Storage;

typedef struct {
  Var *symbol; // in values, `symbol[di][dj][dk]` is the field at an offset
  bool is_temporary, is_mask;
  bool has_axis[AXES];
  Halo halo;
  Storage storage;
  bool starts_as_zero; // some read may find a point that masks and regions left out
  Var *memory;         // of a temporary, its latest declaration
} Field;
typedef LIST(Field *) FieldList;

// One branch of a mask or a region.
typedef struct Branch {
  const struct Branch *outer;
  const struct Branch *opposite; // set in the branch that ft_stencil_otherwise opens
  Field *mask;                   // null for a region
  AxisRange region[AXIS_K];
  Place place;
} Branch;

typedef struct Assignment Assignment;
typedef LIST(Assignment *) AssignmentList;

typedef struct {
  Field *field;
  Offset offset;
  const Branch *branch;   // the innermost around it
  AssignmentList sources; // whose value it may find
} Read;

// A run of assignments that share one loop nest over I and J.
typedef AssignmentList Stage;

typedef struct {
  const struct Computation *computation;
  int number; // from 1, in the order of writing
  AxisRange levels;
  AssignmentList assignments;
  LIST(Stage) stages;
  Place place;
} Layer; // what ft_stencil_interval opens

typedef struct Computation {
  int number;
  ft_computation_order order;
  LIST(Layer *) layers; // from the lowest levels up
} Computation;

struct Assignment {
  int number;
  Field *field;
  Expr *value;
  LIST(Read *) reads; // also of the masks around it
  const Layer *layer;
  const Branch *branch;
  Halo extent;
  int stage; // its position in the layer's list
  Place place;
};

struct ft_stencil {
  ft_builder *builder; // it has the arena, the place and the failure that sticks
  Arena *arena;
  Expr *size[AXES], *position[AXES];
  ExprList scalars; // those too
  FieldList fields;
  LIST(Computation *) computations;
  LIST(const Branch *) branches;
  AssignmentList assignments;
  int layer_count;
  // What is open, and the branch that was closed last if nothing has followed it.
  Computation *computation;
  Layer *layer;
  const Branch *branch, *closed;
  int least_size[AXES]; // of the domain, for every interval and read to lie where it should
};

// Opens each public function, as BUILDING does.
#define RECORDING(st, failed) BUILDING((st) ? (st)->builder : NULL, failed)
#define RECORDING_VOID(st) BUILDING_VOID((st) ? (st)->builder : NULL)

// stencil.c

_Noreturn void stencil_refuse(const ft_stencil *st, Place place, const char *format, ...)
    PRINTF(3, 4);
// Unwinds if a public function of the builder has failed.
void stencil_check_builder(const ft_stencil *st);
void stencil_check_distance(const ft_stencil *st, int64_t distance, const char *what);
Field *stencil_add_temporary(ft_stencil *st, const char *name, Type type);
Field *stencil_field(const ft_stencil *st, const char *name); // null if there is none
Field *stencil_field_read_by(const ft_stencil *st, Expr *e);  // likewise
// A declared name, or a size or a position, at an offset.
Expr *stencil_at(ft_stencil *st, const char *name, Offset offset);
Offset offset_of_load(Expr *load);
bool offset_is_horizontal(Offset offset);
// "`in` at offset (1, 0, 0)"
const char *describe_read(const ft_stencil *st, const Field *field, Offset offset);

// The steps of ft_stencil_finish.

void stencil_check_levels(ft_stencil *st);
void stencil_infer_halos(ft_stencil *st);
void stencil_plan_stages(ft_stencil *st);
void stencil_lower_control(ft_stencil *st);

// levels.c

// The least size of the domain at which `low` is not past `high`; -1 if large domains fail too.
int size_for_order(ft_region_bound low, ft_region_bound high);
// How far a position on this side of a span lies beyond the domain, whose size it may raise to
// keep that within `allowed`.
int reach_beyond(ft_stencil *st, int axis, int side, ft_region_bound bound, int offset,
                 int allowed);

// computation.c

Expr *lower_bound(const ft_stencil *st, int axis, ft_region_bound bound);
// Declares an argument, or a temporary where the builder stands.
void lower_storage(ft_stencil *st, Field *field);
// `point` has the iterators.
Expr *lower_value(const ft_stencil *st, Expr *value, Expr *const point[AXES]);
void lower_store(ft_stencil *st, const Field *field, Expr *value, Expr *const point[AXES]);
