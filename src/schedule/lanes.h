// What has no form in vector lanes. `vectorize` refuses it, so lowering has nothing to leave
// scalar.
#pragma once

#include "ast/stmt.h"

typedef struct {
  Stmt *stmt;
  const char *why; // follows "it"; null if the whole loop fits in lanes
} LaneObstacle;

LaneObstacle lane_obstacle(Arena *scratch, Stmt *loop);
