// Starts the worker's process. It is made by exec, since a fork could use no OpenMP threads.
#include "support/file.h"
#include "support/text.h"
#include "tuner/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

const char *companion_path(Arena *a, const char *name) {
  const char *beside = file_beside_library(a, name);
  return beside ? beside : file_beside_library(a, format(a, COMPANION_FOLDER "/%s", name));
}

// The worker sleeps between trials, and threads that wake together may share a CPU for longer than
// a sample lasts. So a team that needs every CPU is bound, unless the user has said otherwise.
static char *const *environment(Arena *a, bool fills_the_cpus) {
  StringList variables = {0};
  for (char **variable = environ; variable && *variable; variable++)
    PUSH(a, variables, *variable);
  if (fills_the_cpus && !getenv("OMP_PROC_BIND"))
    PUSH(a, variables, "OMP_PROC_BIND=true");
  PUSH(a, variables, NULL);
  return (char *const *)variables.at;
}

// In a process group of its own, so that Ctrl-C reaches only the tuner.
static int spawn(const Worker *w, int socket, char *const *variables, pid_t *process) {
  // Above the numbers that they will get, so that moving one cannot close the other.
  int from[] = {fcntl(socket, F_DUPFD_CLOEXEC, WORKER_MEMORY + 1),
                fcntl(w->workload->file, F_DUPFD_CLOEXEC, WORKER_MEMORY + 1)};
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, from[0], WORKER_SOCKET);
  posix_spawn_file_actions_adddup2(&actions, from[1], WORKER_MEMORY);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  char *const argv[] = {(char *)w->path, NULL};
  int error = from[0] < 0 || from[1] < 0
                  ? EMFILE
                  : posix_spawn(process, w->path, &actions, &attributes, argv, variables);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(from[0]);
  close(from[1]);
  return error;
}

void worker_launch(Worker *w) {
  SCRATCH(a, w->ctx);
  cpu_set_t own = {0};
  bool knows_cpus = !sched_getaffinity(0, sizeof own, &own);
  cpu_set_t all = w->cpus->set;
  char *const *variables = environment(a, w->workload->threads == CPU_COUNT(&all));
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
    fail(w->ctx, FT_IO, "cannot start %s: %s", w->path, strerror(errno));
  bool widened = knows_cpus && !CPU_EQUAL(&own, &all) && !sched_setaffinity(0, sizeof all, &all);
  pid_t process;
  int error = spawn(w, ends[1], variables, &process);
  if (widened)
    sched_setaffinity(0, sizeof own, &own);
  close(ends[1]);
  if (error) {
    close(ends[0]);
    fail(w->ctx, FT_IO, "cannot start %s: %s", w->path, strerror(error));
  }
  w->process = process;
  w->socket = ends[0];
}
