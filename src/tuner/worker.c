// Feeds the worker, waits for it, and ends it.
#include "tuner/worker.h"
#include "runtime/kernel.h"
#include "support/clock.h"
#include "support/map.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 20, START_SECONDS = 120 };

typedef enum { WAIT_ANSWERED, WAIT_DIED, WAIT_TOO_LONG, WAIT_CUT_SHORT } Wait;

// Returns its status, as waitpid gives it.
static int end_process(Worker *w) {
  int status = 0;
  if (!w->process)
    return status;
  kill(w->process, SIGKILL);
  while (waitpid(w->process, &status, 0) < 0 && errno == EINTR)
    continue;
  close(w->socket);
  w->process = 0;
  memset(w->slots, 0, sizeof w->slots);
  return status;
}

static void end_worker(void *w) {
  end_process(w);
}

void worker_restart(Worker *w) {
  end_process(w);
}

Worker *worker_new(Arena *a, const char *path, const Workload *workload) {
  Worker *w = MAKE(a, Worker, arena_context(a), path ? path : companion_path(a, "ft-tune-worker"),
                   workload, .deadline = INFINITY);
  if (!w->path)
    fail(w->ctx, FT_IO,
         "cannot find ft-tune-worker, which is built and installed with the library");
  arena_defer(a, end_worker, w);
  return w;
}

bool worker_must_stop(const Worker *w) {
  return w->options && w->options->should_stop && w->options->should_stop(w->options->user);
}

bool worker_is_out_of_time(const Worker *w) {
  return clock_seconds() > w->deadline || worker_must_stop(w);
}

static Wait await_reply(Worker *w, Reply *reply, double limit) {
  double start = clock_seconds();
  for (size_t done = 0; done < sizeof *reply;) {
    if (poll(&(struct pollfd){w->socket, POLLIN}, 1, POLL_MILLISECONDS) > 0) {
      ssize_t got = read(w->socket, (char *)reply + done, sizeof *reply - done);
      if (!got || (got < 0 && errno != EINTR))
        return WAIT_DIED;
      done += got > 0 ? got : 0;
    } else if (clock_seconds() > start + limit) {
      return WAIT_TOO_LONG;
    } else if (worker_is_out_of_time(w)) {
      return WAIT_CUT_SHORT;
    }
  }
  return WAIT_ANSWERED;
}

// False if that was cut short.
static bool start_process(Worker *w) {
  worker_launch(w);
  Reply reply;
  Wait wait = await_reply(w, &reply, START_SECONDS);
  if (wait == WAIT_CUT_SHORT)
    end_process(w);
  else if (wait != WAIT_ANSWERED)
    fail(w->ctx, FT_IO, "%s did not answer as the tuner's worker does", w->path);
  else if (reply.status)
    fail(w->ctx, FT_IO, "%s cannot serve: %.500s", w->path, reply.reason);
  return wait == WAIT_ANSWERED;
}

// The slot that has the object, or else the one that has been idle longest.
static int choose_slot(const Worker *w, uint64_t object) {
  int slot = 0;
  for (int i = 0; i < WORKER_SLOTS; i++) {
    if (w->slots[i].object == object)
      return i;
    slot = w->slots[i].last_use < w->slots[slot].last_use ? i : slot;
  }
  return slot;
}

static bool send_request(Worker *w, Bytes object, Request request) {
  uint64_t hash = hash_bytes(object.at, object.size);
  request.slot = choose_slot(w, hash);
  request.object_size = w->slots[request.slot].object == hash ? 0 : (int64_t)object.size;
  w->slots[request.slot].object = hash;
  w->slots[request.slot].last_use = ++w->uses;
  return socket_send(w->socket, &request, sizeof request) &&
         socket_send(w->socket, object.at, request.object_size);
}

static Run failed_run(ft_trial_result result, const char *reason) {
  Run run = {.result = result};
  snprintf(run.reason, sizeof run.reason, "%.255s", reason);
  return run;
}

Run worker_run(Worker *w, const ft_kernel *kernel, Request request, double limit) {
  if (!w->process && !start_process(w))
    return (Run){.was_cut_short = true, .result = FT_TRIAL_TIMED_OUT};
  Reply reply;
  request.is_for_card = kernel_runs_on_card(kernel);
  Wait wait =
      send_request(w, kernel->image.object, request) ? await_reply(w, &reply, limit) : WAIT_DIED;
  if (wait == WAIT_ANSWERED && !reply.status && reply.code <= 0)
    return (Run){.seconds = fmax(reply.seconds, 1e-10), .returned = reply.result};
  if (wait == WAIT_ANSWERED && !reply.status && reply.code <= kernel->image.failures.count) {
    Failure failure = kernel->image.failures.at[reply.code - 1];
    if (failure.status == FT_GPU_FAILED) { // a card that has faulted serves its process no more
      end_process(w);
      return failed_run(FT_TRIAL_CRASHED, reply.reason);
    }
    Run run = failed_run(FT_TRIAL_WRONG, failure.reason);
    run.failure = failure;
    return run;
  }
  int status = end_process(w);
  if (wait == WAIT_ANSWERED)
    return failed_run(FT_TRIAL_REFUSED, reply.reason);
  if (wait == WAIT_DIED)
    return failed_run(FT_TRIAL_CRASHED,
                      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process exited");
  Run run = failed_run(FT_TRIAL_TIMED_OUT, "it did not return in time");
  run.was_cut_short = wait == WAIT_CUT_SHORT;
  return run;
}
