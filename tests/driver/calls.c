// Calls on a card, as the stand-in driver sees them.
#include "driver/stand_in.h"
#include "harness/check.h"
#include "harness/emitted.h"
#include "harness/paths.h"
#include "schedule/step.h"
#include "support/file.h"
#include "support/text.h"
#include "target/cards.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static ft_context *ctx;
static Arena *arena;
static StandIn *driver;

static void open_context(void) {
  arena = arena_new(ctx = ft_context_new());
}

// The library then finds it by its name.
static void load_stand_in(void) {
  open_context();
  void *library = dlopen(format(arena, "%s/tests/stand_in/libcuda.so.1", build_dir), RTLD_NOW);
  cr_assert_not_null(library, "%s", dlerror());
  driver = dlsym(library, "stand_in");
}

static void expect_nothing_held(void) {
  ft_context_free(ctx);
  cr_expect(!driver->blocks && !driver->modules && !driver->depth);
  cr_expect(!driver->retained[0] && !driver->retained[1]);
}

TestSuite(calls, .init = load_stand_in, .fini = expect_nothing_held);

static const char twice[] = SOURCE(void twice(int n, const float x[n], float y[n]) {
  for (int i = 0; i < n; i++)
    y[i] = 2 * x[i];
});
static const char in_blocks[] = "o, t = split(@i, 64)\n"
                                "parallelize(o, scope=block.x)\nparallelize(t, scope=thread.x)";

static ft_kernel *compile(const char *source, const char *script) {
  ft_kernel *kernel = ft_compile(ft_parse(ctx, source, NULL),
                                 &(ft_options){.script = script, .device = FT_DEVICE_CUDA});
  cr_assert_not_null(kernel, "%s", ft_error_message(ctx));
  return kernel;
}

static ft_status call(ft_kernel *kernel, int n, uint64_t x, uint64_t y, ft_outcome *outcome) {
  return ft_kernel_call(kernel, (ft_value[]){{.i = n}, {.u = x}, {.u = y}}, outcome);
}

enum { N = 200, BYTES = N * sizeof(float) };
static float xs[N], ys[N];

// Does what `twice` does, to the array that starts with 1 and the other one.
static void run_twice(const Launched *launch) {
  cr_assert_eq(launch->pointer_count, 2);
  float *first = driver->bytes_at(launch->pointers[0], BYTES);
  float *second = driver->bytes_at(launch->pointers[1], BYTES);
  float *x = *first == 1 ? first : second, *y = *first == 1 ? second : first;
  for (int i = 0; i < N; i++)
    y[i] = 2 * x[i];
}

static void fill_arrays(void) {
  for (int i = 0; i < N; i++)
    xs[i] = (float)i + 1, ys[i] = 0;
  driver->on_launch = run_twice;
}

Test(calls, device_arrays_are_used_in_place_and_nothing_waits) {
  ft_kernel *kernel = compile(twice, in_blocks);
  CudaAddress x = driver->allocate(0, BYTES), y = driver->allocate(0, BYTES);
  ft_set_cuda_stream(driver->stream = (CudaStream)&x);
  for (int i = 0; i < 3; i++)
    cr_assert_eq(call(kernel, N, x, y, NULL), FT_OK);
  Launched last = driver->last;
  cr_expect(last.grid[0] == 4 && last.grid[1] == 1 && last.block[0] == 64 && last.block[1] == 1);
  cr_expect(last.pointer_count == 2 && last.pointers[0] + last.pointers[1] == x + y);
  cr_expect(driver->launches == 3 && driver->modules_loaded == 1 && driver->retained[0] == 1);
  cr_expect(!driver->bytes_in && !driver->bytes_out && !driver->waits && !driver->depth);
  cr_assert_eq(call(kernel, 0, x, y, NULL), FT_OK);
  cr_expect_eq(driver->launches, 3);
}

Test(calls, host_arrays_are_copied_and_only_the_written_come_back) {
  fill_arrays();
  ((void (*)(int, float *, float *))ft_kernel_entry(compile(twice, in_blocks)))(N, xs, ys);
  cr_expect(ys[0] == 2 && ys[N - 1] == 2 * N);
  cr_expect(driver->bytes_in == 2L * BYTES && driver->bytes_out == BYTES && !driver->blocks);
}

Test(calls, the_arrays_choose_the_card) {
  ft_kernel *kernel = compile(twice, in_blocks);
  CudaAddress first = driver->allocate(0, BYTES), second = driver->allocate(1, BYTES);
  cr_assert_eq(call(kernel, N, (uintptr_t)xs, second, NULL), FT_OK);
  cr_expect(driver->last.card == 1 && !driver->retained[0]);
  cr_assert_eq(call(kernel, N, first, (uintptr_t)ys, NULL), FT_OK);
  cr_expect(driver->last.card == 0 && driver->modules == 2);
  ft_outcome outcome;
  cr_expect_eq(call(kernel, N, first, second, &outcome), FT_INVALID);
  cr_expect_not_null(strstr(outcome.reason, "different cards"));
}

static void change_the_callers_other_cell(const Launched *launch) {
  *(float *)driver->bytes_at(launch->pointers[0], sizeof(float)) = 5;
  ys[1] = 7;
}

Test(calls, cells_that_the_kernel_leaves_alone_are_not_written_back) {
  ft_kernel *kernel = compile(SOURCE(void f(int n, int step, float *y) {
                                for (int i = 0; i < n; i++)
                                  y[2 * i] = step;
                              }),
                              in_blocks);
  driver->on_launch = change_the_callers_other_cell;
  cr_assert_eq(call(kernel, N / 2, 5, (uintptr_t)ys, NULL), FT_OK);
  cr_expect(ys[0] == 5 && ys[1] == 7);
}

Test(calls, a_range_may_reach_past_the_callers_memory) {
  ft_kernel *kernel = compile(SOURCE(void f(int n, const float *x, float *y) {
                                for (int i = 0; i < n; i++)
                                  if (x[i] > 0)
                                    y[i] = 1;
                              }),
                              in_blocks);
  char *pages = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(pages + (1 << 16), 1 << 16);
  cr_expect_eq(call(kernel, N, (uintptr_t)xs, (uintptr_t)pages + (1 << 16) - 8, NULL), FT_OK);
}

Test(calls, an_index_array_on_the_card_is_read_in_few_pieces) {
  enum { MANY = 100000 };
  ft_kernel *kernel = compile(SOURCE(void f(int n, const int *at, const float *x, float *y) {
                                for (int i = 0; i < n; i++)
                                  y[i] = x[at[i]];
                              }),
                              in_blocks);
  CudaAddress at = driver->allocate(0, MANY * sizeof(int));
  ((int *)driver->bytes_at(at, MANY * sizeof(int)))[MANY - 1] = N - 1;
  ft_value args[] = {
      {.i = MANY}, {.u = at}, {.p = xs}, {.u = driver->allocate(0, MANY * sizeof(float))}};
  cr_assert_eq(ft_kernel_call(kernel, args, NULL), FT_OK);
  cr_expect(driver->bytes_in == BYTES && driver->waits < 30, "%ld, %ld", driver->bytes_in,
            driver->waits);
}

Test(calls, bytes_that_would_overwrite_a_pointer_fail_the_call) {
  const char *source = SOURCE(struct Holder { int *p; }; void f(int n, struct Holder *h, char *to) {
    for (int i = 0; i < n; i++)
      to[i] = h->p[i];
  });
  for (int is_scheduled = 0; is_scheduled < 2; is_scheduled++) {
    ft_kernel *kernel = compile(source, is_scheduled ? in_blocks : "");
    int cells[8] = {0}, *held[] = {cells, NULL};
    cr_expect_eq(call(kernel, 8, (uintptr_t)held, (uintptr_t)(held + 1), NULL), FT_OK);
    cr_expect_eq(call(kernel, 8, (uintptr_t)held, (uintptr_t)held, NULL), FT_UNSUPPORTED);
    cr_expect(driver->launches == 1 + is_scheduled && held[0] == cells);
  }
}

static const char scatter[] = SOURCE(void f(int n, const int *at, int *y) {
  for (int i = 0; i < n; i++)
    y[at[i]] = 3;
});

Test(calls, a_range_is_not_taken_from_cells_that_the_call_overwrites) {
  ft_kernel *kernel = compile(scatter, "");
  int cells[8] = {1, 1};
  ft_outcome outcome;
  cr_assert_eq(call(kernel, 2, (uintptr_t)cells, (uintptr_t)(cells + 4), &outcome), FT_OK);
  cr_expect(!outcome.used_fallback && driver->launches == 1);
  cr_assert_eq(call(kernel, 2, (uintptr_t)cells, (uintptr_t)cells, &outcome), FT_OK);
  cr_expect(outcome.used_fallback && driver->launches == 1 && cells[1] == 3 && cells[3] == 3);
}

Test(calls, nor_from_cells_that_it_overwrites_on_the_card) {
  ft_kernel *kernel = compile(SOURCE(void f(const int *at, int *y, const int *x) {
    for (int i = 0; i < 2; i++)
      y[i + 1] = x[at[i]];
  }), "");
  CudaAddress cells = driver->allocate(0, BYTES);
  memset(driver->bytes_at(cells, BYTES), 0, BYTES);
  ft_value args[] = {{.u = cells}, {.u = cells + 64}, {.p = (int[]){1, 0}}};
  cr_expect_eq(ft_kernel_call(kernel, args, NULL), FT_OK);
  args[1].u = cells;
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(kernel, args, &outcome), FT_UNPROVED);
  cr_expect_not_null(strstr(outcome.reason, "`at` tells how much"), "%s", outcome.reason);
}

// Each column is known only once the one before it has been written, and may lie in a later row.
static const char hops[] = SOURCE(void f(int m, int *at, int *a) {
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < m; j++) {
      a[i * m + j] += 1;
      a[i * m + at[0]] += 10;
      at[0] += at[1];
    }
});

Test(calls, host_arrays_of_unknown_extent_stay_on_the_cpu) {
  ft_kernel *kernel = compile(hops, "");
  int at[] = {0, 3}, a[12] = {0}, expected[12] = {11, 1, 1, 11, [8] = 10, [11] = 10};
  ft_outcome outcome;
  cr_assert_eq(call(kernel, 2, (uintptr_t)at, (uintptr_t)a, &outcome), FT_OK, "%s", outcome.reason);
  cr_expect(outcome.used_fallback && !driver->launches && !driver->bytes_in);
  cr_expect_arr_eq(a, expected, sizeof a);
  CudaAddress on_card = driver->allocate(0, BYTES);
  cr_assert_eq(call(kernel, 2, on_card, (uintptr_t)a, &outcome), FT_UNPROVED);
  cr_expect_not_null(strstr(outcome.reason, "`a` is on the host"), "%s", outcome.reason);
  cr_expect_eq(call(kernel, 2, (uintptr_t)at, on_card, &outcome), FT_OK);
  cr_expect(!outcome.used_fallback && driver->launches == 1);
}

static const char with_scratch[] = SOURCE(float f(int n, const float x[n], float y[n]) {
  float t[n], sum = 0;
  for (int i = 0; i < n; i++)
    t[i] = x[i] * x[i];
  for (int k = 0; k < n; k++)
    sum += y[k] = t[n - 1 - k];
  return sum;
});

Test(calls, every_error_is_reported_and_leaks_nothing) {
  enum { UNKNOWN_ERROR = 999 };
  driver->error = UNKNOWN_ERROR;
  CudaAddress x = driver->allocate(0, BYTES);
  ft_kernel *first = compile(with_scratch, in_blocks);
  size_t size;
  const void *image = ft_kernel_image(first, &size);
  for (long fault = 1;; fault++) {
    ft_kernel *kernel = ft_kernel_load(ft_kernel_program(first), image, size, NULL);
    driver->failed = NULL;
    driver->failing_call = driver->calls + fault;
    ft_outcome outcome;
    ft_status status = call(kernel, N, x, (uintptr_t)ys, &outcome);
    driver->failing_call = 0;
    cr_assert(!driver->blocks && !driver->depth, "after call %ld", fault);
    if (!driver->failed) {
      cr_assert(status == FT_OK && fault > 20, "%ld", fault);
      break;
    }
    cr_assert_eq(status, FT_GPU_FAILED, "%s", driver->failed);
    cr_assert(strstr(outcome.reason, driver->failed) &&
                  strstr(outcome.reason, "CUDA_ERROR_UNKNOWN"),
              "%s", outcome.reason);
    cr_assert(strcmp(driver->failed, "cuModuleLoadDataEx") != 0 || strstr(outcome.reason, "ptxas"));
    cr_assert_eq(call(kernel, N, x, (uintptr_t)ys, NULL), FT_OK, "after %s", driver->failed);
    ft_kernel_free(kernel);
  }
}

Test(calls, a_card_without_memory_says_for_which_array) {
  ft_kernel *kernel = compile(twice, in_blocks);
  driver->error = DRIVER_NO_MEMORY;
  ft_outcome outcome;
  for (long fault = 1; !driver->failed || strcmp(driver->failed, "cuMemAllocAsync") != 0; fault++) {
    driver->failing_call = driver->calls + fault;
    cr_assert_eq(call(kernel, N, (uintptr_t)xs, driver->allocate(0, BYTES), &outcome),
                 FT_NO_MEMORY);
  }
  cr_expect_not_null(strstr(outcome.reason, "for a copy of `x`"), "%s", outcome.reason);
}

Test(calls, much_shared_memory_is_asked_for) {
  ft_kernel *kernel = compile(twice, "o, t = split(@i, 16384)\nu, v = split(t, 64)\n"
                                     "cache(u, x, memory=shared)\nparallelize(o, scope=block.x)\n"
                                     "parallelize(v, scope=thread.x)");
  cr_assert_eq(call(kernel, N, (uintptr_t)xs, (uintptr_t)ys, NULL), FT_OK);
  cr_expect_geq(driver->last.shared_bytes, 64 << 10);
}

static void note_card(ft_schedule *s, void *name) {
  *(const char **)name = schedule_options(s)->target->card->name;
}

Test(calls, the_card_at_hand_is_planned_for) {
  const char *name = NULL;
  driver->capability = 103;
  ft_compile(ft_parse(ctx, twice, NULL),
             &(ft_options){note_card, (void *)&name, .device = FT_DEVICE_CUDA});
  cr_expect_str_eq(name, "sm_100");
}

Test(calls, a_checked_call_takes_device_tensors) {
  ft_kernel *kernel = compile(twice, in_blocks);
  ft_call *c = ft_call_new(ft_kernel_program(kernel));
  DLTensor x = ft_tensor_view(FT_F32, (void *)driver->allocate(0, BYTES), 1, (int64_t[]){N});
  x.device.device_type = kDLCUDA;
  ft_call_set(c, "x", ft_arg_tensor(&x));
  cr_assert_eq(ft_call_run(c, kernel, NULL), FT_OK, "%s", ft_error_message(ft_call_context(c)));
  cr_expect(driver->bytes_in == BYTES && driver->bytes_out == BYTES); // of the output that it made
  cr_expect_eq(ft_call_verify(c, kernel, NULL), FT_INVALID);
  cr_expect_eq(ft_call_generate(c, NULL), FT_INVALID);
  cr_expect_eq(ft_call_run(c, ft_compile(ft_parse(ctx, twice, NULL), NULL), NULL), FT_INVALID);
  cr_expect_not_null(strstr(ft_error_reason(ft_call_context(c)), "`x` is on a card"));
  ft_call_free(c);
}

// The stand-in computes nothing, which is right for this kernel.
Test(calls, timing_and_tuning_keep_the_arrays_on_the_card) {
  ft_program *program = ft_parse(ctx, SOURCE(void f(int n, int zero, float y[n][n]) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        y[i][j] += zero;
  }), NULL);
  ft_call *c = ft_call_new(program);
  ft_call_set(c, "n", ft_arg_int(128));
  ft_call_set(c, "zero", ft_arg_int(0));
  ft_call_generate(c, NULL);
  ft_kernel *kernel =
      ft_compile(program, &(ft_options){.script = in_blocks, .device = FT_DEVICE_CUDA});
  cr_assert_eq(ft_call_time(c, &kernel, 1, &(ft_timing_options){0.01}, &(ft_timing){0}), FT_OK);
  cr_expect(driver->launches > 1 && driver->waits >= driver->launches && !driver->bytes_out);
  setenv("LD_LIBRARY_PATH", format(arena, "%s/tests/stand_in", build_dir), true);
  ft_tune_options options = {
      .budget = 60, .max_trials = 3, .worker = format(arena, "%s/ft-tune-worker", build_dir)};
  options.compile.device = FT_DEVICE_CUDA;
  ft_tuning *tuning = ft_tune(program, c, &options);
  cr_assert_not_null(tuning, "%s", ft_error_message(ctx));
  cr_expect_geq(ft_tuning_report(tuning)->trials, 3);
  cr_expect_not_null(strstr(ft_tuning_script(tuning), "thread.x"));
  options.compile.device = FT_DEVICE_EMULATOR;
  cr_expect_null(ft_tune(program, c, &options));
  ft_call_free(c);
}

// Emits `twice` and a second kernel apart, and returns the program that calls both.
static const char *link_program(void) {
  const char *folder = temporary_folder(arena);
  ft_options options = {.script = in_blocks, .device = FT_DEVICE_CUDA, .gpu = "sm_90"};
  ft_emit_file(ft_parse(ctx, twice, NULL), FT_EMIT_OBJECT, &options,
               format(arena, "%s/1.o", folder));
  ft_emit_file(ft_parse(ctx, twice, NULL), FT_EMIT_HEADER, &options,
               format(arena, "%s/1.h", folder));
  ft_emit_file(ft_parse(ctx, with_scratch, NULL), FT_EMIT_OBJECT, &options,
               format(arena, "%s/2.o", folder));
  cr_assert_eq(ft_error_status(ctx), FT_OK, "%s", ft_error_message(ctx));
  static const char caller[] = "#include \"1.h\"\n#include \"stand_in.h\"\n#include <dlfcn.h>\n" SOURCE(
      float f(int, const float *, float *); float x[99], y[99]; int main(void) {
        StandIn *d = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "stand_in");
        if (d)
          ft_set_cuda_stream(d->stream = (CudaStream)x);
        twice(99, x, y);
        f(99, x, y);
        return d->launches < 3 || d->modules != 2 || d->blocks || d->depth;
      });
  file_write(ctx, format(arena, "%s/main.c", folder), caller, strlen(caller));
  const char *complaint = run_quietly(
      arena, format(arena, "cd '%s' && gcc -I'%s/src' -I'%s/tests/driver' main.c 1.o 2.o -lm -ldl",
                    folder, source_dir, source_dir));
  cr_assert_null(complaint, "%s", complaint);
  return format(arena, "'%s/a.out'", folder);
}

Test(calls, emitted_objects_need_only_the_driver) {
  const char *program = link_program();
  const char *complaint = run_quietly(
      arena, format(arena, "LD_LIBRARY_PATH='%s/tests/stand_in' %s", build_dir, program));
  cr_expect_null(complaint, "%s", complaint);
}

Test(without_a_driver, a_kernel_compiles_and_its_call_says_why_it_fails) {
  if (dlopen("libcuda.so.1", RTLD_NOW))
    cr_skip_test("this machine has a driver");
  open_context();
  ft_outcome outcome;
  cr_expect_eq(call(compile(twice, in_blocks), N, (uintptr_t)xs, (uintptr_t)ys, &outcome),
               FT_UNSUPPORTED);
  cr_expect_not_null(strstr(outcome.reason, "the driver cannot be loaded"));
  cr_expect_not_null(strstr(run_quietly(arena, link_program()), "the driver cannot be loaded"));
  ft_context_free(ctx);
}

Test(calls, a_driver_that_cannot_start_says_why) {
  driver->failing_call = 1;
  driver->error = DRIVER_NO_MEMORY;
  ft_outcome outcome;
  cr_expect_eq(call(compile(twice, in_blocks), N, (uintptr_t)xs, (uintptr_t)ys, &outcome),
               FT_UNSUPPORTED);
  cr_expect_not_null(strstr(outcome.reason, "cannot start: CUDA_ERROR_OUT_OF_MEMORY"));
}
