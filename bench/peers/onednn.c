// The suite's sgemm and linear_relu, in each way that oneDNN offers. A process calls one of them,
// always with the same arguments, so primitives are made in the first call, which is not timed.
#include <oneapi/dnnl/dnnl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

static void check(dnnl_status_t status, const char *call) {
  if (status != dnnl_success) {
    fprintf(stderr, "error %d from %s\n", (int)status, call);
    exit(1);
  }
}

typedef struct {
  long m, n, k;
  float *a, *b, *bias, *c; // with a bias comes ReLU
  bool repacks;            // b is first copied to the layout that oneDNN prefers
} Product;

typedef struct {
  dnnl_engine_t engine;
  dnnl_stream_t stream;
  dnnl_primitive_t reorder, matmul;
  dnnl_exec_arg_t reorder_args[2], matmul_args[4];
} Plan;

static dnnl_memory_desc_t matrix(long rows, long columns, dnnl_format_tag_t layout) {
  dnnl_memory_desc_t desc;
  CHECK(dnnl_memory_desc_create_with_tag(&desc, 2, (dnnl_dims_t){rows, columns}, dnnl_f32, layout));
  return desc;
}

static dnnl_exec_arg_t argument(const Plan *plan, int role, const_dnnl_memory_desc_t desc,
                                void *data) {
  dnnl_exec_arg_t arg = {role, NULL};
  CHECK(dnnl_memory_create(&arg.memory, desc, plan->engine, data));
  return arg;
}

static dnnl_primitive_attr_t with_relu(void) {
  dnnl_post_ops_t ops;
  dnnl_primitive_attr_t attributes;
  CHECK(dnnl_post_ops_create(&ops));
  CHECK(dnnl_post_ops_append_eltwise(ops, dnnl_eltwise_relu, 0, 0));
  CHECK(dnnl_primitive_attr_create(&attributes));
  CHECK(dnnl_primitive_attr_set_post_ops(attributes, ops));
  return attributes;
}

static void make_plan(Plan *plan, Product p) {
  CHECK(dnnl_engine_create(&plan->engine, dnnl_cpu, 0));
  CHECK(dnnl_stream_create(&plan->stream, plan->engine, dnnl_stream_default_flags));
  dnnl_memory_desc_t a = matrix(p.m, p.k, dnnl_ab), b = matrix(p.k, p.n, dnnl_ab),
                     c = matrix(p.m, p.n, dnnl_ab), bias = p.bias ? matrix(1, p.n, dnnl_ab) : NULL;
  dnnl_primitive_desc_t matmul, reorder;
  CHECK(dnnl_matmul_primitive_desc_create(&matmul, plan->engine, a,
                                          p.repacks ? matrix(p.k, p.n, dnnl_format_tag_any) : b,
                                          bias, c, p.bias ? with_relu() : NULL));
  CHECK(dnnl_primitive_create(&plan->matmul, matmul));
  plan->matmul_args[0] = argument(plan, DNNL_ARG_SRC, a, p.a);
  plan->matmul_args[1] = argument(plan, DNNL_ARG_WEIGHTS, b, p.b);
  plan->matmul_args[2] = argument(plan, DNNL_ARG_DST, c, p.c);
  if (p.bias)
    plan->matmul_args[3] = argument(plan, DNNL_ARG_BIAS, bias, p.bias);

  const_dnnl_memory_desc_t packed = dnnl_primitive_desc_query_md(matmul, dnnl_query_weights_md, 0);
  if (dnnl_memory_desc_equal(packed, b))
    return;
  CHECK(dnnl_reorder_primitive_desc_create(&reorder, b, plan->engine, packed, plan->engine, NULL));
  CHECK(dnnl_primitive_create(&plan->reorder, reorder));
  plan->reorder_args[0] = argument(plan, DNNL_ARG_FROM, b, p.b);
  plan->reorder_args[1] = argument(plan, DNNL_ARG_TO, packed, DNNL_MEMORY_ALLOCATE);
  plan->matmul_args[1].memory = plan->reorder_args[1].memory;
}

static void multiply(Product p) {
  static Plan plan;
  if (!plan.matmul)
    make_plan(&plan, p);
  if (plan.reorder)
    CHECK(dnnl_primitive_execute(plan.reorder, plan.stream, 2, plan.reorder_args));
  CHECK(dnnl_primitive_execute(plan.matmul, plan.stream, p.bias ? 4 : 3, plan.matmul_args));
  CHECK(dnnl_stream_wait(plan.stream));
}

void sgemm_blas(long m, long n, long k, float *a, float *b, float *c) {
  CHECK(dnnl_sgemm('N', 'N', m, n, k, 1, a, k, b, n, 0, c, n));
}

void sgemm_matmul(long m, long n, long k, float *a, float *b, float *c) {
  multiply((Product){m, n, k, a, b, NULL, c, false});
}

void sgemm_repacked(long m, long n, long k, float *a, float *b, float *c) {
  multiply((Product){m, n, k, a, b, NULL, c, true});
}

void linear_relu_matmul(long m, long n, long k, float *x, float *w, float *bias, float *y) {
  multiply((Product){m, n, k, x, w, bias, y, false});
}

void linear_relu_repacked(long m, long n, long k, float *x, float *w, float *bias, float *y) {
  multiply((Product){m, n, k, x, w, bias, y, true});
}
