// Each kind of fault that the emulator reports, and what it counts. Lowering makes few of these
// faults, so most are planted in the actions of a kernel that is right.
#include "harness/check.h"
#include "runtime/emulator/emulator.h"
#include "runtime/kernel.h"

#include <string.h>

static ft_context *ctx;
static ft_kernel *kernel;
static ft_call *call;

static void clean_up(void) {
  ft_call_free(call);
  ft_context_free(ctx);
}

TestSuite(faults, .fini = clean_up);

static void compile(const char *source, const char *script) {
  ctx = ctx ? ctx : ft_context_new();
  ft_program *program = ft_parse(ctx, source, NULL);
  kernel = ft_compile(program, &(ft_options){.script = script, .device = FT_DEVICE_EMULATOR});
  cr_assert_not_null(kernel, "%s", ft_error_message(ctx));
  ft_call_free(call);
  call = ft_call_new(program);
  ft_call_set(call, "n", ft_arg_int(64));
}

static void expect_right(void) {
  ft_call_generate(call, NULL);
  cr_assert_eq(ft_call_verify(call, kernel, NULL), FT_OK, "%s",
               ft_error_message(ft_call_context(call)));
}

static void expect_fault(ft_status status, const char *words) {
  ft_context *own = ft_call_context(call);
  cr_assert_eq(ft_call_run(call, kernel, NULL), status, "%s", ft_error_message(own));
  cr_assert(strstr(ft_error_reason(own), words), "%s", ft_error_message(own));
  cr_assert(ft_error_place(own).line > 0 && strstr(ft_error_reason(own), "in thread ("));
}

// The next action of the first launch that is of this kind, and for DO_DEVICE has this operation.
static Action *find_action(Action *after, ActionKind kind, int op) {
  const FlatFunction *f = ((Emulation *)kernel->gpu->state)->functions.at;
  for (Action *a = after ? after + 1 : f->actions.at; a < f->actions.at + f->actions.count; a++)
    if (a->kind == kind && (kind != DO_DEVICE || a->op == op))
      return a;
  return NULL;
}

static const Action nothing = {DO_MOVE};

#define IN_BLOCKS                                                                                  \
  "o, t = split(@i, 32)\nparallelize(o, scope=block.x)\nparallelize(t, scope=thread.x)\n"

static const char product[] = SOURCE(void f(int n, const float a[n][n], const float x[n], float y[n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      y[i] += a[i][j] * x[j];
});
#define STAGED IN_BLOCKS "p, q = split(@j, 16)\ncache(q, x, memory=shared)\n"

Test(faults, every_barrier_is_missed_when_it_is_removed) {
  compile(product, STAGED);
  expect_right();
  int barriers = 0;
  for (Action *a = NULL; (a = find_action(a, DO_DEVICE, DEVICE_BARRIER)); barriers++) {
    Action barrier = *a;
    *a = nothing;
    expect_fault(FT_UNDEFINED, "`x");
    *a = barrier;
  }
  cr_assert_eq(barriers, 2);
  expect_right();
}

Test(faults, a_copy_that_is_not_awaited) {
  compile(product, STAGED "pipeline(p, 2)");
  expect_right();
  cr_assert_not_null(find_action(NULL, DO_DEVICE, DEVICE_COPY));
  for (Action *a = NULL; (a = find_action(a, DO_DEVICE, DEVICE_AWAIT));)
    a->number++;
  expect_fault(FT_UNDEFINED, "is under way");
}

Test(faults, a_barrier_that_some_threads_do_not_reach) {
  compile(SOURCE(void f(int n, float y[n]) {
            for (int i = 0; i < n; i++)
              if (i % 3)
                y[i] = 1;
          }),
          IN_BLOCKS);
  expect_right();
  for (Action *a = NULL; (a = find_action(a, DO_STORE, 0));)
    *a = (Action){DO_DEVICE, DEVICE_BARRIER, .place = a->place};
  expect_fault(FT_UNDEFINED, "divergent barrier");
}

Test(faults, a_misaligned_access) {
  compile(product, IN_BLOCKS);
  expect_right();
  for (Action *a = NULL; (a = find_action(a, DO_LOAD, 0));)
    a->number = 16;
  expect_fault(FT_UNDEFINED, "must be at a multiple of 16 bytes");
}

static const char scatter[] = "#include <ft/language.h>\n" SOURCE(
    void f(int n, const int at[restrict n], float y[restrict n]) {
      for (int i = 0; i < n; i++) {
        ft_no_deps(y);
        y[at[i]] = i;
      }
    });

Test(faults, a_false_promise_gives_a_race_and_a_bad_index_a_stray_access) {
  compile(scatter, IN_BLOCKS);
  int at[64];
  for (int i = 0; i < 64; i++)
    at[i] = 63 - i;
  DLTensor tensor = ft_tensor_view(FT_I32, at, 1, (int64_t[]){64});
  ft_call_set(call, "at", ft_arg_tensor(&tensor));
  expect_right();
  at[1] = at[0];
  expect_fault(FT_UNDEFINED, "of `y` that thread (");
  at[1] = at[40];
  expect_fault(FT_UNDEFINED, "of `y` that another block also writes");
  at[1] = 64;
  expect_fault(FT_OUT_OF_BOUNDS, "a write of `y` is at byte 256, and the array has 256");
}

Test(faults, unset_memory_counts_only_where_it_is_used) {
  compile(SOURCE(void f(int n, int used, float y[n]) {
            for (int b = 0; b < 1; b++) {
              float t[64];
              for (int k = 0; k < 60; k++)
                t[k] = k;
              for (int i = 0; i < 64; i++) {
                float twice = 2 * t[i];
                y[i] = i < used ? twice : 0;
              }
            }
          }),
          "parallelize(@b, scope=block.x)\nparallelize(@k, scope=thread.x)\nparallelize(@i, scope=thread.x)");
  ft_call_set(call, "used", ft_arg_int(60));
  cr_assert_eq(ft_call_run(call, kernel, NULL), FT_OK, "%s",
               ft_error_message(ft_call_context(call)));
  ft_call_set(call, "used", ft_arg_int(61));
  expect_fault(FT_UNDEFINED, "what is stored in `y` depends on a cell of `t`");
}

Test(faults, globals_are_copied_like_other_host_arrays) {
  compile(SOURCE(float table[64]; int calls; void f(int n, const float x[n]) {
            calls++;
            for (int i = 0; i < n; i++)
              table[i] += x[i];
          }),
          IN_BLOCKS);
  expect_right();
}

static double waste_of(const char *array, bool is_shared, bool is_write) {
  const ft_gpu_access *access;
  for (int i = 0; (access = ft_kernel_gpu_access(kernel, i)); i++)
    if (access->array[0] == *array && access->is_shared == is_shared &&
        access->is_write == is_write) {
      cr_expect_eq(access->is_wasteful, access->taken > access->least);
      return (double)access->taken / (double)access->least;
    }
  return 0;
}

Test(faults, sectors_and_bank_passes_are_counted) {
  compile(product, IN_BLOCKS);
  expect_right();
  cr_expect(waste_of("a", false, false) == 8 && waste_of("x", false, false) == 1);
  cr_expect_eq(waste_of("y", false, true), 1);
#define TURNED IN_BLOCKS "p, q = split(@j, 32)\nc = cache(q, a, memory=shared)\n"
  compile(product, TURNED);
  expect_right();
  cr_expect(waste_of("a", false, false) == 1 && waste_of("a", true, false) == 32);
  compile(product, TURNED "var_pad(c, 1, 1)");
  expect_right();
  cr_expect_eq(waste_of("a", true, false), 1);
}

Test(faults, fields_that_fill_their_sectors_are_told_from_gaps) {
  compile(SOURCE(void f(int n, const float x[n][4], float y[n][2]) {
    for (int i = 0; i < n; i++)
      y[i][0] = x[i][0], y[i][1] = 1;
  }), IN_BLOCKS);
  expect_right();
  int count = 0;
  for (const ft_gpu_access *access; (access = ft_kernel_gpu_access(kernel, count)); count++)
    cr_expect(access->is_wasteful && access->is_interleaved == (*access->array == 'y'));
  cr_expect_geq(count, 2);
}
