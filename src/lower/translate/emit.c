// Puts low statements into the list that is being written.
#include "lower/device/hooks.h"
#include "lower/translate/translate.h"
#include "support/text.h"

#include <ctype.h>
#include <string.h>

enum { MOST_UNROLLED_LANES = 16 };

void put_stmt(Lowerer *t, struct LowStmt s) {
  if (t->module->source->has_wrapping_indices) {
    s.value = low_wrapping(t->arena, s.value);
    s.args = LIST_COPY(t->arena, s.args);
    for (int i = 0; i < s.args.count; i++)
      s.args.at[i] = low_wrapping(t->arena, s.args.at[i]);
  }
  LowExprList args = {0};
  EACH (arg, s.args)
    if (arg)
      PUSH(t->arena, args, arg);
  s.args = args;
  s.place = t->stmt ? &t->stmt->tag->place : NULL;
  PUSH(t->arena, t->out, arena_copy(t->arena, &s, 1, sizeof s));
}

// Variables may have names such as `w->scale`.
static const char *as_identifier(Arena *a, const char *name) {
  if (is_identifier(name))
    return name;
  Text text = {a};
  for (const char *c = name; *c; c++) {
    if (isalpha((unsigned char)*c) || (text.length && isdigit((unsigned char)*c)))
      text_add_bytes(&text, c, 1);
    else if (text.length && text.at[text.length - 1] != '_')
      text_add(&text, "_");
  }
  return text.length ? text_string(&text) : "value";
}

static struct Reg *make_reg(Lowerer *t, const char *name, LowType type) {
  return MAKE(t->arena, struct Reg, as_identifier(t->arena, name), type);
}

Reg *new_reg(Lowerer *t, const char *name, LowType type) {
  return make_reg(t, name, type);
}

LowExpr *let_value(Lowerer *t, const char *name, LowExpr *value) {
  Arena *a = t->arena;
  LowExpr *base, *stride;
  if (value->kind == LOW_CONST || (value->kind == LOW_REG && !value->reg->is_mutable))
    return value;
  if (value->kind == LOW_BROADCAST)
    return low_broadcast(a, let_value(t, name, value->args.at[0]), value->type.lanes);
  if (low_is_vector(value) && low_is_ramp(a, value, &base, &stride)) {
    base = let_value(t, name, base);
    return low_ramp(a, base, let_value(t, "stride", stride), value->type.lanes);
  }
  Reg *reg = new_reg(t, name, value->type);
  put_stmt(t, (struct LowStmt){LOW_LET, reg, value});
  return low_reg(a, reg);
}

LowExpr *let_pointer(Lowerer *t, const char *name, Type element, bool is_const, LowExpr *value) {
  if (value->kind == LOW_REG && !value->reg->is_mutable && value->reg->element == element)
    return value;
  struct Reg *reg = make_reg(t, name, value->type);
  reg->element = element;
  reg->is_const = is_const;
  put_stmt(t, (struct LowStmt){LOW_LET, reg, value});
  return low_reg(t->arena, reg);
}

LowExpr *let_untyped(Lowerer *t, const char *name, LowExpr *pointer) {
  struct Reg *reg = make_reg(t, name, pointer->type);
  reg->is_untyped = true;
  reg->is_const = pointer->kind == LOW_REG && pointer->reg->is_const;
  put_stmt(t, (struct LowStmt){LOW_LET, reg, pointer});
  return low_reg(t->arena, reg);
}

Reg *let_mutable(Lowerer *t, const char *name, LowExpr *value) {
  struct Reg *reg = make_reg(t, name, value->type);
  reg->is_mutable = true;
  put_stmt(t, (struct LowStmt){LOW_LET, reg, value});
  return reg;
}

void set_reg(Lowerer *t, Reg *reg, LowExpr *value) {
  put_stmt(t, (struct LowStmt){LOW_SET, reg, low_broadcast(t->arena, value, reg->type.lanes)});
}

void put_if(Lowerer *t, LowExpr *cond, LowStmtList body, LowStmtList orelse) {
  int64_t truth;
  if (low_is_int(cond, &truth))
    APPEND(t->arena, t->out, truth ? body : orelse);
  else
    put_stmt(t, (struct LowStmt){LOW_IF, .value = cond, .body = body, .orelse = orelse});
}

void put_break_if(Lowerer *t, LowExpr *cond) {
  LowStmtList outer = open_list(t);
  put_stmt(t, (struct LowStmt){LOW_BREAK});
  put_if(t, cond, close_list(t, outer), (LowStmtList){0});
}

void put_store(Lowerer *t, LowExpr *pointer, LowExpr *offset, LowExpr *value, LowExpr *mask) {
  put_stmt(t, (struct LowStmt){low_is_vector(offset) ? LOW_SCATTER : LOW_STORE, .value = value,
                               .args = LOWS(pointer, low_index(t->arena, offset), mask)});
}

LowExpr *call_outside(Lowerer *t, Outside *callee, LowExprList args) {
  if (t->kernel)
    return call_on_device(t, callee, args);
  Outside *listed = NULL;
  EACH (other, t->module->callees)
    if (!strcmp(other->name, callee->name))
      listed = other;
  if (!listed)
    PUSH(t->arena, t->module->callees, callee);
  t->module->has_blas |= !strncmp(callee->name, "cblas_", strlen("cblas_"));
  LowExpr *call = low_new(
      t->arena, (struct LowExpr){LOW_CALL, {callee->result, 1}, .args = args, .callee = callee});
  if (callee->result != FT_VOID)
    return let_value(t, "answer", call);
  put_stmt(t, (struct LowStmt){LOW_EVAL, .value = call});
  return NULL;
}

LowStmtList open_list(Lowerer *t) {
  LowStmtList outer = t->out;
  t->out = (LowStmtList){0};
  return outer;
}

LowStmtList close_list(Lowerer *t, LowStmtList outer) {
  LowStmtList inner = t->out;
  t->out = outer;
  return inner;
}

Masked open_masked(Lowerer *t, LowExpr *cond) {
  Lanes lanes = t->lanes;
  cond = low_broadcast(t->arena, cond, lanes.count);
  t->lanes.mask = let_value(t, "mask", low_and(t->arena, lanes.mask, cond));
  t->lanes.needs_one = false;
  return (Masked){open_list(t), lanes};
}

void close_masked(Lowerer *t, Masked masked) {
  LowStmtList body = close_list(t, masked.outer);
  if (t->lanes.needs_one)
    put_if(t, low_any(t->arena, t->lanes.mask), body, (LowStmtList){0});
  else
    APPEND(t->arena, t->out, body);
  t->lanes = masked.lanes;
}

void for_each_lane(Lowerer *t, LaneAction *action, void *data) {
  Arena *a = t->arena;
  Lanes lanes = t->lanes;
  t->lanes = (Lanes){1, 1};
  if (!lanes.mask && lanes.width <= MOST_UNROLLED_LANES) {
    for (int lane = 0; lane < lanes.width; lane++)
      action(t, low_int(a, lane), data);
  } else {
    Reg *reg = new_reg(t, "lane", (LowType){FT_I64, 1});
    LowExpr *lane = low_reg(a, reg), *is_on = low_number(a, FT_BOOL, 1);
    if (lanes.mask) {
      LowExpr *flags = let_value(t, "flags", low_cast(a, FT_I32, lanes.mask));
      is_on = low_binary(a, FT_OP_NE, low_extract(a, flags, lane), low_number(a, FT_I32, 0));
    }
    LowStmtList outer = open_list(t);
    action(t, lane, data);
    LowStmtList step = close_list(t, (LowStmtList){0});
    put_if(t, is_on, step, (LowStmtList){0});
    LowStmtList body = close_list(t, outer);
    put_stmt(t, (struct LowStmt){LOW_FOR, reg, .args = LOWS(low_int(a, 0), low_int(a, lanes.width)),
                                 .body = body, .count = 1});
  }
  t->lanes = lanes;
}
