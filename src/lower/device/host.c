// The calls by which the host drives the card; device.h says what they do.
#include "lower/device/hooks.h"
#include "lower/device/launch.h"
#include "support/text.h"

static Outside launch_function = {DEVICE_LAUNCH_FUNCTION,
                                  "int32_t " DEVICE_LAUNCH_FUNCTION "(int32_t kernel, int64_t x, "
                                  "int64_t y, int64_t z, const int64_t *arguments)",
                                  FT_I32};
static Outside allocate_function = {
    DEVICE_ALLOCATE_FUNCTION, "void *" DEVICE_ALLOCATE_FUNCTION "(int64_t bytes)", FT_POINTER};
static Outside free_function = {DEVICE_FREE_FUNCTION, "void " DEVICE_FREE_FUNCTION "(void *memory)",
                                FT_VOID};
static Outside read_function = {
    DEVICE_READ_FUNCTION,
    "int32_t " DEVICE_READ_FUNCTION "(void *to, const void *from, int64_t bytes)", FT_I32};

Target *device_target(Arena *a, Target *target) {
  ft_target *seen = arena_copy(a, target, 1, sizeof *target);
  seen->features = "fma f16c";
  seen->vector_bytes = MAX_ACCESS_BYTES;
  seen->has_fma = true;
  seen->has_masked_memory = seen->has_gather = false;
  return seen;
}

static void call_driver(Lowerer *t, Outside *function, LowExprList args) {
  Arena *a = t->arena;
  LowExpr *status = call_outside(t, function, args);
  fail_if(t, low_binary(a, FT_OP_NE, status, low_number(a, FT_I32, 0)), FT_UNSUPPORTED,
          "the GPU reported an error");
}

static LowExpr *on_stack(Lowerer *t, const char *name, Type type, int count) {
  Reg *reg = MAKE(t->arena, Reg, name, {FT_POINTER, 1}, type);
  put_stmt(t, (struct LowStmt){LOW_STACK, reg, .count = count});
  return low_reg(t->arena, reg);
}

// The hosts are little-endian, so the low bits come first.
static LowExpr *as_word(Arena *a, LowExpr *x) {
  Type type = x->type.scalar;
  if (type == FT_POINTER || type_is_float(type))
    x = low_bitcast(a, type_of_size(FT_KIND_UNSIGNED, ft_type_size(type)), x);
  return low_cast(a, FT_I64, x);
}

void launch_kernel(Lowerer *t, int kernel, LowExpr *const grid[AXES], LowExprList args) {
  Arena *a = t->arena;
  LowExpr *words = on_stack(t, "arguments", FT_I64, args.count + !args.count);
  for (int i = 0; i < args.count; i++)
    put_store(t, words, low_int(a, i), as_word(a, args.at[i]), NULL);
  call_driver(t, &launch_function,
              LOWS(low_number(a, FT_I32, kernel), grid[0], grid[1], grid[2], words));
}

LowExpr *allocate_on_device(Lowerer *t, LowExpr *bytes) {
  return call_outside(t, &allocate_function, LOWS(bytes));
}

void free_on_device(Lowerer *t, LowExpr *memory) {
  call_outside(t, &free_function, LOWS(memory));
}

LowExpr *memory_for_call(Lowerer *t, const char *name, Type type, LowExpr *count) {
  Arena *a = t->arena;
  LowExpr *block =
      allocate_on_device(t, low_mul(a, count, low_int(a, (int64_t)ft_type_size(type))));
  fail_if(t, low_binary(a, FT_OP_EQ, block, low_number(a, FT_POINTER, 0)), FT_NO_MEMORY,
          format(a, "no memory for '%s'", name));
  return let_pointer(t, name, type, false, low_address(a, block, type, low_int(a, 0)));
}

LowExpr *read_from_device(Lowerer *t, Type type, LowExpr *pointer, LowExpr *offset) {
  Arena *a = t->arena;
  LowExpr *copy = on_stack(t, "fetched", type, 1);
  call_driver(
      t, &read_function,
      LOWS(copy, low_address(a, pointer, type, offset), low_int(a, (int64_t)ft_type_size(type))));
  return let_value(t, "value", low_load(a, (LowType){type, 1}, copy, low_int(a, 0), NULL));
}
