// Expressions, memlets and nodes as text for people.
#include "ast/matmul.h"
#include "ast/rewrite.h"
#include "dataflow/graph.h"
#include "program/print.h"
#include "support/text.h"

#include <inttypes.h>

// Symbols count as 64 bits wide, so their widening goes without saying.
static Expr *with_name(const Rewriter *r, Expr *e) {
  Arena *a = r->arena;
  if (expr_is_op(e, FT_OP_CAST) && expr_is_symbolic(e))
    return expr_symbol(a, var_iterator(a, e->args.at[0]->var->name));
  if (e->kind != EXPR_SYMBOL && e->kind != EXPR_LOAD && e->kind != EXPR_ADDRESS)
    return e;
  struct ft_expr named = *e;
  named.var =
      var_new(a, e->var->kind, tree_data(r->data, e->var)->name, e->var->type, e->var->rank);
  return expr_new(a, named);
}

const char *label_expr(const Tree *t, Expr *e) {
  if (!e)
    return NULL;
  SCRATCH(a, arena_context(t->arena));
  return arena_string(t->arena,
                      print_expr(a, rewrite_expr(&(Rewriter){a, (Tree *)t, with_name}, e)));
}

// As a slice, whose end is not included.
static const char *label_range(const Tree *t, Range range) {
  Arena *a = t->arena;
  if (range.first && range.last && expr_equal(range.first, range.last))
    return label_expr(t, range.first);
  Expr *end = range.last ? simplify_expr(a, NULL, expr_offset(a, range.last, 1)) : NULL;
  return format(a, "%s:%s%s", range.first ? label_expr(t, range.first) : "",
                end ? label_expr(t, end) : "",
                range.step > 1 ? format(a, ":%" PRId64, range.step) : "");
}

const char *label_memlet(const Tree *t, Memlet *m) {
  StringList ranges = {0};
  for (int d = 0; d < m->data->shape.count; d++)
    PUSH(t->arena, ranges, label_range(t, m->subset[d]));
  return ranges.count ? format(t->arena, "%s[%s]", m->data->name, join(t->arena, ranges, ", "))
                      : m->data->name;
}

static const char *label_tasklet(const Tree *t, const Item *item) {
  if (!item->target)
    return item->value ? label_expr(t, item->value) : "fail";
  const char *op = item->reduction ? op_info(item->reduction)->spelling : "";
  return format(t->arena, "%s %s= %s", label_expr(t, item->writes.at[0]->access), op,
                label_expr(t, item->value));
}

const char *label_node(const Tree *t, const Node *node) {
  const Item *item = node->item;
  switch (node->kind) {
  case FT_NODE_ACCESS: return node->data->name;
  case FT_NODE_TASKLET: return label_tasklet(t, item);
  case FT_NODE_COPY: return "copy";
  case FT_NODE_NESTED: return "body";
  case FT_NODE_LIBRARY: return item->stmt->matmul->callee->name;
  default: return format(t->arena, "%s = %s", item->symbol->name, label_range(t, item->range));
  }
}
