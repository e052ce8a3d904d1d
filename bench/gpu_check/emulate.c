// Plans each kernel of the suite for a GPU at its full size, and verifies that plan on the emulator
// at small and awkward sizes. Then it counts sectors and bank conflicts at small round sizes. It
// prints the model's time, which is no measurement. It fails if a kernel is wrong, is left to one
// thread, has a bank conflict, or has an access that is not coalesced and is not listed here.
//
// usage: gpu_suite [--log] [KERNEL_OR_GROUP...]
#include "suite/case.h"

#include <stdio.h>
#include <string.h>

static const char card[] = "sm_90";
static const double most_work = 4e5; // operations and bytes;

// Accesses that are known not to be coalesced. A null array stands for all of the kernel's.
typedef struct {
  const char *kernel, *array;
  const char *excuse; // why the target is not about it; null if it misses the target
} Known;

static const char by_data[] = "data chooses the cells", of_record[] = "a part of each record",
                  reused[] = "each cell is read many times";
static const Known known[] = {{"attention", "score", of_record},
                              {"block_match", "before", reused},
                              {"gat", "start"},
                              {"move_particles", "particles", of_record},
                              {"patches"},
                              {"q4_gemm"},
                              {"q4_gemv"},
                              {"q8_gemm"},
                              {"q8_gemv", "w_scale", of_record},
                              {"q8_gemv", "x_scale", of_record},
                              {"short_rows", "value"},
                              {"short_rows", "x", by_data},
                              {"trsm", NULL, reused},
                              {"two_ways", NULL, by_data}};

typedef enum { MEETS_TARGETS, MISSES_AS_KNOWN, FAILS } Verdict;

static bool is_small(Case *c, double most) {
  ft_work work;
  return !ft_call_count(c->call, &work) &&
         work.float_ops + work.integer_ops + work.bytes_read + work.bytes_written <= most;
}

static void open_awkward(Case *c, const char *path) {
  for (int most = 150;; most = most * 2 / 3) {
    case_open_capped(c, path, most, 1);
    if (most < 4 || is_small(c, most_work))
      return;
    case_close(c);
  }
}

static void open_round(Case *c, const char *path) {
  for (int most = 256;; most /= 2) {
    case_open_capped(c, path, most, 0);
    if (most <= 8 || is_small(c, 10 * most_work))
      return;
    case_close(c);
  }
}

static const Known *find_known(const Case *c, const ft_gpu_access *access) {
  static const Known interleaved = {.excuse = "other accesses use the rest"};
  if (access->is_interleaved)
    return &interleaved;
  for (size_t i = 0; i < sizeof known / sizeof *known && !access->is_shared; i++)
    if (!strcmp(known[i].kernel, c->name) &&
        (!known[i].array || !strcmp(known[i].array, access->array)))
      return &known[i];
  return NULL;
}

// Prints the accesses that miss their target, and with `shows_all` those that are excused too.
static Verdict check_accesses(const char *path, const ft_options *options, bool shows_all) {
  Case c;
  open_round(&c, path);
  ft_kernel *kernel = ft_compile(c.program, options);
  bench_require(kernel, ft_error_message(c.ctx));
  bench_require(!ft_call_run(c.call, kernel, NULL), ft_error_message(ft_call_context(c.call)));
  Verdict verdict = MEETS_TARGETS;
  const ft_gpu_access *access;
  for (int i = 0; (access = ft_kernel_gpu_access(kernel, i)); i++) {
    const Known *entry = find_known(&c, access);
    const char *excuse = entry ? entry->excuse : NULL;
    if (!access->is_wasteful || (excuse && !shows_all))
      continue;
    if (!excuse && verdict != FAILS)
      verdict = entry ? MISSES_AS_KNOWN : FAILS;
    printf("    line %d: %s of %s take %.1f times the %s: %s\n", access->place.line,
           access->is_write ? "stores" : "loads", access->array,
           (double)access->taken / (double)access->least, access->is_shared ? "passes" : "sectors",
           excuse  ? excuse
           : entry ? "MISSED, as known"
                   : "MISSED");
  }
  case_close(&c);
  return verdict;
}

static Verdict check(const char *path, bool shows_log) {
  Case c;
  open_awkward(&c, path);
  const ft_target *target = ft_target_with_gpu(c.ctx, ft_target_host(c.ctx), card);
  ft_schedule *s = ft_schedule_new(c.program, &(ft_schedule_options){.target = target});
  ft_estimate estimate = {0};
  double start = bench_now();
  ft_auto_schedule(s, &(ft_auto_options){c.sizes});
  double planning = bench_now() - start;
  ft_schedule_estimate(s, &(ft_auto_options){c.sizes}, &estimate);
  if (shows_log)
    fputs(ft_schedule_log(s), stdout);
  ft_options options = {.device = FT_DEVICE_EMULATOR, .gpu = card, .effort = FT_EFFORT_LOW};
  ft_kernel *kernel = ft_compile(ft_schedule_program(s), &options);
  ft_agreement agreement;
  const char *fault = !kernel ? ft_error_message(c.ctx)
                      : ft_call_verify(c.call, kernel, &agreement)
                          ? ft_error_message(ft_call_context(c.call))
                      : agreement.used_fallback ? "its plain loops ran"
                      : !strstr(ft_schedule_text(s), "block.x") && strcmp(c.group, "idioms") != 0
                          ? "it has one thread"
                          : NULL;
  printf("%-18s %8.2f %12.1f  %s\n", c.name, planning, estimate.seconds * 1e6,
         fault ? fault : "ok");
  options.script = ft_schedule_log(s);
  Verdict verdict = fault ? FAILS : check_accesses(path, &options, shows_log);
  fflush(stdout);
  case_close(&c);
  return verdict;
}

int main(int argc, char **argv) {
  static char paths[MAX_CASES][512];
  int first = 1 + (argc > 1 && !strcmp(argv[1], "--log")), counts[FAILS + 1] = {0};
  int count = case_paths((const char *const *)argv + first, argc - first, paths);
  bench_require(count > 0, "no kernel or group has such a name");
  printf("%-18s %8s %12s  %s\n", "kernel", "plan, s", "model, us", "on the emulator");
  for (int i = 0; i < count; i++)
    counts[check(paths[i], first > 1)]++;
  printf("%d kernels meet the targets, %d miss them as known, and %d fail\n", counts[MEETS_TARGETS],
         counts[MISSES_AS_KNOWN], counts[FAILS]);
  return counts[FAILS] > 0;
}
