// A loop's operations, their dependences, and a cycle for each.
#pragma once

#include "support/map.h"
#include "target/model.h"

#include <ft/modulo.h>

enum { MAX_MODULO_OPERATIONS = 1024, MAX_MODULO_EDGES = 32768, MAX_MODULO_BYTES = 4 << 20 };
enum { MAX_II = 1 << 14, MAX_CYCLE = 1 << 24 };

typedef struct {
  const char *name, *type;
  const char *key; // as in "(4,)"
  const OperationClass *class;
  int cycle;
  Place place; // of its row, if it was read from a file
} ModuloOperation;

// cycle(to) + II * distance >= cycle(from) + delay
typedef struct {
  int from, to, delay, distance;
  bool is_use; // and so it has the delay and distance of the class of `from`
} ModuloEdge;

// A number in a file that follows from the cycles, and so can be wrong.
typedef struct {
  enum { CLAIM_STAGES, CLAIM_STAGE, CLAIM_RELATIVE_CYCLE, CLAIM_RESERVED } kind;
  int value;
  Place place;
  int subject; // an operation, or a unit
  int slot;
} ModuloClaim;

struct ft_modulo {
  Arena *arena;
  Machine *machine;
  int ii;
  LIST(ModuloOperation) operations;
  LIST(ModuloEdge) edges;
  LIST(ModuloClaim) claims; // dropped when the schedule changes
  Map keys;                 // to an int
};
typedef struct ft_modulo Modulo;

Modulo *modulo_new(Arena *a, Machine *machine);
// A null key stands for the next that is free.
int modulo_add_operation(Modulo *m, ModuloOperation operation);
void modulo_add_edge(Modulo *m, ModuloEdge edge, Place place);
void modulo_add_user(Modulo *m, int operation, int user, Place place);
int modulo_stages(const Modulo *m);
// Entry slot * (number of units) + unit says how many are taken.
int *modulo_reservations(Arena *a, const Modulo *m);
void modulo_require_schedule(const Modulo *m);

int modulo_resource_bound(const Modulo *m);
int modulo_recurrence_bound(const Modulo *m);
void modulo_schedule(Modulo *m, int least_ii);
// Moves an operation, and those that are then in its way. False if that does not settle.
bool modulo_repair(Modulo *m, int operation, int cycle);
// The checker. Fails with every violation.
void modulo_check(const Modulo *m);
// Checked; the schedule is unchanged after a failure.
void modulo_move(Modulo *m, int operation, int cycle, bool repair);

// `machine` may be null, as for ft_modulo_parse.
Modulo *modulo_parse(Arena *a, const char *text, const char *file, Machine *machine);
#define NO_UNITS "NONE" // the one column in the reservation table of a machine that has no units
const char *modulo_text(Arena *result, const Modulo *m, bool with_table);
