// Gives variables addresses, and finds the hazards between operations whose addresses overlap.
#include "arith/simplify.h"
#include "opsched/timeline.h"
#include "support/number.h"

#include <inttypes.h>
#include <stdlib.h>

// The most pieces of memory that the search for hazards visits, summed over all accesses.
enum { MAX_VISITS = 1 << 26 };

static int64_t round_up(int64_t x, int64_t unit) {
  return ceil_div(x, unit) * unit;
}

int64_t timeline_tier_extent(const Timeline *t, int tier, bool locals_only) {
  int64_t extent = 0;
  EACH (s, t->storages)
    if (s->tier == tier && (s->def || !locals_only))
      extent = max64(extent, s->address + s->lowest + s->bytes);
  return extent;
}

static void require_room(const Timeline *t, const Storage *s) {
  MachineTier tier = t->machine->tiers.at[s->tier];
  int64_t end = s->address + s->lowest + s->bytes;
  if (end > tier.bytes)
    fail_at(arena_context(t->arena), FT_INVALID, (s->def ? s->def : t->func->root)->tag->place,
            "`%s` overfills the tier `%s`: it takes %" PRId64 " bytes, which makes %" PRId64
            " in use at once, of %" PRId64,
            s->var->name, tier.name, s->bytes, end, tier.bytes);
}

static bool live_together(const Storage *x, const Storage *y) {
  for (int i = 0, j = 0; i < x->lifetimes.count && j < y->lifetimes.count;) {
    if (x->lifetimes.at[i + 1] < y->lifetimes.at[j])
      i += 2;
    else if (y->lifetimes.at[j + 1] < x->lifetimes.at[i])
      j += 2;
    else
      return true;
  }
  return false;
}

// Each local of the tier goes at the first address that is clear of those before it. With `reuse`,
// only the ones that are live at the same time count.
static void place_in_tier(Timeline *t, int tier, bool reuse) {
  for (int i = 0; i < t->storages.count; i++) {
    Storage *s = t->storages.at[i];
    if (s->tier != tier || !s->def)
      continue;
    int64_t unit = max64(t->machine->tiers.at[tier].unit, s->def->alignment);
    unit = round_up(unit, (int64_t)ft_type_size(s->var->type));
    s->address = 0;
    for (int64_t before = -1; before != s->address;) {
      before = s->address;
      EACH (other, SLICE(t->storages, 0, i))
        if (other->tier == tier && other->def && other->address < s->address + s->bytes &&
            s->address < other->address + other->bytes && (!reuse || live_together(s, other)))
          s->address = round_up(other->address + other->bytes, unit);
    }
    if (reuse)
      require_room(t, s);
    else if (s->address + s->bytes > t->machine->tiers.at[tier].bytes)
      return;
  }
}

// Sharing memory makes hazards, so it is shared only in a tier that is too small otherwise.
void timeline_place_locals(Timeline *t) {
  for (int tier = 0; tier < t->machine->tiers.count; tier++) {
    place_in_tier(t, tier, false);
    if (timeline_tier_extent(t, tier, true) > t->machine->tiers.at[tier].bytes)
      place_in_tier(t, tier, true);
  }
}

// An argument takes the bytes that are touched. It starts on the first bank, as measuring assumed.
void timeline_place_arguments(Timeline *t) {
  EACH (operation, t->operations) {
    EACH (range, operation->ranges) {
      Storage *s = range.storage;
      int64_t end = max64(s->lowest + s->bytes, range.end);
      s->lowest = min64(s->lowest, range.begin);
      s->bytes = end - s->lowest;
    }
  }
  MachineTier tier = t->machine->tiers.at[t->machine->argument_tier];
  int64_t period = max64(1, tier.banks.count * tier.banks.word);
  int64_t unit = tier.unit / gcd64(tier.unit, period) * period;
  int64_t next = timeline_tier_extent(t, t->machine->argument_tier, true);
  EACH (s, t->storages) {
    if (s->def)
      continue;
    s->address = round_up(next - s->lowest, unit);
    next = s->address + s->lowest + s->bytes;
    require_room(t, s);
  }
}

// The addresses of a tier are cut wherever some range begins or ends.
typedef struct {
  int64_t begin;
  int writer;      // the latest, plus 1
  IntList readers; // since then
} Piece;
typedef LIST(Piece) PieceList;

static int by_address(const void *left, const void *right) {
  const Piece *x = left, *y = right;
  return (x->begin > y->begin) - (x->begin < y->begin);
}

static PieceList *cut_tiers(Arena *a, const Timeline *t) {
  PieceList *tiers = NEW_ARRAY(a, PieceList, t->machine->tiers.count);
  EACH (operation, t->operations) {
    EACH (range, operation->ranges) {
      PUSH(a, tiers[range.storage->tier], (Piece){range.storage->address + range.begin});
      PUSH(a, tiers[range.storage->tier], (Piece){range.storage->address + range.end});
    }
  }
  for (PieceList *pieces = tiers; pieces < tiers + t->machine->tiers.count; pieces++) {
    PieceList all = *pieces;
    if (all.count)
      qsort(all.at, all.count, sizeof *all.at, by_address);
    pieces->count = 0;
    EACH (piece, all)
      if (!pieces->count || LAST(*pieces).begin != piece.begin)
        pieces->at[pieces->count++] = piece;
  }
  return tiers;
}

typedef struct {
  Timeline *timeline;
  Arena *arena;
  PieceList *tiers;
  int *followed_by; // for each operation, the latest that has a hazard with it, plus 1
  int64_t visits;
} Tracker;

static void add_hazard(Tracker *k, int later, Hazard hazard) {
  if (hazard.earlier < 0 || hazard.earlier == later || k->followed_by[hazard.earlier] == later + 1)
    return;
  k->followed_by[hazard.earlier] = later + 1;
  PUSH(k->timeline->arena, k->timeline->operations.at[later]->hazards, hazard);
}

static void track(Tracker *k, int number, ByteRange range) {
  Storage *s = range.storage;
  PieceList pieces = k->tiers[s->tier];
  Piece *piece = bsearch(&(Piece){s->address + range.begin}, pieces.at, pieces.count,
                         sizeof *pieces.at, by_address);
  for (; piece->begin < s->address + range.end; piece++) {
    if (++k->visits > MAX_VISITS)
      fail(arena_context(k->arena), FT_LIMIT,
           "the operations overlap in too many pieces of memory");
    if (!range.is_write) {
      add_hazard(k, number, (Hazard){piece->writer - 1, FT_WAIT_READ_AFTER_WRITE, s});
      if (!piece->readers.count || LAST(piece->readers) != number)
        PUSH(k->arena, piece->readers, number);
      continue;
    }
    EACH (reader, piece->readers)
      add_hazard(k, number, (Hazard){reader, FT_WAIT_WRITE_AFTER_READ, s});
    add_hazard(k, number, (Hazard){piece->writer - 1, FT_WAIT_WRITE_AFTER_WRITE, s});
    piece->writer = number + 1;
    piece->readers.count = 0;
  }
}

// A writer follows all that came before it on its addresses, so what follows it need not say so.
void timeline_find_hazards(Timeline *t) {
  SCRATCH(a, arena_context(t->arena));
  Tracker k = {t, a, cut_tiers(a, t), NEW_ARRAY(a, int, t->operations.count)};
  for (int i = 0; i < t->operations.count; i++)
    for (int writes = 0; writes < 2; writes++)
      EACH (range, t->operations.at[i]->ranges)
        if (range.is_write == writes)
          track(&k, i, range);
}
