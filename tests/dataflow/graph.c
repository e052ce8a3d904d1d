// The shape of graphs, through the public API. Each is also executed.
#include "dataflow/executor.h"
#include "harness/check.h"
#include "support/text.h"

#include <string.h>

static ft_context *ctx;
static Arena *arena;

static void start(void) {
  arena = arena_new(ctx = ft_context_new());
}

static void finish(void) {
  ft_context_free(ctx);
}

TestSuite(graph, .init = start, .fini = finish);

static ft_dataflow *flow_of(const char *body, const char *script, bool simplify) {
  const char *source = format(arena,
                              "void f(int n, const int at[n], const float x[2 * n + 2],"
                              "float y[2 * n + 2], float z[n][n]) { %s }",
                              body);
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  ft_apply_script(s, script, NULL);
  ft_program *program = ft_schedule_program(s);
  cr_assert(program, "%s", ft_error_message(ctx));
  check_graphs(program, "n=0; n=1; n=5");
  return ft_dataflow_new(program, &(ft_dataflow_options){.simplify = simplify});
}

// A state is the initial of its boundary and then its nodes: t for a tasklet, c for a copy, l for a
// library call, m for a map, and a nested graph in brackets.
static const char *outline(const ft_graph *g) {
  StringList states = {0};
  for (int s = 0; s < g->state_count; s++) {
    Text text = {arena};
    text_printf(&text, "%c", "-CHAN"[g->states[s]->boundary]);
    for (int i = 0; i < g->states[s]->node_count; i++) {
      const ft_node *node = g->states[s]->nodes[i];
      if (node->kind == FT_NODE_NESTED)
        text_printf(&text, "[%s]", outline(node->graph));
      else if (node->kind != FT_NODE_ACCESS && node->kind != FT_NODE_MAP_EXIT)
        text_printf(&text, "%c", " tcm  l"[node->kind]);
    }
    PUSH(arena, states, text_string(&text));
  }
  return join(arena, states, " ");
}

static void expect_outlines(const char *body, const char *plain, const char *simplified) {
  for (int simplify = 0; simplify < 2; simplify++) {
    const char *found = outline(ft_dataflow_graph(flow_of(body, "", simplify)));
    cr_expect_str_eq(found, simplify ? simplified : plain, "`%s` is %s%s", body, found,
                     simplify ? ", simplified" : "");
  }
}

#define FOR_I "for (int i = 0; i < n; i++) "

Test(graph, dataflow_needs_no_boundary) {
  expect_outlines("y[0] = x[0]; y[1] = y[0] + 1; y[0] = y[1] * 2;", "-ttt", "-ttt");
  expect_outlines(FOR_I "y[2 * i] = 1;" FOR_I "y[2 * i + 1] = 2;", "-mtmt", "-mtmt");
  expect_outlines(FOR_I "y[i] = 1;" FOR_I "y[n + i] = 2;", "-mtmt", "-mtmt");
}

Test(graph, hazards_start_states_that_simplify_fuses) {
  expect_outlines("y[0] = 1; y[0] = 2;", "-t Ht", "-tt");
  expect_outlines("y[1] = y[0]; y[0] = 2;", "-t Ht", "-tt");
  // The node after a boundary counts in the new state.
  expect_outlines("y[0] = 1; y[0] = 2; y[0] = 3;", "-t Ht Ht", "-ttt");
  expect_outlines(FOR_I "{ y[i] = 1; y[i] = 2; }", "- Nm[-t Ht]", "-mtt");
}

Test(graph, control_flow_becomes_states) {
  expect_outlines(FOR_I "y[i + 1] = y[i] + 1;", "- C -t -", "- C -t -");
  expect_outlines("if (n > 2) y[0] = 1; else y[1] = 1;", "- C -t -t -", "- -t -t -");
  expect_outlines(FOR_I "if (x[i] > 0) y[i] = 1;", "- Nm[-t C -t -]", "-m[-t -t -]");
  expect_outlines("if (n) for (int i = 0; i < at[0]; i++) y[i] = 1;", "- C -t H Amt -",
                  "- -t Amt -");
}

Test(graph, simplify_drops_what_is_dead_or_redundant) {
  expect_outlines("float t[n];" FOR_I "t[i] = x[i] + 1; y[0] = 1;", "-mtt", "-t");
  expect_outlines(FOR_I "if (i < n) y[i] = 1;", "- Nm[- C -t -]", "-mt");
  expect_outlines("float t[n];" FOR_I "t[i] = x[i + 1];" FOR_I "y[i] = t[n - 1 - i] * 2;", "-cmt",
                  "-mt");
  expect_outlines("float t[n];" FOR_I "t[i] = y[i];" FOR_I "y[i] = t[n - 1 - i] * 2;", "-cmt",
                  "-cmt");
  expect_outlines(FOR_I "{ y[i] = x[i] * 2; z[i][0] = y[i] + 1; }", "-m[-tt]", "-mttt");
}

// The memlets outside every map, with their volumes.
static void expect_memlets(const char *body, const char *expected) {
  const ft_graph *g = ft_dataflow_graph(flow_of(body, "", true));
  StringList found = {0};
  for (int e = 0; e < g->states[0]->edge_count; e++) {
    const ft_edge *edge = g->states[0]->edges[e];
    const ft_node *from = g->states[0]->nodes[edge->from], *to = g->states[0]->nodes[edge->to];
    const ft_memlet *m = edge->memlet;
    if (m && (from->scope < 0 && from->kind == FT_NODE_ACCESS) !=
                 (to->scope < 0 && to->kind == FT_NODE_ACCESS))
      PUSH(arena, found,
           format(arena, "%s %s%s%s", m->text, m->dynamic ? "<= " : "", m->volume ? m->volume : "?",
                  m->reduction ? format(arena, " %s", ft_op_name(m->reduction)) : ""));
  }
  const char *text = join(arena, found, "; ");
  cr_expect_str_eq(text, expected, "`%s` has %s", body, text);
}

Test(graph, memlets_are_propagated) {
  expect_memlets(FOR_I "y[2 * i] = x[i] + x[i + 2];", "x[0:n + 2] n * 2; y[0:n * 2 - 1:2] n");
  expect_memlets(FOR_I "y[at[i]] += x[i % 2];", "at[0:n] n; x[0:2] n; y[0:n * 2 + 2] n add");
  expect_memlets(FOR_I "for (int j = 0; j < i; j++) z[i][j] = 0;",
                 "z[0:n, 0:n - 1] <= n * (n - 1)");
  expect_memlets(FOR_I "while (y[i] < 3) y[i] += 1;", "y[0:n] <= ?; y[0:n] <= ?");
}

Test(graph, a_library_call_keeps_its_loops) {
  const char *body =
      "float t[n][n]; L: " FOR_I "for (int j = 0; j < n; j++) { t[i][j] = 0;"
      "for (int k = 0; k < n; k++) t[i][j] += z[i][k] * z[k][j]; }" FOR_I "y[i] = t[i][i];";
  const ft_graph *g = ft_dataflow_graph(flow_of(body, "as_matmul(L)", false));
  cr_assert_str_eq(outline(g), "-mmt Hlmt");
  cr_assert_str_eq(g->states[1]->nodes[0]->label, "cblas_sgemm");
}

Test(graph, strict_floats_keep_a_sum_in_order) {
  ft_program *program = ft_parse(
      ctx, "float f(int n, float x[n]) { float s = 0;" FOR_I "s += x[i]; return s; }", NULL);
  cr_assert_str_eq(outline(ft_dataflow_graph(ft_dataflow_new(program, NULL))), "-t Hmtt");
  ft_dataflow *strict = ft_dataflow_new(program, &(ft_dataflow_options){.fp = FT_FP_STRICT});
  cr_assert_str_eq(outline(ft_dataflow_graph(strict)), "-t C -t -t");
}

Test(graph, rows_that_overlap_take_the_unscheduled_loops) {
  const char *source = "void f(int n, int lda, float *a) {" FOR_I
                       "for (int j = 0; j < n; j++) a[i * lda + j] = a[i * lda + j] * 2 + i; }";
  check_graphs(ft_parse(ctx, source, NULL), "n=4 lda=4; n=4 lda=2; n=3 lda=0");
}

static void expect_invalid(ft_dataflow *flow, const char *words) {
  cr_expect_eq(ft_dataflow_validate(flow), FT_INVALID);
  cr_expect(strstr(ft_error_message(ctx), words), "%s", ft_error_message(ctx));
}

Test(graph, the_validator_refuses_broken_graphs) {
  const char *body = FOR_I "y[i] = x[i] + 1;";
  ft_dataflow *flow = flow_of(body, "", false);
  Node *entry = flow->graph->states.at[0]->nodes.at[0];
  Edge back = {entry->partner, entry};
  PUSH(arena, entry->partner->out, &back);
  PUSH(arena, entry->in, &back);
  expect_invalid(flow, "cycle");

  flow = flow_of(body, "", false);
  entry = flow->graph->states.at[0]->nodes.at[0];
  entry->in.at[0]->memlet = entry->out.at[0]->memlet;
  expect_invalid(flow, "`i` is not declared here");

  flow = flow_of(body, "", false);
  flow->graph->states.at[0]->nodes.at[0]->out.at[0]->memlet = NULL;
  expect_invalid(flow, "reads data that no edge brings");

  flow = flow_of("if (n > 2) y[0] = 1;", "", false);
  flow->graph->states.at[1]->out.count = 1;
  expect_invalid(flow, "ambiguous or incomplete");
}

static bool agrees(const ft_dataflow *flow, Random *random) {
  Trial *first = trial_new(arena, flow->tree->func, random, "n=2", 9);
  execute(flow, first, random);
  return ((float *)first->args[3].p)[0] == 2;
}

Test(graph, the_executor_shows_a_missing_edge) {
  ft_dataflow *flow = flow_of("y[0] = 1; y[0] = 2;", "", true);
  const Edge *order = LAST(flow->graph->states.at[0]->edges);
  cr_assert_null(order->memlet);
  order->from->out.count--;
  order->to->in.count--;
  Random random = {0};
  int wrong = 0;
  for (int run = 0; run < 20; run++)
    wrong += !agrees(flow, &random);
  cr_assert_gt(wrong, 0);
}

static void note_warning(void *user, const char *text) {
  *(const char **)user = arena_string(arena, text);
}

Test(graph, an_argument_named_by_a_keyword_of_cpp_is_renamed_with_a_warning) {
  const char *warning = "";
  ft_context_on_warning(ctx, note_warning, &warning);
  ft_program *program = ft_parse(ctx, "void f(float new[1]) { new[0] = 1; }", NULL);
  cr_assert(strstr(ft_emit(program, FT_EMIT_SDFG, NULL)->data, "\"arg_names\": [\"new_\"]"));
  cr_assert(strstr(warning, "`new_`"));
}

Test(graph, a_graph_outlives_its_program) {
  ft_program *program = ft_parse(ctx, "void f(int n, int in[n]) {" FOR_I "in[i] /= 2; }", NULL);
  ft_dataflow *flow = ft_dataflow_new(program, NULL);
  ft_program_free(program);
  cr_assert(strstr(ft_dataflow_dot(flow), "in[0:n]"));
  cr_assert(strstr(ft_dataflow_sdfg(flow), "\"arg_names\": [\"n\", \"in\"]"));
  ft_dataflow_free(flow);
}
