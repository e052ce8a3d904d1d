// The tuner's side of its worker process, which is started when it is needed and again after a
// crash.
#pragma once

#include "runtime/image.h"
#include "tuner/cpus.h"
#include "tuner/protocol.h"
#include "tuner/workload.h"

#include <ft/tune.h>
#include <sys/types.h>

typedef struct {
  ft_context *ctx;
  const char *path;
  const Workload *workload;
  const Cpus *cpus;
  const ft_tune_options *options; // for `should_stop`; null once it no longer counts
  double deadline;                // no run goes on past it
  pid_t process;                  // 0 if there is none
  int socket;
  struct {
    uint64_t object, last_use;
  } slots[WORKER_SLOTS];
  uint64_t uses;
} Worker;

typedef struct {
  bool was_cut_short; // by the deadline or a stop, so it says nothing of the kernel
  ft_trial_result result;
  char reason[256]; // unless it was timed
  Failure failure;  // if the call failed
  double seconds;
  Value returned;
} Run;

// It ends with the arena. `path` may be null.
Worker *worker_new(Arena *a, const char *path, const Workload *workload);
// The request's slot and object are filled in. `limit` is in seconds.
Run worker_run(Worker *w, const ft_kernel *kernel, Request request, double limit);
// The next run gets a new process.
void worker_restart(Worker *w);
bool worker_must_stop(const Worker *w);
// That, or the deadline has passed.
bool worker_is_out_of_time(const Worker *w);

// launch.c

// Sets `process` and `socket`.
void worker_launch(Worker *w);
// The path of a file that is built or installed with the library, or null if it is not there.
const char *companion_path(Arena *a, const char *name);
