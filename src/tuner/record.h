// Trials, and the JSON Lines file that keeps them. docs/tuning.md gives the format.
#pragma once

#include "tuner/point.h"

#include <ft/tune.h>

// Trials are compared only if all of this is the same.
typedef struct {
  const char *function;
  const char *kernel; // a hash of its text and its floating-point rules
  const char *sizes, *cpu;
  int threads;
  const char *start; // a hash of the starting point's steps
} RecordKey;

typedef struct {
  ft_trial_result result;
  const char *reason; // unless it was timed
  double seconds;
  double cost; // its time over the starting point's; infinite unless it was timed
  Point point;
  const char *script; // empty if a step was refused
  int rank;
} TuneTrial;
typedef LIST(TuneTrial) TuneTrialList;

// With its line break.
const char *record_line(Arena *a, const RecordKey *key, const TuneTrial *trial);
// The trials with that key. `text` has whole lines, and `file` is for messages.
TuneTrialList record_parse(Arena *a, const char *text, const char *file, const RecordKey *key);

typedef struct {
  ft_context *ctx;
  const char *path;
  int file;
} RecordFile;

// Opens or makes the file, which is closed with the arena, and gives its text. If that is a record
// with a torn last line, the line is cut off. Any other file is refused and left as it is.
RecordFile *record_open(Arena *a, const char *path, const char **text);
void record_append(const RecordFile *record, const char *line);

// plot.c. `function` is a C identifier, which needs no escapes.
const char *plot_trials(Arena *a, const char *function, TuneTrialList trials, double start_seconds);
