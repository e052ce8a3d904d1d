// Points of a search space. The space is never listed: whatever builds a schedule asks for named
// decisions, and so reveals those that exist around one point.
#pragma once

#include "support/text.h"

typedef struct {
  const char *name;
  int index; // 0 is the default
  int count; // of alternatives; 0 if that is not known, as in a record
} Decision;

// A decision that it lacks has its default.
typedef LIST(Decision) Point;

int point_index(Point point, const char *name);
Point point_with(Arena *a, Point point, Decision decision);
// The decisions that are not at their defaults.
Point point_changes(Arena *a, Point point);
// With copies of the names.
Point point_copy(Arena *a, Point point);
// 0 at its default.
uint64_t decision_hash(Decision decision);
// The sum of its decisions' hashes, so that of a neighbour is found without making it.
uint64_t point_hash(Point point);

// Answers questions as a point does, and notes them.
typedef struct {
  Arena *arena;
  Point wanted, asked;
} Decider;

// Has the type of a Chooser, with a Decider as its data.
int decide(void *decider, const char *name, int count);
