// The operations in which the lanes of a warp exchange values, with the layouts of
// lower/device/device.h.
#include "runtime/emulator/state.h"

static void shuffle(Emulator *m, Thread *lanes) {
  const Action *a = lanes->at;
  for (Thread *t = lanes; t < lanes + WARP_THREADS; t++) {
    uint64_t from = require_set(m, t, a->args[1], "a shuffle").u % WARP_THREADS;
    t->slots[a->result] = lanes[from].slots[a->args[0]];
  }
}

static void load_matrix(Emulator *m, Thread *lanes, int r) {
  const Action *a = lanes->at;
  uint16_t cells[8][8];
  const Action *unset[8][4]; // for each pair of cells
  for (int i = 0; i < 8; i++) {
    const Thread *t = &lanes[8 * r + i];
    Address row = require_set(m, t, a->args[0], "an address").u;
    require_aligned(m, t, row, sizeof cells[i]);
    if (row - region_address(0) >= (Address)m->function->shared_bytes)
      report(m, t, FT_OUT_OF_BOUNDS, "stray access: a row of `%s` is not in shared memory",
             a->array);
    if (m->turns)
      sample_access(m, t, row, sizeof cells[i], false);
    for (int64_t k = 0; k < 4; k++)
      unset[i][k] = read_memory(m, t, row + 4 * k, 4, &cells[i][2 * k]);
  }
  for (int l = 0; l < WARP_THREADS; l++) {
    Slot *slot = &lanes[l].slots[a->result + r];
    *slot = (Slot){0};
    for (int e = 0; e < 2; e++) {
      int along = 2 * (l % 4) + e, i = a->number ? along : l / 4, k = a->number ? l / 4 : along;
      slot->value.u |= (uint64_t)cells[i][k] << 16 * e;
      slot->unset = slot->unset ? slot->unset : unset[i][k / 2];
    }
  }
}

// Cell `e` of an element, as a number.
typedef struct {
  double number;
  const Action *unset;
} Factor;

static Factor factor_in(Slot slot, Type type, int e) {
  enum { TF32_MASK = ~0x1fff };
  uint64_t bits = slot.value.u >> 8 * ft_type_size(type) * e;
  bits &= type == FT_F32 ? (uint64_t)TF32_MASK : UINT64_MAX;
  Value value = value_load(type, &bits);
  return (Factor){type_is_float(type) ? value.f : (double)value.i, slot.unset};
}

// The products are exact in a double. A card sums them in an order of its own, with less precision.
static void multiply(Thread *lanes) {
  const Action *a = lanes->at;
  Type type = a->number % OTHER_TYPE,
       other = a->number / OTHER_TYPE ? (Type)(a->number / OTHER_TYPE) : type;
  int p = 4 / (int)ft_type_size(type);
  Factor left[16][32], right[32][8];
  for (int l = 0; l < WARP_THREADS; l++)
    for (int e = 0; e < p; e++) {
      for (int r = 0; r < 4; r++)
        left[l / 4 + 8 * (r % 2)][(l % 4 + 4 * (r / 2)) * p + e] =
            factor_in(lanes[l].slots[a->args[0] + r], type, e);
      for (int r = 0; r < 2; r++)
        right[(l % 4 + 4 * r) * p + e][l / 4] = factor_in(lanes[l].slots[a->args[1] + r], other, e);
    }
  for (int l = 0; l < WARP_THREADS; l++)
    for (int r = 0; r < 4; r++) {
      Slot c = lanes[l].slots[a->args[2] + r];
      double sum = 0;
      for (int k = 0; k < 8 * p; k++) {
        Factor x = left[l / 4 + 8 * (r / 2)][k], y = right[k][2 * (l % 4) + r % 2];
        sum += x.number * y.number;
        c.unset = c.unset ? c.unset : x.unset ? x.unset : y.unset;
      }
      c.value = type_is_float(type) ? (Value){.f = type_round(FT_F32, c.value.f + sum)}
                                    : value_wrap(FT_I32, c.value.u + (uint64_t)(int64_t)sum);
      lanes[l].slots[a->result + r] = c;
    }
}

void run_warp(Emulator *m, Thread *lanes) {
  const Action *a = lanes->at;
  if (a->op == DEVICE_SHUFFLE)
    shuffle(m, lanes);
  else if (a->op == DEVICE_MULTIPLY)
    multiply(lanes);
  else
    for (int r = 0; r < a->lanes; r++)
      load_matrix(m, lanes, r);
}
