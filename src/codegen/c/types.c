// Types and names in emitted C.
#include "codegen/c/c.h"
#include "support/number.h"

#include <ctype.h>
#include <string.h>

static int *mask_bytes_for(CWriter *w, int lanes) {
  return &w->mask_bytes[__builtin_ctz(lanes)];
}

static void note_access(CWriter *w, LowType type) {
  int *bytes = mask_bytes_for(w, type.lanes);
  *bytes = (int)max64(*bytes, (int64_t)ft_type_size(type.scalar));
}

static void note_expr(CWriter *w, LowExpr *e) {
  if (e->kind == LOW_LOAD || e->kind == LOW_GATHER)
    note_access(w, e->type);
  EACH (arg, e->args)
    note_expr(w, arg);
}

static void note_stmts(CWriter *w, LowStmtList list) {
  EACH (s, list) {
    if (s->kind == LOW_STORE || s->kind == LOW_SCATTER)
      note_access(w, s->value->type);
    if (s->value)
      note_expr(w, s->value);
    note_stmts(w, s->body);
    note_stmts(w, s->orelse);
  }
}

void c_choose_masks(CWriter *w) {
  memset(w->mask_bytes, 0, sizeof w->mask_bytes);
  EACH (f, w->lowered->funcs)
    note_stmts(w, f->body);
  for (int i = 0; i < COUNT_OF(w->mask_bytes); i++)
    if (!w->mask_bytes[i])
      w->mask_bytes[i] = (int)max64(1, min64(4, w->target->vector_bytes >> i));
}

LowType c_storage(const CWriter *w, LowType type) {
  if (type_is_half(type.scalar))
    type.scalar = FT_U16;
  if (type.scalar == FT_BOOL && type.lanes > 1)
    type.scalar = type_of_size(FT_KIND_SIGNED, w->mask_bytes[__builtin_ctz(type.lanes)]);
  return type;
}

LowType c_bits(const CWriter *w, LowType type) {
  return (LowType){type_of_size(FT_KIND_SIGNED, ft_type_size(c_storage(w, type).scalar)),
                   type.lanes};
}

const char *c_type_suffix(CWriter *w, LowType type) {
  type = c_storage(w, type);
  if (type.scalar == FT_BOOL || type.scalar == FT_POINTER)
    return type.scalar == FT_BOOL ? "bool" : "pointer";
  const char *letter = type_is_float(type.scalar) ? "f" : type_is_signed(type.scalar) ? "i" : "u";
  const char *scalar = format(w->arena, "%s%zu", letter, 8 * ft_type_size(type.scalar));
  return type.lanes > 1 ? format(w->arena, "%sx%d", scalar, type.lanes) : scalar;
}

// The caller's memory has the type itself, so the bits must be allowed to alias it.
static const char *half_bits_type(CWriter *w) {
  if (!map_get_string(&w->written, "ft_half"))
    text_add(&w->types, "typedef uint16_t __attribute__((may_alias)) ft_half;\n");
  map_put_string(w->arena, &w->written, "ft_half", w);
  return "ft_half";
}

const char *c_type(CWriter *w, LowType type) {
  if (type.lanes <= 1 && type_is_half(type.scalar))
    return half_bits_type(w);
  if (type.lanes <= 1)
    return type.scalar == FT_POINTER ? "void *" : ft_type_name(type.scalar);
  type = c_storage(w, type);
  const char *name = format(w->arena, "ft_%s", c_type_suffix(w, type));
  if (!map_get_string(&w->written, name)) {
    map_put_string(w->arena, &w->written, name, name);
    text_printf(&w->types, "typedef %s %s __attribute__((vector_size(%zu)));\n",
                ft_type_name(type.scalar), name, type.lanes * ft_type_size(type.scalar));
  }
  return name;
}

const char *c_pointer_type(CWriter *w, Type element, bool is_const) {
  if (element == FT_POINTER)
    return is_const ? "void *const *" : "void **";
  return format(w->arena, "%s%s *", is_const ? "const " : "",
                c_type(w, (LowType){element == FT_BOOL ? FT_U8 : element, 1}));
}

const char *c_declaration(CWriter *w, Reg *reg) {
  const char *name = map_get(&w->names, reg);
  if (reg->type.scalar != FT_POINTER)
    return format(w->arena, "%s %s", c_type(w, reg->type), name);
  return format(w->arena, "%s%s%s", c_pointer_type(w, reg->element, reg->is_const),
                reg->is_restrict ? "restrict " : "", name);
}

// Keywords, and what the file's headers or the compiler define as macros or types.
static bool is_reserved(const char *name) {
  static const char words[] =
      " alignas alignof asm auto bool break case char const constexpr continue default do double "
      "else enum extern false float for goto if inline int long nullptr register restrict return "
      "short signed sizeof static static_assert struct switch thread_local true typedef typeof "
      "typeof_unqual union unsigned void volatile while linux unix NULL free malloc ";
  size_t length = strlen(name);
  for (const char *at = words; (at = strstr(at, name)); at++)
    if (at[-1] == ' ' && at[length] == ' ')
      return true;
  return length > 2 && strcmp(name + length - 2, "_t") == 0;
}

static const char *take_name(CWriter *w, const char *wish) {
  char *stem = arena_string(w->arena, wish);
  for (char *at = stem; *at; at++)
    if (!isalnum((unsigned char)*at))
      *at = '_';
  bool is_ours = strncmp(stem, "ft_", 3) == 0 || strncmp(stem, "FT_", 3) == 0;
  const char *base =
      is_ours || !isalpha((unsigned char)*stem) ? format(w->arena, "v%s", stem) : stem;
  // The search goes on from where the last one for this stem ended, while that name is in scope.
  const char *counter = format(w->arena, "%s#", base);
  intptr_t number = (intptr_t)map_get_string(&w->taken, counter);
  if (!map_get_string(&w->taken, format(w->arena, "%s_%d", base, (int)number)))
    number = 1;
  const char *name = base;
  while (is_reserved(name) || map_get_string(&w->taken, name))
    name = format(w->arena, "%s_%d", base, (int)++number);
  map_put_string(w->arena, &w->taken, counter, (void *)number);
  map_put_string(w->arena, &w->taken, name, name);
  return name;
}

const char *c_declare(CWriter *w, Reg *reg) {
  const char *name = take_name(w, reg->name);
  map_put(w->arena, &w->names, reg, name);
  PUSH(w->arena, w->scope, name);
  return name;
}

const char *c_global_name(CWriter *w, const char *wish) {
  return take_name(w, wish);
}
