// From what a launch asks for to its time. Each part of the card sets a least time, and the longest
// of those counts in full. The host runs the loops around launches, and one thread all the rest.
#include "cost/gpu/gpu.h"
#include "ast/scopes.h"
#include "ast/walk.h"
#include "cost/gpu/demand.h"

#include <math.h>

// The part of each lesser limit that does not hide behind the greatest.
static const double exposed = 0.15;

// Arrays stay in the second cache from one launch to the next if the whole nest's do.
static double memory_bytes(const Demand *d) {
  const Summary *top = d->root;
  while (top->depth > 1)
    top = top->outer;
  double bytes = 2 * d->scratch_bytes;
  EACH (use, d->root->uses) {
    const Stream *stream = use->flow.stream;
    int depth = d->root->depth;
    if (!CONTAINS(scenario_path_to_def(d->sc, stream->var), d->root->stmt))
      bytes += use->flow.at[depth].bytes *
               (use->in_run[depth].fresh +
                (stream->loads && stream->stores ? use->in_run[depth].clean : 0));
  }
  double whole = summary_footprint(top, NULL, true);
  return whole < d->card->l2_bytes / 2 ? fmin(bytes, whole / d->launches + 2 * d->scratch_bytes)
                                       : bytes;
}

static double launch_seconds(const Demand *d) {
  Card *card = d->card;
  int threads = d->threads[0] * d->threads[1] * d->threads[2];
  int registers = (int)fmin(d->registers, MAX_THREAD_REGISTERS);
  double resident =
      fmax(card_resident_blocks(card, threads, registers, (int64_t)d->shared_bytes), 1);
  // The processor with the most blocks is the last to finish.
  double busy = d->blocks / ceil(d->blocks / card->processors);
  double limits[] = {d->issue / busy,
                     d->l1 / busy,
                     d->l2_bytes / card_costs.l2_bytes_per_cycle / busy,
                     memory_bytes(d) /
                         (card->memory_bytes_per_second * card_costs.reached_bandwidth) *
                         card->hertz,
                     d->contention,
                     d->chain * fmax(d->blocks / (resident * card->processors), 1)};
  double longest = 0, sum = 0;
  for (int i = 0; i < COUNT_OF(limits); i++) {
    longest = fmax(longest, limits[i]);
    sum += limits[i];
  }
  return card_costs.launch_seconds + (longest + exposed * (sum - longest)) / card->hertz;
}

static bool holds_launch(const Summary *loop) {
  EACH (inner, loop->inner)
    if (inner->stmt->marks.parallel || holds_launch(inner))
      return true;
  return false;
}

static double seconds_of(const Scenario *sc, const Summary *loop) {
  if (loop->depth && (loop->stmt->marks.parallel || !holds_launch(loop))) {
    Demand d = launch_demand(sc, loop);
    return d.launches > 0 ? d.launches * launch_seconds(&d) : 0;
  }
  double seconds = loop->nest ? loop->work_trips * card_costs.launch_seconds : 0;
  EACH (inner, loop->inner)
    seconds += seconds_of(sc, inner);
  return seconds;
}

double gpu_seconds(const Scenario *sc, Stmt *s) {
  return seconds_of(sc, summary_in(sc, summarize(sc, s), s));
}

double sectors_along(const Scenario *sc, Stmt *nest, Stmt *loop) {
  double sectors = 0, accesses = 0;
  EACH (use, summary_in(sc, summarize(sc, nest), nest)->uses) {
    const Stream *stream = use->flow.stream;
    int l = nest_position(use->owner->nest, loop);
    if (l < 0 || stream->renewed)
      continue;
    // A large array counts for more than one that the caches keep, and a store cannot be staged.
    double size = (double)ft_type_size(stream->var->type);
    double weight = use->flow.at[0].bytes * (stream->stores ? 1.5 : 1);
    double stride = stream_stride(stream, l) * size;
    // Lanes that all read one cell leave the array to another loop, along which it is not spread.
    sectors += weight * (stride == 0 ? WARP_THREADS / 2.0 : sectors_of(WARP_THREADS, size, stride));
    accesses += weight;
  }
  return accesses > 0 ? sectors / accesses : WARP_THREADS;
}
