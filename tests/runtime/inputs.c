// Generated inputs: they repeat, they stay within bounds, and they give the kernel real work.
#include "calls.h"
#include "support/list.h"

static void generate(Subject s, const char *sizes, uint64_t seed) {
  set_sizes(s, sizes);
  EXPECT_OK(s, ft_call_generate(s.call, &(ft_generate_options){seed}));
}

static int64_t length_of(Subject s, int param) {
  return ft_call_tensor(s.call, param)->shape[0];
}

Test(inputs, seeds_sizes_and_lengths) {
  SUBJECT s = subject_new("void f(int n, int step, int bias, const float *x, float *y) {"
                          "  for (int i = 0; i < n; i++) y[i] += x[i * step] + bias; }",
                          NULL);
  cr_expect_str_eq(ft_call_missing_size(s.call, 0), "n");
  cr_expect_str_eq(ft_call_missing_size(s.call, 1), "step");
  cr_expect_null(ft_call_missing_size(s.call, 2));
  EXPECT_FAILS(s, ft_call_generate(s.call, NULL), FT_INVALID, "the size `n` is missing");
  float first[13];
  generate(s, "n=5 step=3", 1);
  cr_assert(length_of(s, 3) == 13 && length_of(s, 4) == 5);
  memcpy(first, data_of(s, 3), sizeof first);
  generate(s, "n=5 step=3 bias=0", 1);
  cr_expect_arr_eq(data_of(s, 3), first, sizeof first);
  generate(s, "n=5 step=3", 2);
  cr_expect_arr_neq(data_of(s, 3), first, sizeof first);
  cr_expect_neq(*(float *)data_of(s, 4), 0);

  set_sizes(s, "n=5 step=3");
  ft_call_set(s.call, "x", ft_arg_length(20));
  EXPECT_OK(s, ft_call_generate(s.call, &(ft_generate_options){.zero_outputs = true}));
  cr_expect(length_of(s, 3) == 20 && *(float *)data_of(s, 4) == 0);
  ft_call_set(s.call, "x", ft_arg_length(12));
  EXPECT_FAILS(s, ft_call_generate(s.call, NULL), FT_OUT_OF_BOUNDS, "`x` is too short");
}

Test(inputs, a_sparse_matrix_is_well_formed) {
  SUBJECT s = subject_new(
      "void f(int m, int n, int nnz, const int row[m + 1], const int col[nnz], const float x[n],"
      "       float y[m]) {"
      "  for (int i = 0; i < m; i++) for (int p = row[i]; p < row[i + 1]; p++) y[i] += x[col[p]]; "
      "}",
      NULL);
  generate(s, "m=50 n=7 nnz=300", 0);
  const int *row = data_of(s, 3), *col = data_of(s, 4);
  unsigned columns = 0, lengths = 0;
  for (int i = 0; i < 50; i++) {
    cr_assert_leq(row[i], row[i + 1]);
    lengths |= 1U << (row[i + 1] - row[i]);
  }
  for (int p = 0; p < 300; p++)
    columns |= 1U << col[p];
  cr_expect(row[0] == 0 && row[50] == 300 && columns == 0x7f && __builtin_popcount(lengths) > 4);
}

Test(inputs, awkward_kernels_get_inputs_that_they_can_work_on) {
  static const char *const cases[][2] = {
      {"void f(int n, const int *row, const int *col, const float *v, const float *x, float *y) {"
       "  for (int i = 0; i < n; i++)"
       "    for (int p = row[i]; p < row[i + 1]; p++) y[i] += v[p] * x[col[p]]; }",
       "n=40"},
      {"void f(int n, const int start[n], const int end[n], const float x[4 * n], float y[n]) {"
       "  for (int i = 0; i < n; i++) for (int p = start[i]; p < end[i]; p++) y[i] += x[p]; }",
       "n=40"},
      {"void f(int n, int d, const long *id, const float *table, float *y) {"
       "  for (int i = 0; i < n; i++) for (int j = 0; j < d; j++) y[i*d + j] = table[id[i]*d + j]; "
       "}",
       "n=9 d=5"},
      {"void f(int n, const int id[n], const float x[n], float y[n]) {"
       "  for (int i = 0; i < n; i++) y[i] = x[2 * id[i] + 1]; }",
       "n=40"},
      {"void f(int n, const uint8_t key[n], int count[3]) {"
       "  for (int i = 0; i < n; i++) count[key[i]]++; }",
       "n=40"},
      {"void f(int n, const float x[n], int count[8]) {"
       "  for (int i = 0; i < n; i++) count[(int)(8 * x[i])]++; }",
       "n=40"},
      {"void f(int n, const int length[n], const int x[n][6], int mean[n]) {"
       "  for (int i = 0; i < n; i++) { int s = 0;"
       "    for (int j = 0; j < length[i]; j++) s += x[i][j];"
       "    mean[i] = s / length[i]; } }",
       "n=40"},
      {"void f(int n, const float x[n], float y[n]) {"
       "  for (int i = 0; i < n; i++) y[i] = logf(x[i]); }",
       "n=40"},
      {"void f(int n, double a[n][n]) { for (int i = 0; i < n; i++) {"
       "  for (int j = 0; j <= i; j++) { for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k];"
       "    a[i][j] = j < i ? a[i][j] / a[j][j] : sqrt(a[i][i]); } } }",
       "n=40"},
      {"struct p { float x; int id; };"
       "void f(int n, struct p *p, const float *t) { for (int i = 0; i < n; i++) p[i].x = "
       "t[p[i].id]; }",
       "n=40"},
      {"struct w { int dim; float *scale; };"
       "void f(const struct w *w, float *y) { for (int i = 0; i < w->dim; i++) y[i] = w->scale[i]; "
       "}",
       "w->dim=40"},
      {"struct v { int n; float *at; };"
       "void f(const struct v *a, struct v *b) { for (int i = 0; i < a->n; i++) for (int j = 0; j "
       "< b->n; j++) b->at[j] += a->at[i]; }",
       "a.n=5 b.n=20"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    SUBJECT s = subject_new(cases[i][0], NULL);
    generate(s, cases[i][1], i);
    ft_agreement agreement;
    ft_work work;
    EXPECT_OK(s, ft_call_verify(s.call, s.kernel, &agreement));
    EXPECT_OK(s, ft_call_count(s.call, &work));
    cr_expect(agreement.compared && !agreement.not_finite, "%s", cases[i][0]);
    cr_expect_geq(work.bytes_read, 40, "%s", cases[i][0]);
  }
}

Test(inputs, hashed_keys_reach_every_bucket) {
  SUBJECT s = subject_new("void f(int n, const uint32_t key[n], int count[16]) {"
                          "  for (int i = 0; i < n; i++) count[key[i] >> 20 & 15]++; }",
                          NULL);
  set_sizes(s, "n=500");
  EXPECT_OK(s, ft_call_generate(s.call, &(ft_generate_options){.zero_outputs = true}));
  EXPECT_OK(s, ft_call_run(s.call, s.kernel, NULL));
  for (int i = 0; i < 16; i++)
    cr_expect_gt(((int *)data_of(s, 2))[i], 10);
}

Test(inputs, a_promise_gets_distinct_indices) {
  SUBJECT s = subject_new("void f(int n, const int id[n], int y[n]) {"
                          "  for (int i = 0; i < n; i++) { ft_no_deps(y); y[id[i]] = i; } }",
                          NULL);
  generate(s, "n=30", 0);
  unsigned seen = 0;
  for (int i = 0; i < 30; i++)
    seen |= 1U << ((int *)data_of(s, 1))[i];
  cr_expect_eq(seen, (1U << 30) - 1);
}

Test(inputs, what_cannot_be_made_up_is_refused) {
  SUBJECT text =
      subject_new("int f(const char *s) { int n = 0; while (s[n]) n++; return n; }", NULL);
  EXPECT_FAILS(text, ft_call_generate(text.call, NULL), FT_UNPROVED, "the length of `s`");
  ft_call_set(text.call, "s", ft_arg_length(1));
  EXPECT_OK(text, ft_call_generate(text.call, NULL));
  EXPECT_OK(text, ft_call_verify(text.call, text.kernel, NULL));
  SUBJECT s = subject_new("void f(int n, const int id[n], int y[n]) {"
                          "  for (int i = 0; i < n; i++) y[id[i] + n] = i; }",
                          NULL);
  set_sizes(s, "n=9");
  EXPECT_FAILS(s, ft_call_generate(s.call, NULL), FT_OUT_OF_BOUNDS, "made-up values in `id`");
  cr_expect_null(ft_call_tensor(s.call, 1));
  SUBJECT filter = subject_new("void f(long n, const float x[n], float y[1]) { int k = 0;"
                               "  for (long i = 0; i < n; i++) if (x[i] > 0) y[k++] = x[i]; }",
                               NULL);
  set_sizes(filter, "n=99");
  EXPECT_FAILS(filter, ft_call_generate(filter.call, NULL), FT_OUT_OF_BOUNDS, "'y'");
  set_sizes(filter, "n=1000000000000000");
  EXPECT_FAILS(filter, ft_call_generate(filter.call, NULL), FT_NO_MEMORY, "no memory");
}
