// A last resort for a library call whose work cannot be counted, but which can be told to stop.
#pragma once

#include "support/arena.h"

// Calls `bite(data)` from another thread, once, if this thread uses that much processor time before
// the arena goes. If no thread can be started, there is no limit.
void watchdog_start(Arena *a, int milliseconds, void (*bite)(void *), void *data);
