#include "opsched/profile.h"

#include <string.h>

// The number of steps at or before `time`.
static int steps_until(const Profile *p, int64_t time) {
  int low = 0, high = p->count;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (p->at[middle].time <= time)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static int64_t level_before(const Profile *p, int step) {
  return step ? p->at[step - 1].level : 0;
}

// Makes a step at `time` if there is none, and returns its position.
static int split_at(Arena *a, Profile *p, int64_t time) {
  int place = steps_until(p, time);
  if (place && p->at[place - 1].time == time)
    return place - 1;
  PUSH(a, *p, (ProfileStep){0});
  memmove(p->at + place + 1, p->at + place, (p->count - 1 - place) * sizeof *p->at);
  p->at[place] = (ProfileStep){time, level_before(p, place)};
  return place;
}

static void drop_if_flat(Profile *p, int step) {
  if (step < p->count && p->at[step].level == level_before(p, step))
    memmove(p->at + step, p->at + step + 1, (--p->count - step) * sizeof *p->at);
}

void profile_add(Arena *a, Profile *p, int64_t begin, int64_t end, int64_t amount) {
  if (begin >= end)
    return;
  int first = split_at(a, p, begin);
  int last = end == FOREVER ? p->count : split_at(a, p, end);
  for (int i = first; i < last; i++)
    p->at[i].level += amount;
  drop_if_flat(p, last);
  drop_if_flat(p, first);
}

bool profile_exceeds(const Profile *p, int64_t begin, int64_t end, int64_t capacity,
                     int64_t *until) {
  if (begin >= end)
    return false;
  int step = steps_until(p, begin);
  for (; level_before(p, step) <= capacity; step++)
    if (step == p->count || p->at[step].time >= end)
      return false;
  while (step < p->count && p->at[step].level > capacity)
    step++;
  *until = step < p->count ? p->at[step].time : FOREVER;
  return true;
}
