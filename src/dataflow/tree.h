// The schedule tree: the kernel as scopes and leaves, each with the data that it reads and writes.
// State boundaries are placed in it, and it is then translated into a graph.
#pragma once

#include "dataflow/memlet.h"
#include "support/map.h"

// What each kind uses, beside `stmt` and `facts`.
//
// TASKLET   target[index] = value, or with `reduction` target[index] = op(target[index], value).
//           Without a target, value is evaluated for its effect. Without either, the call fails.
// COPY      from reads[0] to writes[0], which are boxes of one shape; body, the map that does so
// LIBRARY   body, the loops that the call stands for
// MAP       body, for each value of symbol in range, in any order
// FOR       body, for symbol from begin by stmt->step, short of end
// WHILE     body, over and over; it is left by a jump
// IF        value, body, orelse
// ASSIGN    symbol = value, a load of a scalar
// GOTO      label
// BOUNDARY  boundary, is_fused
typedef enum {
  ITEM_TASKLET,
  ITEM_COPY,
  ITEM_LIBRARY,
  ITEM_MAP,
  ITEM_FOR,
  ITEM_WHILE,
  ITEM_IF,
  ITEM_ASSIGN,
  ITEM_GOTO,
  ITEM_LABEL,
  ITEM_BOUNDARY
} ItemKind;

typedef struct Item Item;
typedef LIST(Item *) ItemList;

struct Item {
  ItemKind kind;
  Stmt *stmt;
  Facts *facts; // what holds before it
  VarList wild; // flat arrays whose subscripts may leave their rows here, and so tell nothing
  // A leaf has a memlet for each access, of which the first write is the target's. A scope has one
  // for each descriptor, with the temporaries that a map declares left out.
  MemletList reads, writes;
  ItemList body, orelse;
  const Item *outer_map; // or copy, or library call
  Data *target, *symbol;
  ExprList index;
  Expr *value, *begin, *end;
  Op reduction;
  bool collides; // with itself or another reduction, in other iterations of a map
  Range range;
  Item *label;
  bool is_entry_test; // a branch between the kernel and its unscheduled loops
  ft_boundary boundary;
  bool is_fused; // edges keep the order across it, and no state begins
};

typedef struct {
  Arena *arena;
  Func *func;
  DataList data;
  Map by_var, names;
  Data *result;  // an array of one cell; null for a void kernel
  Data *effects; // every impure call updates it, which keeps those calls in order
  Facts *facts;  // at entry
  ItemList items;
  // For DaCe, which miscompiles loops with several exits, and may drop edges that only order nodes.
  // The graph then has nothing but plain loops and branches, and no states fused by such edges.
  bool is_structured;
} Tree;

// descriptors.c: step 1.

// Describes the arguments and the result.
Tree *tree_new(Arena *a, Func *f);
Data *tree_declare(Tree *t, Var *var, ExprList shape, const Item *home);
Data *tree_declare_parameter(Tree *t, Var *var, const Item *map);
Data *tree_data(const Tree *t, Var *var); // a pointer parameter gives its array

// tree.c and leaves.c

void tree_build(Tree *t, Func *original, unsigned fp);
// Fills in the memlets of a tasklet or an assignment, or those of the condition of a branch.
void leaf_find_accesses(Tree *t, Item *leaf);
// The copy that a nest of maps amounts to, or else the map itself.
Item *map_as_copy(Tree *t, Item *map);
bool item_is_node(const Item *item); // it becomes part of a state
bool item_has_effects(const Tree *t, const Item *item);
bool items_jump_out(Arena *a, ItemList list);
ItemList items_flatten(Arena *a, ItemList list); // in preorder

// summary.c: step 4, from the leaves outward.

void tree_propagate(Tree *t);
// The memlets of one execution of a list, less those of what `scope` declares.
void items_summarize(Tree *t, ItemList list, Facts *facts, const Item *scope, MemletList *reads,
                     MemletList *writes);
Facts *facts_in_item(Arena *a, const Item *scope);

// boundaries.c: step 2.

void tree_place_boundaries(Tree *t);
bool items_have_boundary(ItemList list); // that is not fused
// Whether `later` overwrites a cell that `earlier` may access, and reads nothing that it wrote.
bool item_needs_order(Arena *a, const Item *later, const Item *earlier);

// prune.c and fuse.c: step 5.

void tree_prune(Tree *t);
void tree_fuse_states(Tree *t);
