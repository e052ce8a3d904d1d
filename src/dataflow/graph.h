// The stateful dataflow graph. ft/dataflow.h describes its parts; this is their inner form.
#pragma once

#include "dataflow/tree.h"

typedef struct Graph Graph;
typedef struct Edge Edge;
typedef LIST(Edge *) EdgeList;

typedef struct Node {
  ft_node_kind kind;
  int id;               // its position in the state
  struct Node *scope;   // the map entry around it; a map's exit is inside its entry
  struct Node *partner; // the other end of a map
  const Item *item;     // null for an access node; the map or the call, for a nested graph
  Data *data;
  Graph *graph;
  EdgeList in, out;
} Node;

struct Edge {
  Node *from, *to;
  Memlet *memlet; // null if it only orders
};

typedef struct Transition Transition;
typedef LIST(Transition *) TransitionList;

typedef struct {
  int id;
  ft_boundary boundary;
  LIST(Node *) nodes;
  EdgeList edges;
  TransitionList out;
} State;

typedef struct {
  Data *symbol;
  Expr *value;
} Assignment;
typedef LIST(Assignment) AssignmentList;

struct Transition {
  State *from, *to;
  Expr *condition; // null if there is none
  AssignmentList assignments;
  Facts *facts;
};

struct Graph {
  const Graph *parent;
  DataList data; // its own
  LIST(State *) states;
};

struct ft_dataflow {
  Arena *arena;
  const ft_program *program;
  ft_dataflow_options options;
  Tree *tree;
  Graph *graph;
  const ft_graph *view; // made on first use
  Map views;            // of descriptors
};

// dataflow.c: the five steps. The result shares nodes with the program.
ft_dataflow *dataflow_new(Arena *a, const ft_program *program, ft_dataflow_options options,
                          bool structured);

// states.c and scopes.c: step 3.

// The graph of a list, which declares what has `home` as its home.
Graph *graph_of(Tree *t, ItemList items, const Item *home, const Graph *parent);
// Fills an empty state with a run of nodes and fused boundaries.
void state_fill(Tree *t, Graph *g, State *state, ItemList items);
void graph_declare(Tree *t, Graph *g, const Item *home);

// fuse.c
void graph_drop_states(Arena *a, Graph *g, bool also_empty);
// validate.c
void graph_validate(Tree *t, const Graph *g);

// labels.c: text for people, with the names of descriptors.

const char *label_expr(const Tree *t, Expr *e); // null stays null
const char *label_memlet(const Tree *t, Memlet *m);
const char *label_node(const Tree *t, const Node *node);

// views.c, dot.c and sdfg.c

const ft_memlet *view_memlet(ft_dataflow *flow, Memlet *m);
const char *dataflow_dot(const ft_dataflow *flow);
// It makes a structured graph of its own.
const char *dataflow_sdfg(Arena *result, const ft_program *program, ft_dataflow_options options);
