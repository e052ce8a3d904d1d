// Locals on the heap. A routine's exit frees them.
//
// The scheduled loops reserve their blocks before they write anything, with a slice for each thread
// where a team needs one. If that fails, the plain loops can still run. Those take a block at the
// start of their routine if its size is known by then, and otherwise grow it when they must.
#include "lower/device/hooks.h"
#include "lower/translate/translate.h"
#include "support/text.h"

// No machine has that much, and sizes below it do not overflow.
#define LARGEST_ON_HEAP 0x1p39

typedef struct {
  Reg *block;
  Reg *capacity;  // if the block grows
  LowExpr *limit; // if it was reserved for a size that a scan found
  ExprList extents;
  bool is_reserved;
} Scratch;

LowExpr *product_of_extents(Lowerer *t, Type type, ExprList factors) {
  Arena *a = t->arena;
  LowExpr *result = NULL;
  EACH (factor, factors) {
    LowExpr *value =
        low_cast(a, type, low_binary(a, FT_OP_MAX, lower_expr(t, factor), low_int(a, 0)));
    result = result ? low_mul(a, result, value) : value;
  }
  return result ? result : low_number(a, type, 1);
}

int64_t constant_size(Var *var, ExprList extents) {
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
  LowExpr *bytes = low_mul(a, product_of_extents(t, FT_I64, extents), low_int(a, size));
  bytes = low_add(a, bytes, low_int(a, alignment));
  if (constant_size(var, extents) >= 0)
    return bytes;
  LowExpr *limit = low_const(a, FT_F64, (Value){.f = LARGEST_ON_HEAP / (double)size});
  LowExpr *fits = low_binary(a, FT_OP_LT, product_of_extents(t, FT_F64, extents), limit);
  // To the kernel's own malloc, a negative size is a huge one.
  EACH (extent, t->nullable.count ? extents : (ExprList){0})
    fits = low_and(a, fits, low_binary(a, FT_OP_GE, lower_expr(t, extent), low_int(a, 0)));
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
  if (drives_device(t)) {
    set_reg(t, block, allocate_on_device(t, bytes));
  } else {
    LowExpr *fresh = low_new(a, (struct LowExpr){LOW_ALLOCATE, block->type, .args = LOWS(bytes)});
    set_reg(t, block, let_value(t, "fresh", fresh));
    ask_for_huge_pages(t, low_reg(a, block), bytes);
  }
  put_if(t, low_binary(a, FT_OP_LT, bytes, low_int(a, INT64_MAX)), close_list(t, outer),
         (LowStmtList){0});
}

static void put_free(Lowerer *t, LowExpr *block) {
  if (drives_device(t))
    free_on_device(t, block);
  else
    put_stmt(t, (struct LowStmt){LOW_FREE, .value = block});
}

static LowExpr *is_null(Arena *a, LowExpr *pointer) {
  return low_binary(a, FT_OP_EQ, pointer, low_number(a, FT_POINTER, 0));
}

// What is put between these two goes into the prologue of a routine: the present one, or a caller.
typedef struct {
  Routine *routine;
  LowStmtList out;
  Facts *known;
  Lanes lanes;
} Detour;

static Detour open_prologue(Lowerer *t, Routine *routine) {
  Detour detour = {t->routine, open_list(t), t->known, t->lanes};
  t->routine = routine;
  t->known = NULL;
  t->lanes = (Lanes){1, 1};
  return detour;
}

static void close_prologue(Lowerer *t, Detour detour) {
  APPEND(t->arena, t->routine->prologue, close_list(t, detour.out));
  t->routine = detour.routine;
  t->known = detour.known;
  t->lanes = detour.lanes;
}

// A null pointer, which the routine's exit frees. It is declared ahead of every way out.
static Reg *new_block(Lowerer *t, Var *var) {
  Arena *a = t->arena;
  Routine *routine = t->routine;
  LowStmtList outer = open_list(t);
  Reg *block = let_mutable(t, format(a, "%s_block", var->name), low_number(a, FT_POINTER, 0));
  LowStmtList first = close_list(t, (LowStmtList){0});
  APPEND(a, first, routine->prologue);
  routine->prologue = first;
  put_free(t, low_reg(a, block));
  APPEND(a, routine->cleanup, close_list(t, outer));
  return block;
}

static void give_way_if(Lowerer *t, LowExpr *cond) {
  leave_if(t, cond, low_number(t->arena, FT_I32, LOW_NEEDS_PLAIN));
  t->may_give_way = true;
}

// Lets the routines that this one calls use a value.
static Var *share(Lowerer *t, const char *name, LowExpr *value) {
  Var *symbol = var_iterator(t->arena, name);
  bind_var(t, symbol, (Binding){.value = value, .is_restrict = value->type.scalar == FT_POINTER});
  return symbol;
}

// glibc keeps free memory only up to twice the largest block that it has seen freed. Several blocks
// may be more than that, and would then be faulted in by every call. So it is shown a larger one.
// The prefetch keeps a compiler from dropping the pair of calls.
static void keep_between_calls(Lowerer *t, LowExpr *bytes) {
  enum { ALWAYS_KEPT = 128 << 10, LARGEST_SEEN = 31 << 20 };
  Arena *a = t->arena;
  LowExpr *before = t->routine->reserved_bytes;
  LowExpr *total = let_value(t, "reserved", before ? low_add(a, before, bytes) : bytes);
  t->routine->reserved_bytes = total;
  if (!before || drives_device(t))
    return;
  LowStmtList outer = open_list(t);
  LowExpr *size = low_binary(a, FT_OP_MIN, low_add(a, total, total), low_int(a, LARGEST_SEEN));
  LowExpr *block = let_value(
      t, "larger", low_new(a, (struct LowExpr){LOW_ALLOCATE, {FT_POINTER, 1}, .args = LOWS(size)}));
  put_stmt(t, (struct LowStmt){LOW_PREFETCH, .value = block});
  put_free(t, block);
  put_if(t, low_binary(a, FT_OP_GT, total, low_int(a, ALWAYS_KEPT)), close_list(t, outer),
         (LowStmtList){0});
}

// Slices are whole cache lines apart, since each has room to be aligned to one.
static void reserve(Lowerer *t, Scratch *scratch, Var *var, ExprList largest, int alignment) {
  Arena *a = t->arena;
  bool is_for_team = t->routine != t->scheduled;
  Detour detour = open_prologue(t, t->scheduled);
  LowExpr *each = block_size(t, var, largest, alignment), *bytes = each;
  if (is_for_team) {
    LowExpr *slice = low_add(a, each, low_int(a, alignment));
    bytes = let_value(t, "bytes",
                      low_select(a, low_binary(a, FT_OP_LT, each, low_int(a, INT64_MAX)),
                                 low_mul(a, slice, most_threads_in_team(t)), each));
  }
  scratch->block = new_block(t, var);
  allocate_into(t, scratch->block, bytes);
  give_way_if(t, is_null(a, low_reg(a, scratch->block)));
  keep_between_calls(t, bytes);
  Var *limit = share(t, "limit", each);
  Var *block = share(t, scratch->block->name, low_reg(a, scratch->block));
  close_prologue(t, detour);

  scratch->is_reserved = true;
  if (!exprs_equal(largest, scratch->extents))
    scratch->limit = binding_of(t, limit)->value;
  if (!is_for_team)
    return;
  detour = open_prologue(t, t->routine);
  LowExpr *slice = low_add(a, binding_of(t, limit)->value, low_int(a, alignment));
  scratch->block = let_mutable(t, scratch->block->name, low_number(a, FT_POINTER, 0));
  set_reg(t, scratch->block,
          low_address(a, binding_of(t, block)->value, FT_U8, low_mul(a, own_thread(t), slice)));
  close_prologue(t, detour);
}

// Extents that the entry knows, and that no run of the declaration exceeds; or none.
static ExprList largest_extents(Lowerer *t, const Binding *binding) {
  const ExprList *planned = map_get(t->largest_extents, binding->placement->source);
  ExprList largest = LIST_COPY(t->arena, binding->extents);
  for (int d = 0; d < largest.count; d++) {
    if (expr_is_int(largest.at[d], NULL))
      continue;
    if (!planned || d >= planned->count)
      return (ExprList){0};
    largest.at[d] = planned->at[d];
  }
  return largest;
}

static bool is_known_at_start(Lowerer *t, ExprList extents) {
  EACH (extent, extents)
    if (!expr_is_speculable(extent) || depth_of(t, extent))
      return false;
  return true;
}

static void take_when_needed(Lowerer *t, Scratch *scratch, Var *var, int alignment) {
  Arena *a = t->arena;
  // The scheduled loops lack the kernel's own branches for a failed malloc.
  if (t->scheduled && t->nullable.count) {
    Detour detour = open_prologue(t, t->scheduled);
    give_way_if(t, low_number(a, FT_BOOL, 1));
    close_prologue(t, detour);
  }
  Detour detour = open_prologue(t, t->routine);
  scratch->block = new_block(t, var);
  if (is_known_at_start(t, scratch->extents))
    allocate_into(t, scratch->block, block_size(t, var, scratch->extents, alignment));
  else
    scratch->capacity = let_mutable(t, format(a, "%s_capacity", var->name), low_int(a, 0));
  close_prologue(t, detour);
}

// Copies of one declaration never live at once, so they share a block.
static const Scratch *scratch_for(Lowerer *t, Var *var, const Binding *binding, int alignment) {
  Scratch *scratch = map_get(&t->routine->scratch, binding->placement->source);
  if (scratch && (scratch->capacity || exprs_equal(scratch->extents, binding->extents) ||
                  (scratch->limit && scratch->extents.count == binding->extents.count)))
    return scratch;
  scratch = MAKE(t->arena, Scratch, .extents = binding->extents);
  map_put(t->arena, &t->routine->scratch, binding->placement->source, scratch);
  ExprList largest = t->scheduled ? largest_extents(t, binding) : (ExprList){0};
  if (t->scheduled && largest.count == binding->extents.count)
    reserve(t, scratch, var, largest, alignment);
  else
    take_when_needed(t, scratch, var, alignment);
  return scratch;
}

// It at least doubles, so a loop over growing sizes allocates only a few times. After a failure it
// starts afresh, since the kernel may go on and ask for less.
static void grow(Lowerer *t, const Scratch *scratch, LowExpr *bytes) {
  Arena *a = t->arena;
  LowExpr *capacity = low_reg(a, scratch->capacity), *block = low_reg(a, scratch->block);
  LowExpr *is_short = low_binary(a, FT_OP_GT, bytes, capacity);
  LowStmtList outer = open_list(t);
  finish_streaming(t);
  put_free(t, block);
  set_reg(t, scratch->block, low_number(a, FT_POINTER, 0));
  set_reg(t, scratch->capacity, low_binary(a, FT_OP_MAX, bytes, low_add(a, capacity, capacity)));
  allocate_into(t, scratch->block, capacity);
  set_reg(t, scratch->capacity, low_select(a, is_null(a, block), low_int(a, 0), capacity));
  LowStmtList body = close_list(t, outer);
  put_stmt(t, (struct LowStmt){LOW_IF, .value = is_short, .body = body, .unlikely = true});
}

// Whether any arguments may overlap although the tests at entry have passed.
static bool has_aliased_buffer(Lowerer *t) {
  EACH (buffer, t->module->source->buffers) {
    const Binding *binding = map_get(&t->scheduled->caller->bindings, buffer.var);
    if (!binding || !binding->is_restrict)
      return true;
  }
  return false;
}

// A block that could not be had is missed only when its declaration is reached. A reserved one can
// be short only if overlapping arguments have changed what its scan read.
LowExpr *heap_memory(Lowerer *t, Var *var, const Binding *binding, int alignment) {
  Arena *a = t->arena;
  const Scratch *scratch = scratch_for(t, var, binding, alignment);
  t->lanes.needs_one = true;
  if (scratch->capacity)
    grow(t, scratch, block_size(t, var, binding->extents, alignment));
  LowExpr *block = low_reg(a, scratch->block), *is_missing = is_null(a, block);
  if (scratch->limit)
    is_missing =
        low_binary(a, FT_OP_GT, block_size(t, var, binding->extents, alignment), scratch->limit);
  if ((scratch->limit && has_aliased_buffer(t)) ||
      (!scratch->is_reserved && !CONTAINS(t->nullable, binding->placement->source)))
    fail_if(t, is_missing, FT_NO_MEMORY, format(a, "no memory for '%s'", var->name));
  LowExpr *start = low_address(a, block, FT_U8, gap_to(a, block, alignment));
  Type type = memory_type(var->type);
  return let_pointer(t, var->name, type, false, low_address(a, start, type, low_int(a, 0)));
}
