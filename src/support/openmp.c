#include "support/openmp.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char gnu_runtime[] = "libgomp.so.1";

// Every function comes from one library, even if the process loads another runtime later.
static struct {
  void *library;
  int (*max_threads)(void);
} runtime;

static void *if_loaded(const char *library) {
  return dlopen(library, RTLD_NOW | RTLD_NOLOAD);
}

static void *find_runtime(void) {
  Dl_info global;
  void *start = dlsym(RTLD_DEFAULT, "GOMP_parallel");
  void *library = start && dladdr(start, &global) ? if_loaded(global.dli_fname) : NULL;
  if (start && !library) // it is linked into the program itself
    library = dlopen(NULL, RTLD_NOW);
  const char *const known[] = {gnu_runtime, "libomp.so.5", "libomp.so", "libiomp5.so"};
  for (size_t i = 0; i < sizeof known / sizeof *known && !library; i++)
    library = if_loaded(known[i]);
  library = library ? library : dlopen(gnu_runtime, RTLD_NOW);
  return library ? library : dlopen("$ORIGIN/ft-openmp.so", RTLD_NOW); // the copy in a wheel
}

static void load_runtime(void) {
  runtime.library = find_runtime();
  if (runtime.library)
    runtime.max_threads = (int (*)(void))dlsym(runtime.library, "omp_get_max_threads");
}

static void require_runtime(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_runtime);
}

bool is_openmp_name(const char *name) {
  return strncmp(name, "omp_", 4) == 0 || strncmp(name, "GOMP_", 5) == 0;
}

void *openmp_symbol(const char *name) {
  require_runtime();
  return runtime.library ? dlsym(runtime.library, name) : NULL;
}

int openmp_max_threads(void) {
  require_runtime();
  return runtime.max_threads ? runtime.max_threads() : 1;
}

void openmp_set_threads(int count) {
  void (*set)(int) = (void (*)(int))openmp_symbol("omp_set_num_threads");
  if (set)
    set(count);
}

int openmp_cpu_count(void) {
  int (*count)(void) = (int (*)(void))openmp_symbol("omp_get_num_procs");
  return count ? count() : 1;
}

void openmp_add_places(cpu_set_t *cpus) {
  int (*places)(void) = (int (*)(void))openmp_symbol("omp_get_num_places");
  int (*size)(int) = (int (*)(int))openmp_symbol("omp_get_place_num_procs");
  void (*members)(int, int *) = (void (*)(int, int *))openmp_symbol("omp_get_place_proc_ids");
  for (int place = 0; places && place < places(); place++) {
    int count = size(place), ids[count + 1];
    members(place, ids);
    for (int i = 0; i < count; i++)
      CPU_SET(ids[i], cpus);
  }
}

// ---- Forks ----

extern char __libc_single_threaded __attribute__((weak)); // from glibc 2.32

static _Thread_local bool has_lost_team, child_loses_team;

static bool may_have_threads(void) {
  return !&__libc_single_threaded || !__libc_single_threaded;
}

static void before_fork(void) {
  child_loses_team = has_lost_team || may_have_threads();
}

static void in_child(void) {
  has_lost_team = child_loses_team;
}

static bool is_fork_without_exec(void) {
  enum { FORKED_WITHOUT_EXEC = 0x40 }; // of the flags in proc(5)
  char line[512] = "";
  FILE *file = fopen("/proc/thread-self/stat", "re");
  if (!file)
    return false;
  const char *after_name = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
  fclose(file);
  for (int field = 0; after_name && field < 7; field++)
    after_name = strchr(after_name + 1, ' ');
  return after_name && (strtoul(after_name, NULL, 10) & FORKED_WITHOUT_EXEC);
}

// The fork may have come before the library did, as when a worker imports the Python package.
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(before_fork, NULL, in_child);
  has_lost_team = may_have_threads() && gettid() == getpid() && if_loaded(gnu_runtime) &&
                  is_fork_without_exec();
}

int openmp_team_size(void) {
  return has_lost_team ? 1 : openmp_max_threads();
}
