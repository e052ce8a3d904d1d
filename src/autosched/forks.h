// Runs rules within a budget, and searches over their alternatives.
#pragma once

#include "autosched/auto.h"

typedef void Rule(Auto *au);

// A rule that fails, or works for longer than its budget allows, keeps what it has done so far.
// `share` is that budget, in units of about half a second.
void auto_run(Auto *au, Rule *rule, int share);
// Likewise for a rule that may do more harm than good. The search also tries leaving it out.
void auto_run_optional(Auto *au, Rule *rule, const char *name);
// Applies `rules` for another scenario. They take the first alternative wherever they have a
// choice.
void auto_run_apart(Auto *au, Rule *rules, View view);

// Applies `rules` for the alternatives at their forks, one change at a time, and keeps the cheapest
// program. That may be the one that it started from.
void auto_search(Auto *au, Rule *rules);
