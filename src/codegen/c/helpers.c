// Writes the inline functions of emitted C, from the templates of helpers.def.
#include "codegen/c/c.h"
#include "codegen/vector_math.h"

#include <string.h>

// WORDS are vectors of 32- or 64-bit lanes.
typedef enum { ANY, SCALAR, VECTOR, FLOATS, WORDS } TypeClass;

typedef const struct {
  const char *name;
  TypeClass types;
  const char *head, *feature, *body;
} Template;

static Template templates[] = {
#define HELPER(name, types, head, body) {name, types, head, NULL, body},
#define FAST(name, types, feature, body) {name, types, NULL, feature, body},
#include "codegen/c/helpers.def"
};

// What a template is filled in with.
typedef struct {
  CWriter *writer;
  const char *name;
  LowType type, offsets;
  const char *if_fast; // the preprocessor's condition for the fast body, if it calls libmvec
} Instance;

static int bytes_of(LowType type) {
  return type.lanes * (int)ft_type_size(type.scalar);
}

static bool class_has(TypeClass types, LowType type) {
  switch (types) {
  case SCALAR: return type.lanes == 1;
  case VECTOR: return type.lanes > 1;
  case FLOATS: return type.lanes > 1 && type_is_float(type.scalar);
  case WORDS: return type.lanes > 1 && ft_type_size(type.scalar) >= 4;
  default: return true;
  }
}

// Intrinsics work on whole registers, and only those of AVX-512 on the widest.
static bool feature_serves(Target *target, const char *feature, LowType type) {
  if (bytes_of(type) < 16 || bytes_of(type) > target->vector_bytes)
    return false;
  if (target->arch != FT_ARCH_X86_64)
    return strcmp(feature, "neon") == 0;
  return strcmp(feature, "sse2") == 0 || target_has(target, feature);
}

static Template *find_template(CWriter *w, const char *name, LowType type, bool fast) {
  for (Template *t = templates; t < templates + COUNT_OF(templates); t++)
    if (strcmp(t->name, name) == 0 && class_has(t->types, type) &&
        (fast ? t->feature && feature_serves(w->target, t->feature, type) : !t->feature))
      return t;
  return NULL;
}

static const char *unsigned_type(CWriter *w, LowType type) {
  size_t size = ft_type_size(type.scalar);
  size_t bytes = size < 4 && type.lanes == 1 ? 4 : size;
  return c_type(w, (LowType){type_of_size(FT_KIND_UNSIGNED, bytes), type.lanes});
}

static const char *every_lane(Arena *a, int lanes) {
  Text t = {a};
  for (int i = 0; i < lanes; i++)
    text_add(&t, i ? ", x" : "x");
  return text_string(&t);
}

static const char *placeholder(Instance in, char letter) {
  CWriter *w = in.writer;
  Arena *a = w->arena;
  int lane_bits = 8 * (int)ft_type_size(in.type.scalar), bits = lane_bits * in.type.lanes;
  switch (letter) {
  case '$': return "$";
  case '@': return in.name;
  case '*': return every_lane(a, in.type.lanes);
  case 'V': return c_type(w, in.type);
  case 'S': return c_type(w, (LowType){in.type.scalar, 1});
  case 'I': return c_type(w, c_bits(w, in.type));
  case 'U': return unsigned_type(w, in.type);
  case 'O': return c_type(w, in.offsets);
  case 'N': return format(a, "%d", in.type.lanes);
  case 'B': return format(a, "%d", lane_bits - 1);
  case 'F': return type_suffix(in.type.scalar);
  case 'X': return bits == 128 ? "_mm" : format(a, "_mm%d", bits);
  case 'R': return format(a, "__m%di", bits);
  case 'H': return format(a, "__m%di", 8 * bytes_of(in.offsets));
  case 'G': return format(a, "__m%d%s", bits, lane_bits == 64 ? "d" : "");
  case 'W': return format(a, "%d", bits);
  case 'E': return format(a, "epi%d", lane_bits);
  case 'P':
    if (w->target->arch == FT_ARCH_AARCH64)
      return format(a, "f%d", lane_bits);
    return lane_bits == 64 ? "pd" : "ps";
  default: fail(arena_context(a), FT_INTERNAL, "no placeholder $%c", letter);
  }
}

// Lines are indented, except for those of the preprocessor.
static const char *expand(Instance in, const char *template, const char *indent) {
  Text t = {in.writer->arena};
  for (const char *at = template; *at; at++) {
    if ((at == template || at[-1] == '\n') && *at != '#')
      text_add(&t, indent);
    if (*at != '$') {
      text_add_bytes(&t, at, 1);
    } else if (*++at == '(') {
      const char *other = arena_substring(t.arena, at + 1, strcspn(at + 1, ")"));
      text_add(&t, c_helper(in.writer, other, in.type));
      at += strlen(other) + 1;
    } else {
      text_add(&t, placeholder(in, *at));
    }
  }
  return text_string(&t);
}

// Names the instance, and says whether it is yet to be written.
static bool is_new(Instance *in, const char *name) {
  CWriter *w = in->writer;
  in->type = c_storage(w, in->type);
  in->name = format(w->arena, "ft_%s_%s", name, c_type_suffix(w, in->type));
  if (in->offsets.lanes)
    in->name = format(w->arena, "%s_%s", in->name, c_type_suffix(w, in->offsets));
  if (map_get_string(&w->written, in->name))
    return false;
  map_put_string(w->arena, &w->written, in->name, in->name);
  return true;
}

// `fast` may be null.
static void write_helper(Instance in, const char *head, const char *fast, const char *portable) {
  CWriter *w = in.writer;
  const char *body = expand(in, portable, "  ");
  if (fast) {
    body = format(w->arena, "#if %s\n%s\n#else\n%s\n#endif", in.if_fast ? in.if_fast : "FT_NATIVE",
                  expand(in, fast, "  "), body);
    w->uses_intrinsics |= !in.if_fast;
  }
  head = expand(in, head, "");
  text_printf(&w->helpers, "FT_INLINE %s {\n%s\n}\n\n", head, body);
}

static const char *instantiate(Instance in, const char *name) {
  if (!is_new(&in, name))
    return in.name;
  Template *portable = find_template(in.writer, name, in.type, false);
  Template *fast = find_template(in.writer, name, in.type, true);
  if (!portable)
    fail(arena_context(in.writer->arena), FT_INTERNAL, "no C for %s", in.name);
  write_helper(in, portable->head, fast ? fast->body : NULL, portable->body);
  return in.name;
}

const char *c_helper(CWriter *w, const char *name, LowType type) {
  return instantiate((Instance){w, .type = type}, name);
}

const char *c_indexed_helper(CWriter *w, const char *name, LowType type, LowType offsets) {
  return instantiate((Instance){w, .type = type, .offsets = offsets}, name);
}

// GCC converts well only between neighbouring sizes, and between floats and 32-bit integers.
static Type next_step(Type from, Type to) {
  size_t from_size = ft_type_size(from), to_size = ft_type_size(to);
  if (type_is_float(from))
    return type_is_float(to) || to_size >= 4 ? to : FT_I32;
  size_t goal = type_is_float(to) && from_size < 4 ? 4 : to_size;
  if (type_is_float(to) ? from_size >= 4 : goal <= 2 * from_size && from_size <= 2 * goal)
    return to;
  return type_of_size(ft_type_kind(from), goal > from_size ? 2 * from_size : from_size / 2);
}

const char *c_convert_helper(CWriter *w, LowType to, LowType from) {
  Instance in = {w, .type = to, .offsets = c_storage(w, from)};
  if (!is_new(&in, "convert"))
    return in.name;
  const char *value = "x";
  for (LowType step = in.offsets; step.scalar != in.type.scalar;) {
    step.scalar = next_step(step.scalar, in.type.scalar);
    value = format(w->arena, "__builtin_convertvector(%s, %s)", value, c_type(w, step));
  }
  write_helper(in, "$V $@($O x)", NULL, format(w->arena, "return %s;", value));
  return in.name;
}

// The instructions work on whole registers, of which the operand and the result may fill a part.
const char *c_half_helper(CWriter *w, LowType to) {
  bool widens = to.scalar == FT_F32;
  Instance in = {w, .type = {FT_F32, to.lanes}, .offsets = {FT_U16, to.lanes}};
  const char *name = widens ? "from_f16" : "to_f16";
  if (!is_new(&in, name))
    return in.name;
  Instance whole = {w, .type = {FT_F32, to.lanes < 4 ? 4 : to.lanes}};
  whole.offsets =
      (LowType){FT_U16, w->target->arch == FT_ARCH_X86_64 && to.lanes < 8 ? 8 : whole.type.lanes};
  Template *portable = find_template(w, name, in.type, false);
  Template *fast = find_template(w, name, whole.type, true);
  write_helper(in, portable->head, fast ? expand(whole, fast->body, "") : NULL, portable->body);
  return in.name;
}

// The names of the operands, each between two strings, divided by commas.
static const char *each_operand(Arena *a, LowExpr *e, const char *before, const char *after) {
  StringList parts = {0};
  for (int i = 0; i < e->args.count; i++)
    PUSH(a, parts, format(a, "%s%c%s", before, "xyz"[i], after));
  return join(a, parts, ", ");
}

// Clang passes a vector in a register only if the whole file is compiled for that register.
static const char *if_libmvec(Arena *a, int bytes) {
  if (bytes == 16)
    return "FT_NATIVE";
  return format(a, "FT_NATIVE && (!defined(__clang__) || defined(%s))",
                bytes == 64 ? "__AVX512F__" : "__AVX__");
}

// A scalar, or a vector that is shorter than libmvec's, is repeated to fill one.
static const char *call_libmvec(CWriter *w, LowExpr *e, VectorMath plan) {
  Arena *a = w->arena;
  const char *full = c_type(w, (LowType){e->type.scalar, plan.library_lanes});
  if (!map_get_string(&w->written, plan.library))
    text_printf(&w->helpers, "#if FT_NATIVE\nFT_TARGET __attribute__((const)) %s %s(%s);\n#endif\n",
                full, plan.library, each_operand(a, e, format(a, "%s ", full), ""));
  map_put_string(a, &w->written, plan.library, plan.library);
  if (plan.library_lanes == e->type.lanes)
    return format(a, "return %s(%s);", plan.library, each_operand(a, e, "", ""));
  Text t = {a};
  for (int i = 0; i < e->args.count; i++) {
    StringList lanes = {0};
    for (int lane = 0; lane < plan.library_lanes; lane++)
      PUSH(a, lanes,
           format(a, e->type.lanes > 1 ? "%c[%d]" : "%c", "xyz"[i], lane % e->type.lanes));
    text_printf(&t, "%s %cs = {%s};\n", full, "xyz"[i], join(a, lanes, ", "));
  }
  text_printf(&t, "xs = %s(%s);\nreturn $(load)(&xs);", plan.library, each_operand(a, e, "", "s"));
  return text_string(&t);
}

static const char *call_libm(Arena *a, LowExpr *e) {
  const char *name = libm_name(a, e->op, e->type.scalar);
  if (e->type.lanes == 1)
    return format(a, "return __builtin_%s(%s);", name, each_operand(a, e, "", ""));
  return format(a, "for (int i = 0; i < $N; i++)\n  x[i] = __builtin_%s(%s);\nreturn x;", name,
                each_operand(a, e, "", "[i]"));
}

static const char *write_routine(CWriter *w, LowFunc *routine, LowType type) {
  Instance in = {w, .type = type};
  if (is_new(&in, routine->name)) {
    const char *head = format(w->arena, "FT_INLINE %s", c_type(w, type));
    const char *definition = c_function(w, routine, head, in.name);
    text_add(&w->helpers, definition);
  }
  return in.name;
}

const char *c_math_helper(CWriter *w, LowExpr *e) {
  Arena *a = w->arena;
  VectorMath plan = vector_math(a, &w->routines, e, w->target, w->lowered);
  if (plan.routine)
    return write_routine(w, plan.routine, e->type);
  Instance in = {w, .type = e->type};
  if (!is_new(&in, ft_op_name(e->op)))
    return in.name;
  if (plan.library)
    in.if_fast = if_libmvec(a, bytes_of((LowType){e->type.scalar, plan.library_lanes}));
  Template *intrinsic = find_template(w, ft_op_name(e->op), e->type, true);
  const char *fast = plan.library ? call_libmvec(w, e, plan) : intrinsic ? intrinsic->body : NULL;
  write_helper(in, format(a, "$V $@(%s)", each_operand(a, e, "$V ", "")), fast, call_libm(a, e));
  return in.name;
}
