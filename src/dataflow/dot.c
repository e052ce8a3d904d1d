// The graph for Graphviz. A state is a box, and so is a nested graph.
#include "dataflow/graph.h"
#include "support/text.h"

typedef struct {
  const Tree *tree;
  Text text;
  int clusters;
} Drawing;

static void draw_graph(Drawing *d, const Graph *g);

static const char *quoted(Arena *a, const char *text) {
  Text t = {a};
  text_add(&t, "\"");
  for (; *text; text++) {
    if (*text == '\n')
      text_add(&t, "\\n");
    else if (*text == '&')
      text_add(&t, "&amp;");
    else
      text_printf(&t, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
  }
  text_add(&t, "\"");
  return text_string(&t);
}

static void draw_node(Drawing *d, int state, const Node *node) {
  static const char *const looks[] = {
      [FT_NODE_ACCESS] = "shape=ellipse",
      [FT_NODE_TASKLET] = "shape=box, style=\"filled,rounded\"",
      [FT_NODE_COPY] = "shape=cds",
      [FT_NODE_MAP_ENTRY] = "shape=trapezium, fillcolor=\"#dcefdc\"",
      [FT_NODE_MAP_EXIT] = "shape=invtrapezium, fillcolor=\"#dcefdc\"",
      [FT_NODE_NESTED] = "shape=box3d",
      [FT_NODE_LIBRARY] = "shape=component"};
  text_printf(&d->text, "s%d_%d [label=%s, %s%s];\n", state, node->id,
              quoted(d->tree->arena, label_node(d->tree, node)), looks[node->kind],
              node->data && node->data->transient ? ", style=\"filled,dashed\"" : "");
  if (node->kind != FT_NODE_NESTED)
    return;
  int cluster = d->clusters++;
  text_printf(&d->text, "subgraph cluster%d {\nlabel=\"\"; style=filled; fillcolor=white;\n",
              cluster);
  draw_graph(d, node->graph);
  text_printf(&d->text, "}\ns%d_%d -> s%d [lhead=cluster%d, style=dotted, arrowhead=none];\n",
              state, node->id, cluster + 1, cluster);
}

static const char *edge_label(const Tree *t, Memlet *m) {
  Text text = {t->arena};
  text_printf(&text, " %s", label_memlet(t, m));
  if (m->reduction)
    text_printf(&text, " (%s)", op_info(m->reduction)->name);
  if (m->volume && !expr_is(m->volume, 1))
    text_printf(&text, "\n %s%s accesses", m->dynamic ? "up to " : "", label_expr(t, m->volume));
  return text_string(&text);
}

// Transitions join the points `sN` at the top and `eN` at the bottom of each state.
static void draw_state(Drawing *d, int cluster, const State *state) {
  static const char *const reasons[] = {"", ": control flow", ": hazard", ": symbols assigned",
                                        ": nested graph"};
  text_printf(&d->text,
              "subgraph cluster%d {\nlabel=\"state %d%s\"; style=filled; fillcolor=\"#eaf1fb\";\n"
              "s%d [shape=point, style=invis]; e%d [shape=point, style=invis];\n"
              "s%d -> e%d [style=invis];\n",
              cluster, state->id, reasons[state->boundary], cluster, cluster, cluster, cluster);
  EACH (node, state->nodes) {
    draw_node(d, cluster, node);
    if (!node->in.count)
      text_printf(&d->text, "s%d -> s%d_%d [style=invis];\n", cluster, cluster, node->id);
    if (!node->out.count)
      text_printf(&d->text, "s%d_%d -> e%d [style=invis];\n", cluster, node->id, cluster);
  }
  EACH (edge, state->edges) {
    Memlet *m = edge->memlet;
    text_printf(&d->text, "s%d_%d -> s%d_%d [label=%s, style=%s];\n", cluster, edge->from->id,
                cluster, edge->to->id, quoted(d->tree->arena, m ? edge_label(d->tree, m) : ""),
                !m             ? "dotted"
                : m->reduction ? "dashed"
                               : "solid");
  }
  text_add(&d->text, "}\n");
}

static const char *transition_label(const Tree *t, const Transition *transition) {
  StringList lines = {0};
  if (transition->condition)
    PUSH(t->arena, lines, label_expr(t, transition->condition));
  EACH (assignment, transition->assignments)
    PUSH(t->arena, lines,
         format(t->arena, "%s = %s", assignment.symbol->name, label_expr(t, assignment.value)));
  return join(t->arena, lines, "\n");
}

static void draw_graph(Drawing *d, const Graph *g) {
  int first = d->clusters;
  d->clusters += g->states.count;
  EACH (state, g->states)
    draw_state(d, first + state->id, state);
  EACH (state, g->states)
    EACH (transition, state->out) {
      int from = first + state->id, to = first + transition->to->id;
      text_printf(&d->text, "e%d -> s%d [label=%s, color=\"#2b5fb0\", fontcolor=\"#2b5fb0\"", from,
                  to, quoted(d->tree->arena, transition_label(d->tree, transition)));
      if (from != to)
        text_printf(&d->text, ", ltail=cluster%d, lhead=cluster%d", from, to);
      text_add(&d->text, to > from ? ", minlen=2];\n" : ", constraint=false];\n");
    }
}

const char *dataflow_dot(const ft_dataflow *flow) {
  Drawing d = {flow->tree, {flow->arena}};
  text_printf(&d.text,
              "digraph %s {\n"
              "graph [compound=true, ranksep=0.2, labeljust=l, fontname=Helvetica, fontsize=10];\n"
              "node [style=filled, fillcolor=white, height=0.3, fontname=Helvetica, fontsize=11];\n"
              "edge [arrowsize=0.7, fontname=Helvetica, fontsize=10];\n",
              quoted(flow->arena, flow->tree->func->name));
  draw_graph(&d, flow->graph);
  text_add(&d.text, "}\n");
  return text_string(&d.text);
}
