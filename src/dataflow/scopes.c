// Step 3, for dataflow: the nodes and edges of one state. Each write goes to an access node of its
// own, and a read comes from the latest of those that it may overlap, after the others that it may.
// Inside a map, data from outside comes through the entry and leaves through the exit.
#include "dataflow/graph.h"

typedef struct {
  Memlet *memlet;
  Node *access;
} Version;

// An item, and the nodes at which it starts and ends.
typedef struct {
  const Item *item;
  Node *first, *last;
} Placed;

typedef struct {
  Tree *tree;
  Arena *arena;
  Graph *graph;
  State *state;
  Node *entry; // null at the top of the state
  LIST(Version) versions;
  Map sources; // access nodes for data as it was at the start
  LIST(Placed) placed;
  int fused; // how many of those stand before a fused boundary
} Scope;

static void fill(Scope *s, ItemList items);

static Node *add_node(Scope *s, ft_node_kind kind, const Item *item) {
  Node *node = MAKE(s->arena, Node, kind, s->state->nodes.count, s->entry, .item = item);
  PUSH(s->arena, s->state->nodes, node);
  return node;
}

static Node *add_access(Scope *s, Data *data) {
  Node *node = add_node(s, FT_NODE_ACCESS, NULL);
  node->data = data;
  return node;
}

static void add_edge(Scope *s, Node *from, Node *to, Memlet *memlet) {
  EACH (edge, to->in)
    if (!memlet && edge->from == from)
      return;
  Edge *edge = MAKE(s->arena, Edge, from, to, memlet);
  PUSH(s->arena, s->state->edges, edge);
  PUSH(s->arena, from->out, edge);
  PUSH(s->arena, to->in, edge);
}

static bool is_outside(const Scope *s, const Data *data) {
  return s->entry && data->home != s->entry->item;
}

static void add_read(Scope *s, Node *reader, Memlet *m) {
  if (is_outside(s, m->data)) {
    add_edge(s, s->entry, reader, m);
    return;
  }
  bool is_written = false;
  for (int i = s->versions.count - 1; i >= 0; i--)
    if (memlets_overlap(s->arena, s->versions.at[i].memlet, m)) {
      add_edge(s, s->versions.at[i].access, reader, is_written ? NULL : m);
      is_written = true;
    }
  if (is_written)
    return;
  if (!map_get(&s->sources, m->data))
    map_put(s->arena, &s->sources, m->data, add_access(s, m->data));
  add_edge(s, map_get(&s->sources, m->data), reader, m);
}

static void add_write(Scope *s, Node *writer, Memlet *m) {
  if (is_outside(s, m->data)) {
    add_edge(s, writer, s->entry->partner, m);
    return;
  }
  // A write of a scalar is ordered after the earlier ones, and so stands for them.
  int kept = 0;
  EACH (version, s->versions)
    if (m->data->shape.count || version.memlet->data != m->data)
      s->versions.at[kept++] = version;
  s->versions.count = kept;
  PUSH(s->arena, s->versions, (Version){m, add_access(s, m->data)});
  add_edge(s, writer, LAST(s->versions).access, m);
}

static void connect_item(Scope *s, Placed next, MemletList reads, MemletList writes) {
  EACH (m, reads)
    add_read(s, next.first, m);
  EACH (m, writes)
    add_write(s, next.last, m);
  EACH (earlier, SLICE(s->placed, 0, s->fused))
    if (item_needs_order(s->arena, next.item, earlier.item))
      add_edge(s, earlier.last, next.first, NULL);
  PUSH(s->arena, s->placed, next);
}

// Data from outside has no access node inside a map, so a body that reads what it wrote there needs
// a graph of its own, as one with a boundary does.
static bool needs_graph(Arena *a, const Item *map) {
  MemletList written = {0};
  EACH (item, map->body) {
    EACH (read, item->reads)
      EACH (write, written)
        if (memlets_overlap(a, write, read))
          return true;
    EACH (write, item->writes)
      if (write->data->home != map)
        PUSH(a, written, write);
  }
  return items_have_boundary(map->body);
}

static void add_nested(Scope *s, ft_node_kind kind, const Item *owner) {
  Node *node = add_node(s, kind, owner);
  node->graph = graph_of(s->tree, owner->body, owner, s->graph);
  MemletList reads = {0}, writes = {0};
  if (kind == FT_NODE_NESTED) {
    items_summarize(s->tree, owner->body, facts_in_item(s->arena, owner), owner, &reads, &writes);
  } else {
    reads = owner->reads;
    writes = owner->writes;
  }
  connect_item(s, (Placed){owner, node, node}, reads, writes);
}

static Placed add_map(Scope *outer, const Item *map) {
  Node *entry = add_node(outer, FT_NODE_MAP_ENTRY, map);
  Scope s = {outer->tree, outer->arena, outer->graph, outer->state, entry};
  Node *exit = entry->partner = add_node(&s, FT_NODE_MAP_EXIT, map);
  exit->partner = entry;
  if (needs_graph(s.arena, map)) {
    add_nested(&s, FT_NODE_NESTED, map);
  } else {
    graph_declare(s.tree, s.graph, map);
    fill(&s, map->body);
  }
  EACH (node, SLICE(s.state->nodes, exit->id + 1, s.state->nodes.count)) {
    if (!node->in.count)
      add_edge(&s, entry, node, NULL);
    if (!node->out.count)
      add_edge(&s, node, exit, NULL);
  }
  if (!exit->in.count)
    add_edge(&s, entry, exit, NULL);
  return (Placed){map, entry, exit};
}

static void fill(Scope *s, ItemList items) {
  EACH (item, items) {
    if (item->kind == ITEM_BOUNDARY) {
      s->fused = s->placed.count;
    } else if (item->kind == ITEM_LIBRARY || item->kind == ITEM_COPY) {
      add_nested(s, item->kind == ITEM_COPY ? FT_NODE_COPY : FT_NODE_LIBRARY, item);
    } else if (item->kind == ITEM_MAP) {
      connect_item(s, add_map(s, item), item->reads, item->writes);
    } else {
      Node *node = add_node(s, FT_NODE_TASKLET, item);
      connect_item(s, (Placed){item, node, node}, item->reads, item->writes);
    }
  }
}

void state_fill(Tree *t, Graph *g, State *state, ItemList items) {
  fill(&(Scope){t, t->arena, g, state}, items);
}
