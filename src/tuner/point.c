// Points are short lists, searched by name.
#include "tuner/point.h"
#include "support/map.h"

#include <string.h>

static Decision *find_decision(Point point, const char *name) {
  for (int i = 0; i < point.count; i++)
    if (!strcmp(point.at[i].name, name))
      return &point.at[i];
  return NULL;
}

int point_index(Point point, const char *name) {
  Decision *found = find_decision(point, name);
  return found ? found->index : 0;
}

Point point_with(Arena *a, Point point, Decision decision) {
  Point changed = LIST_COPY(a, point);
  Decision *found = find_decision(changed, decision.name);
  if (found)
    found->index = decision.index;
  else
    PUSH(a, changed, decision);
  return changed;
}

Point point_changes(Arena *a, Point point) {
  Point changes = {0};
  EACH (decision, point)
    if (decision.index)
      PUSH(a, changes, decision);
  return changes;
}

Point point_copy(Arena *a, Point point) {
  Point copy = LIST_COPY(a, point);
  for (int i = 0; i < copy.count; i++)
    copy.at[i].name = arena_string(a, copy.at[i].name);
  return copy;
}

uint64_t decision_hash(Decision decision) {
  uint64_t name = hash_bytes(decision.name, strlen(decision.name));
  return decision.index ? hash_mix(hash_mix(name, decision.index), name) : 0;
}

uint64_t point_hash(Point point) {
  uint64_t sum = 0;
  EACH (decision, point)
    sum += decision_hash(decision);
  return sum;
}

int decide(void *decider, const char *name, int count) {
  Decider *d = decider;
  int wanted = point_index(d->wanted, name), index = wanted < count ? wanted : 0;
  Decision *earlier = find_decision(d->asked, name);
  if (!earlier && count > 1)
    PUSH(d->arena, d->asked, (Decision){arena_string(d->arena, name), index, count});
  else if (earlier && earlier->count < count)
    *earlier = (Decision){earlier->name, index, count};
  return index;
}
