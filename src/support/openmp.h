// The OpenMP runtime that runs the kernels: the program's own if it has one, and otherwise GCC's,
// which is loaded on first use. The library links none, because GCC's binds the main thread to one
// CPU as it starts under OMP_PROC_BIND, and a program's own runtime would then see only that CPU.
#pragma once

#include <sched.h>
#include <stdbool.h>

// What kernels call for the size of their next team. Each back end defines it: as
// `openmp_team_size` for the JIT, and as a function of the file's own in an object or in C.
#define TEAM_SIZE_FUNCTION "ft_team_size"

bool is_openmp_name(const char *name);
// Null if the runtime has no such symbol, or if there is no runtime.
void *openmp_symbol(const char *name);

int openmp_max_threads(void);
void openmp_set_threads(int count);
// The CPUs of the process. This thread's affinity would not tell, as OpenMP may have bound it.
int openmp_cpu_count(void);
// Adds the CPUs that OpenMP binds threads to.
void openmp_add_places(cpu_set_t *cpus);

// `openmp_max_threads`, but 1 on a thread that came through a fork of a process with other threads.
// GCC's runtime would wait for ever for that thread's team, which the fork has left behind.
int openmp_team_size(void);
