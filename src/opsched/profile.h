// How much of one resource is taken at each time, as a step function. Zero is the empty profile.
#pragma once

#include "support/list.h"

typedef struct {
  int64_t time, level; // the level lasts until the next step
} ProfileStep;
typedef LIST(ProfileStep) Profile;

// For an interval with no end.
#define FOREVER INT64_MAX

void profile_add(Arena *a, Profile *p, int64_t begin, int64_t end, int64_t amount);
// Whether the level is above `capacity` anywhere in [begin, end). If so, `until` is when the first
// such stretch ends.
bool profile_exceeds(const Profile *p, int64_t begin, int64_t end, int64_t capacity,
                     int64_t *until);
