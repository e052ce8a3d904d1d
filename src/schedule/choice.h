// Choices that a schedule leaves open. Each has a default, which a tuner may override.
#pragma once

#include <ft/schedule.h>

// Returns a number below `count`. The name tells one choice from another between runs.
typedef int Chooser(void *data, const char *name, int count);

// Forks of the schedule share the chooser.
void schedule_set_chooser(ft_schedule *s, Chooser *choose, void *data);
// 0 if there is no chooser.
int schedule_choose(ft_schedule *s, const char *name, int count);
