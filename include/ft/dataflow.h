// A program as a stateful dataflow graph: a state machine whose states are acyclic graphs of data
// and computation. Only the library makes these structs, and new fields go at their ends. They and
// their strings last as long as the ft_dataflow. Expressions are in C, with int64_t symbols.
#ifndef FT_DATAFLOW_H
#define FT_DATAFLOW_H

#include <ft/program.h>
#include <ft/target.h>

typedef struct ft_dataflow ft_dataflow;

typedef struct ft_dataflow_options {
  // Fuses states, inlines nested graphs, and drops dead dataflow, dead states and redundant copies.
  bool simplify;
  unsigned fp; // FT_FP flags, beside those that the program was scheduled under
  void *reserved[4];
} ft_dataflow_options;

// The graph of a program, scheduled or not. `options` may be null.
FT_API ft_dataflow *ft_dataflow_new(ft_program *program, const ft_dataflow_options *options);
// Frees the graph with all its structs and strings.
FT_API void ft_dataflow_free(ft_dataflow *dataflow);
// Checks the structure of the graph. The status is FT_INVALID if it breaks a rule.
FT_API ft_status ft_dataflow_validate(ft_dataflow *dataflow);
// Returns the graph in Graphviz's DOT language.
FT_API const char *ft_dataflow_dot(ft_dataflow *dataflow);
// Returns the graph as JSON for DaCe 1.0.2.
FT_API const char *ft_dataflow_sdfg(ft_dataflow *dataflow);

typedef enum ft_data_kind { FT_DATA_ARRAY, FT_DATA_SCALAR, FT_DATA_SYMBOL } ft_data_kind;

typedef struct ft_descriptor {
  const char *name; // unique in the whole graph, but for the parameters of separate maps
  ft_data_kind kind;
  ft_type type;
  bool transient; // it belongs to the kernel, and is no argument
  int rank;
  const char *const *shape; // an entry is null where it is unknown
  const char *const *strides;
} ft_descriptor;

// Subscripts from `first` to `last`, both included. A side that has no bound is null.
typedef struct ft_range {
  const char *first, *last;
  int64_t step;
} ft_range;

// What moves along an edge. It covers every access, and may cover more.
typedef struct ft_memlet {
  const ft_descriptor *data;
  const ft_range *subset; // one for each dimension
  const char *volume;     // the number of accesses; null if it has no known bound
  bool dynamic;           // there may be fewer accesses than that
  ft_op reduction;        // how colliding writes combine; else FT_OP_NONE
  const char *text;       // such as "a[i, 0:n]", where a slice stops short of its end
} ft_memlet;

typedef enum ft_node_kind {
  FT_NODE_ACCESS,
  FT_NODE_TASKLET,
  FT_NODE_COPY,
  FT_NODE_MAP_ENTRY,
  FT_NODE_MAP_EXIT,
  FT_NODE_NESTED,
  FT_NODE_LIBRARY
} ft_node_kind;

typedef struct ft_node {
  ft_node_kind kind;
  const char *label;
  int stmt;                     // the selector of its statement is `#stmt`; -1 for an access node
  int scope;                    // the position of the map entry around it, or -1
  const ft_descriptor *data;    // of an access node; a map's parameter
  ft_range range;               // of a map
  const struct ft_graph *graph; // of a nested node; the loops that a copy or a call stands for
} ft_node;

typedef struct ft_edge {
  int from, to;            // positions of nodes
  const ft_memlet *memlet; // null if the edge only orders them
} ft_edge;

// Why a state begins.
typedef enum ft_boundary {
  FT_BOUNDARY_NONE,       // it starts a graph, a loop's body or a branch, or follows one
  FT_BOUNDARY_CONTROL,    // before a loop, a branch or the target of a jump
  FT_BOUNDARY_HAZARD,     // before a node that dataflow alone would not order
  FT_BOUNDARY_ASSIGNMENT, // after assignments to symbols
  FT_BOUNDARY_NESTING     // before a map that has a boundary inside
} ft_boundary;

typedef struct ft_state {
  ft_boundary boundary;
  int node_count, edge_count;
  const ft_node *const *nodes;
  const ft_edge *const *edges;
} ft_state;

typedef struct ft_assignment {
  const ft_descriptor *symbol;
  const char *value;
} ft_assignment;

typedef struct ft_transition {
  int from, to;          // positions of states
  const char *condition; // null if there is none
  int assignment_count;
  const ft_assignment *assignments; // in no order
} ft_transition;

// It starts in its first state, and ends in one that no transition leaves.
typedef struct ft_graph {
  int descriptor_count, state_count, transition_count;
  const ft_descriptor *const *descriptors; // its own; it also sees those of the graphs around it
  const ft_state *const *states;
  const ft_transition *const *transitions;
} ft_graph;

// Returns the outermost graph, from which all else can be reached.
FT_API const ft_graph *ft_dataflow_graph(ft_dataflow *dataflow);

enum { FT_CACHE_LEVELS = 3 };

// What the memlets and the cost model say about a loop, or the whole kernel, over one call.
typedef struct ft_traffic {
  int stmt;  // the selector is `#stmt`; 0 for the whole kernel
  int depth; // 0 for the whole kernel, 1 for an outermost loop
  bool is_map;
  bool is_threaded; // it, or a loop inside or around it, is parallelized
  // It depends on data. Sparse rows pass once in all over an array that they index, and other loops
  // of unknown length make a typical number of trips. An `if` counts as taken, and the sides of an
  // `if`-`else` as half each.
  bool is_rough;
  double entries;
  double float_ops, double_ops; // the second are those of the first that are on doubles
  double integer_ops;           // on data; subscripts and loop control are left out
  double accessed_bytes;        // by all loads and stores of arrays
  double footprint_bytes;       // of the distinct cells that one execution touches, at most
  // Into or out of L1, L2 and L3, each taken to start empty and to keep what was last used.
  double moved_bytes[FT_CACHE_LEVELS];
  int read_count, write_count; // memlets of one execution, for arrays
  const ft_memlet *const *reads, *const *writes;
} ft_traffic;

// The whole kernel and then each loop in source order, ending with a null. `args` has a value for
// each parameter, of which only the integers are used. A null target is the host.
FT_API const ft_traffic *const *ft_dataflow_traffic(ft_dataflow *dataflow, const ft_value *args,
                                                    const ft_target *target);

#endif
