// Gives `goto` a structure. A jump forward leaves a region, which ends just before its label. A
// jump backward leaves a region that is the whole body of a loop, which starts at its label.
#include "frontend/reader.h"

#include <string.h>

static bool has_name(StringList names, const char *name) {
  EACH (other, names)
    if (!strcmp(other, name))
      return true;
  return false;
}

void node_add_exit(Reader *r, Node *node, const char *label) {
  if (!has_name(node->exits, label))
    PUSH(r->unit->arena, node->exits, label);
  node->has_return = true;
}

static Node *node_holding(Reader *r, NodeKind kind, CXCursor cursor, NodeList parts) {
  Node *node = node_new(r, kind, cursor);
  node->has_effects = true;
  EACH (part, parts)
    node_add(r, node, part);
  return node;
}

static Node *region_of(Reader *r, const char *label, NodeList parts) {
  Node *region = node_holding(r, NODE_REGION, parts.at[0]->cursor, parts);
  StringList exits = region->exits;
  region->name = label;
  region->exits = (StringList){0};
  region->has_return = false;
  EACH (exit, exits)
    if (strcmp(exit, label) != 0)
      node_add_exit(r, region, exit);
  return region;
}

static bool mentions(NodeList nodes, Decl *decl) {
  EACH (node, nodes)
    if (node && ((node->kind == NODE_NAME && node->decl == decl) || mentions(node->parts, decl)))
      return true;
  return false;
}

// No jump may pass the declaration of a variable-length array.
static bool outlives(Decl *decl, NodeList after) {
  bool may_be_pointed_at = decl->is_address_taken || decl->type->kind == C_ARRAY;
  return mentions(after, decl) || (may_be_pointed_at && after.count && decl->type->size > 0);
}

// A declaration that has moved leaves an assignment behind, or for an aggregate just its values.
static void leave_initializer(Reader *r, Node *node) {
  Node *value = node->is_bare ? NULL : node->decl->initializer;
  CKind kind = node->decl->type->kind;
  node->parts = (NodeList){0};
  if (value && kind != C_SCALAR && kind != C_POINTER) {
    node->is_hoisted = true;
    node_add(r, node, value);
    return;
  }
  node->kind = value ? NODE_ASSIGN : NODE_BLOCK;
  if (!value)
    return;
  node->has_effects = true;
  node_add(r, node,
           MAKE(r->unit->arena, Node, NODE_NAME, node->type, node->cursor, .decl = node->decl));
  node_add(r, node, value->kind == NODE_LIST && value->parts.count ? value->parts.at[0] : value);
}

// What is declared among `parts` and used after them is declared before them instead.
static void hoist_declarations(Reader *r, NodeList parts, NodeList after, NodeList *out) {
  EACH (part, parts) {
    if (part->kind == NODE_COMMA || part->kind == NODE_REGION)
      hoist_declarations(r, part->parts, after, out);
    if (part->kind != NODE_DECLARE || part->is_hoisted || part->decl->is_static ||
        !outlives(part->decl, after))
      continue;
    Node *declaration = node_new(r, NODE_DECLARE, part->cursor);
    declaration->decl = part->decl;
    declaration->is_bare = part->decl->is_assigned = true;
    PUSH(r->unit->arena, *out, declaration);
    leave_initializer(r, part);
  }
}

// The list with the parts from `first` up to `end` replaced by `whole`.
static NodeList with_replaced(Reader *r, NodeList parts, int first, int end, Node *whole) {
  NodeList out = SLICE(parts, 0, first), after = SLICE(parts, end, parts.count);
  hoist_declarations(r, SLICE(parts, first, end), after, &out);
  PUSH(r->unit->arena, out, whole);
  APPEND(r->unit->arena, out, after);
  return out;
}

static NodeList with_regions(Reader *r, NodeList parts);

static Node *loop_of(Reader *r, const char *label, NodeList parts) {
  Arena *a = r->unit->arena;
  EACH (part, parts)
    if (part->has_break || part->has_continue)
      return node_unsupported(
          r, LAST(parts)->cursor,
          "this `goto` jumps back over a `break` or a `continue`; write a loop");
  NodeList body = with_regions(r, parts);
  PUSH(a, body, node_new(r, NODE_BREAK, LAST(parts)->cursor));
  Node *clauses[] = {[LOOP_BODY] = region_of(r, label, body)};
  Node *loop =
      node_holding(r, NODE_LOOP, parts.at[0]->cursor, (NodeList){clauses, COUNT_OF(clauses)});
  loop->targets = parts.at[0]->targets;
  return loop;
}

// The labels go from last to first, so that a loop holds those that start inside it.
static NodeList with_loops(Reader *r, NodeList parts) {
  for (int first = parts.count - 1; first >= 0; first--)
    EACH (label, parts.at[first]->targets) {
      int end = parts.count;
      while (end > first && !has_name(parts.at[end - 1]->exits, label))
        end--;
      if (end == first)
        continue;
      int later = parts.count - end;
      parts = with_replaced(r, parts, first, end, loop_of(r, label, SLICE(parts, first, end)));
      first = parts.count - later - 1;
    }
  return parts;
}

// The labels go from first to last, so that a region holds those that end inside it.
static NodeList with_regions(Reader *r, NodeList parts) {
  for (int end = 1; end < parts.count; end++)
    EACH (label, parts.at[end]->targets) {
      int first = 0;
      while (first < end && !has_name(parts.at[first]->exits, label))
        first++;
      if (first == end)
        continue;
      int later = parts.count - end;
      parts = with_replaced(r, parts, first, end, region_of(r, label, SLICE(parts, first, end)));
      end = parts.count - later;
    }
  return SLICE(parts, 0, parts.count);
}

Node *read_block(Reader *r, CXCursor cursor) {
  Node *block = node_with_children(r, NODE_BLOCK, cursor);
  if (block->exits.count <= has_name(block->exits, ""))
    return block;
  return node_holding(r, NODE_BLOCK, cursor, with_regions(r, with_loops(r, block->parts)));
}
