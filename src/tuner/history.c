// Keeps the trials that share this search's key. Rank 0 alone reads and writes the record, so other
// machines need not see the file; it writes every rank's trials, each under that rank's own key.
#include "program/print.h"
#include "runtime/options.h"
#include "support/clock.h"
#include "target/cards.h"
#include "tuner/tuner.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

uint64_t steps_hash(const char *script) {
  uint64_t hash = 0;
  while (*(script += strspn(script, "\n"))) {
    size_t length = strcspn(script, "\n");
    if (strncmp(script, "//", 2) != 0)
      hash = hash_mix(hash, hash_bytes(script, length));
    script += length;
  }
  return hash;
}

static const void *cost_key(const char *script) {
  return hash_as_key(steps_hash(script));
}

const double *history_cost(const Tuner *t, const char *script) {
  return map_get(&t->costs, cost_key(script));
}

// As the operating system gives it; LLVM's name for it covers many models.
static const char *cpu_model(Arena *a) {
  char line[256], model[256] = "";
  FILE *info = fopen("/proc/cpuinfo", "re");
  while (info && !*model && fgets(line, sizeof line, info))
    if (sscanf(line, "model name : %200[ -~]", model) != 1)
      sscanf(line, "CPU part : %200[ -~]", model);
  if (info)
    fclose(info);
  return arena_string(a, model);
}

static const char *hash_text(Arena *a, uint64_t hash) {
  return format(a, "%016" PRIx64, hash);
}

// Version 1 of the record names only these features. The CPU's model tells the rest.
static const char *recorded_features(Arena *a, Target *target) {
  static const char *const features[] = {"neon", "sse4.2", "avx", "avx2", "fma", "avx512"};
  StringList present = {0};
  for (int i = 0; i < COUNT_OF(features); i++)
    if (target_has(target, features[i]))
      PUSH(a, present, features[i]);
  return join(a, present, " ");
}

static RecordKey make_key(const Tuner *t, const char *start_script) {
  Arena *a = t->arena;
  const Workload *w = t->judge.worker->workload;
  Target *target = options_target(t->ctx, &t->options.compile);
  const char *text = print_func(a, t->plain->func);
  return (RecordKey){t->plain->func->name,
                     hash_text(a, hash_mix(hash_bytes(text, strlen(text)), t->judge.fp)),
                     w->description,
                     target->card ? target->card->name
                                  : format(a, "%s; %s: %s", cpu_model(a), target->cpu,
                                           recorded_features(a, target)),
                     w->threads,
                     hash_text(a, steps_hash(start_script))};
}

// Each rank times the start for itself, but it counts once.
static bool is_known_start(const Tuner *t, TuneTrial trial) {
  return point_hash(trial.point) == point_hash((Point){0}) && history_cost(t, trial.script);
}

static void take(Tuner *t, TuneTrial trial) {
  if (is_known_start(t, trial))
    return;
  PUSH(t->arena, t->trials, trial);
  search_observe(&t->search, trial.point, trial.cost);
  if (*trial.script || !trial.result)
    map_put(t->arena, &t->costs, cost_key(trial.script), MAKE(t->arena, double, trial.cost));
  t->report.trials++;
  t->report.results[trial.result]++;
  t->best_cost = fmin(t->best_cost, trial.cost);
}

static void take_lines(Tuner *t, const char *lines) {
  EACH (trial, record_parse(t->arena, lines, t->options.record, &t->key))
    take(t, trial);
}

// A hello is a line that stands for the key and then, from rank 0, the record.
void history_open(Tuner *t, const char *start_script) {
  Arena *a = t->arena;
  const char *recorded = "";
  t->key = make_key(t, start_script);
  if (t->options.record && !t->peers->rank)
    t->record = record_open(a, t->options.record, &recorded);
  const char *hello = record_line(a, &t->key, &(TuneTrial){FT_TRIAL_REFUSED, "", .script = ""});
  if (t->peers->size > 1)
    peers_send(t->peers, format(a, "%s%s", hello, recorded));
  EACH (message, peers_receive(t->peers, true)) {
    bool is_alike = !strncmp(message.text, hello, strlen(hello));
    t->search.sharers += is_alike;
    t->search.share += is_alike && message.from < t->peers->rank;
    if (!message.from)
      recorded = strchr(message.text, '\n') + 1;
  }
  t->report.is_leader = !t->search.share;
  take_lines(t, recorded);
  t->report.resumed = t->report.trials;
  t->search.random += (uint64_t)t->report.resumed << 20;
}

static void tell_progress(Tuner *t) {
  t->report.elapsed = clock_seconds() - t->began;
  t->report.best_seconds = t->best_cost * t->report.start_seconds;
  if (t->options.progress)
    t->options.progress(t->options.user, &t->report);
}

void history_add(Tuner *t, TuneTrial trial) {
  SCRATCH(a, t->ctx);
  trial.rank = t->peers->rank;
  if (!is_known_start(t, trial)) {
    const char *line = record_line(a, &t->key, &trial);
    if (t->record)
      record_append(t->record, line);
    peers_send(t->peers, line);
    take(t, trial);
  }
  tell_progress(t);
}

void history_catch_up(Tuner *t, bool finish) {
  EACH (message, peers_receive(t->peers, finish)) {
    if (t->record)
      record_append(t->record, message.text);
    take_lines(t, message.text);
  }
}
