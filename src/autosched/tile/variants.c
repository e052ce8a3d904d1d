// The model chooses a register tile and cache tiles from rough figures, so a tuner is offered their
// neighbours. Each variant is laid out and priced anew, so its loops and its packing still agree.
#include "autosched/tile/tile.h"

#include <math.h>

enum { MOST_VECTORS = 4, MOST_ROWS = 14 };

typedef struct {
  Auto *au;
  const char *name;
  bool has_changed;
} Offer;

static int ask(Offer *o, const char *what, int count) {
  int chosen = auto_choose(o->au, format(o->au->arena, "%s of %s", what, o->name), count);
  o->has_changed |= chosen > 0;
  return chosen;
}

// Another number of vectors takes about as many registers in all.
static void vary_register_tile(Offer *o, Plan *plan) {
  static const int more_rows[] = {0, -1, 1, -2, 2};
  int other =
      plan->vector >= 0 ? ask(o, "vectors", MOST_VECTORS + (plan->vectors > MOST_VECTORS)) : 0;
  int vectors = other ? other + (other >= plan->vectors) : plan->vectors;
  if (plan->unrolled >= 0) {
    int rows = plan->rows * plan->vectors / vectors;
    rows += more_rows[ask(o, "rows", COUNT_OF(more_rows))];
    plan->rows = o->has_changed ? (int)fmin(fmax(rows, 2), MOST_ROWS) : rows;
  }
  plan->vectors = vectors;
  if (plan->lanes > 2 && ask(o, "half the lanes", 2))
    plan->lanes /= 2;
}

static void vary_cache_tiles(Offer *o, const Nest *nest, Plan *plan) {
  static const double scales[] = {1, 2, 0.5, 4, 0.25};
  for (int l = 0; l < nest->count; l++) {
    if (!plan->blocks[l])
      continue;
    const char *what = format(o->au->arena, "tile %d", l);
    double tile = plan_tile(plan, l), scale = scales[ask(o, what, COUNT_OF(scales))];
    plan->blocks[l] = (int64_t)(ceil((double)plan->blocks[l] * scale / tile) * tile);
  }
}

bool plan_vary(Auto *au, const Nest *nest, Plan *plan, const char *name) {
  Offer o = {au, name};
  Plan varied = *plan;
  vary_register_tile(&o, &varied);
  vary_cache_tiles(&o, nest, &varied);
  bool is_unpacked = plan->pack_count && ask(&o, "no packing", 2);
  if (!o.has_changed)
    return false;
  plan_lay_out(nest, &varied);
  if (isinf(plan_cost(auto_scenario(au), nest, &varied)))
    return false;
  varied.pack_count = is_unpacked ? 0 : varied.pack_count;
  *plan = varied;
  return true;
}
