// Schedules of one kernel that differ widely: good, bad and half done.
#pragma once

#include "suite/case.h"

// The schedule with that number, which the caller frees. The first is the plain loops and the
// second the automatic one. The same number always gives the same schedule.
ft_schedule *varied_schedule(const Case *c, int number, int threads);
