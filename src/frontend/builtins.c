// The functions that the front end knows by name: those of <math.h> and <ft/language.h>, and some
// of the C library's and the compiler's.
#include "ast/walk.h"
#include "frontend/translator.h"

#include <string.h>

typedef struct {
  const char *name;
  Builtin builtin;
  Op op;
} Known;

// Besides the functions that operators.def spells.
static const Known known[] = {
    {"abs", BUILTIN_OPERATOR, FT_OP_ABS},
    {"labs", BUILTIN_OPERATOR, FT_OP_ABS},
    {"llabs", BUILTIN_OPERATOR, FT_OP_ABS},
    {"fabs", BUILTIN_OPERATOR, FT_OP_ABS},
    {"nearbyint", BUILTIN_OPERATOR, FT_OP_RINT},
    {"lrint", BUILTIN_OPERATOR, FT_OP_RINT},
    {"llrint", BUILTIN_OPERATOR, FT_OP_RINT},
    {"lround", BUILTIN_OPERATOR, FT_OP_ROUND},
    {"llround", BUILTIN_OPERATOR, FT_OP_ROUND},
    {"isinf_sign", BUILTIN_INFINITE_SIGN},
    {"ft_square", BUILTIN_SQUARE},
    {"ft_sigmoid", BUILTIN_SIGMOID},
    {"popcount", BUILTIN_POPCOUNT},
    {"popcountl", BUILTIN_POPCOUNT},
    {"popcountll", BUILTIN_POPCOUNT},
    {"clz", BUILTIN_LEADING_ZEROS},
    {"clzl", BUILTIN_LEADING_ZEROS},
    {"clzll", BUILTIN_LEADING_ZEROS},
    {"ctz", BUILTIN_TRAILING_ZEROS},
    {"ctzl", BUILTIN_TRAILING_ZEROS},
    {"ctzll", BUILTIN_TRAILING_ZEROS},
    {"bswap16", BUILTIN_SWAP_BYTES},
    {"bswap32", BUILTIN_SWAP_BYTES},
    {"bswap64", BUILTIN_SWAP_BYTES},
    {"cabs", BUILTIN_OF_COMPLEX, FT_OP_HYPOT},
    {"carg", BUILTIN_OF_COMPLEX, FT_OP_ATAN2},
    {"expect", BUILTIN_IDENTITY},
    {"assume_aligned", BUILTIN_IDENTITY},
    {"ft_from_bf16", BUILTIN_IDENTITY}, // their types convert
    {"ft_to_bf16", BUILTIN_IDENTITY},
    {"ft_assert_true_", BUILTIN_ASSERT},
    {"ft_assume_true_", BUILTIN_ASSUME},
    {"assume", BUILTIN_ASSUME},
    {"ft_no_deps_on_", BUILTIN_NO_DEPS},
    {"abort", BUILTIN_ABORT},
    {"trap", BUILTIN_ABORT},
    {"unreachable", BUILTIN_UNREACHABLE},
    {"prefetch", BUILTIN_PREFETCH},
    {"memset", BUILTIN_MEMSET},
    {"memcpy", BUILTIN_MEMCPY},
    {"memmove", BUILTIN_MEMMOVE},
    {"malloc", BUILTIN_MALLOC},
    {"alloca", BUILTIN_MALLOC},
    {"calloc", BUILTIN_CALLOC},
    {"aligned_alloc", BUILTIN_ALIGNED_ALLOC},
    {"free", BUILTIN_FREE},
};

// Words that are ordinary names unless `__builtin_` comes before them.
static bool needs_prefix(const Known *entry) {
  if (!strncmp(entry->name, "ft_", strlen("ft_")))
    return false;
  return entry->builtin == BUILTIN_IDENTITY || entry->builtin == BUILTIN_UNREACHABLE ||
         entry->builtin == BUILTIN_PREFETCH ||
         (entry->builtin >= BUILTIN_POPCOUNT && entry->builtin <= BUILTIN_SWAP_BYTES) ||
         !strcmp(entry->name, "assume") || !strcmp(entry->name, "trap");
}

static bool skip_prefix(const char **name, const char *prefix) {
  bool has_prefix = !strncmp(*name, prefix, strlen(prefix));
  *name += has_prefix ? strlen(prefix) : 0;
  return has_prefix;
}

// Whether `name` is that function, for some type: `expf`, or <ft/language.h>'s `ft_min_ul_`.
static bool is_form_of(const char *name, const char *function) {
  static const char *const suffixes[] = {"_i_", "_u_", "_l_", "_ul_", "_f_", "_d_"};
  if (!skip_prefix(&name, function))
    return false;
  if (strncmp(function, "ft_", strlen("ft_")) != 0)
    return !*name || !strcmp(name, "f");
  for (int i = 0; i < COUNT_OF(suffixes); i++)
    if (!strcmp(name, suffixes[i]))
      return true;
  return !*name;
}

// Only functions of floats have a form that ends in `f`. A `memcpyf` is the user's own.
static bool names_entry(const char *name, const Known *entry) {
  bool has_forms = entry->op ? entry->op != FT_OP_ABS || !strcmp(entry->name, "fabs")
                             : !strncmp(entry->name, "ft_", strlen("ft_"));
  return has_forms ? is_form_of(name, entry->name) : !strcmp(name, entry->name);
}

void classify_builtin(Function *f) {
  const char *name = f->symbol;
  bool has_prefix = skip_prefix(&name, "__builtin_") || skip_prefix(&name, "__tg_");
  for (int i = 0; i < COUNT_OF(known); i++) {
    if (names_entry(name, &known[i]) && (has_prefix || !needs_prefix(&known[i]))) {
      f->builtin = known[i].builtin;
      f->op = known[i].op;
      return;
    }
  }
  for (Op op = FT_OP_NONE + 1; ft_op_name(op); op++) {
    if (*op_info(op)->spelling && is_form_of(name, op_info(op)->spelling)) {
      f->builtin = BUILTIN_OPERATOR;
      f->op = op;
      return;
    }
  }
}

bool may_set_errno(const Function *f) {
  static const char *const never[] = {"fmin",  "fmax",  "fabs", "copysign",  "floor", "ceil",
                                      "trunc", "round", "rint", "nearbyint", "fma"};
  const char *name = f->name;
  skip_prefix(&name, "__builtin_");
  for (int i = 0; i < COUNT_OF(never); i++)
    if (is_form_of(name, never[i]))
      return false;
  OpClass op_class = op_info(f->op)->op_class;
  return f->builtin == BUILTIN_OPERATOR && strncmp(name, "ft_", strlen("ft_")) != 0 &&
         (op_class == CLASS_MATH || op_class == CLASS_EXACT_MATH);
}

static int arity(Function *f) {
  switch (f->builtin) {
  case BUILTIN_OPERATOR: return op_info(f->op)->arity;
  case BUILTIN_ABORT:
  case BUILTIN_UNREACHABLE: return 0;
  case BUILTIN_CALLOC:
  case BUILTIN_ALIGNED_ALLOC: return 2;
  case BUILTIN_MEMSET:
  case BUILTIN_MEMCPY:
  case BUILTIN_MEMMOVE: return 3;
  default: return 1;
  }
}

static Expr *translate_operator(Translator *t, Node *node) {
  ExprList args = {0};
  Op op = node->function->op;
  EACH (argument, SLICE(node->parts, 0, op_info(op)->arity)) {
    Expr *e = translate_value(t, argument);
    if (!op_accepts(op, e->type) || (args.count && e->type != args.at[0]->type))
      refuse_node(t, node, "`%s` is declared with unusual types; include its standard header",
                  node->function->name);
    bool may_change = argument->has_effects && argument != LAST(node->parts);
    PUSH(t->scratch, args, may_change ? stabilize(t, "operand", e) : e);
  }
  return expr_fold(t->arena, op, args);
}

// For a function that uses its argument twice. Nested, those would double the tree each time.
static Expr *shared_argument(Translator *t, Node *node) {
  Expr *x = translate_value(t, node->parts.at[0]);
  return x->depth > 6 ? emit_snapshot(t, "operand", x) : x;
}

static Expr *translate_formula(Translator *t, Node *node) {
  Arena *a = t->arena;
  if (node->function->builtin == BUILTIN_SIGMOID) {
    Expr *x = translate_value(t, node->parts.at[0]), *one = expr_number(a, x->type, 1);
    Expr *power = expr_unary(a, FT_OP_EXP, expr_unary(a, FT_OP_NEG, x));
    return expr_binary(a, FT_OP_DIV, one, expr_binary(a, FT_OP_ADD, one, power));
  }
  Expr *x = shared_argument(t, node);
  if (node->function->builtin == BUILTIN_SQUARE)
    return expr_mul(a, x, x);
  Expr *sign = expr_select(a, expr_unary(a, FT_OP_SIGNBIT, x), expr_number(a, FT_I32, -1),
                           expr_number(a, FT_I32, 1));
  return expr_select(a, expr_unary(a, FT_OP_ISINF, x), sign, expr_number(a, FT_I32, 0));
}

// Neighbouring fields of bits are added in place, until a product can sum the bytes.
static Expr *count_bits(Translator *t, Expr *x) {
  Arena *a = t->arena;
  Type type = x->type;
  uint64_t ones = type_highest(type).u;
  for (int width = 1; width < 8; width *= 2) {
    x = emit_snapshot(t, "bits", x);
    Expr *mask = expr_const(a, type, (Value){.u = ones / ((1U << width) + 1)});
    Expr *upper = expr_binary(a, FT_OP_SHR, x, expr_number(a, type, width));
    x = expr_binary(a, FT_OP_ADD, expr_binary(a, FT_OP_BIT_AND, x, mask),
                    expr_binary(a, FT_OP_BIT_AND, upper, mask));
  }
  x = expr_binary(a, FT_OP_MUL, x, expr_const(a, type, (Value){.u = ones / 255}));
  Expr *top = expr_number(a, type, 8 * ((int)ft_type_size(type) - 1));
  return expr_cast(a, FT_I32, expr_binary(a, FT_OP_SHR, x, top));
}

// The zeros become the only ones, and are counted.
static Expr *count_zeros(Translator *t, Expr *x, bool leading) {
  Arena *a = t->arena;
  x = emit_snapshot(t, "bits", x);
  for (size_t width = 1; leading && width < 8 * ft_type_size(x->type); width *= 2)
    x = emit_snapshot(
        t, "bits",
        expr_binary(a, FT_OP_BIT_OR, x,
                    expr_binary(a, FT_OP_SHR, x, expr_number(a, x->type, (double)width))));
  Expr *zeros = expr_unary(a, FT_OP_BIT_NOT, x);
  return count_bits(t, leading ? zeros
                               : expr_binary(a, FT_OP_BIT_AND, zeros,
                                             expr_sub(a, x, expr_number(a, x->type, 1))));
}

static Expr *swap_bytes(Translator *t, Expr *x) {
  Arena *a = t->arena;
  int last = 8 * ((int)ft_type_size(x->type) - 1);
  Type type = x->type == FT_U64 ? FT_U64 : FT_U32;
  x = emit_snapshot(t, "bits", expr_cast(a, type, x));
  Expr *swapped = NULL;
  for (int bit = 0; bit <= last; bit += 8) {
    Expr *byte =
        expr_binary(a, FT_OP_BIT_AND, expr_binary(a, FT_OP_SHR, x, expr_number(a, type, bit)),
                    expr_number(a, type, 0xff));
    byte = expr_binary(a, FT_OP_SHL, byte, expr_number(a, type, last - bit));
    swapped = swapped ? expr_binary(a, FT_OP_BIT_OR, swapped, byte) : byte;
  }
  return swapped;
}

// Under a condition or in a loop, a false assertion is just a way to fail.
static bool always_fails(Translator *t, Expr *cond) {
  return t->open_lists.count == 1 && facts_decide(t->scratch, facts_here(t), cond) == TRUTH_FALSE &&
         !stmts_jump_out(*t->out);
}

void emit_fact(Translator *t, Node *node, ft_stmt_kind kind, Expr *cond) {
  if (kind == FT_STMT_ASSERT && always_fails(t, cond))
    fail_at(t->unit->ctx, FT_INVALID, cursor_place(t->unit, node->cursor),
            "this assertion fails in every call");
  emit_fields(t, (struct ft_stmt){kind, node_tag(t, node), .cond = cond});
  assume_here(t, cond);
}

static void note_promise(Translator *t, Node *node) {
  Object *object = translate_pointer(t, node->parts.at[0]).object;
  Frame *frame = t->frame;
  frame->promise = node;
  if (object)
    PUSH(t->scratch, *(frame->loop ? &frame->loop->promised : &frame->promised), object);
}

static bool is_all_allocated(Object *object) {
  EACH (row, object->rows)
    if (!row.object->is_heap)
      return false;
  return object->is_heap || object->rows.count;
}

// What the kernel allocated as a local ends with its block.
static void translate_free(Translator *t, Node *node) {
  OperandList operands = translate_arguments(t, node);
  Object *object = operands.at[0].ref.object;
  if (object)
    object->freed_in = LAST(t->open_lists);
  if (object && !is_all_allocated(object))
    call_by_name(t, node, operands, false);
}

// It is only a hint, which is not worth having where it would take an address.
static void translate_prefetch(Translator *t, Node *node) {
  Ref pointer = translate_pointer(t, node->parts.at[0]);
  Object *object = pointer.object;
  if (object && object->type->kind == C_SCALAR &&
      (object->kind == OBJECT_LOCAL || object->kind == OBJECT_BUFFER))
    emit_fields(t,
                (struct ft_stmt){FT_STMT_EVAL, node_tag(t, node),
                                 .value = expr_address(t, object_var(t, object), pointer.index)});
}

Operand translate_builtin(Translator *t, Node *node, bool is_used) {
  Function *f = node->function;
  if (node->parts.count < arity(f))
    refuse_node(t, node, "`%s` needs %d arguments; include its standard header", f->name, arity(f));
  Node *first = node->parts.count ? node->parts.at[0] : NULL;
  switch (f->builtin) {
  case BUILTIN_OPERATOR: return (Operand){translate_operator(t, node)};
  case BUILTIN_SQUARE:
  case BUILTIN_SIGMOID:
  case BUILTIN_INFINITE_SIGN: return (Operand){translate_formula(t, node)};
  case BUILTIN_POPCOUNT: return (Operand){count_bits(t, translate_value(t, first))};
  case BUILTIN_LEADING_ZEROS: return (Operand){count_zeros(t, translate_value(t, first), true)};
  case BUILTIN_TRAILING_ZEROS: return (Operand){count_zeros(t, translate_value(t, first), false)};
  case BUILTIN_SWAP_BYTES: return (Operand){swap_bytes(t, translate_value(t, first))};
  case BUILTIN_OF_COMPLEX: return (Operand){translate_from_complex(t, node, first)};
  case BUILTIN_IDENTITY: return translate_operand(t, first);
  case BUILTIN_ASSERT: emit_fact(t, node, FT_STMT_ASSERT, translate_condition(t, first)); break;
  case BUILTIN_ASSUME: emit_fact(t, node, FT_STMT_ASSUME, translate_condition(t, first)); break;
  case BUILTIN_ABORT: emit_fact(t, node, FT_STMT_ASSERT, expr_bool(t->arena, false)); break;
  case BUILTIN_UNREACHABLE: emit_fact(t, node, FT_STMT_ASSUME, expr_bool(t->arena, false)); break;
  case BUILTIN_NO_DEPS: note_promise(t, node); break;
  case BUILTIN_PREFETCH: translate_prefetch(t, node); break;
  case BUILTIN_FREE: translate_free(t, node); break;
  case BUILTIN_MALLOC:
  case BUILTIN_CALLOC:
  case BUILTIN_ALIGNED_ALLOC: return call_by_name(t, node, translate_arguments(t, node), is_used);
  default: return (Operand){.ref = translate_memory_call(t, node, is_used)};
  }
  return (Operand){0};
}
