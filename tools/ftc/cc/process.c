// Child processes, signals and the temporary folder.
#include "cc.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
static volatile sig_atomic_t caught;
// The compiler, and either a quiet command or the group of a worker, which is negative.
static volatile sig_atomic_t children[2];

static void pass_on(int signal) {
  caught = signal;
  for (int i = 0; i < 2; i++)
    if (children[i])
      kill(children[i], children[i] < 0 ? SIGTERM : signal);
}

static void handle_endings(void (*handler)(int)) {
  for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
    struct sigaction now;
    if (!sigaction(endings[i], NULL, &now) && now.sa_handler != SIG_IGN)
      sigaction(endings[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
                NULL);
  }
}

void hold_signals(void) {
  signal(SIGCHLD, SIG_DFL); // or no child's status could be had
  handle_endings(pass_on);
}

bool was_interrupted(void) {
  return caught;
}

void release_signals(void) {
  handle_endings(SIG_DFL);
  if (caught)
    raise(caught);
}

static void watch(int slot, pid_t child) {
  children[slot] = child;
  if (caught)
    pass_on(caught);
}

static pid_t spawn(Words words, const posix_spawn_file_actions_t *files, int slot) {
  pid_t child;
  if ((errno = posix_spawnp(&child, words.at[0], files, NULL, (char *const *)words.at, environ)))
    return -1;
  watch(slot, child);
  return child;
}

pid_t start_process(Words words) {
  return spawn(words, NULL, 0);
}

pid_t start_worker(void) {
  fflush(NULL);
  pid_t child = fork();
  if (child > 0) {
    setpgid(child, child);
    watch(1, -child);
  }
  if (child)
    return child;
  children[0] = children[1] = 0;
  handle_endings(SIG_DFL);
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  int nowhere = open("/dev/null", O_RDWR);
  for (int file = STDIN_FILENO; file <= STDERR_FILENO && nowhere >= 0; file++)
    dup2(nowhere, file);
  return 0;
}

int wait_for(pid_t child) {
  int status = W_EXITCODE(1, 0);
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
    continue;
  for (int i = 0; i < 2; i++)
    if (abs(children[i]) == child)
      children[i] = 0;
  return status;
}

bool run_quietly(Words words, const char *path) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, path ? path : "/dev/null",
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = spawn(words, &files, 1);
  posix_spawn_file_actions_destroy(&files);
  return wait_for(child) == 0;
}

const char *make_folder(void) {
  const char *parent = getenv("TMPDIR");
  const char *folder =
      parent && *parent == '/' ? mkdtemp(formatted("%s/ftc-XXXXXX", parent)) : NULL;
  return folder ? folder : mkdtemp(formatted("/tmp/ftc-XXXXXX"));
}

const char *source_file(const Build *build, const Source *source, const char *name) {
  return formatted("%s/%d-%s", build->folder, source->position, name);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where) {
  (void)status, (void)kind, (void)where;
  remove(path);
  return 0;
}

void remove_folder(const char *folder) {
  nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
