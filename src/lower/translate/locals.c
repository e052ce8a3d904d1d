// Declarations of locals: in registers, on the stack or on the heap.
//
// Heap memory belongs to one call of a routine, and so to one thread. It is taken at the start if
// its size is known by then, and otherwise grows when it must; the routine's exit frees it.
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

// No machine has that much, and sizes below it do not overflow.
#define LARGEST_ON_HEAP 0x1p39

typedef struct {
  Reg *block;
  Reg *capacity; // null if the block is taken at the start
  ExprList extents;
} Scratch;

static LowExpr *initial_value(Lowerer *t, Type type) {
  if (!t->options.poison || type == FT_POINTER)
    return low_number(t->arena, type, 0);
  if (type_is_float(type))
    return low_const(t->arena, type, (Value){.f = NAN});
  return low_number(t->arena, type, 0x5a5a5a5a5a5a5a5b);
}

static void declare_registers(Lowerer *t, Var *var, Binding *binding) {
  const Home *home = binding->home;
  LowExpr *initial = low_broadcast(t->arena, initial_value(t, var->type), lanes_for(home->width));
  for (int i = 0; i < home->register_count; i++) {
    const char *name =
        home->register_count > 1 ? format(t->arena, "%s_%d", var->name, i) : var->name;
    PUSH(t->arena, binding->regs, let_mutable(t, name, initial));
  }
}

static LowExpr *product(Lowerer *t, Type type, ExprList factors) {
  Arena *a = t->arena;
  LowExpr *result = NULL;
  EACH (factor, factors) {
    LowExpr *value =
        low_cast(a, type, low_binary(a, FT_OP_MAX, lower_expr(t, factor), low_int(a, 0)));
    result = result ? low_mul(a, result, value) : value;
  }
  return result ? result : low_number(a, type, 1);
}

// Its size in bytes, or -1 if that is not a modest constant.
static int64_t constant_size(Var *var, ExprList extents) {
  int64_t size = (int64_t)ft_type_size(var->type), count;
  EACH (extent, extents)
    if (!expr_is_int(extent, &count) || count < 0 || __builtin_mul_overflow(size, count, &size))
      return -1;
  return (double)size < LARGEST_ON_HEAP ? size : -1;
}

// The bytes to allocate, with room to align, or INT64_MAX for too many. glibc's aligned_alloc would
// often not reuse the last call's block, and fault in new pages.
static LowExpr *block_size(Lowerer *t, Var *var, ExprList extents, int alignment) {
  Arena *a = t->arena;
  int64_t size = (int64_t)ft_type_size(var->type);
  LowExpr *bytes = low_mul(a, product(t, FT_I64, extents), low_int(a, size));
  bytes = low_add(a, bytes, low_int(a, alignment));
  if (constant_size(var, extents) >= 0)
    return bytes;
  LowExpr *limit = low_const(a, FT_F64, (Value){.f = LARGEST_ON_HEAP / (double)size});
  LowExpr *fits = low_binary(a, FT_OP_LT, product(t, FT_F64, extents), limit);
  return let_value(t, "bytes", low_select(a, fits, bytes, low_int(a, INT64_MAX)));
}

// The bytes from a pointer up to the next multiple of `alignment`.
static LowExpr *gap_to(Arena *a, LowExpr *pointer, int alignment) {
  LowExpr *address = low_cast(a, FT_I64, low_bitcast(a, FT_U64, pointer));
  return low_binary(a, FT_OP_BIT_AND, low_op(a, FT_OP_NEG, LOWS(address)),
                    low_int(a, alignment - 1));
}

// malloc maps such a block afresh each time, and huge pages take far fewer faults to fill.
static void ask_for_huge_pages(Lowerer *t, LowExpr *block, LowExpr *bytes) {
  static Outside advise = {"madvise", "int madvise(void *start, size_t length, int advice)",
                           FT_I32};
  enum { HUGE_PAGE = 2 << 20, ALWAYS_MAPPED = 32 << 20, LINUX_MADV_HUGEPAGE = 14 };
  Arena *a = t->arena;
  LowExpr *is_large = low_binary(a, FT_OP_GE, bytes, low_int(a, ALWAYS_MAPPED));
  if (is_large->kind == LOW_CONST && !is_large->value.i)
    return;
  LowStmtList outer = open_list(t);
  LowExpr *start = low_address(a, block, FT_U8, gap_to(a, block, HUGE_PAGE));
  LowExpr *length = low_binary(a, FT_OP_BIT_AND, low_sub(a, bytes, low_int(a, HUGE_PAGE)),
                               low_int(a, -HUGE_PAGE));
  call_outside(
      t, &advise,
      LOWS(start, low_cast(a, FT_U64, length), low_number(a, FT_I32, LINUX_MADV_HUGEPAGE)));
  LowExpr *exists = low_binary(a, FT_OP_NE, block, low_number(a, FT_POINTER, 0));
  put_if(t, low_and(a, is_large, exists), close_list(t, outer), (LowStmtList){0});
}

static void allocate_into(Lowerer *t, Reg *block, LowExpr *bytes) {
  Arena *a = t->arena;
  LowStmtList outer = open_list(t);
  LowExpr *fresh = low_new(a, (struct LowExpr){LOW_ALLOCATE, block->type, .args = LOWS(bytes)});
  set_reg(t, block, let_value(t, "fresh", fresh));
  ask_for_huge_pages(t, low_reg(a, block), bytes);
  put_if(t, low_binary(a, FT_OP_LT, bytes, low_int(a, INT64_MAX)), close_list(t, outer),
         (LowStmtList){0});
}

static bool is_known_at_start(Lowerer *t, ExprList extents) {
  EACH (extent, extents)
    if (!expr_is_speculable(extent) || depth_of(t, extent))
      return false;
  return true;
}

// Copies of one declaration never live at once, so they share a block.
static const Scratch *scratch_for(Lowerer *t, Var *var, const Binding *binding, int alignment) {
  Arena *a = t->arena;
  Routine *routine = t->routine;
  Scratch *scratch = map_get(&routine->scratch, binding->home->source);
  if (scratch && (scratch->capacity || exprs_equal(scratch->extents, binding->extents)))
    return scratch;
  scratch = MAKE(a, Scratch, .extents = binding->extents);
  map_put(a, &routine->scratch, binding->home->source, scratch);
  LowStmtList outer = open_list(t);
  Facts *known = t->known;
  t->known = NULL;
  scratch->block = let_mutable(t, format(a, "%s_block", var->name), low_number(a, FT_POINTER, 0));
  if (is_known_at_start(t, binding->extents))
    allocate_into(t, scratch->block, block_size(t, var, binding->extents, alignment));
  else
    scratch->capacity = let_mutable(t, format(a, "%s_capacity", var->name), low_int(a, 0));
  t->known = known;
  APPEND(a, routine->prologue, close_list(t, (LowStmtList){0}));
  put_stmt(t, (struct LowStmt){LOW_FREE, .value = low_reg(a, scratch->block)});
  APPEND(a, routine->cleanup, close_list(t, outer));
  return scratch;
}

// It at least doubles, so a loop over growing sizes allocates only a few times.
static void grow(Lowerer *t, const Scratch *scratch, LowExpr *bytes) {
  Arena *a = t->arena;
  LowExpr *capacity = low_reg(a, scratch->capacity);
  LowExpr *is_short = low_binary(a, FT_OP_GT, bytes, capacity);
  LowStmtList outer = open_list(t);
  put_stmt(t, (struct LowStmt){LOW_FREE, .value = low_reg(a, scratch->block)});
  set_reg(t, scratch->block, low_number(a, FT_POINTER, 0));
  set_reg(t, scratch->capacity, low_binary(a, FT_OP_MAX, bytes, low_add(a, capacity, capacity)));
  allocate_into(t, scratch->block, capacity);
  LowStmtList body = close_list(t, outer);
  put_stmt(t, (struct LowStmt){LOW_IF, .value = is_short, .body = body, .unlikely = true});
}

// A block that could not be had is missed only when its declaration is reached.
static LowExpr *heap_memory(Lowerer *t, Var *var, const Binding *binding, int alignment) {
  Arena *a = t->arena;
  const Scratch *scratch = scratch_for(t, var, binding, alignment);
  t->lanes.needs_one = true;
  if (scratch->capacity)
    grow(t, scratch, block_size(t, var, binding->extents, alignment));
  LowExpr *block = low_reg(a, scratch->block);
  fail_if(t, low_binary(a, FT_OP_EQ, block, low_number(a, FT_POINTER, 0)), FT_NO_MEMORY,
          format(a, "no memory for '%s'", var->name));
  LowExpr *start = low_address(a, block, FT_U8, gap_to(a, block, alignment));
  Type type = memory_type(var->type);
  return let_pointer(t, var->name, type, false, low_address(a, start, type, low_int(a, 0)));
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
  LowExpr *count = let_value(t, "count", product(t, FT_I64, binding->extents));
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
  if (bytes >= 0 && on_stack && def->memory != FT_MEM_HEAP)
    binding->value = stack_memory(t, var, bytes, alignment);
  else
    binding->value = heap_memory(t, var, binding, alignment);
  if (t->options.poison)
    poison_memory(t, var, binding);
}

void declare_local(Lowerer *t, Stmt *def) {
  const Home *home = map_get(&t->homes, def->var);
  Binding *binding = bind_var(t, def->var, (Binding){.home = home, .mask = t->lanes.mask});
  switch (home->kind) {
  case HOME_VALUE: binding->value = initial_value(t, def->var->type); break;
  case HOME_REGISTERS: declare_registers(t, def->var, binding); break;
  case HOME_MEMORY: declare_memory(t, def, binding); break;
  }
}
