#include "suite/variety.h"

#include <stdio.h>
#include <string.h>

enum { MAX_LOOPS = 64, ATTEMPTS = 12 };

typedef struct {
  ft_schedule *s;
  uint64_t state;
} Dice;

static int roll(Dice *d, int sides) {
  d->state = d->state * 6364136223846793005U + 1442695040888963407U;
  return (int)((d->state >> 33) % (unsigned)sides);
}

// Any one of the statements that a selector matches, or null.
static const char *pick(Dice *d, const char *selector) {
  const char *found[MAX_LOOPS];
  int count = ft_schedule_find_all(d->s, selector, found, MAX_LOOPS);
  return count > 0 ? found[roll(d, count < MAX_LOOPS ? count : MAX_LOOPS)] : NULL;
}

static const char *pick_inside(Dice *d, const char *loop) {
  char selector[64];
  snprintf(selector, sizeof selector, "<For><<-%s", loop);
  return pick(d, selector);
}

static void interchange(Dice *d, const char *loop) {
  ft_reorder(d->s, FT_LIST(pick_inside(d, loop), loop));
}

static void tile(Dice *d, const char *loop) {
  const char *inner = pick_inside(d, loop);
  ft_loop_pair i = ft_split(d->s, loop, 8 << roll(d, 4)),
               j = ft_split(d->s, inner, 16 << roll(d, 3));
  ft_reorder(d->s, FT_LIST(i.outer, j.outer, i.inner, j.inner));
}

static void vectorize(Dice *d, const char *loop) {
  ft_vectorize_with(d->s, loop, &(ft_vectorize_options){4 << roll(d, 4)});
}

static void parallelize(Dice *d, const char *loop) {
  ft_parallelize(d->s, loop, FT_OPENMP);
}

// On some loop that takes the step, if one is found soon.
static void try_step(Dice *d, void (*step)(Dice *, const char *)) {
  for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
    ft_schedule_begin(d->s);
    step(d, pick(d, "<For>"));
    if (ft_schedule_commit(d->s) == FT_OK)
      return;
    ft_schedule_clear(d->s);
  }
}

ft_schedule *varied_schedule(const Case *c, int number, int threads) {
  // Some plans are for narrower vectors than this machine's.
  const ft_target *target = number % 8 == 2 ? ft_target_named(c->ctx, NULL, "generic") : NULL;
  Dice d = {ft_schedule_new(c->program, &(ft_schedule_options){.target = target}), number};
  ft_auto_options options = {c->sizes, threads};
  if (number == 1 || number == 2) {
    ft_auto_schedule(d.s, &options);
  } else if (number) {
    for (int steps = roll(&d, 3); steps > 0; steps--)
      try_step(&d, roll(&d, 3) ? interchange : tile);
    if (number % 3 == 0)
      ft_auto_tile(d.s, &options);
    for (int steps = number % 3 ? roll(&d, 3) : 0; steps > 0; steps--)
      try_step(&d, vectorize);
    if (threads > 1 && roll(&d, 2))
      try_step(&d, parallelize);
  }
  // It is priced for this machine, whichever it was planned for.
  ft_program *program = ft_schedule_program(d.s);
  bench_require(program, ft_error_message(c->ctx));
  ft_schedule *s = ft_schedule_new(program, NULL);
  ft_program_free(program);
  ft_schedule_free(d.s);
  return s;
}
