// What the profiler does not look into.
#pragma once

#include "ast/stmt.h"

// Whether the statement becomes straight-line or vector code, as a cache's copy may.
bool profile_keeps_whole(Stmt *s);
