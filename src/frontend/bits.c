// Values as bits: memory that is read as another type, bit-fields, and members of packed structs.
#include "frontend/translator.h"
#include "support/number.h"

static Type unsigned_of(int64_t size) {
  return size == 1 ? FT_U8 : size == 2 ? FT_U16 : size <= 4 ? FT_U32 : FT_U64;
}

// A __bf16 is the upper half of a float.
static Expr *as_bits(Arena *a, Expr *x) {
  if (x->type == FT_BF16)
    return expr_cast(
        a, FT_U16,
        expr_binary(a, FT_OP_SHR, as_bits(a, expr_cast(a, FT_F32, x)), expr_number(a, FT_U32, 16)));
  return type_is_float(x->type) ? expr_fold(a, FT_OP_TO_BITS, EXPRS(x))
                                : expr_cast(a, unsigned_of((int64_t)ft_type_size(x->type)), x);
}

// The low bits of an integer, as a value of the type.
static Expr *from_bits(Arena *a, Type type, Expr *bits) {
  bits = expr_cast(a, unsigned_of((int64_t)ft_type_size(type)), bits);
  if (type == FT_BF16)
    return expr_cast(a, type,
                     from_bits(a, FT_F32,
                               expr_binary(a, FT_OP_SHL, expr_cast(a, FT_U32, bits),
                                           expr_number(a, FT_U32, 16))));
  return type_is_float(type) ? expr_fold(a, FT_OP_FROM_BITS, EXPRS(bits))
                             : expr_cast(a, type, bits);
}

Expr *reinterpret(Translator *t, Type type, Expr *x) {
  Arena *a = t->arena;
  if (type_is_integer(type) && type_is_integer(x->type))
    return expr_cast(a, type, x);
  return x->type == type ? x : from_bits(a, type, as_bits(a, x));
}

static Expr *shifted(Arena *a, Op op, Expr *x, int64_t count) {
  return count ? expr_fold(a, op, EXPRS(x, expr_number(a, x->type, (double)count))) : x;
}

static Ref element_at(Translator *t, Node *where, Ref first, int64_t position) {
  return ref_offset(t, where, first, expr_int(t->arena, position));
}

// `size` bytes, from `offset` bytes past the element `first` on. They lie within one element, or
// start and end with elements. Every target is little-endian.
static Expr *load_bytes(Translator *t, Node *where, Ref first, int64_t offset, int64_t size) {
  Arena *a = t->arena;
  int64_t unit = ref_type(first)->size;
  Type type = unsigned_of(max64(max64(size, unit), 4));
  Expr *all = NULL;
  for (int64_t done = 0; done < size; done += unit) {
    Expr *part =
        as_bits(a, ref_load(t, where, element_at(t, where, first, (offset + done) / unit)));
    part = shifted(a, FT_OP_SHR, expr_cast(a, type, part), 8 * (offset % unit));
    part = shifted(a, FT_OP_SHL, part, 8 * done);
    all = all ? expr_binary(a, FT_OP_BIT_OR, all, part) : part;
  }
  return all;
}

Ref ref_as_bytes(Translator *t, Node *where, Ref ref) {
  return ref_at(t, ref_address(t, where, ref), scalar_ctype(t, FT_U8), (ExprList){0});
}

void copy_bytes(Translator *t, Node *where, Tag *tag, Ref to, Ref from, int64_t size) {
  CType *type = ref_type(to);
  ExprList values = {0};
  for (int64_t done = 0; done < size; done += type->size) {
    Expr *value = from_bits(t->arena, type->scalar, load_bytes(t, where, from, done, type->size));
    PUSH(t->scratch, values, size > type->size ? emit_snapshot(t, "copied", value) : value);
  }
  for (int i = 0; i < values.count; i++)
    ref_store(t, where, i ? helper_tag(t) : tag, element_at(t, where, to, i), values.at[i]);
}

// Where the cell's bits lie, counting from its address.
static Interval bits_of(Ref cell) {
  return cell.bit_field
             ? (Interval){cell.bit_field->bit, cell.bit_field->bit + cell.bit_field->width}
             : (Interval){0, 8 * ref_type(cell)->size};
}

static Ref bytes_of(Translator *t, Node *where, Ref cell) {
  if (bits_of(cell).high > 64)
    refuse_node(t, where, "this bit-field spans more than 8 bytes; do not pack its struct");
  return ref_as_bytes(t, where, cell);
}

Expr *load_scattered(Translator *t, Node *where, Ref cell, Type type) {
  Arena *a = t->arena;
  Interval bits = bits_of(cell);
  Expr *all = load_bytes(t, where, bytes_of(t, where, cell), 0, ceil_div(bits.high, 8));
  if (!cell.bit_field)
    return from_bits(a, type, all);
  all = shifted(a, FT_OP_SHL, expr_cast(a, FT_U64, all), 64 - bits.high);
  all = expr_cast(a, type_is_signed(type) ? FT_I64 : FT_U64, all);
  return expr_cast(a, type, shifted(a, FT_OP_SHR, all, 64 - (bits.high - bits.low)));
}

void store_scattered(Translator *t, Node *where, Tag *tag, Ref cell, Expr *value) {
  Arena *a = t->arena;
  Interval bits = bits_of(cell);
  Ref bytes = ref_stabilize(t, "field", bytes_of(t, where, cell));
  value = shifted(a, FT_OP_SHL, expr_cast(a, FT_U64, as_bits(a, value)), bits.low);
  value = emit_snapshot(t, "bits", value);
  uint64_t mask = ~UINT64_C(0) >> (64 - (bits.high - bits.low)) << bits.low;
  for (int64_t i = 0; 8 * i < bits.high; i++) {
    Ref byte = element_at(t, where, bytes, i);
    Expr *part = shifted(a, FT_OP_SHR, value, 8 * i);
    Expr *own = expr_const(a, FT_U64, (Value){.u = mask >> 8 * i & 0xff});
    if (!expr_is(own, 0xff)) {
      Expr *old = expr_cast(a, FT_U64, ref_load(t, where, byte));
      Expr *changed = expr_binary(a, FT_OP_BIT_AND, expr_binary(a, FT_OP_BIT_XOR, old, part), own);
      part = expr_binary(a, FT_OP_BIT_XOR, old, changed);
    }
    ref_store(t, where, i ? helper_tag(t) : tag, byte, part);
  }
}
