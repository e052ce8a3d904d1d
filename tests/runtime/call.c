// Checked calls: inference, allocation, and each refusal.
#include "calls.h"
#include "support/list.h"

#include <pthread.h>
#include <stdio.h>

static const char matvec[] =
    "void f(int m, int n, const float a[restrict m][n], const float x[n], float y[m]) {"
    "  for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[i] += a[i][j] * x[j]; }";

#define TENSOR(type, data, ...)                                                                    \
  ((DLTensor[]){                                                                                   \
      ft_tensor_view(type, data, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})})

static float numbers[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};

static ft_status run(Subject s) {
  return ft_call_run(s.call, s.kernel, NULL);
}

static ft_status run_with(Subject s, const char *name, ft_arg arg) {
  ft_call_reset(s.call);
  ft_call_set(s.call, "a", ft_arg_read_only(TENSOR(FT_F32, numbers, 2, 3)));
  ft_call_set_at(s.call, 3, ft_arg_tensor(TENSOR(FT_F32, numbers, 3)));
  ft_call_set(s.call, name, arg);
  return run(s);
}

Test(call, infers_sizes_and_allocates_outputs) {
  SUBJECT s = subject_new(matvec, NULL);
  EXPECT_OK(s, run_with(s, "n", ft_arg_int(3)));
  EXPECT_OK(s, run(s));
  cr_expect_eq(ft_call_value(s.call, 0).i, 2);
  cr_expect_eq(data_of(s, 2), numbers);
  cr_expect_null(ft_call_take(s.call, 2));
  DLManagedTensor *y = ft_call_take(s.call, 4);
  ft_call_reset(s.call);
  cr_expect_eq(y->dl_tensor.shape[0], 2);
  cr_expect_arr_eq(y->dl_tensor.data, ((float[]){14, 32}), 2 * sizeof(float));
  ft_tensor_free(y);

  DLTensor row = *TENSOR(FT_F32, numbers, 1, 3);
  row.strides = (int64_t[]){99, 1};
  row.byte_offset = 3 * sizeof(float);
  EXPECT_OK(s, run_with(s, "a", ft_arg_tensor(&row)));
  cr_expect_eq(*(float *)data_of(s, 4), 32);
  EXPECT_OK(s, run_with(s, "a", ft_arg_tensor(TENSOR(FT_F32, NULL, 0, 3))));
  cr_expect_eq(ft_call_tensor(s.call, 4)->shape[0], 0);
}

Test(call, refusals_name_the_argument) {
  SUBJECT s = subject_new(matvec, NULL);
  DLTensor transposed = *TENSOR(FT_F32, numbers, 2, 3), on_gpu = transposed, askew = transposed;
  transposed.strides = (int64_t[]){1, 2};
  on_gpu.device.device_type = kDLCUDA;
  askew.byte_offset = 1;
  const struct {
    const char *name;
    ft_arg arg;
    const char *words;
  } cases[] = {
      {"x", ft_arg_tensor(TENSOR(FT_F64, numbers, 3)),
       "`x` has the type float64, and must have float32"},
      {"x", ft_arg_tensor(TENSOR(FT_F32, numbers, 3, 1)), "`x` has rank 2"},
      {"x", ft_arg_tensor(TENSOR(FT_F32, numbers, 4)),
       "`x` has the shape (4,), but is declared as x[n], where n = 3 from the shape of `a`"},
      {"x", ft_arg_tensor(TENSOR(FT_F32, numbers, -3)), "`x` has a shape that is"},
      {"x", ft_arg_tensor(TENSOR(FT_F32, NULL, 3)), "`x` has elements but no data"},
      {"x", ft_arg_tensor(NULL), "`x` is null"},
      {"x", ft_arg_int(1), "`x` is an array"},
      {"x", ft_arg_length(3), "`x` is missing"},
      {"a", ft_arg_tensor(&transposed), "`a` has the strides (1, 2)"},
      {"a", ft_arg_tensor(&on_gpu), "`a` is on a card"},
      {"a", ft_arg_tensor(&askew), "`a` is not aligned"},
      {"y", ft_arg_read_only(TENSOR(FT_F32, numbers + 6, 2)), "`y` is read-only"},
      {"y", ft_arg_tensor(TENSOR(FT_F32, numbers + 5, 2)), "`y` is written and overlaps `a`"},
      {"m", ft_arg_int(5), "where m = 5"},
      {"m", ft_arg_int(-1), "negative extent"},
      {"m", ft_arg_int(INT64_C(1) << 32), "`m` is int32_t, and cannot hold 4294967296"},
      {"m", ft_arg_uint(UINT64_MAX), "cannot hold 18446744073709551615"},
      {"m", ft_arg_float(2.5), "`m` is int32_t"},
      {"z", ft_arg_int(1), "no parameter `z`"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    EXPECT_FAILS(s, run_with(s, cases[i].name, cases[i].arg), FT_INVALID, cases[i].words);
  EXPECT_OK(s, run_with(s, "y", ft_arg_tensor(TENSOR(FT_F32, numbers + 6, 2))));
  SUBJECT other = subject_new("void g(void) {}", NULL);
  EXPECT_FAILS(s, ft_call_run(s.call, other.kernel, NULL), FT_INVALID, "not compiled from");
  EXPECT_FAILS(s, ft_call_set_at(s.call, 5, ft_arg_int(1)), FT_INVALID, "position 5");
  cr_expect_eq(ft_call_run(NULL, s.kernel, NULL), FT_INVALID);
}

Test(call, solves_computed_extents) {
  static const struct {
    const char *extent;
    int64_t length, n; // -1 if no one size fits
  } cases[] = {{"n + 1", 5, 4},
               {"2 * n", 6, 3},
               {"2 * n", 7, -1},
               {"12 - n", 5, 7},
               {"n * (n + 1) / 2", 10, 4},
               {"n * n", 9, 3},
               {"n / 2", 3, -1}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    char source[100];
    snprintf(source, sizeof source, "int f(int n, const float x[%s]) { return n; }",
             cases[i].extent);
    SUBJECT s = subject_new(source, NULL);
    ft_outcome outcome;
    ft_call_set(s.call, "x", ft_arg_tensor(TENSOR(FT_F32, numbers, cases[i].length)));
    ft_status status = ft_call_run(s.call, s.kernel, &outcome);
    cr_expect_eq(status ? -1 : outcome.result.i, cases[i].n, "%s", cases[i].extent);
    cr_expect(!status || strstr(message_of(s), "`n` is missing"), "%s", message_of(s));
  }
}

Test(call, a_bare_pointer_must_be_long_enough) {
  SUBJECT s = subject_new("void f(int m, int ld, const float *x, const float *bias, float *y) {"
                          "  for (int i = 0; i < m; i++) for (int j = 0; j < 2; j++)"
                          "    y[2 * i + j] = x[i * ld + j] + (bias ? bias[j] : 0); }",
                          NULL);
  set_sizes(s, "m=3 ld=4");
  ft_call_set(s.call, "bias", ft_arg_pointer(NULL));
  ft_call_set(s.call, "x", ft_arg_tensor(TENSOR(FT_F32, numbers, 2, 5)));
  EXPECT_OK(s, run(s));
  cr_expect_eq(ft_call_tensor(s.call, 4)->shape[0], 6);
  cr_expect_arr_eq(data_of(s, 4), ((float[]){1, 2, 5, 6, 9, 10}), 6 * sizeof(float));
  ft_call_set(s.call, "x", ft_arg_tensor(TENSOR(FT_F32, numbers, 9)));
  EXPECT_FAILS(s, run(s), FT_OUT_OF_BOUNDS,
               "`x` is too short: it has 9 elements, and the kernel accesses 10");
  ft_call_set(s.call, "ld", ft_arg_int(-1));
  EXPECT_FAILS(s, run(s), FT_OUT_OF_BOUNDS, "`x[-2]`");
}

Test(call, a_tensor_need_only_hold_what_is_accessed) {
  SUBJECT s = subject_new("void f(int n, const float *x, float *y) {"
                          "  for (int i = 0; i < n; i++) if (y[i] > 0) y[i] += x[i - 1]; }",
                          "vectorize(@i)");
  float y[] = {0, 10, 10, 0};
  set_sizes(s, "n=4");
  ft_call_set(s.call, "x", ft_arg_tensor(TENSOR(FT_F32, numbers, 2)));
  ft_call_set(s.call, "y", ft_arg_tensor(TENSOR(FT_F32, y, 4)));
  EXPECT_OK(s, run(s));
  cr_expect_arr_eq(y, ((float[]){0, 11, 12, 0}), sizeof y);
  y[3] = 1;
  EXPECT_FAILS(s, run(s), FT_OUT_OF_BOUNDS, "x[");
  cr_expect_arr_eq(y, ((float[]){0, 11, 12, 1}), sizeof y);
}

Test(call, a_padded_window_is_judged_afresh_for_new_sizes) {
  SUBJECT s = subject_new("void f(int n, int w, int step, const float *x, float *y) {"
                          "  for (int i = 0; i < n; i++) { int at = i / step * w - 1;"
                          "    y[i] = at < 0 ? 0 : x[at]; } }",
                          NULL);
  set_sizes(s, "n=4 w=2 step=2");
  ft_call_set(s.call, "x", ft_arg_tensor(TENSOR(FT_F32, numbers, 2)));
  for (int i = 0; i < 2; i++)
    EXPECT_OK(s, run(s));
  cr_expect_arr_eq(data_of(s, 4), ((float[]){0, 0, 2, 2}), 4 * sizeof(float));
  ft_call_set(s.call, "w", ft_arg_int(3));
  EXPECT_FAILS(s, run(s), FT_OUT_OF_BOUNDS, "x");
}

Test(call, rows_that_overlap_reach_past_the_last) {
  SUBJECT s =
      subject_new("void f(int m, int n, int ld, float *y) {"
                  "  for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[i * ld + j] = j; }",
                  NULL);
  set_sizes(s, "m=2 n=5 ld=3");
  EXPECT_OK(s, run(s));
  cr_expect_eq(ft_call_tensor(s.call, 3)->shape[0], 8);
}

Test(call, index_arrays_are_checked_before_they_are_followed) {
  SUBJECT s =
      subject_new("void f(int n, const int *row, const int *col, const float *x, float *y) {"
                  "  for (int i = 0; i < n; i++)"
                  "    for (int p = row[i]; p < row[i + 1]; p++) y[i] += x[col[p]]; }",
                  NULL);
  int row[] = {0, 1, 3}, col[] = {11, 0, 1};
  set_sizes(s, "n=2");
  ft_call_set(s.call, "row", ft_arg_tensor(TENSOR(FT_I32, row, 3)));
  ft_call_set(s.call, "col", ft_arg_tensor(TENSOR(FT_I32, col, 3)));
  ft_call_set(s.call, "x", ft_arg_tensor(TENSOR(FT_F32, numbers, 12)));
  EXPECT_OK(s, run(s));
  cr_expect_arr_eq(data_of(s, 4), ((float[]){12, 3}), 2 * sizeof(float));
  col[2] = 12;
  EXPECT_FAILS(s, run(s), FT_OUT_OF_BOUNDS, "`x` is too short");
  row[2] = 1000000;
  EXPECT_FAILS(s, run(s), FT_OUT_OF_BOUNDS, "`col` is too short");
  ft_call_set(s.call, "n", ft_arg_int(3));
  EXPECT_FAILS(s, run(s), FT_OUT_OF_BOUNDS, "`row` is too short");
}

typedef struct {
  int until_failure, live; // allocations; a negative count never fails
} Heap;

static void *allocate(void *data, size_t size) {
  Heap *heap = data;
  if (heap->until_failure-- == 0)
    return NULL;
  heap->live++;
  return malloc(size);
}

static void release(void *heap, void *block) {
  ((Heap *)heap)->live--;
  free(block);
}

Test(call, each_allocation_may_fail) {
  Heap heap = {-1};
  Subject s = {ft_context_new_with(&(ft_allocator){allocate, release, &heap})};
  s.program = ft_parse(s.ctx, matvec, NULL);
  s.kernel = ft_compile(s.program, &(ft_options){.effort = FT_EFFORT_LOW});
  int before = heap.live, failures = 0;
  for (ft_status status = FT_NO_MEMORY; status; failures += status != FT_OK) {
    heap.until_failure = failures;
    s.call = ft_call_new(s.program);
    set_sizes(s, "m=3 n=5");
    status = s.call ? ft_call_generate(s.call, NULL) : FT_NO_MEMORY;
    status = status ? status : run(s);
    cr_assert(status == FT_OK || status == FT_NO_MEMORY, "%s", message_of(s));
    ft_call_free(s.call);
    cr_assert_eq(heap.live, before);
  }
  cr_expect_gt(failures, 5);
  ft_context_free(s.ctx);
}

static void *call_often(void *shared) {
  Subject s = *(Subject *)shared;
  s.call = ft_call_new(s.program);
  bool right = true;
  for (int k = 0; k < 500; k++) {
    right &= run_with(s, "n", ft_arg_int(3)) == FT_OK && ((float *)data_of(s, 4))[1] == 32;
    right &= run_with(s, "n", ft_arg_int(4)) == FT_INVALID && strstr(message_of(s), "n = 4");
  }
  ft_call_free(s.call);
  return right ? shared : NULL;
}

Test(call, eight_threads_share_a_kernel) {
  SUBJECT s = subject_new(matvec, NULL);
  pthread_t threads[8];
  for (int i = 0; i < COUNT_OF(threads); i++)
    pthread_create(&threads[i], NULL, call_often, &s);
  for (int i = 0; i < COUNT_OF(threads); i++) {
    void *result;
    pthread_join(threads[i], &result);
    cr_expect_not_null(result);
  }
}
