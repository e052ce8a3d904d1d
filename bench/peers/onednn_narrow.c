// The suite's int8_gemm, int8_conv and bf16_gemm in oneDNN. A process calls one of them, always
// with the same arguments, so primitives are made in the first call, which is not timed.
//
// WEIGHTS says how they get to it: 0 as they are, 1 copied in each call to the layout that it
// prefers, and 2 copied in the first call alone.
#include <oneapi/dnnl/dnnl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef WEIGHTS
#define WEIGHTS 0
#endif
#define CHECK(call) check(call, #call)

static void check(dnnl_status_t status, const char *call) {
  if (status != dnnl_success) {
    fprintf(stderr, "error %d from %s\n", (int)status, call);
    exit(1);
  }
}

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_t reorder, product;
static dnnl_exec_arg_t reorder_args[2], product_args[4];
static int argument_count;

static void start(void) {
  CHECK(dnnl_engine_create(&engine, dnnl_cpu, 0));
  CHECK(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
}

static dnnl_memory_desc_t array(int rank, const dnnl_dims_t extents, dnnl_data_type_t type,
                                dnnl_format_tag_t layout) {
  dnnl_memory_desc_t desc;
  CHECK(dnnl_memory_desc_create_with_tag(&desc, rank, extents, type, layout));
  return desc;
}

static dnnl_exec_arg_t argument(int role, const_dnnl_memory_desc_t desc, void *data) {
  dnnl_exec_arg_t arg = {role, NULL};
  CHECK(dnnl_memory_create(&arg.memory, desc, engine, data));
  return arg;
}

static void add_argument(dnnl_primitive_desc_t plan, int role, void *data) {
  product_args[argument_count++] =
      argument(role, dnnl_primitive_desc_query_md(plan, dnnl_query_exec_arg_md, role), data);
}

static void prepare(dnnl_primitive_desc_t plan, dnnl_memory_desc_t given, void *x, void *w,
                    void *y) {
  const_dnnl_memory_desc_t wanted = dnnl_primitive_desc_query_md(plan, dnnl_query_weights_md, 0);
  bool repacks = !dnnl_memory_desc_equal(wanted, given);
  CHECK(dnnl_primitive_create(&product, plan));
  add_argument(plan, DNNL_ARG_WEIGHTS, repacks ? DNNL_MEMORY_ALLOCATE : w);
  add_argument(plan, DNNL_ARG_SRC, x);
  add_argument(plan, DNNL_ARG_DST, y);
  if (!repacks)
    return;
  dnnl_primitive_desc_t copy;
  CHECK(dnnl_reorder_primitive_desc_create(&copy, given, engine, wanted, engine, NULL));
  CHECK(dnnl_primitive_create(&reorder, copy));
  reorder_args[0] = argument(DNNL_ARG_FROM, given, w);
  reorder_args[1] = (dnnl_exec_arg_t){DNNL_ARG_TO, product_args[0].memory};
}

static void execute(void) {
  if (reorder)
    CHECK(dnnl_primitive_execute(reorder, stream, 2, reorder_args));
  if (WEIGHTS == 2)
    reorder = NULL;
  CHECK(dnnl_primitive_execute(product, stream, argument_count, product_args));
  CHECK(dnnl_stream_wait(stream));
}

typedef struct {
  long m, n, k;
  dnnl_data_type_t x, w, y;
} Shape;

static dnnl_memory_desc_t weights(Shape s, dnnl_format_tag_t layout) {
  return array(2, (dnnl_dims_t){s.k, s.n}, s.w, layout);
}

static dnnl_status_t plan_matmul(dnnl_primitive_desc_t *plan, Shape s) {
  start();
  return dnnl_matmul_primitive_desc_create(
      plan, engine, array(2, (dnnl_dims_t){s.m, s.k}, s.x, dnnl_ab),
      weights(s, WEIGHTS ? dnnl_format_tag_any : dnnl_ba), NULL,
      array(2, (dnnl_dims_t){s.m, s.n}, s.y, dnnl_ab), NULL);
}

static void multiply(Shape s, void *x, void *w, void *y) {
  if (!product) {
    dnnl_primitive_desc_t plan;
    CHECK(plan_matmul(&plan, s));
    prepare(plan, weights(s, dnnl_ba), x, w, y);
  }
  execute();
}

void int8_gemm(long m, long n, long k, uint8_t *x, int8_t *w, int32_t *y) {
  multiply((Shape){m, n, k, dnnl_u8, dnnl_s8, dnnl_s32}, x, w, y);
}

void int8_gemm_blas(long m, long n, long k, uint8_t *x, int8_t *w, int32_t *y) {
  CHECK(dnnl_gemm_u8s8s32('N', 'T', 'F', m, n, k, 1, x, k, 0, w, k, 0, 0, y, n, &(int32_t){0}));
}

void int8_conv(long h, long w, long ci, long co, uint8_t *image, int8_t *weight, uint8_t *out) {
  static float scale = 0x1p-11f;
  if (!product) {
    start();
    dnnl_primitive_attr_t scaled;
    CHECK(dnnl_primitive_attr_create(&scaled));
    CHECK(dnnl_primitive_attr_set_scales_mask(scaled, DNNL_ARG_SRC, 0));
    dnnl_dims_t filter = {co, ci, 3, 3}, ones = {1, 1}, zeros = {0, 0};
    dnnl_primitive_desc_t plan;
    CHECK(dnnl_convolution_forward_primitive_desc_create(
        &plan, engine, dnnl_forward_inference, dnnl_convolution_direct,
        array(4, (dnnl_dims_t){1, ci, h + 2, w + 2}, dnnl_u8, dnnl_nhwc),
        array(4, filter, dnnl_s8, dnnl_format_tag_any), NULL,
        array(4, (dnnl_dims_t){1, co, h, w}, dnnl_u8, dnnl_nhwc), ones, zeros, zeros, zeros,
        scaled));
    prepare(plan, array(4, filter, dnnl_s8, dnnl_ohwi), image, weight, out);
    product_args[argument_count++] =
        argument(DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, array(1, ones, dnnl_f32, dnnl_a), &scale);
  }
  execute();
}

// Its reference code, which is plain loops, does not count.
bool multiplies_bf16(void) {
  dnnl_primitive_desc_t plan;
  const char *name;
  return plan_matmul(&plan, (Shape){64, 64, 64, dnnl_bf16, dnnl_bf16, dnnl_f32}) == dnnl_success &&
         dnnl_primitive_desc_query(plan, dnnl_query_impl_info_str, 0, (void *)&name) ==
             dnnl_success &&
         !strstr(name, "ref");
}

void bf16_gemm(long m, long n, long k, uint16_t *x, uint16_t *w, float *y) {
  multiply((Shape){m, n, k, dnnl_bf16, dnnl_bf16, dnnl_f32}, x, w, y);
}

static void widen(long count, const uint16_t *halves, uint32_t **floats) {
  if (!*floats)
    *floats = aligned_alloc(64, (count + 15) / 16 * 64);
  uint32_t *to = *floats;
#pragma omp parallel for
  for (long i = 0; i < count; i++)
    to[i] = (uint32_t)halves[i] << 16;
}

void bf16_gemm_widened(long m, long n, long k, uint16_t *x, uint16_t *w, float *y) {
  static uint32_t *wide_x, *wide_w;
  widen(m * k, x, &wide_x);
  if (WEIGHTS != 2 || !wide_w)
    widen(n * k, w, &wide_w);
  multiply((Shape){m, n, k, dnnl_f32, dnnl_f32, dnnl_f32}, wide_x, wide_w, y);
}
