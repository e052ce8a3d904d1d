// From the low form to actions. Routines are inlined, and slots are given out as on a stack: those
// of a statement's temporaries are free again after it, and those of a register after its list.
#include "runtime/emulator/emulator.h"
#include "runtime/image.h"
#include "support/map.h"
#include "support/number.h"

#include <string.h>

typedef struct {
  int label, action;
} Jump;
// The low form's labels are positive.
enum { LOOP_EXIT = -1, FUNCTION_EXIT = -2 };

typedef struct {
  Arena *arena, *scratch;
  Emulation *emulation;
  FlatFunction flat;
  Map slots;        // of each register
  Map places;       // our copy of each
  Map tables;       // the region of each constant table
  Map arrays;       // for a pointer that is computed from another, that one's name
  Map computed;     // the actions whose results the present expression can use again, by a hash
  LIST(Jump) jumps; // that wait for their labels
  int free_slot, returned, access_count;
  const Place *place;
} Flattener;

static int take_slots(Flattener *f, int count) {
  f->free_slot += count;
  f->flat.slot_count = (int)max64(f->flat.slot_count, f->free_slot);
  return f->free_slot - count;
}

// What was computed in them is forgotten. So it is after each statement, which may change
// registers.
static void free_slots_from(Flattener *f, int first) {
  f->free_slot = first;
  f->computed = (Map){0};
}

static int put(Flattener *f, Action action) {
  action.place = f->place;
  PUSH(f->scratch, f->flat.actions, action);
  return f->flat.actions.count - 1;
}

static void put_constant(Flattener *f, int slot, Value value) {
  put(f, (Action){DO_CONSTANT, .result = slot, .constant = value});
}

static void put_move(Flattener *f, int to, int from, int lanes) {
  put(f, (Action){DO_MOVE, .lanes = lanes, .result = to, .args = {from}});
}

static void put_scalar_op(Flattener *f, Op op, Type type, int result, int x, int y) {
  put(f, (Action){DO_OP, op, 2, type, type, 1, result, {x, y}});
}

static void jump_to_label(Flattener *f, int label) {
  PUSH(f->scratch, f->jumps, (Jump){label, put(f, (Action){DO_JUMP})});
}

static void land_here(Flattener *f, int jump) {
  f->flat.actions.at[jump].number = f->flat.actions.count;
}

// For the jumps that were made from the action at `first` on.
static void place_label(Flattener *f, int label, int first) {
  int kept = 0;
  EACH (jump, f->jumps) {
    if (jump.label == label && jump.action >= first)
      land_here(f, jump.action);
    else
      f->jumps.at[kept++] = jump;
  }
  f->jumps.count = kept;
}

static Value add_fixed(Flattener *f, FixedMemory memory) {
  PUSH(f->arena, f->flat.fixed, memory);
  return (Value){.u = region_address(FIRST_FIXED_REGION + f->flat.fixed.count - 1)};
}

static Value table_address(Flattener *f, const Buffer *table) {
  if (!map_get(&f->tables, table->data)) {
    FixedMemory memory = {(int64_t)table->data_size,
                          arena_copy(f->arena, table->data, table->data_size, 1)};
    map_put(f->scratch, &f->tables, table->data, add_fixed(f, memory).p);
  }
  return (Value){.p = map_get(&f->tables, table->data)};
}

// Null for the start of shared memory, whose parts have names of their own.
static const char *array_name(Flattener *f, LowExpr *pointer) {
  if (pointer->kind == LOW_REG) {
    const char *name = map_get(&f->arrays, pointer->reg);
    return !name ? pointer->reg->name : *name ? name : NULL;
  }
  if (pointer->kind == LOW_GLOBAL)
    return pointer->buffer->var->name;
  return pointer->kind == LOW_ADDRESS ? array_name(f, pointer->args.at[0]) : NULL;
}

static const char *accessed_name(Flattener *f, LowExpr *pointer, size_t element_size) {
  const char *name = array_name(f, pointer);
  f->emulation->grain = (int)min64(f->emulation->grain, (int64_t)element_size);
  f->access_count += 2; // a copy both reads and writes
  return arena_string(f->arena, name ? name : "memory");
}

static void flatten_expr(Flattener *f, LowExpr *e, int result);
static void flatten_list(Flattener *f, LowStmtList list);

static int slot_of(Flattener *f, LowExpr *e);

static bool is_scalar_arithmetic(LowExpr *e) {
  return e->type.lanes == 1 && (e->kind == LOW_CONST || e->kind == LOW_OP);
}

static Action arithmetic_action(Flattener *f, LowExpr *e) {
  if (e->kind == LOW_CONST)
    return (Action){DO_CONSTANT, .constant = e->value};
  Action action = {e->op == FT_OP_CAST ? DO_CAST : DO_OP,
                   e->op,
                   e->args.count,
                   e->type.scalar,
                   LAST(e->args)->type.scalar,
                   e->type.lanes};
  for (int i = 0; i < e->args.count; i++)
    action.args[i] = slot_of(f, e->args.at[i]);
  return action;
}

static bool compute_alike(const Action *x, const Action *y) {
  return x->kind == y->kind && x->op == y->op && x->type == y->type && x->from == y->from &&
         x->constant.u == y->constant.u && !memcmp(x->args, y->args, sizeof x->args);
}

// The bounds and subscripts of tiled loops repeat long parts, which a card's compiler would compute
// once. So does this, within one expression.
static int slot_of_arithmetic(Flattener *f, LowExpr *e) {
  Action action = arithmetic_action(f, e);
  uint64_t hash = hash_mix(hash_bytes(action.args, sizeof action.args), action.constant.u);
  const void *key = (const void *)(uintptr_t)(hash_mix(hash, action.op) | 1);
  intptr_t after = map_get_int(&f->computed, key);
  if (after && compute_alike(&f->flat.actions.at[after - 1], &action))
    return f->flat.actions.at[after - 1].result;
  action.result = take_slots(f, 1);
  map_put_int(f->scratch, &f->computed, key, put(f, action) + 1);
  return action.result;
}

static int slot_of(Flattener *f, LowExpr *e) {
  if (e->kind == LOW_REG)
    return (int)map_get_int(&f->slots, e->reg);
  if (is_scalar_arithmetic(e))
    return slot_of_arithmetic(f, e);
  int slot = take_slots(f, e->type.lanes);
  flatten_expr(f, e, slot);
  return slot;
}

static Action with_operands(Flattener *f, Action action, LowExprList args) {
  for (int i = 0; i < COUNT_OF(action.args); i++)
    action.args[i] = i < args.count ? slot_of(f, args.at[i]) : NO_SLOT;
  return action;
}

static int declare(Flattener *f, Reg *reg) {
  int slot = take_slots(f, reg->type.lanes);
  map_put_int(f->scratch, &f->slots, reg, slot);
  return slot;
}

static void inline_routine(Flattener *f, LowExpr *call, int result) {
  for (int i = 0; i < call->args.count; i++)
    flatten_expr(f, call->args.at[i], declare(f, call->func->params.at[i]));
  int first = f->flat.actions.count, outer = f->returned;
  f->returned = result;
  flatten_list(f, call->func->body);
  f->returned = outer;
  place_label(f, FUNCTION_EXIT, first);
}

static void put_device_op(Flattener *f, LowExpr *e, Action action) {
  action.op = e->device.op;
  action.number = e->device.number;
  if (action.op == DEVICE_LOAD_MATRICES || action.op == DEVICE_COPY)
    action.array = accessed_name(f, LAST(SLICE(e->args, 0, action.op == DEVICE_COPY ? 2 : 1)), 4);
  put(f, action);
}

// What only picks or spreads lanes.
static void put_lanes(Flattener *f, LowExpr *e, int result, const int *args) {
  int given = e->args.count ? e->args.at[0]->type.lanes : 0;
  for (int i = 0; i < e->type.lanes; i++) {
    int pick = e->kind == LOW_SHUFFLE ? e->picks[i] : 0;
    if (e->kind == LOW_IOTA)
      put_constant(f, result + i, (Value){.i = i});
    else
      put_move(f, result + i, pick < given ? args[0] + pick : args[1] + pick - given, 1);
  }
}

static void put_any(Flattener *f, int result, int mask, int lanes) {
  put_move(f, result, mask, 1);
  for (int i = 1; i < lanes; i++)
    put_scalar_op(f, FT_OP_OR, FT_BOOL, result, result, mask + i);
}

static void put_access(Flattener *f, Action action, LowExprList args, bool is_whole,
                       int alignment) {
  size_t size = ft_type_size(action.type);
  action.number = is_whole ? (int)max64(alignment, (int64_t)size) : 0;
  action.array = accessed_name(f, args.at[0], size);
  put(f, action);
}

// Of an expression whose operands are all evaluated first.
static void put_operation(Flattener *f, LowExpr *e, Action action) {
  int given = e->args.count ? e->args.at[0]->type.lanes : 0;
  switch (e->kind) {
  case LOW_IOTA:
  case LOW_BROADCAST:
  case LOW_SHUFFLE: put_lanes(f, e, action.result, action.args); return;
  case LOW_ANY: put_any(f, action.result, action.args[0], given); return;
  case LOW_DEVICE: action.kind = DO_DEVICE, put_device_op(f, e, action); return;
  case LOW_LOAD: action.kind = DO_LOAD, put_access(f, action, e->args, true, e->alignment); return;
  case LOW_GATHER: action.kind = DO_LOAD, put_access(f, action, e->args, false, 0); return;
  case LOW_FETCH_ADD: action.kind = DO_FETCH_ADD, put_access(f, action, e->args, true, 0); return;
  case LOW_COMPARE_SWAP:
    action.kind = DO_COMPARE_SWAP, put_access(f, action, e->args, true, 0);
    return;
  case LOW_ADDRESS: action.kind = DO_ADDRESS, action.number = (int)ft_type_size(e->element); break;
  case LOW_BITCAST: action.kind = DO_BITCAST, action.number = given; break;
  case LOW_EXTRACT: action.kind = DO_EXTRACT, action.number = given; break;
  case LOW_INSERT:
    put_move(f, action.result, action.args[0], given);
    action.kind = DO_INSERT;
    break;
  default:
    fail(arena_context(f->arena), FT_INTERNAL, "device code has an expression of kind %d", e->kind);
  }
  put(f, action);
}

static void flatten_expr(Flattener *f, LowExpr *e, int result) {
  int free_slot = f->free_slot;
  if (e->kind == LOW_CONST || e->kind == LOW_GLOBAL) {
    put_constant(f, result, e->kind == LOW_CONST ? e->value : table_address(f, e->buffer));
  } else if (e->kind == LOW_REG) {
    put_move(f, result, slot_of(f, e), e->type.lanes);
  } else if (e->kind == LOW_OP) {
    Action action = arithmetic_action(f, e);
    action.result = result;
    put(f, action);
  } else if (e->kind == LOW_INVOKE) {
    inline_routine(f, e, result);
  } else {
    Action action = {.type = e->type.scalar, .lanes = e->type.lanes, .result = result};
    action.from = e->args.count ? LAST(e->args)->type.scalar : FT_VOID;
    put_operation(f, e, with_operands(f, action, e->args));
  }
  free_slots_from(f, free_slot);
}

static void flatten_store(Flattener *f, LowStmt *s) {
  Action action = {DO_STORE, .type = s->value->type.scalar, .lanes = s->value->type.lanes};
  action = with_operands(f, action, s->args);
  action.args[3] = slot_of(f, s->value);
  put_access(f, action, s->args, s->kind == LOW_STORE, s->alignment);
}

static void flatten_if(Flattener *f, LowStmt *s) {
  int skip = put(f, (Action){DO_JUMP_UNLESS, .args = {slot_of(f, s->value)}});
  flatten_list(f, s->body);
  if (s->orelse.count) {
    int past_else = put(f, (Action){DO_JUMP});
    land_here(f, skip);
    flatten_list(f, s->orelse);
    skip = past_else;
  }
  land_here(f, skip);
}

static void flatten_for(Flattener *f, LowStmt *s) {
  int counter = declare(f, s->reg), end = take_slots(f, 3), step = end + 1, goes_on = end + 2;
  flatten_expr(f, s->args.at[0], counter);
  flatten_expr(f, s->args.at[1], end);
  put_constant(f, step, (Value){.i = s->count});
  int top = f->flat.actions.count;
  put_scalar_op(f, s->count < 0 ? FT_OP_GT : FT_OP_LT, FT_I64, goes_on, counter, end);
  int exit = put(f, (Action){DO_JUMP_UNLESS, .args = {goes_on}});
  flatten_list(f, s->body);
  put_scalar_op(f, FT_OP_ADD, FT_I64, counter, counter, step);
  put(f, (Action){DO_JUMP, .number = top});
  land_here(f, exit);
}

static void flatten_loop(Flattener *f, LowStmt *s) {
  int top = f->flat.actions.count;
  flatten_list(f, s->body);
  put(f, (Action){DO_JUMP, .number = top});
  place_label(f, LOOP_EXIT, top);
}

static void flatten_declaration(Flattener *f, LowStmt *s) {
  int slot = declare(f, s->reg);
  if (s->kind == LOW_STACK) {
    FixedMemory memory = {s->count * (int64_t)ft_type_size(s->reg->element)};
    put_constant(f, slot, add_fixed(f, memory));
    return;
  }
  flatten_expr(f, s->value, slot);
  const char *array = s->value->kind == LOW_DEVICE ? "" : array_name(f, s->value);
  if (s->reg->type.scalar == FT_POINTER && array)
    map_put(f->scratch, &f->arrays, s->reg, array);
}

static void flatten_stmt(Flattener *f, LowStmt *s) {
  switch (s->kind) {
  case LOW_SET:
    put_move(f, (int)map_get_int(&f->slots, s->reg), slot_of(f, s->value), s->reg->type.lanes);
    break;
  case LOW_STORE:
  case LOW_SCATTER: flatten_store(f, s); break;
  case LOW_EVAL: slot_of(f, s->value); break;
  case LOW_IF: flatten_if(f, s); break;
  case LOW_FOR: flatten_for(f, s); break;
  case LOW_LOOP: flatten_loop(f, s); break;
  case LOW_BREAK: jump_to_label(f, LOOP_EXIT); break;
  case LOW_GOTO: jump_to_label(f, s->label); break;
  case LOW_LABEL: place_label(f, s->label, 0); break;
  case LOW_RETURN:
    if (s->value)
      flatten_expr(f, s->value, f->returned);
    jump_to_label(f, FUNCTION_EXIT);
    break;
  default:
    fail(arena_context(f->arena), FT_INTERNAL, "device code has a statement of kind %d", s->kind);
  }
}

static const Place *kept_place(Flattener *f, const Place *place) {
  if (!map_get(&f->places, place)) {
    Place copy = failure_copy(f->arena, (Failure){.place = *place}).place;
    map_put(f->scratch, &f->places, place, arena_copy(f->arena, &copy, 1, sizeof copy));
  }
  return map_get(&f->places, place);
}

static void flatten_list(Flattener *f, LowStmtList list) {
  int outer_slot = f->free_slot;
  const Place *outer_place = f->place;
  free_slots_from(f, outer_slot);
  EACH (s, list) {
    int free_slot = f->free_slot;
    f->place = s->place && s->place->line ? kept_place(f, s->place) : f->place;
    if (s->kind == LOW_LET || s->kind == LOW_STACK) {
      flatten_declaration(f, s);
    } else {
      flatten_stmt(f, s);
      free_slots_from(f, free_slot);
    }
  }
  free_slots_from(f, outer_slot);
  f->place = outer_place;
}

Emulation *emulation_new(Arena *a, const DeviceCode *code) {
  static const Place nowhere;
  SCRATCH(scratch, arena_context(a));
  Emulation *emulation = MAKE(a, Emulation, .grain = 4);
  EACH (kernel, code->kernels) {
    Flattener f = {a, scratch, emulation, .place = &nowhere};
    f.flat = (FlatFunction){.shared_bytes = kernel->shared_bytes, .can_fail = kernel->can_fail};
    memcpy(f.flat.threads, kernel->threads, sizeof f.flat.threads);
    EACH (param, kernel->func->params) {
      declare(&f, param);
      PUSH(a, f.flat.params, param->type.scalar);
    }
    flatten_list(&f, kernel->func->body);
    place_label(&f, FUNCTION_EXIT, 0);
    put(&f, (Action){DO_END});
    f.flat.actions = LIST_COPY(a, f.flat.actions);
    PUSH(a, emulation->functions, f.flat);
    emulation->accesses.capacity += f.access_count;
  }
  emulation->accesses.at = NEW_ARRAY(a, AccessCounts, emulation->accesses.capacity);
  return emulation;
}
