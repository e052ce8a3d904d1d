// Random stencils against their definition: each assignment makes a whole plane before it stores
// any of it, and temporaries start as zeros and stretch far beyond the domain. The interpreter
// reports any read outside a halo or of a cell that was never set.
#include "harness/check.h"
#include "support/number.h"

#include <stdlib.h>
#include <string.h>

enum { ARGUMENTS = 3, FIELDS = 6, HALO = 2, MARGIN = 8, LARGEST = 4, SIDE = LARGEST + 2 * MARGIN };
enum { LEVELS = LARGEST + 2, MOST_STEPS = 4, MOST_DEPTH = 2, SCHEDULE_EVERY = 64 };

static const char *const names[FIELDS] = {"a", "b", "c", "t", "u", "v"};

typedef uint32_t Plane[SIDE][SIDE];

typedef struct {
  int field, di, dj, dk;
} Access;

typedef struct Step {
  enum { ASSIGN, MASK, REGION } kind;
  int field;
  Access reads[2];
  ft_region region;
  int count[2]; // of the steps in each branch
  struct Step *inner[2];
} Step;

typedef struct {
  Random random;
  ft_stencil *st;
  Step pool[512], *free;
  bool is_set[FIELDS];
  int size[3];
  Plane cells[FIELDS][LEVELS];
} World;

static int pick(World *w, int low, int high) {
  return (int)random_between(&w->random, low, high);
}

static int pick_offset(World *w, int odds) {
  return pick(w, 1, odds) == 1 ? pick(w, -1, 1) : 0;
}

static const ft_expr *write_value(World *w, Step *s) {
  ft_builder *b = ft_stencil_builder(w->st);
  const ft_expr *value = ft_build_int(b, 1);
  for (Access *r = s->reads; r < s->reads + 2; r++) {
    *r = (Access){0, pick_offset(w, 3), pick_offset(w, 3), pick_offset(w, 5)};
    do
      r->field = pick(w, 0, FIELDS - 1);
    while (r->field >= ARGUMENTS && !w->is_set[r->field]);
    value = ft_build_binary(b, FT_OP_ADD, ft_build_binary(b, FT_OP_MUL, value, ft_build_int(b, 3)),
                            ft_stencil_at(w->st, names[r->field], r->di, r->dj, r->dk));
  }
  return s->kind == MASK ? ft_build_binary(b, FT_OP_BIT_AND, value, ft_build_int(b, 1)) : value;
}

static ft_region_bound pick_bound(World *w) {
  return pick(w, 0, 1) ? (ft_region_bound){0} : (ft_region_bound){pick(w, 1, 2), pick(w, -1, 1)};
}

static Step *write_steps(World *w, int count, int depth) {
  Step *steps = w->free;
  w->free += count;
  for (Step *s = steps; s < steps + count; s++) {
    *s = (Step){depth < MOST_DEPTH && !pick(w, 0, 3) ? pick(w, MASK, REGION) : ASSIGN,
                pick(w, 1, FIELDS - 1)};
    if (s->kind == ASSIGN) {
      ft_stencil_assign(w->st, names[s->field], write_value(w, s));
      w->is_set[s->field] = true;
      continue;
    }
    s->region = (ft_region){pick_bound(w), pick_bound(w), pick_bound(w), pick_bound(w)};
    for (int side = 0; side < 2; side++) {
      side              ? ft_stencil_otherwise(w->st)
      : s->kind == MASK ? ft_stencil_mask(w->st, write_value(w, s))
                        : ft_stencil_region(w->st, &s->region);
      s->inner[side] = write_steps(w, s->count[side] = pick(w, 0, 2), depth + 1);
      ft_stencil_end(w->st);
    }
  }
  return steps;
}

static uint32_t value_at(const World *w, const Step *s, int i, int j, int k) {
  uint32_t value = 1;
  for (const Access *r = s->reads; r < s->reads + 2; r++)
    value = 3 * value +
            w->cells[r->field][k + 1 + r->dk][(j + r->dj + SIDE) % SIDE][(i + r->di + SIDE) % SIDE];
  return value;
}

static bool is_between(int x, ft_region_bound begin, ft_region_bound end, int size) {
  return (!begin.anchor || x >= begin.offset + (begin.anchor == FT_ANCHOR_END) * size) &&
         (!end.anchor || x < end.offset + (end.anchor == FT_ANCHOR_END) * size);
}

static bool is_in(const World *w, ft_region r, int i, int j) {
  return is_between(i - MARGIN, r.i_begin, r.i_end, w->size[0]) &&
         is_between(j - MARGIN, r.j_begin, r.j_end, w->size[1]);
}

#define EACH_CELL for (int n = 0, i = 0, j = 0; n < SIDE * SIDE; n++, i = n % SIDE, j = n / SIDE)

static void run_steps(World *w, const Step *steps, int count, int k, Plane active) {
  const ft_region domain = {FT_FROM_START(0), FT_FROM_END(0), FT_FROM_START(0), FT_FROM_END(0)};
  for (const Step *s = steps; s < steps + count; s++) {
    Plane value, inner;
    EACH_CELL
    value[j][i] = s->kind == REGION ? is_in(w, s->region, i, j) : value_at(w, s, i, j, k);
    EACH_CELL
    if (s->kind == ASSIGN && active[j][i] && (s->field >= ARGUMENTS || is_in(w, domain, i, j)))
      w->cells[s->field][k + 1][j][i] = value[j][i];
    for (unsigned side = 0; side < 2 && s->kind != ASSIGN; side++) {
      EACH_CELL
      inner[j][i] = active[j][i] && (value[j][i] & 1) != side;
      run_steps(w, s->inner[side], s->count[side], k, inner);
    }
  }
}

typedef struct {
  ft_computation_order order;
  int parts, bounds[4], count[3];
  Step *steps[3];
} Sweep;

static Sweep write_sweep(World *w) {
  static const Sweep shapes[] = {{0, 1, {0, FT_K_END}},    {0, 1, {0, FT_K_END}},
                                 {0, 2, {0, 1, FT_K_END}}, {0, 2, {0, -1, FT_K_END}},
                                 {0, 1, {1, -1}},          {0, 3, {0, 1, -1, FT_K_END}}};
  Sweep sweep = shapes[pick(w, 0, 5)];
  sweep.order = pick(w, FT_PARALLEL, FT_BACKWARD);
  FT_COMPUTATION (w->st, sweep.order)
    for (int p = 0; p < sweep.parts; p++)
      FT_INTERVAL (w->st, sweep.bounds[p], sweep.bounds[p + 1])
        sweep.steps[p] = write_steps(w, sweep.count[p] = pick(w, 1, MOST_STEPS), 0);
  return sweep;
}

static void run_sweep(World *w, const Sweep *sweep) {
  int nk = w->size[2];
  Plane all;
  memset(all, 1, sizeof all);
  for (int n = 0; n < nk; n++) {
    int k = sweep->order == FT_FORWARD ? n : nk - 1 - n;
    for (int p = 0; p < sweep->parts; p++) {
      int begin = sweep->bounds[p], end = sweep->bounds[p + 1];
      if (k >= (begin < 0 ? nk + begin : begin) && k < (end < 0 ? nk + end : end))
        run_steps(w, sweep->steps[p], sweep->count[p], k, all);
    }
  }
}

// The arguments as the kernel takes them, one after another.
static size_t pack(const World *w, uint32_t *out) {
  size_t count = 0;
  for (int f = 0; f < ARGUMENTS; f++)
    for (int k = 0; k < w->size[2] + 2; k++)
      for (int j = -HALO; j < w->size[1] + HALO; j++)
        for (int i = -HALO; i < w->size[0] + HALO; i++)
          out[count++] = w->cells[f][k][j + MARGIN][i + MARGIN];
  return count / ARGUMENTS;
}

static bool agrees(World *w, ft_program *program, const Sweep *sweeps, int count) {
  static uint32_t expected[sizeof w->cells / sizeof(uint32_t)], actual[sizeof expected / 4];
  memset(w->cells, 0, sizeof w->cells);
  for (int axis = 0; axis < 3; axis++)
    w->size[axis] = pick(w, 1, LARGEST);
  for (int plane = 0; plane < ARGUMENTS * LEVELS; plane++)
    EACH_CELL
  w->cells[plane / LEVELS][plane % LEVELS][j][i] = (uint32_t)random_bits(&w->random);
  size_t each = pack(w, actual);
  ft_value args[] = {{.i = w->size[0]}, {.i = w->size[1]},    {.i = w->size[2]},
                     {.p = actual},     {.p = actual + each}, {.p = actual + 2 * each}};
  ft_status status = ft_interpret(program, args, NULL);
  if (status == FT_ASSERTION)
    return false;
  cr_assert_eq(status, FT_OK, "%s\n%s", ft_error_message(ft_program_context(program)),
               ft_program_text(program));
  for (int n = 0; n < count; n++)
    run_sweep(w, &sweeps[n]);
  pack(w, expected);
  cr_assert(!memcmp(expected, actual, ARGUMENTS * each * sizeof *actual), "at %d x %d x %d:\n%s",
            w->size[0], w->size[1], w->size[2], ft_program_text(program));
  return true;
}

static void check_scheduled(ft_program *program) {
  ft_schedule *s = ft_schedule_new(program, NULL);
  ft_auto_schedule(s, &(ft_auto_options){"ni=256 nj=256 nk=160", 2});
  check_program(ft_schedule_program(s), "ni=19 nj=67 nk=4");
}

Test(random, stencils_compute_their_definition) {
  static World w;
  const char *wanted = getenv("FT_RANDOM_STENCILS");
  int total = wanted ? (int)strtol(wanted, NULL, 10) : 1500, checked = 0;
  for (int seed = 0; seed < total; seed++) {
    ft_context *ctx = ft_context_new();
    w.random.state = (uint64_t)seed;
    w.st = ft_stencil_new(ctx, "subject");
    w.free = w.pool;
    memset(w.is_set, 0, sizeof w.is_set);
    ft_stencil_fields(w.st, "a, b, c", FT_U32,
                      &(ft_field_options){{HALO, HALO}, {HALO, HALO}, {1, 1}});
    ft_stencil_temporaries(w.st, "t, u, v", FT_U32);
    Sweep sweeps[2];
    int count = pick(&w, 1, 2);
    for (int n = 0; n < count; n++)
      sweeps[n] = write_sweep(&w);
    ft_program *program = ft_stencil_finish(w.st);
    const char *reason = ft_error_reason(ctx);
    cr_assert(program || strstr(reason, "at offset"), "seed %d: %s", seed, reason);
    if (program && agrees(&w, program, sweeps, count) && checked++ % SCHEDULE_EVERY == 0)
      check_scheduled(program);
    ft_context_free(ctx);
  }
  cr_expect_gt(checked, total / 8);
}
