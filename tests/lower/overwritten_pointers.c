// Kernels that store bytes over the pointers that they read from memory, against their C functions.
#include "kernels.h"
#include "support/text.h"

#include <string.h>

#define TYPES                                                                                      \
  struct Inner {                                                                                   \
    int *q;                                                                                        \
  };                                                                                               \
  struct Holder {                                                                                  \
    int *p, **rows;                                                                                \
    struct Inner *inner;                                                                           \
  };
#define PARAMS struct Holder *h, char *to, const char *from, const int *at, char **lines
#define TEXT_OF(...) SOURCE(__VA_ARGS__)

// Each copies a pointer's bytes from `from` to `to`, which is also `lines[0]`.
#define COPY                                                                                       \
  for (int k = 0; k < 8; k++)                                                                      \
    to[k] = from[k];
#define USE                                                                                        \
  L:                                                                                               \
  for (int i = 0; i < 2; i++)                                                                      \
    h->p[i] += 1, h->rows[1][i] += 10, h->inner->q[i] += 100;
#define KERNELS(X)                                                                                 \
  X(by_formula, true, COPY USE)                                                                    \
  X(by_data, true, for (int k = 0; k < 8; k++) to[at[k]] = from[k]; USE)                           \
  X(by_rows, true, for (int k = 0; k < 8; k++) lines[0][k] = from[k]; USE)                         \
  X(in_a_later_trip, true, for (int t = 0; t < 2; t++){USE COPY})                                  \
  X(after_a_store, true, h->p += 2; COPY L : for (int i = 0; i < 2; i++) h->p[i]++;)               \
  X(held_in_a_local, true, int *row = h->rows[1]; COPY L : for (int i = 0; i < 2; i++) row[i]++;)  \
  X(tested_for_null, true, int *p = h->p; COPY L : for (int i = 0; i < 2; i++) if (p) p[i]++;)     \
  X(without_a_bound, false, for (int k = 0; at[k] >= 0; k++) to[k] = from[k]; USE)                 \
  X(                                                                                               \
      with_a_promise, true, COPY L : for (int i = 0; i < 2; i++) {                                 \
        ft_no_deps(h->p);                                                                          \
        h->p[at[i]]++;                                                                             \
      })

TYPES
#pragma GCC diagnostic ignored "-Wunused-label"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define DEFINE(name, can_be_scheduled, ...)                                                        \
  static void name(PARAMS) {                                                                       \
    __VA_ARGS__                                                                                    \
  }
KERNELS(DEFINE) // NOLINT(readability-non-const-parameter)

typedef struct {
  void (*function)(PARAMS);
  bool can_be_scheduled;
  const char *source;
} Kernel;

#define DESCRIBE(name, can_be_scheduled, ...)                                                      \
  {name, can_be_scheduled, TEXT_OF(TYPES void f(PARAMS){__VA_ARGS__})},
static const Kernel kernels[] = {KERNELS(DESCRIBE)};

static struct World {
  struct Holder holder;
  struct Inner inners[2];
  int *rows[2][2], cells[7][4];
  void *spare;
} world;

typedef struct {
  void *cell, *value;
} Store;

// The first does no harm.
static const Store stores[] = {{(void *)&world.spare, world.cells},
                               {(void *)&world.holder.p, world.cells[6]},
                               {(void *)&world.holder.rows, (void *)world.rows[1]},
                               {(void *)&world.rows[0][1], world.cells[6]},
                               {(void *)&world.holder.inner, &world.inners[1]},
                               {(void *)&world.inners[0].q, world.cells[6]}};
static const int at[] = {0, 1, 2, 3, 4, 5, 6, 7, -1};

static void reset_world(void) {
  world = (struct World){{world.cells[0], world.rows[0], world.inners},
                         {{world.cells[1]}, {world.cells[2]}},
                         {{NULL, world.cells[3]}, {world.cells[4], world.cells[5]}}};
}

// Runs the kernel, or interprets the program if that is null. Returns whether it fell back.
static bool check(const Kernel *k, ft_program *program, ft_kernel *kernel, const Store *store) {
  char *lines[] = {store->cell};
  const char *from = (const char *)&store->value;
  reset_world();
  k->function(&world.holder, store->cell, from, at, lines);
  struct World expected = world;
  reset_world();
  const ft_value *args = ARGS({.p = &world.holder}, {.p = store->cell}, {.p = (void *)from},
                              {.p = (void *)at}, {.p = (void *)lines});
  bool fell_back = kernel && falls_back(kernel, args);
  if (!kernel)
    cr_expect_eq(ft_interpret(program, args, NULL), FT_OK, "%s", k->source);
  cr_expect(!memcmp(&world, &expected, sizeof world), "store %d of %s", (int)(store - stores),
            k->source);
  return fell_back;
}

Test(overwritten_pointers, are_read_again_as_in_c) {
  for (const Kernel *k = kernels; k < kernels + COUNT_OF(kernels); k++) {
    ft_context *ctx = ft_context_new();
    ft_program *program = ft_parse(ctx, k->source, NULL);
    ft_kernel *plain = compiled(ctx, k->source, (ft_options){0});
    ft_kernel *automatic = compiled(ctx, k->source, (ft_options){.script = "auto_schedule()"});
    for (const Store *store = stores; store < stores + COUNT_OF(stores); store++) {
      check(k, program, NULL, store);
      check(k, program, plain, store);
      check(k, program, automatic, store);
    }
    ft_context_free(ctx);
  }
}

Test(overwritten_pointers, send_only_such_calls_to_the_plain_loops) {
  for (const Kernel *k = kernels; k < kernels + COUNT_OF(kernels); k++) {
    ft_context *ctx = ft_context_new();
    ft_kernel *kernel =
        ft_compile(ft_parse(ctx, k->source, NULL), &(ft_options){.script = "reverse(L)"});
    cr_expect_eq(ft_error_status(ctx), k->can_be_scheduled ? FT_OK : FT_UNPROVED, "%s\n%s",
                 k->source, ft_error_message(ctx));
    for (const Store *store = stores; kernel && store < stores + COUNT_OF(stores); store++)
      cr_expect(!check(k, NULL, kernel, store) || store != stores, "%s", k->source);
    ft_context_free(ctx);
  }
}

Test(overwritten_pointers, a_local_copy_or_restrict_allows_steps_after_unbounded_stores) {
  const char *sources[] = {TEXT_OF(TYPES void f(struct Holder * h, char *to) {
                             int *p = h->p;
                             while (*to)
                               *to++ = 0;
                           L:
                             for (int i = 0; i < 8; i++)
                               p[i] = i;
                           }),
                           TEXT_OF(TYPES void f(struct Holder * h, char *restrict to) {
                             while (*to)
                               *to++ = 0;
                           L:
                             for (int i = 0; i < 8; i++)
                               h->p[i] = i;
                           })};
  for (int i = 0; i < COUNT_OF(sources); i++) {
    ft_context *ctx = ft_context_new();
    compiled(ctx, sources[i], (ft_options){.script = "reverse(L)"});
    ft_context_free(ctx);
  }
}
