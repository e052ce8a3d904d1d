// What one thread does by itself.
#include "runtime/emulator/state.h"

#include <float.h>
#include <math.h>
#include <string.h>

Value require_set(Emulator *m, const Thread *t, int slot, const char *what) {
  const Action *load = t->slots[slot].unset;
  if (load)
    report(
        m, t, FT_UNDEFINED,
        "unset memory: %s depends on a cell of `%s` that nothing had written when line %d read it",
        what, load->array, load->place->line);
  return t->slots[slot].value;
}

// One operand of these may settle the result, and the other then does not matter.
static bool settles(const Action *a, Slot x) {
  if (x.unset || type_is_float(a->from))
    return false;
  if (a->op == FT_OP_AND || a->op == FT_OP_BIT_AND || a->op == FT_OP_MUL)
    return !x.value.u;
  return (a->op == FT_OP_OR || a->op == FT_OP_BIT_OR) && a->from == FT_BOOL && x.value.u;
}

static Slot apply(Emulator *m, const Thread *t, const Action *a, int lane) {
  const Slot *slots = t->slots + lane;
  Slot x = slots[a->args[0]], y = slots[a->args[a->number > 1]], z = slots[a->args[a->number - 1]];
  if (a->op == FT_OP_SELECT) {
    Slot chosen = x.value.u ? y : z;
    return (Slot){chosen.value, x.unset ? x.unset : chosen.unset};
  }
  Slot result = {.unset = x.unset ? x.unset : y.unset ? y.unset : z.unset};
  if (result.unset && (settles(a, x) || settles(a, y)))
    result.unset = NULL;
  if (!op_apply(a->op, a->from, (Value[]){x.value, y.value, z.value}, &result.value) &&
      op_divides(a->op) && !y.value.u && !y.unset)
    report(m, t, FT_UNDEFINED, "division by zero");
  return result;
}

// Subscripts and the bounds of loops are most of the work, so their commonest operators take this
// short way. False for any other action.
static inline bool apply_to_subscripts(const Action *a, Slot *slots) {
  if (a->kind != DO_OP || a->from != FT_I64 || a->lanes != 1 || a->number != 2 ||
      slots[a->args[0]].unset || slots[a->args[1]].unset)
    return false;
  Value x = slots[a->args[0]].value, y = slots[a->args[1]].value, result;
  switch (a->op) {
  case FT_OP_ADD: result.u = x.u + y.u; break;
  case FT_OP_SUB: result.u = x.u - y.u; break;
  case FT_OP_MUL: result.u = x.u * y.u; break;
  case FT_OP_MIN: result.i = min64(x.i, y.i); break;
  case FT_OP_MAX: result.i = max64(x.i, y.i); break;
  case FT_OP_LT: result.i = x.i < y.i; break;
  case FT_OP_LE: result.i = x.i <= y.i; break;
  case FT_OP_GT: result.i = x.i > y.i; break;
  case FT_OP_GE: result.i = x.i >= y.i; break;
  case FT_OP_EQ: result.i = x.i == y.i; break;
  case FT_OP_BIT_AND: result.u = x.u & y.u; break;
  default: return false;
  }
  slots[a->result] = (Slot){result};
  return true;
}

static void cast_bits(const Action *a, const Slot *from, Slot *to) {
  size_t from_size = ft_type_size(a->from), size = ft_type_size(a->type);
  char bytes[a->number * from_size];
  for (int i = 0; i < a->number; i++)
    value_store(a->from, bytes + i * from_size, from[i].value);
  for (int i = 0; i < a->lanes; i++) {
    to[i] = (Slot){value_load(a->type, bytes + i * size)};
    for (size_t k = i * size / from_size; k * from_size < (i + 1) * size; k++)
      to[i].unset = from[k].unset ? from[k].unset : to[i].unset;
  }
}

static Address address_of(Emulator *m, const Thread *t, int lane) {
  const Action *a = t->at;
  uint64_t offset = a->number ? require_set(m, t, a->args[1], "a subscript").u + lane
                              : require_set(m, t, a->args[1] + lane, "a subscript").u;
  return require_set(m, t, a->args[0], "an address").u + offset * ft_type_size(a->type);
}

// Whole vectors are moved 16 bytes at a time, as far as they are known to be aligned.
static void load_or_store(Emulator *m, const Thread *t) {
  const Action *a = t->at;
  int size = (int)ft_type_size(a->type);
  bool is_whole = a->number && a->args[2] == NO_SLOT;
  int piece =
      is_whole ? (int)min64(min64(a->number, MAX_ACCESS_BYTES), (int64_t)a->lanes * size) : size;
  for (int lane = 0; lane < a->lanes; lane++) {
    uint64_t bytes = 0;
    if (a->args[2] != NO_SLOT && !require_set(m, t, a->args[2] + lane, "an access").u) {
      if (a->kind == DO_LOAD)
        t->slots[a->result + lane] = (Slot){0};
      continue;
    }
    Address address = address_of(m, t, lane);
    require_aligned(m, t, address, is_whole && !lane ? a->number : size);
    if (m->turns && lane * size % piece == 0)
      sample_access(m, t, address, piece, a->kind == DO_STORE);
    if (a->kind == DO_LOAD) {
      const Action *unset = read_memory(m, t, address, size, &bytes);
      t->slots[a->result + lane] = (Slot){value_load(a->type, &bytes), unset};
    } else {
      value_store(a->type, &bytes, t->slots[a->args[3] + lane].value);
      write_memory(m, t, address, size, &bytes, t->slots[a->args[3] + lane].unset);
    }
  }
}

static Value flushed(Type type, Value x) {
  return type == FT_F32 && fabs(x.f) < FLT_MIN ? (Value){.f = copysign(0, x.f)} : x;
}

static void update_atomically(Emulator *m, const Thread *t) {
  const Action *a = t->at;
  int size = (int)ft_type_size(a->type);
  Address address = address_of(m, t, 0);
  require_aligned(m, t, address, size);
  uint64_t bytes = 0, expected = 0;
  Slot old = {.unset = read_memory(m, t, address, size, &bytes)}, given = t->slots[a->args[2]];
  old.value = value_load(a->type, &bytes);
  value_store(a->type, &expected, given.value);
  Slot new = a->kind == DO_COMPARE_SWAP &&bytes == expected ? t->slots[a->args[3]] : old;
  if (a->kind == DO_FETCH_ADD) {
    op_apply(FT_OP_ADD, a->type,
             (Value[]){flushed(a->type, old.value), flushed(a->type, given.value)}, &new.value);
    new.value = flushed(a->type, new.value);
    new.unset = old.unset ? old.unset : given.unset;
  }
  value_store(a->type, &bytes, new.value);
  write_memory(m, t, address, size, &bytes, new.unset);
  t->slots[a->result] = old;
}

static int64_t place_in_grid(const Emulator *m, const Thread *t, int scope) {
  return scope >= FT_THREAD_X ? thread_index(m, t->number, scope - FT_THREAD_X)
                              : m->block[scope - FT_BLOCK_X];
}

// False if it has to wait for others.
static bool run_device_op(Emulator *m, Thread *t) {
  const Action *a = t->at;
  switch ((DeviceOp)a->op) {
  case DEVICE_INDEX: t->slots[a->result] = (Slot){{.i = place_in_grid(m, t, a->number)}}; break;
  case DEVICE_SHARED: t->slots[a->result] = (Slot){{.u = region_address(0)}}; break;
  case DEVICE_COPY:
    start_copy(m, t, require_set(m, t, a->args[0], "an address").u, t->slots[a->args[1]].value.u,
               require_set(m, t, a->args[2], "a copy").u);
    break;
  case DEVICE_COMMIT: t->groups++; break;
  case DEVICE_AWAIT: await_copies(m, t, a->number); break;
  default: return false;
  }
  return true;
}

static int chosen_lane(Emulator *m, const Thread *t, int lanes) {
  return (int)(require_set(m, t, t->at->args[1], "a lane").u % lanes);
}

static void compute(Emulator *m, Thread *t) {
  const Action *a = t->at;
  Slot *slots = t->slots, *result = slots + a->result;
  const Slot *x = slots + a->args[0];
  switch (a->kind) {
  case DO_MOVE: memmove(result, x, a->lanes * sizeof *x); break;
  case DO_OP:
    for (int i = 0; i < a->lanes; i++)
      result[i] = apply(m, t, a, i);
    break;
  case DO_CAST:
    for (int i = 0; i < a->lanes; i++) {
      result[i] = (Slot){.unset = x[i].unset};
      value_convert(a->type, a->from, x[i].value, &result[i].value);
    }
    break;
  case DO_BITCAST: cast_bits(a, x, result); break;
  case DO_ADDRESS: {
    Slot offset = slots[a->args[1]];
    *result =
        (Slot){{.u = x->value.u + offset.value.u * a->number}, x->unset ? x->unset : offset.unset};
    break;
  }
  case DO_EXTRACT: *result = x[chosen_lane(m, t, a->number)]; break;
  case DO_INSERT: result[chosen_lane(m, t, a->lanes)] = slots[a->args[2]]; break;
  case DO_LOAD:
  case DO_STORE: load_or_store(m, t); break;
  default: update_atomically(m, t);
  }
}

// Runs the actions that need only the thread's slots and cannot fail. Returns the first other one.
static const Action *run_simple_actions(const Action *a, Slot *slots) {
  for (;; a++) {
    if (a->kind == DO_CONSTANT)
      slots[a->result] = (Slot){a->constant};
    else if (a->kind == DO_MOVE && a->lanes == 1)
      slots[a->result] = slots[a->args[0]];
    else if (!apply_to_subscripts(a, slots))
      return a;
  }
}

void run_thread(Emulator *m, Thread *t) {
  const Action *actions = m->function->actions.at;
  for (;;) {
    const Action *a = t->at = run_simple_actions(t->at, t->slots);
    if (a->kind < DO_DEVICE)
      compute(m, t);
    else if (a->kind == DO_END || (a->kind == DO_DEVICE && !run_device_op(m, t)))
      return;
    bool jumps = a->kind == DO_JUMP ||
                 (a->kind == DO_JUMP_UNLESS && !require_set(m, t, a->args[0], "a branch").u);
    t->at = jumps ? actions + a->number : a + 1;
  }
}
