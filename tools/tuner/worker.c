// ft-tune-worker: the process in which the tuner runs candidates, so that a crash costs one trial.
#include <ft/tune.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

int main(void) {
  // A candidate that hangs must not outlive a tuner that is killed, nor one that crashes dump core.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  // It is not in the terminal's process group, and an outside function may still write there.
  signal(SIGTTOU, SIG_IGN);
  ft_context *ctx = ft_context_new();
  ft_status status = ft_tune_serve(ctx);
  if (status)
    fprintf(stderr, "ft-tune-worker: %s\n", ctx ? ft_error_message(ctx) : "out of memory");
  ft_context_free(ctx);
  return status != FT_OK;
}
