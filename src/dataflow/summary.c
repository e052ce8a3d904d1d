// Step 4: memlets are propagated from the leaves outward, so that each scope says what one
// execution of it accesses, in terms of the symbols outside it.
#include "dataflow/tree.h"

Facts *facts_in_item(Arena *a, const Item *scope) {
  if (!scope->symbol)
    return scope->facts;
  Expr *i = expr_symbol(a, scope->symbol->var);
  Facts *facts = facts_assume(a, scope->facts, expr_compare(a, FT_OP_GE, i, scope->range.first));
  return facts_assume(a, facts, expr_compare(a, FT_OP_LE, i, scope->range.last));
}

// Outside the list, nothing is known of the symbols that it assigns.
static Memlet *without_symbols(Arena *a, Facts *facts, Memlet *m, DataList symbols) {
  EACH (symbol, symbols) {
    struct Memlet wider = *memlet_over(a, facts, m, symbol->var, (Range){.step = 1});
    wider.volume = expr_uses(m->volume, symbol->var) ? NULL : m->volume;
    wider.dynamic = m->dynamic || !wider.volume;
    m = arena_copy(a, &wider, 1, sizeof wider);
  }
  return m;
}

// The memlets of one descriptor are merged.
static void summarize(Tree *t, ItemList list, Facts *facts, const Item *scope, bool writes,
                      MemletList *result) {
  Arena *a = t->arena;
  DataList assigned = {0};
  bool may_skip = false;
  EACH (item, list) {
    if (item->kind == ITEM_ASSIGN)
      PUSH(a, assigned, item->symbol);
    EACH (m, writes ? item->writes : item->reads) {
      bool is_inside = (scope && m->data->home == scope);
      EACH (symbol, assigned)
        is_inside |= m->data->transient && exprs_use(m->data->shape, symbol->var);
      if (is_inside)
        continue;
      Memlet *seen = without_symbols(a, facts, m, assigned);
      seen = memlet_repeated(a, facts, seen, expr_int(a, 1), may_skip);
      memlets_merge(a, facts, result, seen);
    }
    may_skip = may_skip || (!item_is_node(item) && items_jump_out(a, (ItemList){&item, 1}));
  }
}

void items_summarize(Tree *t, ItemList list, Facts *facts, const Item *scope, MemletList *reads,
                     MemletList *writes) {
  summarize(t, list, facts, scope, false, reads);
  summarize(t, list, facts, scope, true, writes);
}

static MemletList through_scope(Arena *a, const Item *scope, MemletList inner) {
  MemletList outer = {0};
  EACH (m, inner) {
    Expr *once = expr_int(a, 1);
    if (!scope->symbol)
      PUSH(a, outer,
           memlet_repeated(a, scope->facts, m, scope->kind == ITEM_WHILE ? NULL : once,
                           scope->kind == ITEM_IF));
    else if (!exprs_use(m->data->shape, scope->symbol->var))
      PUSH(a, outer, memlet_over(a, scope->facts, m, scope->symbol->var, scope->range));
  }
  return outer;
}

static void propagate(Tree *t, ItemList list) {
  EACH (item, list) {
    if (item->kind < ITEM_COPY || item->kind > ITEM_IF)
      continue;
    propagate(t, item->body);
    propagate(t, item->orelse);
    if (item->kind == ITEM_COPY)
      continue;
    item->reads = item->writes = (MemletList){0};
    if (item->kind == ITEM_IF)
      leaf_find_accesses(t, item);
    Facts *facts = facts_in_item(t->arena, item);
    MemletList reads = item->reads, writes = {0};
    items_summarize(t, item->body, facts, item, &reads, &writes);
    items_summarize(t, item->orelse, facts, item, &reads, &writes);
    item->reads = through_scope(t->arena, item, reads);
    item->writes = through_scope(t->arena, item, writes);
  }
}

void tree_propagate(Tree *t) {
  propagate(t, t->items);
}
