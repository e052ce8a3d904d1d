// Declarations of locals: in registers, on the stack or on the heap.
#include "lower/device/hooks.h"
#include "lower/translate/translate.h"
#include "support/number.h"
#include "support/text.h"

#include <math.h>

enum {
  LINE = 64,                   // the least alignment of an array
  LARGEST_ON_STACK = 32 << 10, // bytes, unasked
  STACK_BUDGET = 128 << 10,    // of a routine, unasked
  ASKED_STACK_BUDGET = 2 << 20 // and with FT_MEM_STACK
};

static LowExpr *initial_value(Lowerer *t, Type type) {
  if (!t->options.poison || type == FT_POINTER)
    return low_number(t->arena, type, 0);
  if (type_is_float(type))
    return low_const(t->arena, type, (Value){.f = NAN});
  return low_number(t->arena, type, 0x5a5a5a5a5a5a5a5b);
}

static void declare_registers(Lowerer *t, Var *var, Binding *binding) {
  const Placement *placement = binding->placement;
  LowExpr *initial =
      low_broadcast(t->arena, initial_value(t, var->type), lanes_for(placement->width));
  for (int i = 0; i < placement->register_count; i++) {
    const char *name =
        placement->register_count > 1 ? format(t->arena, "%s_%d", var->name, i) : var->name;
    PUSH(t->arena, binding->regs, let_mutable(t, name, initial));
  }
}

static LowExpr *stack_memory(Lowerer *t, Var *var, int64_t bytes, int alignment) {
  Type type = memory_type(var->type);
  Reg *reg = MAKE(t->arena, Reg, new_reg(t, var->name, (LowType){0})->name, {FT_POINTER, 1}, type);
  int64_t count = max64(bytes / (int64_t)ft_type_size(type), 1);
  put_stmt(t, (struct LowStmt){LOW_STACK, reg, .count = count, .alignment = alignment});
  t->routine->stack_bytes += bytes;
  return low_reg(t->arena, reg);
}

static void poison_memory(Lowerer *t, Var *var, const Binding *binding) {
  Arena *a = t->arena;
  Reg *cell = new_reg(t, "cell", (LowType){FT_I64, 1});
  LowExpr *count = let_value(t, "count", product_of_extents(t, FT_I64, binding->extents));
  LowStmtList outer = open_list(t);
  put_store(t, binding->value, low_reg(a, cell),
            low_cast(a, memory_type(var->type), initial_value(t, var->type)), NULL);
  LowStmtList body = close_list(t, outer);
  put_stmt(t, (struct LowStmt){LOW_FOR, cell, .args = LOWS(low_int(a, 0), count), .body = body,
                               .count = 1});
}

// An extent keeps the value that it has at the declaration.
static Expr *fix_extent(Lowerer *t, Var *var, Expr *extent) {
  if (expr_is_speculable(extent))
    return extent;
  Var *symbol = var_iterator(t->arena, format(t->arena, "%s_extent", var->name));
  bind_var(t, symbol, (Binding){.value = let_value(t, symbol->name, lower_expr(t, extent))});
  return expr_symbol(t->arena, symbol);
}

static void declare_memory(Lowerer *t, Stmt *def, Binding *binding) {
  Arena *a = t->arena;
  Var *var = def->var;
  EACH (extent, def->index)
    PUSH(a, binding->extents, fix_extent(t, var, extent));
  binding->strides = dense_strides(a, binding->extents);
  binding->record = record_length(binding->extents, binding->strides);
  binding->is_restrict = true;
  int64_t bytes = constant_size(var, binding->extents);
  int alignment = (int)max64(def->alignment, LINE);
  int64_t total = t->routine->stack_bytes + bytes;
  bool is_small = bytes <= LARGEST_ON_STACK && total <= STACK_BUDGET;
  bool on_stack = def->memory == FT_MEM_STACK ? total <= ASKED_STACK_BUDGET : is_small;
  if (def->memory == FT_MEM_SHARED && t->kernel) {
    binding->value = shared_memory(t, var, bytes);
    return;
  }
  if (drives_device(t)) { // the entry has no exit at which to free the results of its scans
    binding->value = t->routine->caller
                         ? heap_memory(t, var, binding, alignment)
                         : memory_for_call(t, var->name, memory_type(var->type),
                                           product_of_extents(t, FT_I64, binding->extents));
    return;
  }
  on_stack |= t->kernel != NULL;
  if (bytes >= 0 && on_stack && def->memory != FT_MEM_HEAP &&
      !CONTAINS(t->nullable, binding->placement->source))
    binding->value = stack_memory(t, var, bytes, alignment);
  else
    binding->value = heap_memory(t, var, binding, alignment);
  if (t->options.poison && !CONTAINS(t->nullable, binding->placement->source))
    poison_memory(t, var, binding);
}

void declare_local(Lowerer *t, Stmt *def) {
  const Placement *placement = map_get(&t->placements, def->var);
  Binding *binding =
      bind_var(t, def->var, (Binding){.placement = placement, .mask = t->lanes.mask});
  switch (placement->kind) {
  case AS_VALUE: binding->value = initial_value(t, def->var->type); break;
  case IN_REGISTERS: declare_registers(t, def->var, binding); break;
  case IN_MEMORY: declare_memory(t, def, binding); break;
  }
}
