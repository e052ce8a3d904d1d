// One search, as the files that run it share it.
#pragma once

#include "tuner/judge.h"
#include "tuner/peers.h"
#include "tuner/record.h"
#include "tuner/search.h"
#include "tuner/space.h"

typedef struct {
  Arena *arena;
  ft_context *ctx;
  ft_tune_options options;
  double began;
  ft_program *plain; // unscheduled
  Space space;
  Search search;
  Cpus cpus;
  Judge judge;
  Peers *peers;
  RecordKey key;
  RecordFile *record; // only on rank 0
  TuneTrialList trials;
  double best_cost;
  Map costs; // by the hash of a script's steps
  ft_kernel *start;
  // What candidates are timed beside: the start, until one is much faster.
  ft_kernel *yardstick;
  double yardstick_cost;
  LIST(double) yardstick_seconds;                 // in each of its duels
  double start_build_seconds, best_build_seconds; // what scheduling and compiling them took
  double pricing_seconds;                         // spent so far
  Map prices;                                     // by the hash of a point, as Priced
  ft_tune_report report;
} Tuner;

// history.c: the trials of this run, of earlier ones and of other ranks.

// Equal for scripts that differ only in comments.
uint64_t steps_hash(const char *script);
// Sets the key, reads the record, and meets the other ranks.
void history_open(Tuner *t, const char *start_script);
// The cost of an earlier trial with the same steps, or null.
const double *history_cost(const Tuner *t, const char *script);
// Takes a trial of this rank's, whose parts must last as long as the tuner.
void history_add(Tuner *t, TuneTrial trial);
// Takes those of other ranks; with `finish`, waits for their last.
void history_catch_up(Tuner *t, bool finish);

// candidate.c

typedef struct {
  Built built;
  ft_kernel *kernel; // null if it was refused; the context then has the reason
  double seconds;    // spent on it so far
  bool is_priced, took_too_long;
} Candidate;

// What these make lasts as long as `a`.
Candidate candidate_schedule(Tuner *t, Arena *a, Point wanted, bool is_priced);
void candidate_compile(Tuner *t, Arena *a, Candidate *c);
// With no time limit. Null if it does not compile.
ft_kernel *compile_candidate(const Tuner *t, Arena *a, ft_program *program, const char *script);

// trial.c

// Checks and times the starting point. False if there was no time to.
bool run_start(Tuner *t, Point point);
// Tells the search what the model makes of one more change. False if it knows of all.
bool price_a_change(Tuner *t);
// Builds, checks and times one point.
void run_trial(Tuner *t, Point wanted);

// final.c

// Times the best few again, and gives the script of the winner, or of the start if none beats it.
const char *choose_winner(Tuner *t, double seconds);
// The leader's winner, on every rank with its CPU.
const char *share_winner(Tuner *t, const char *script);
