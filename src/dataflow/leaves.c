// The leaves of the tree: what a tasklet accesses, and which maps are plain copies.
#include "dataflow/tree.h"

bool item_is_node(const Item *item) {
  return item->kind <= ITEM_MAP;
}

bool item_has_effects(const Tree *t, const Item *item) {
  return item->kind == ITEM_TASKLET && (!item->value || memlets_find(item->writes, t->effects));
}

static void flatten_into(Arena *a, ItemList list, ItemList *all) {
  EACH (item, list) {
    PUSH(a, *all, item);
    flatten_into(a, item->body, all);
    flatten_into(a, item->orelse, all);
  }
}

ItemList items_flatten(Arena *a, ItemList list) {
  ItemList all = {0};
  flatten_into(a, list, &all);
  return all;
}

bool items_jump_out(Arena *a, ItemList list) {
  SCRATCH(scratch, arena_context(a));
  ItemList inside = items_flatten(scratch, list);
  EACH (jump, inside)
    if (jump->kind == ITEM_GOTO && !CONTAINS(inside, jump->label))
      return true;
  return false;
}

// Without an index, it is any number of accesses to any cells. An access that may be skipped may
// have subscripts outside the array.
static struct Memlet *memlet_at(Tree *t, const Item *leaf, Data *data, const ExprList *index,
                                bool may_skip) {
  Arena *a = t->arena;
  Range *subset = NEW_ARRAY(a, Range, data->shape.count);
  for (int d = 0; d < data->shape.count; d++) {
    bool is_known = index && expr_is_symbolic(index->at[d]) && !CONTAINS(leaf->wild, data->var);
    Expr *at = is_known ? index->at[d] : NULL;
    subset[d] = (Range){at, at, 1};
    if (!at || may_skip)
      subset[d] = range_within(a, leaf->facts, data, d, subset[d]);
  }
  return MAKE(a, struct Memlet, data, subset, index ? expr_int(a, 1) : NULL, may_skip || !index,
              .facts = leaf->facts);
}

static void add_read(Tree *t, Item *leaf, Expr *e, const ExprList *index, bool may_skip) {
  struct Memlet *m = memlet_at(t, leaf, tree_data(t, e->var), index, may_skip);
  m->access = e;
  for (int i = 0; i < leaf->reads.count; i++)
    if (leaf->reads.at[i]->access && expr_equal(leaf->reads.at[i]->access, e)) {
      leaf->reads.at[i] = may_skip ? leaf->reads.at[i] : m;
      return;
    }
  PUSH(t->arena, leaf->reads, m);
}

static void add_effect(Tree *t, Item *leaf) {
  if (!t->effects)
    t->effects =
        tree_declare(t, var_new(t->arena, VAR_LOCAL, "effects", FT_I32, 0), (ExprList){0}, NULL);
  t->effects->is_passed = true;
  PUSH(t->arena, leaf->reads, memlet_at(t, leaf, t->effects, NULL, true));
  PUSH(t->arena, leaf->writes, LAST(leaf->reads));
}

static void find_in(Tree *t, Item *leaf, Expr *e, bool may_skip) {
  bool chooses = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  for (int i = 0; i < e->args.count; i++)
    find_in(t, leaf, e->args.at[i], may_skip || (chooses && i > 0));
  Data *symbol = e->kind == EXPR_SYMBOL ? tree_data(t, e->var) : NULL;
  if (e->kind == EXPR_LOAD) {
    add_read(t, leaf, e, &e->args, may_skip && tree_data(t, e->var)->kind == FT_DATA_ARRAY);
  } else if (e->kind == EXPR_ADDRESS) {
    tree_data(t, e->var)->is_passed = true;
    add_read(t, leaf, e, NULL, true);
    PUSH(t->arena, leaf->writes, memlet_at(t, leaf, tree_data(t, e->var), NULL, true));
  } else if (e->kind == EXPR_CALL && !e->callee->pure) {
    add_effect(t, leaf);
  } else if (symbol && symbol->kind == FT_DATA_SCALAR) {
    add_read(t, leaf, e, &e->args, false);
  } else if (symbol && symbol->kind == FT_DATA_ARRAY) {
    symbol->is_optional = true;
    add_read(t, leaf, e, NULL, true);
  }
}

void leaf_find_accesses(Tree *t, Item *leaf) {
  leaf->reads = leaf->writes = (MemletList){0};
  if (leaf->target) {
    struct Memlet *m = memlet_at(t, leaf, leaf->target, &leaf->index, false);
    m->reduction = leaf->collides ? leaf->reduction : FT_OP_NONE;
    m->access = expr_load(t->arena, leaf->target->var, leaf->index);
    PUSH(t->arena, leaf->writes, m);
    EACH (subscript, leaf->index)
      find_in(t, leaf, subscript, false);
    if (leaf->reduction && !leaf->collides)
      add_read(t, leaf, m->access, &leaf->index, false);
  }
  if (leaf->value)
    find_in(t, leaf, leaf->value, false);
}

// The box that a nest of maps sweeps, if each map steps through one subscript and they come in
// order; else null.
static Memlet *swept_box(Arena *a, Memlet *cell, ItemList maps) {
  int rank = cell->data->shape.count, next = 0;
  Facts *facts = maps.at[0]->facts;
  Range *subset = arena_copy(a, cell->subset, rank, sizeof *subset);
  Expr *volume = expr_int(a, 1);
  for (int d = 0; d < rank; d++) {
    Expr *rest = subset[d].first;
    int64_t factor;
    Item *map = next < maps.count ? maps.at[next] : NULL;
    if (map && expr_uses(rest, map->symbol->var)) {
      if (!expr_is_linear_in(a, rest, map->symbol->var, &factor, &rest) || factor != 1)
        return NULL;
      subset[d].first = simplify_expr(a, facts, expr_add(a, rest, map->range.first));
      subset[d].last = simplify_expr(a, facts, expr_add(a, rest, map->range.last));
      volume = expr_mul(a, volume, range_length(a, facts, map->range));
      next++;
    }
    EACH (other, maps)
      if (exprs_use(EXPRS(subset[d].first, subset[d].last), other->symbol->var))
        return NULL;
  }
  return next < maps.count ? NULL
                           : MAKE(a, struct Memlet, cell->data, subset, volume, .facts = facts,
                                  .access = cell->access);
}

Item *map_as_copy(Tree *t, Item *map) {
  Arena *a = t->arena;
  ItemList maps = {0};
  Item *leaf = map;
  for (; leaf->kind == ITEM_MAP; leaf = leaf->body.at[0]) {
    if (leaf->body.count != 1 || leaf->range.step != 1 || leaf->stmt->marks.parallel)
      return map;
    PUSH(a, maps, leaf);
  }
  if (leaf->kind != ITEM_TASKLET || !leaf->target || leaf->reduction ||
      leaf->value->kind != EXPR_LOAD || leaf->reads.count != 1 ||
      leaf->reads.at[0]->data == leaf->target || CONTAINS(maps, (Item *)leaf->target->home) ||
      CONTAINS(maps, (Item *)leaf->reads.at[0]->data->home) || !memlet_is_cell(leaf->reads.at[0]) ||
      !memlet_is_cell(leaf->writes.at[0]))
    return map;
  Memlet *from = swept_box(a, leaf->reads.at[0], maps),
         *to = swept_box(a, leaf->writes.at[0], maps);
  if (!from || !to)
    return map;
  Item *copy = MAKE(a, Item, ITEM_COPY, map->stmt, map->facts, .target = leaf->target,
                    .outer_map = map->outer_map);
  map->outer_map = copy;
  PUSH(a, copy->reads, from);
  PUSH(a, copy->writes, to);
  PUSH(a, copy->body, map);
  return copy;
}
