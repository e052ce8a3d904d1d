// Horizontal diffusion and vertical advection, written with <ft/stencil.h> and scheduled
// automatically, against the suite's stage-by-stage C under gcc and against the memory's bandwidth.
//
//     stencils [--log]
#include "suite/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAIRS = 7 };
static const double sample_seconds = 0.05;

static ft_program *horizontal_diffusion(ft_context *ctx) {
  ft_stencil *st = ft_stencil_new(ctx, "hdiff");
  ft_stencil_fields(st, "in", FT_F32, &(ft_field_options){.i = {2, 2}, .j = {2, 2}});
  ft_stencil_fields(st, "coeff, out", FT_F32, NULL);
  ft_stencil_temporaries(st, "lap, flux, flx, fly", FT_F32);
  FT_COMPUTATION (st, FT_PARALLEL)
    FT_INTERVAL (st, 0, FT_K_END) {
      FT_ASSIGN(st, lap, 4 * in - (in(1, 0, 0) + in(-1, 0, 0) + in(0, 1, 0) + in(0, -1, 0)));
      FT_ASSIGN(st, flux, lap(1, 0, 0) - lap);
      FT_ASSIGN(st, flx, flux * (in(1, 0, 0) - in) > 0 ? 0 : flux);
      FT_ASSIGN(st, flux, lap(0, 1, 0) - lap);
      FT_ASSIGN(st, fly, flux * (in(0, 1, 0) - in) > 0 ? 0 : flux);
      FT_ASSIGN(st, out, in - coeff * (flx - flx(-1, 0, 0) + fly - fly(0, -1, 0)));
    }
  return ft_stencil_finish(st);
}

#define RATE 3.0f
#define BELOW (-0.125f * (wind(1, 0, 0) + wind))
#define ABOVE (0.125f * (wind(1, 0, 1) + wind(0, 0, 1)))
#define FORCING (RATE * pos + tens + out)

static ft_program *vertical_advection(ft_context *ctx) {
  ft_stencil *st = ft_stencil_new(ctx, "vadv");
  ft_stencil_fields(st, "stage", FT_F32, NULL);
  ft_stencil_fields(st, "wind", FT_F32, &(ft_field_options){.i = {0, 1}});
  ft_stencil_fields(st, "pos, tens, out", FT_F32, NULL);
  ft_stencil_temporaries(st, "below, above, right, scale, c, d, x", FT_F32);
  FT_COMPUTATION (st, FT_FORWARD) {
    FT_INTERVAL (st, 0, 1) {
      FT_ASSIGN(st, above, ABOVE);
      FT_ASSIGN(st, right, FORCING - above * (stage(0, 0, 1) - stage));
      FT_ASSIGN(st, scale, 1 / (RATE - above));
      FT_ASSIGN(st, c, above * scale);
      FT_ASSIGN(st, d, right * scale);
    }
    FT_INTERVAL (st, 1, -1) {
      FT_ASSIGN(st, below, BELOW);
      FT_ASSIGN(st, above, ABOVE);
      FT_ASSIGN(st, right,
                FORCING - below * (stage(0, 0, -1) - stage) - above * (stage(0, 0, 1) - stage));
      FT_ASSIGN(st, scale, 1 / (RATE - below - above - c(0, 0, -1) * below));
      FT_ASSIGN(st, c, above * scale);
      FT_ASSIGN(st, d, (right - d(0, 0, -1) * below) * scale);
    }
    FT_INTERVAL (st, -1, FT_K_END) {
      FT_ASSIGN(st, below, BELOW);
      FT_ASSIGN(st, right, FORCING - below * (stage(0, 0, -1) - stage));
      FT_ASSIGN(st, scale, 1 / (RATE - below - c(0, 0, -1) * below));
      FT_ASSIGN(st, d, (right - d(0, 0, -1) * below) * scale);
    }
  }
  FT_COMPUTATION (st, FT_BACKWARD) {
    FT_INTERVAL (st, -1, FT_K_END) {
      FT_ASSIGN(st, x, d);
      FT_ASSIGN(st, out, RATE * (x - pos));
    }
    FT_INTERVAL (st, 0, -1) {
      FT_ASSIGN(st, x, d - c * x(0, 0, 1));
      FT_ASSIGN(st, out, RATE * (x - pos));
    }
  }
  return ft_stencil_finish(st);
}

typedef struct {
  Case c;
  Baseline gcc;
  ft_kernel *kernel;
} Race;

static void schedule(ft_schedule *s, void *c) {
  ft_auto_schedule(s, &(ft_auto_options){((Case *)c)->sizes});
}

// A flux is cut off where a product changes sign, so rounding may not differ in the check. The
// stencil is run in strict arithmetic beside the C, and the timed kernel beside the stencil.
static void check(Race *race, ft_program *program) {
  Case *c = &race->c;
  int out = c->count - 1;
  ft_kernel *strict[] = {ft_compile(c->program, &(ft_options){.fp = FT_FP_STRICT}),
                         ft_compile(program, &(ft_options){schedule, c, .fp = FT_FP_STRICT})};
  void *expected = malloc(c->bytes[out]);
  for (int n = 0; n < 2; n++) {
    memcpy(expected, c->args[out].p, c->bytes[out]);
    case_restore(c, true);
    bench_require(strict[n] && ft_kernel_call(strict[n], c->args, NULL) == FT_OK,
                  ft_error_message(c->ctx));
  }
  bench_require(!memcmp(expected, c->args[out].p, c->bytes[out]), "the stencil and the C differ");
  case_restore(c, true);
  bench_require(ft_kernel_call(race->kernel, c->args, NULL) == FT_OK &&
                    ft_compare(FT_F32, expected, c->args[out].p, c->bytes[out] / sizeof(float),
                               &(ft_compare_options){.length = 32}, NULL),
                "the timed kernel and the C differ");
  free(expected);
}

static double sample(void *data, bool ours) {
  Race *race = data;
  return ours ? case_sample_kernel(&race->c, race->kernel, sample_seconds)
              : case_sample(&race->c, (Job){baseline_run, &race->gcc}, sample_seconds);
}

static void measure(const char *name, ft_program *write(ft_context *), double target, bool log) {
  static char paths[MAX_CASES][512];
  Race race;
  Case *c = &race.c;
  bench_require(case_paths(&name, 1, paths) == 1, name);
  case_open(c, paths[0]);
  ft_program *program = write(c->ctx);
  race.kernel = ft_compile(program, &(ft_options){schedule, c});
  bench_require(race.kernel, ft_error_message(c->ctx));
  if (log)
    printf("%s%s", ft_kernel_log(race.kernel), ft_program_text(ft_kernel_program(race.kernel)));
  check(&race, program);
  baseline_open(&race.gcc, c, GCC);
  bench_require(race.gcc.entry, "gcc could not build the kernel");
  Comparison result = bench_pairs(sample, &race, PAIRS);
  double bytes = 0;
  for (int i = 0; i < c->count; i++)
    bytes += (double)c->bytes[i] *
             (ft_program_param_is_read(c->program, i) + ft_program_param_is_written(c->program, i));
  double rate = bytes / result.ours, bandwidth = bytes / roofline_read_seconds(c->ctx, bytes);
  printf("%-6s %9.2f %9.2f %7.2fx %5.1fx %-6s %7.1f %9.1f %5.0f%%\n", name, 1e3 * result.ours,
         1e3 * result.peer, result.speedup, target, bench_verdict(result.speedup >= target),
         1e-9 * rate, 1e-9 * bandwidth, 100 * rate / bandwidth);
  case_close(c);
}

static void *run(void *log) {
  printf("%-6s %9s %9s %8s %6s %-6s %7s %9s %6s\n", "", "ours, ms", "gcc, ms", "speed-up", "target",
         "", "GB/s", "bandwidth", "share");
  measure("hdiff", horizontal_diffusion, 3, log);
  measure("vadv", vertical_advection, 1.5, log);
  return NULL;
}

int main(int argc, char **argv) {
  bench_require(argc == 1 || (argc == 2 && !strcmp(argv[1], "--log")), "usage: stencils [--log]");
  return baseline_with_large_stack(run, argv[1]);
}
