// Step 2: state boundaries. Within a state only edges order the nodes, and a read that follows a
// write is the only thing that makes an edge. So a boundary stands
//
//  1. before each loop, branch and label;
//  2. before a node that writes cells which another of this state, no ancestor of it, has read or
//     written, and before an assignment to a symbol from data written in this state;
//  3. after a run of assignments to symbols;
//  4. before a map that has a boundary inside, whose body becomes a nested graph;
//
// and nowhere else. Where several rules ask for one, the first names it.
#include "dataflow/tree.h"

static bool any_overlap(Arena *a, MemletList xs, MemletList ys) {
  EACH (x, xs)
    EACH (y, ys)
      if (memlets_overlap(a, x, y))
        return true;
  return false;
}

static bool item_feeds(Arena *a, const Item *earlier, const Item *later) {
  return any_overlap(a, earlier->writes, later->reads);
}

static bool item_clobbers(Arena *a, const Item *later, const Item *earlier) {
  return any_overlap(a, earlier->writes, later->writes) ||
         any_overlap(a, earlier->reads, later->writes);
}

bool item_needs_order(Arena *a, const Item *later, const Item *earlier) {
  return item_clobbers(a, later, earlier) && !item_feeds(a, earlier, later);
}

bool items_have_boundary(ItemList list) {
  EACH (item, list)
    if (item->kind == ITEM_BOUNDARY ? !item->is_fused : !item_is_node(item))
      return true;
  return false;
}

// A node of the state that is being scanned, with the positions of those that feed it.
typedef struct {
  Item *item;
  IntList parents;
} Member;
typedef LIST(Member) MemberList;

static IntList parents_of(Arena *a, MemberList state, const Item *item) {
  IntList parents = {0};
  for (int i = 0; i < state.count; i++)
    if (item_feeds(a, state.at[i].item, item))
      PUSH(a, parents, i);
  return parents;
}

static bool is_hazard(ft_context *ctx, MemberList state, Member next) {
  if (next.item->kind == ITEM_ASSIGN)
    return next.parents.count > 0;
  SCRATCH(a, ctx);
  bool *is_ancestor = NEW_ARRAY(a, bool, state.count);
  EACH (parent, next.parents)
    is_ancestor[parent] = true;
  for (int i = state.count - 1; i >= 0; i--) {
    if (!is_ancestor[i] && item_clobbers(a, next.item, state.at[i].item))
      return true;
    for (int k = 0; is_ancestor[i] && k < state.at[i].parents.count; k++)
      is_ancestor[state.at[i].parents.at[k]] = true;
  }
  return false;
}

static bool holds_boundary(Arena *a, const Item *map) {
  EACH (item, items_flatten(a, map->body))
    if (item->kind == ITEM_BOUNDARY)
      return true;
  return false;
}

static ft_boundary boundary_before(Arena *a, MemberList state, const Item *previous, Member next) {
  ItemKind kind = next.item->kind;
  if (kind == ITEM_FOR || kind == ITEM_WHILE || kind == ITEM_IF || kind == ITEM_LABEL)
    return FT_BOUNDARY_CONTROL;
  if (previous && previous->kind == ITEM_ASSIGN && kind != ITEM_ASSIGN)
    return FT_BOUNDARY_ASSIGNMENT;
  if (is_hazard(arena_context(a), state, next))
    return FT_BOUNDARY_HAZARD;
  return kind == ITEM_MAP && holds_boundary(a, next.item) ? FT_BOUNDARY_NESTING : FT_BOUNDARY_NONE;
}

static ItemList place(Arena *a, ItemList list) {
  SCRATCH(scratch, arena_context(a));
  ItemList out = {0};
  MemberList state = {0};
  Item *previous = NULL;
  EACH (item, list) {
    if (item->kind != ITEM_COPY) {
      item->body = place(a, item->body);
      item->orelse = place(a, item->orelse);
    }
    Member member = {item, parents_of(scratch, state, item)};
    ft_boundary boundary = boundary_before(scratch, state, previous, member);
    if (boundary) {
      PUSH(a, out, MAKE(a, Item, ITEM_BOUNDARY, item->stmt, item->facts, .boundary = boundary));
      state.count = member.parents.count = 0;
    }
    if (item_is_node(item))
      PUSH(scratch, state, member);
    PUSH(a, out, previous = item);
  }
  if (previous && previous->kind == ITEM_ASSIGN)
    PUSH(a, out,
         MAKE(a, Item, ITEM_BOUNDARY, previous->stmt, previous->facts,
              .boundary = FT_BOUNDARY_ASSIGNMENT));
  return out;
}

void tree_place_boundaries(Tree *t) {
  t->items = place(t->arena, t->items);
}
