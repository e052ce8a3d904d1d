// The graph as the JSON that DaCe 1.0.2 loads. Copies and library calls go as the loops that they
// stand for, in nested graphs.
#include "dataflow/sdfg.h"
#include "support/json.h"

#include <string.h>

// The members of one SDFG that are still to be joined.
typedef struct {
  StringList arrays, states, transitions;
} Parts;

static const char *nested_graph(SdfgWriter *w, const Node *node, StringList *mapping);

static const char *lines(Arena *a, StringList items) {
  return items.count ? format(a, "\n%s\n", join(a, items, ",\n")) : "";
}

static const char *code_json(Arena *a, const char *language, const char *code) {
  return format(a, "{\"string_data\": %s, \"language\": \"%s\"}", json_quote(a, code), language);
}

static void add_once(Arena *a, StringList *list, Map *seen, const char *name, const char *member) {
  if (!map_get_string(seen, name))
    PUSH(a, *list, member);
  map_put_string(a, seen, name, name);
}

// The connector of a node at which an edge enters or leaves it; null if there is none.
static const char *connector(SdfgWriter *w, const Node *node, Memlet *m, bool enters) {
  if (!m || node->kind == FT_NODE_ACCESS)
    return NULL;
  if (node->kind == FT_NODE_TASKLET)
    return enters ? format(w->arena, "__in%d", INDEX_OF(node->item->reads, m))
                  : format(w->arena, "__out%d", INDEX_OF(node->item->writes, m));
  const char *side = node->graph ? "" : enters ? "IN_" : "OUT_";
  return format(w->arena, "%s%s", side, sdfg_export(w, m->data)->name);
}

static const char *connector_json(Arena *a, const char *name, Type type, bool is_pointer) {
  if (is_pointer)
    return format(a, "\"%s\": {\"type\": \"pointer\", \"dtype\": \"%s\"}", name, sdfg_type(type));
  return type == FT_VOID ? format(a, "\"%s\": null", name)
                         : format(a, "\"%s\": \"%s\"", name, sdfg_type(type));
}

static const char *connectors(SdfgWriter *w, const Node *node, bool enter) {
  StringList members = {0};
  Map seen = {0};
  EACH (edge, enter ? node->in : node->out) {
    const char *name = connector(w, node, edge->memlet, enter);
    if (!name)
      continue;
    const Export *export = sdfg_export(w, edge->memlet->data);
    bool is_pointer =
        node->graph ? !export->is_scalar : !node->partner && !sdfg_passes_value(w, edge->memlet);
    add_once(w->arena, &members, &seen, name,
             connector_json(w->arena, name, node->partner ? FT_VOID : export->type, is_pointer));
  }
  return join(w->arena, members, ", ");
}

static const char *node_json(Arena *a, const char *type, const char *links, const char *inputs,
                             const char *outputs, const char *attributes) {
  return format(a,
                "{\"type\": \"%s\", %s\"attributes\": {\"in_connectors\": {%s}, "
                "\"out_connectors\": {%s}%s}}",
                type, links, inputs, outputs, attributes);
}

static const char *access_node(Arena *a, const char *name) {
  return node_json(a, "AccessNode", "", "", "", format(a, ", \"data\": \"%s\"", name));
}

static const char *tasklet_attributes(Arena *a, const char *label, const char *code, bool effects) {
  return format(a, ", \"label\": \"%s\", \"side_effects\": %s, \"code\": %s", label,
                effects ? "true" : "false", code_json(a, "CPP", code));
}

static const char *write_node(SdfgWriter *w, const Node *node) {
  Arena *a = w->arena;
  if (node->kind == FT_NODE_ACCESS)
    return access_node(a, sdfg_name(w, node->data));
  const Item *item = node->item;
  const char *label = format(a, "statement%d", item->stmt->tag->id);
  const char *in = connectors(w, node, true), *out = connectors(w, node, false);
  switch (node->kind) {
  case FT_NODE_TASKLET:
    return node_json(
        a, "Tasklet", "", in, out,
        tasklet_attributes(a, label, sdfg_tasklet_code(w, item), item_has_effects(w->tree, item)));
  case FT_NODE_MAP_ENTRY:
    return node_json(
        a, "MapEntry", format(a, "\"scope_exit\": \"%d\", ", node->partner->id), in, out,
        format(a, ", \"label\": \"%s\", \"params\": [\"%s\"], \"range\": %s", label,
               sdfg_export(w, item->symbol)->name, sdfg_ranges(w, item->facts, &item->range, 1)));
  case FT_NODE_MAP_EXIT:
    return node_json(a, "MapExit", format(a, "\"scope_entry\": \"%d\", ", node->partner->id), in,
                     out, "");
  default: {
    StringList mapping = {0};
    const char *graph = nested_graph(w, node, &mapping);
    return node_json(a, "NestedSDFG", "", in, out,
                     format(a, ", \"label\": \"%s\", \"symbol_mapping\": {%s}, \"sdfg\": %s", label,
                            join(a, mapping, ", "), graph));
  }
  }
}

static const char *edge_json(Arena *a, int from, const char *from_port, int to, const char *to_port,
                             const char *memlet) {
  return format(a,
                "{\"type\": \"MultiConnectorEdge\", \"src\": \"%d\", \"dst\": \"%d\", "
                "\"src_connector\": %s, \"dst_connector\": %s, \"attributes\": {\"data\": %s}}",
                from, to, from_port ? json_quote(a, from_port) : "null",
                to_port ? json_quote(a, to_port) : "null", memlet);
}

static const char *write_edge(SdfgWriter *w, const Edge *edge) {
  const Node *from = edge->from, *to = edge->to;
  MemletEnd end = from->kind == FT_NODE_TASKLET || to->kind == FT_NODE_TASKLET ? MEMLET_AT_TASKLET
                  : from->graph || to->graph                                   ? MEMLET_AT_GRAPH
                                                                               : MEMLET_BETWEEN;
  return edge_json(w->arena, from->id, connector(w, from, edge->memlet, false), to->id,
                   connector(w, to, edge->memlet, true), sdfg_memlet(w, edge->memlet, end));
}

static void add_state(Arena *a, Parts *parts, StringList nodes, StringList edges) {
  PUSH(a, parts->states,
       format(a,
              "{\"type\": \"SDFGState\", \"label\": \"state%d\", \"attributes\": {}, "
              "\"nodes\": [%s], \"edges\": [%s]}",
              parts->states.count, lines(a, nodes), lines(a, edges)));
}

static void add_transition(Arena *a, Parts *parts, int from, int to, const char *condition,
                           StringList assignments) {
  PUSH(a, parts->transitions,
       format(a,
              "{\"type\": \"Edge\", \"src\": \"%d\", \"dst\": \"%d\", \"attributes\": {\"data\": "
              "{\"type\": \"InterstateEdge\", \"attributes\": {\"condition\": %s, "
              "\"assignments\": {%s}}}}}",
              from, to, code_json(a, "Python", condition), join(a, assignments, ", ")));
}

static const char *text_member(Arena *a, const char *name, const char *value) {
  return format(a, "\"%s\": \"%s\"", name, value);
}

static void write_state(SdfgWriter *w, Parts *parts, const State *state) {
  Arena *a = w->arena;
  StringList nodes = {0}, edges = {0};
  EACH (node, state->nodes)
    PUSH(a, nodes, write_node(w, node));
  EACH (edge, state->edges)
    PUSH(a, edges, write_edge(w, edge));
  add_state(a, parts, nodes, edges);
  EACH (t, state->out) {
    StringList assignments = {0};
    EACH (assignment, t->assignments) {
      const char *name = sdfg_name(w, assignment.symbol);
      PUSH(a, assignments, text_member(a, name, sdfg_python(w, t->facts, assignment.value)));
    }
    add_transition(a, parts, state->id, t->to->id,
                   t->condition ? sdfg_python(w, t->facts, t->condition) : "1", assignments);
  }
}

static const char *write_descriptor(SdfgWriter *w, Data *data, bool transient) {
  return sdfg_descriptor(w, sdfg_name(w, data), sdfg_export(w, data), transient);
}

static bool is_table(const Data *data) {
  return data->buffer && data->buffer->data;
}

static void write_graph(SdfgWriter *w, Parts *parts, const Graph *g) {
  Map seen = {0};
  EACH (state, g->states)
    write_state(w, parts, state);
  EACH (data, g->data)
    if (data->kind != FT_DATA_SYMBOL)
      add_once(w->arena, &parts->arrays, &seen, sdfg_name(w, data),
               write_descriptor(w, data, data->transient || is_table(data)));
}

static bool is_map_parameter(const Data *data) {
  return data->home && data->home->symbol == data;
}

// All symbols have 64 bits and a sign, since subsets are computed in those.
static const char *symbol_json(SdfgWriter *w, const Data *symbol) {
  return text_member(w->arena, sdfg_export(w, symbol)->name, "int64");
}

static const char *graph_json(Arena *a, const char *name, const Parts *parts, StringList symbols,
                              int start, const char *attributes) {
  return format(a,
                "{\"type\": \"SDFG\", \"start_block\": %d, \"cfg_list_id\": 0, \"attributes\": "
                "{\"name\": \"%s\", \"symbols\": {%s}%s, \"_arrays\": {%s}}, \"nodes\": [%s], "
                "\"edges\": [%s]}",
                start, name, join(a, symbols, ", "), attributes, lines(a, parts->arrays),
                lines(a, parts->states), lines(a, parts->transitions));
}

static bool is_inside(const Item *item, const Item *scope) {
  while (item && item != scope)
    item = item->outer_map;
  return item;
}

// It sees whole arrays under the same names, and is passed the symbols that it turns out to use.
static const char *nested_graph(SdfgWriter *w, const Node *node, StringList *mapping) {
  Arena *a = w->arena;
  SdfgWriter outer = *w;
  w->is_nested = true;
  w->symbols = (DataList){0};
  Parts parts = {0};
  Map seen = {0};
  EdgeList edges = LIST_COPY(a, node->in);
  APPEND(a, edges, node->out);
  EACH (edge, edges)
    if (edge->memlet)
      add_once(a, &parts.arrays, &seen, sdfg_name(w, edge->memlet->data),
               write_descriptor(w, edge->memlet->data, false));
  write_graph(w, &parts, node->graph);
  DataList used = w->symbols;
  w->is_nested = outer.is_nested;
  w->symbols = outer.symbols;
  StringList symbols = {0};
  EACH (symbol, used) {
    bool is_own = symbol != node->item->symbol && is_inside(symbol->home, node->item);
    if (!is_own)
      PUSH(a, *mapping, text_member(a, sdfg_name(w, symbol), sdfg_export(w, symbol)->name));
    if (!is_own || !is_map_parameter(symbol))
      PUSH(a, symbols, symbol_json(w, symbol));
  }
  return graph_json(a, format(a, "body%d", ++w->graphs), &parts, symbols, 0, "");
}

// A state before all others, for what DaCe cannot take as it is.
typedef struct {
  StringList nodes, edges, assignments;
} Prologue;

static const char *scalar_memlet(SdfgWriter *w, const char *name) {
  Expr *zero = expr_int(w->arena, 0);
  return format(w->arena,
                "{\"type\": \"Memlet\", \"attributes\": {\"data\": \"%s\", \"volume\": \"1\", "
                "\"subset\": %s}}",
                name, sdfg_ranges(w, NULL, &(Range){zero, zero, 1}, 1));
}

// An integer whose C name cannot be a symbol's comes as a scalar, which a symbol is then set from.
static void receive_symbol(SdfgWriter *w, Parts *parts, Prologue *p, const Export *symbol) {
  Arena *a = w->arena;
  const char *copy = sdfg_new_name(w, format(a, "%svalue", symbol->name));
  Export scalar = *symbol;
  scalar.type = FT_I64;
  PUSH(a, parts->arrays, sdfg_descriptor(w, symbol->argument, &scalar, false));
  PUSH(a, parts->arrays, sdfg_descriptor(w, copy, &scalar, true));
  int at = p->nodes.count;
  PUSH(a, p->nodes, access_node(a, symbol->argument));
  PUSH(a, p->nodes,
       node_json(a, "Tasklet", "", connector_json(a, "__in0", FT_I64, false),
                 connector_json(a, "__out0", FT_I64, false),
                 tasklet_attributes(a, "receive", "__out0 = __in0;", false)));
  PUSH(a, p->nodes, access_node(a, copy));
  PUSH(a, p->edges, edge_json(a, at, NULL, at + 1, "__in0", scalar_memlet(w, symbol->argument)));
  PUSH(a, p->edges, edge_json(a, at + 1, "__out0", at + 2, NULL, scalar_memlet(w, copy)));
  PUSH(a, p->assignments, text_member(a, symbol->name, copy));
}

static void fill_table(SdfgWriter *w, Prologue *p, Data *table) {
  Arena *a = w->arena;
  Text code = {a};
  text_add(&code, "static const unsigned char __bytes[] = {");
  for (size_t i = 0; i < table->buffer->data_size; i++)
    text_printf(&code, "%d,", ((const unsigned char *)table->buffer->data)[i]);
  text_add(&code, "};\n__builtin_memcpy(__out0, __bytes, sizeof __bytes);");
  Memlet whole = {table, .dynamic = true};
  int at = p->nodes.count;
  PUSH(a, p->nodes,
       node_json(a, "Tasklet", "", "",
                 connector_json(a, "__out0", sdfg_export(w, table)->type, true),
                 tasklet_attributes(a, "table", text_string(&code), false)));
  PUSH(a, p->nodes, access_node(a, sdfg_name(w, table)));
  PUSH(a, p->edges,
       edge_json(a, at, "__out0", at + 1, NULL, sdfg_memlet(w, &whole, MEMLET_AT_GRAPH)));
}

// The maps of the graph are right only for arguments that do not overlap.
static void refuse_overlap(SdfgWriter *w, Prologue *p) {
  Arena *a = w->arena;
  DataList arrays = {0};
  EACH (data, w->tree->data)
    if (data->buffer && !is_table(data) && !sdfg_export(w, data)->is_scalar &&
        !sdfg_export(w, data)->is_raw)
      PUSH(a, arrays, data);
  const char *code = sdfg_overlap_test(w, arrays);
  if (!code)
    return;
  int tasklet = p->nodes.count + arrays.count;
  StringList inputs = {0};
  EACH (array, arrays) {
    const char *port = format(a, "__in%d", inputs.count);
    Memlet whole = {array, .dynamic = true};
    PUSH(a, inputs, connector_json(a, port, sdfg_export(w, array)->type, true));
    PUSH(
        a, p->edges,
        edge_json(a, p->nodes.count, NULL, tasklet, port, sdfg_memlet(w, &whole, MEMLET_AT_GRAPH)));
    PUSH(a, p->nodes, access_node(a, sdfg_name(w, array)));
  }
  PUSH(a, p->nodes,
       node_json(a, "Tasklet", "", join(a, inputs, ", "), "",
                 tasklet_attributes(a, "overlap", code, true)));
}

// Returns the state that runs `p` and then goes to `next`; that is `next` if there is nothing to
// do.
static int add_prologue(Arena *a, Parts *parts, const Prologue *p, int next) {
  if (!p->nodes.count)
    return next;
  add_transition(a, parts, parts->states.count, next, "1", p->assignments);
  add_state(a, parts, p->nodes, p->edges);
  return parts->states.count - 1;
}

// Returns the state to start in.
static int write_prologue(SdfgWriter *w, Parts *parts) {
  Prologue p = {0}, test = {0};
  EACH (data, w->tree->data) {
    const Export *export = sdfg_export(w, data);
    if (is_table(data))
      fill_table(w, &p, data);
    else if (data->kind == FT_DATA_SYMBOL && strcmp(export->name, export->argument) != 0)
      receive_symbol(w, parts, &p, export);
  }
  refuse_overlap(w, &test); // which may use the symbols that were received
  return add_prologue(w->arena, parts, &p, add_prologue(w->arena, parts, &test, 0));
}

const char *dataflow_sdfg(Arena *result, const ft_program *program, ft_dataflow_options options) {
  SCRATCH(a, arena_context(result));
  EACH (buffer, program->func->buffers)
    if (buffer_is_indirect(&buffer))
      fail(arena_context(a), FT_UNSUPPORTED,
           "an SDFG cannot follow the pointers behind %s; use arrays and subscripts",
           buffer_noun(a, &buffer));
  const ft_dataflow *flow = dataflow_new(a, program, options, true);
  SdfgWriter *w = MAKE(a, SdfgWriter, a, flow->tree);
  Func *f = flow->tree->func;
  sdfg_describe(w);
  Parts parts = {0};
  StringList arguments = {0}, symbols = {0};
  EACH (param, f->params) {
    Data *data = tree_data(w->tree, param.var);
    sdfg_name(w, data);
    PUSH(a, arguments, json_quote(a, sdfg_export(w, data)->argument));
  }
  write_graph(w, &parts, flow->graph);
  int start = write_prologue(w, &parts);
  EACH (symbol, w->symbols)
    if (!is_map_parameter(symbol))
      PUSH(a, symbols, symbol_json(w, symbol));
  const char *attributes = format(a, ", \"arg_names\": [%s], \"global_code\": {\"frame\": %s}",
                                  join(a, arguments, ", "), code_json(a, "CPP", sdfg_prelude(w)));
  const char *name = is_identifier(f->name) ? f->name : sdfg_new_name(w, f->name);
  return format(result, "%s\n", graph_json(a, name, &parts, symbols, start, attributes));
}
