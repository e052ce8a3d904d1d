#include "lower/translate/addresses.h"
#include "ast/walk.h"

// LLVM cannot follow arithmetic through a conversion to a pointer. So the terms that count
// elements, which are those that loops move, become the offset.
static Expr *split_address(Arena *a, Expr *address, int64_t size, Expr **offset) {
  Linear form = linear_of(a, address), start = {0}, rest = {0};
  EACH (term, form.terms) {
    bool moves = expr_uses_iterator(term.atom);
    if (term.coefficient % size || (size == 1 && (!moves || expr_reads_memory(term.atom))))
      PUSH(a, start.terms, term);
    else
      PUSH(a, rest.terms, (Term){term.atom, term.coefficient / size});
  }
  *(form.constant % size ? &start.constant : &rest.constant) =
      form.constant % size ? form.constant : form.constant / size;
  *offset = start.terms.count ? linear_expr(a, rest) : expr_int(a, 0);
  return start.terms.count ? linear_expr(a, start) : address;
}

static LowExpr *read_table(Lowerer *t, const Buffer *rows, ExprList index) {
  Cells cells = locate_cells(t, rows->table, index);
  if (cells_vary(&cells)) // there are no vectors of pointers
    cells.type = FT_I64;
  LowExpr *address = read_cells(t, &cells);
  if (address->kind != LOW_LOAD || !rows->rows_are_held)
    return address;
  struct LowExpr *held = arena_copy(t->arena, address, 1, sizeof *address);
  held->is_held = true;
  return held;
}

LowExpr *find_row(Lowerer *t, Cells *cells, ExprList *index) {
  Arena *a = t->arena;
  const Buffer *buffer = cells->binding->buffer;
  Type type = memory_type(buffer->var->type);
  int64_t size = (int64_t)ft_type_size(type);
  Binding *row = cells->binding = arena_copy(a, cells->binding, 1, sizeof *row);
  *index = LIST_COPY(a, *index);
  LowExpr *address;
  if (buffer->table) {
    address = read_table(t, buffer, SLICE(*index, 0, buffer->table->rank));
    for (int d = 0; d < buffer->table->rank; d++)
      index->at[d] = expr_int(a, 0);
  } else {
    address = lower_expr(t, split_address(a, index->at[0], size, &index->at[0]));
    row->strides = LIST_COPY(a, EXPRS(expr_int(a, 1)));
    row->buffer = NULL;
  }
  LowExpr *offsets = low_int(a, 0);
  if (low_is_vector(address)) { // any lane's row will do as the start
    LowExpr *all = let_value(t, "rows", address);
    address = let_value(t, "row", low_extract(a, all, low_int(a, 0)));
    offsets = low_binary(a, FT_OP_SHR, low_sub(a, all, address),
                         low_int(a, __builtin_ctzll((uint64_t)size)));
  }
  LowExpr *start = low_cast(a, FT_POINTER, address);
  if (buffer->offset)
    start = low_address(a, start, type, lower_expr(t, buffer->offset));
  // Without a type of its own, emitted C does not apply its rule on aliasing.
  row->value = let_pointer(t, buffer->var->name,
                           buffer->is_punned || buffer->is_memory ? FT_VOID : type, false, start);
  return offsets;
}
