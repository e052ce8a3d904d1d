// Builds a kernel's file with a C compiler, and calls it through libffi.
#include "suite/suite.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const char *const baseline_names[BASELINES] = {"gcc", "clang", "polly", "polly-omp"};

#define CLANG_FLAGS "clang-19", "-fveclib=libmvec", "-fno-crash-diagnostics"
#define POLLY_FLAGS CLANG_FLAGS, "-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine"

static const char *const commands[BASELINES][16] = {
    {"gcc"}, {CLANG_FLAGS}, {POLLY_FLAGS}, {POLLY_FLAGS, "-mllvm", "-polly-parallel"}};

// Polly crashes on some kernels, with pages of backtrace, so messages go to the file `log`.
static bool succeeds(const char *const *command, const char *log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                   0666);
  pid_t child;
  int status = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status == 0 && waitpid(child, &status, 0) == child && status == 0)
    return true;
  fprintf(stderr, "a baseline did not build: see %s\n", log);
  return false;
}

static bool compile(const Case *c, int which, const char *library) {
  char object[1100], log[1100];
  snprintf(log, sizeof log, "%s.log", library);
  snprintf(object, sizeof object, "%s.o", library);
  // Linked apart, without -ffast-math, which would make the whole process flush tiny numbers to 0.
  const char *stages[2][32] = {{"timeout", "60", [20] = "-O3", "-march=native", "-ffast-math",
                                "-fPIC", "-w", "-c", c->path, "-o", object},
                               {"gcc", "-shared", object, "-o", library, "-fopenmp", "-lm"}};
  int count = 2;
  for (const char *const *word = commands[which]; *word; word++)
    stages[0][count++] = *word;
  memmove(stages[0] + count, stages[0] + 20, 12 * sizeof **stages);
  return succeeds(stages[0], log) && succeeds(stages[1], log);
}

static ffi_type *foreign_type(const ft_program *program, int param) {
  ft_type type = ft_program_param_type(program, param);
  if (ft_program_param_rank(program, param))
    return &ffi_type_pointer;
  if (ft_type_kind(type) == FT_KIND_FLOAT)
    return ft_type_size(type) == sizeof(float) ? &ffi_type_float : &ffi_type_double;
  return ft_type_size(type) == 8 ? &ffi_type_sint64 : &ffi_type_sint32;
}

void baseline_open(Baseline *baseline, Case *c, int which) {
  *baseline = (Baseline){c};
  char library[1024];
  snprintf(library, sizeof library, "%s/bench/suite/%s.%s.so", bench_build_dir, c->name,
           baseline_names[which]);
  void *handle = compile(c, which, library) ? dlopen(library, RTLD_NOW) : NULL;
  for (int i = 0; i < c->count; i++)
    baseline->types[i] = foreign_type(c->program, i);
  if (handle && ffi_prep_cif(&baseline->signature, FFI_DEFAULT_ABI, c->count, &ffi_type_void,
                             baseline->types) == FFI_OK)
    baseline->entry = FFI_FN(dlsym(handle, ft_program_name(c->program)));
}

void baseline_run(void *data) {
  Baseline *baseline = data;
  Case *c = baseline->c;
  void *pointers[MAX_ARGS];
  float singles[MAX_ARGS];
  for (int i = 0; i < c->count; i++) {
    singles[i] = (float)c->args[i].f;
    pointers[i] = baseline->types[i] == &ffi_type_float ? (void *)&singles[i] : &c->args[i];
  }
  ffi_call(&baseline->signature, baseline->entry, NULL, pointers);
}

int baseline_with_large_stack(void *(*run)(void *), void *data) {
  enum { STACK_BYTES = 1 << 30 };
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  return pthread_create(&thread, &attributes, run, data) || pthread_join(thread, NULL);
}
