// Calls of functions that the text does not define, and calls through pointers.
#include "frontend/translator.h"
#include "support/text.h"

#include <string.h>

// These have no operator, and depend on their arguments alone. Each has a form that ends in `f`.
static const char pure_functions[] = "ldexp scalbn ilogb exp10 j0 j1 y0 y1";

// Of the program's memory, these reach only what their arguments point at.
static const char confined_functions[] =
    "printf fprintf sprintf snprintf __printf_chk __fprintf_chk __sprintf_chk __snprintf_chk puts "
    "fputs putchar putc fputc fwrite fread fgetc getc fgets fflush perror malloc calloc realloc "
    "aligned_alloc posix_memalign free memset memcpy memmove memcmp memchr strlen strcmp strncmp "
    "strchr strcpy strncpy rand srand random srandom rand_r drand48 lrand48 srand48 clock time "
    "clock_gettime gettimeofday omp_get_wtime omp_get_thread_num omp_get_num_threads "
    "omp_get_max_threads omp_get_num_procs __errno_location __ctype_b_loc tolower toupper";
// Likewise, and each has a form that ends in `f`.
static const char confined_maths[] =
    "frexp modf remquo sincos cexp clog cpow csqrt csin ccos ctan csinh ccosh ctanh";

static bool is_listed(const char *list, const char *name, const char *suffix) {
  for (const char *at = list; *at; at += strspn(at, " ")) {
    size_t length = strcspn(at, " ");
    if (!strncmp(name, at, length) && (!name[length] || !strcmp(name + length, suffix)))
      return true;
    at += length;
  }
  return false;
}

void require_c_convention(Translator *t, Node *where, CXType signature) {
  if (clang_getFunctionTypeCallingConv(signature) != CXCallingConv_C)
    refuse_node(t, where, "this has a calling convention other than C's; wrap it in a function");
}

static void add_scalars(Translator *t, Node *where, Aggregate *whole, CType *type, int64_t offset) {
  if (type->kind == C_ARRAY) {
    for (int64_t i = 0; i < type->length; i++)
      add_scalars(t, where, whole, type->target, offset + i * type->target->size);
  } else if (type->kind == C_STRUCT) {
    EACH (field, type->record->fields) {
      if (!field->is_bit_field)
        add_scalars(t, where, whole, field->type, offset + field->offset);
      for (int bit = 0; field->is_bit_field && bit < field->bit + field->width; bit += 8)
        PUSH(t->arena, whole->scalars, (Scalar){FT_U8, offset + field->offset + bit / 8});
    }
  } else {
    require_supported_type(t, where, type);
    PUSH(t->arena, whole->scalars, (Scalar){type->scalar, offset});
  }
}

const Aggregate *describe_aggregate(Translator *t, Node *where, CType *type) {
  if (!type->record->name)
    refuse_node(t, where, "a struct that is passed by value needs a name; give it one");
  Aggregate *whole = MAKE(t->arena, Aggregate, type->record->name, type->size, type->alignment);
  if (type->size <= LARGEST_IN_REGISTERS)
    add_scalars(t, where, whole, type, 0);
  PUSH(t->scratch, t->named_types, type);
  return whole;
}

// Any pointer but one to numbers is declared as `void *`, which is passed in the same way.
static const char *type_text(Translator *t, Node *call, CType *type) {
  if (type->kind == C_STRUCT)
    return describe_aggregate(t, call, type)->name;
  if (!ctype_is_pointer(type)) {
    require_supported_type(t, call, type);
    return ft_type_name(type->scalar);
  }
  CType *element = ctype_element(type->target);
  const char *exact =
      element->kind == C_SCALAR && element->size == 1 ? ctype_exact_name(t->unit, element) : NULL;
  return format(t->scratch, "%s%s *", type->target->is_const ? "const " : "",
                exact ? exact
                      : ft_type_name(element->kind == C_SCALAR ? element->scalar : FT_VOID));
}

// Without a prototype, a function takes what it is given.
static const char *parameters_text(Translator *t, Node *call, CXType signature,
                                   NodeList arguments) {
  bool has_prototype = signature.kind == CXType_FunctionProto;
  StringList params = {0};
  for (int i = 0; i < (has_prototype ? clang_getNumArgTypes(signature) : arguments.count); i++)
    PUSH(t->scratch, params,
         type_text(t, call,
                   has_prototype ? ctype_of(t->unit, clang_getArgType(signature, i))
                                 : arguments.at[i]->type));
  if (has_prototype && clang_isFunctionTypeVariadic(signature))
    PUSH(t->scratch, params, "...");
  return params.count ? join(t->scratch, params, ", ") : "void";
}

static Type result_type(CType *type) {
  return type->kind == C_STRUCT ? FT_VOID : type->scalar;
}

// The symbol is null for a call through a pointer.
static Outside *describe_outside(Translator *t, Node *call, const char *symbol, CXType signature,
                                 NodeList arguments) {
  Arena *a = t->arena;
  signature = clang_getCanonicalType(signature);
  require_c_convention(t, call, signature);
  CType *result = ctype_of(t->unit, clang_getResultType(signature));
  bool has_half = type_is_half(result->scalar);
  EACH (argument, arguments)
    has_half |= type_is_half(argument->type->scalar);
  if (has_half)
    refuse_node(t, call, "an outside function cannot take or return a 16-bit float; use a float");
  const char *name = symbol ? symbol : format(a, "ft_function_%d", ++t->unit->function_types);
  OutsideSymbol known = outside_symbol(t->unit->ctx, name);
  struct Outside *callee = MAKE(
      a, struct Outside, name,
      format(a, symbol ? "%s %s(%s)" : "typedef %s (*%s)(%s)", type_text(t, call, result), name,
             parameters_text(t, call, signature, arguments)),
      result_type(result), known.registered ? known.pure : is_listed(pure_functions, name, "f"),
      .is_confined = !known.registered && (is_listed(confined_functions, name, "") ||
                                           is_listed(confined_maths, name, "f")),
      .never_returns = call->function && call->function->never_returns, .is_indirect = !symbol,
      .fixed_count = clang_getNumArgTypes(signature));
  callee->returned = result->kind == C_STRUCT ? describe_aggregate(t, call, result) : NULL;
  EACH (argument, arguments) {
    bool is_struct = argument->type->kind == C_STRUCT;
    PUSH(a, callee->by_value, is_struct ? describe_aggregate(t, call, argument->type) : NULL);
    callee->pure &= !is_struct;
  }
  callee->pure &= !callee->returned;
  return callee;
}

// As an argument. One that may be kept is passed by address.
static Expr *address_of_ref(Translator *t, Node *where, Ref pointer, bool may_be_kept) {
  Object *object = pointer.object;
  if (!object)
    return expr_const(t->arena, FT_POINTER, (Value){0});
  if (object->type->kind == C_SCALAR && object->kind != OBJECT_UNION && !is_address(pointer) &&
      is_null_only_with_its_base(pointer) && !may_be_kept && !object->buffer.table)
    return expr_address(t, object_var(t, object), pointer.index);
  return expr_address(t, memory_var(t, FT_U8), EXPRS(ref_address(t, where, pointer)));
}

// The callee may hand a pointer back, which is then an address like any other.
static bool may_return_pointers(Node *call, NodeList arguments, bool is_used) {
  EACH (argument, arguments)
    if (ctype_is_pointer(argument->type) && !ctype_is_file(argument->type->target) &&
        ctype_holds_pointers(argument->type->target))
      return true;
  return is_used && ctype_holds_pointers(call->type);
}

static Expr *pointer_argument(Translator *t, Node *argument, Ref pointer, bool may_be_kept) {
  CType *target = argument->type->target;
  Object *object = pointer.object;
  if (object && object->type->kind == C_VOID && ctype_element(target)->kind == C_SCALAR)
    pointer = ref_as(t, argument, pointer, target);
  // Nothing that the kernel writes can be behind these.
  if (object && (object->buffer.data || target->kind == C_FUNCTION || ctype_is_file(target)))
    return expr_cast(t->arena, FT_POINTER, ref_address(t, argument, pointer));
  return address_of_ref(t, argument, pointer, may_be_kept);
}

// A struct travels in memory of its own, and the back end does what the ABI asks.
static Ref struct_in_memory(Translator *t, CType *type) {
  Object *object = object_new(t, OBJECT_LOCAL, "passed", type, (ExprList){0}, NULL);
  declare_in_memory(t, object, helper_tag(t));
  return ref_whole(t, object);
}

static Expr *outside_argument(Translator *t, Node *argument, Operand operand, bool may_be_kept) {
  if (operand.value)
    return ctype_is_pointer(argument->type) ? expr_cast(t->arena, FT_POINTER, operand.value)
                                            : operand.value;
  if (argument->type->kind != C_STRUCT)
    return pointer_argument(t, argument, operand.ref, may_be_kept);
  Ref copy = struct_in_memory(t, argument->type);
  emit_copy(t, argument, helper_tag(t), copy, &operand.ref, NULL);
  return address_of_ref(t, argument, copy, true);
}

// Behind a `void *` of the caller's there may be anything, a struct with pointers too.
static bool is_untyped_output(Node *argument, Object *object) {
  CType *target = ctype_is_pointer(argument->type) ? argument->type->target : NULL;
  return target && target->kind == C_VOID && !target->is_const && object &&
         object->kind == OBJECT_BUFFER && !object->buffer.is_restrict;
}

void check_lent(Translator *t) {
  EACH (object, t->lent) {
    bool is_over = !CONTAINS(t->open_lists, object->home);
    if (is_over ? object->freed_in != object->home : !CONTAINS(t->open_lists, object->freed_in))
      learn(t, LESSON_IN_MEMORY, object->origin);
  }
}

static void note_effects(Translator *t, Outside *callee, NodeList arguments, OperandList operands) {
  bool is_opaque = outside_is_opaque(callee);
  bool reaches_pointers = false;
  EACH (operand, operands)
    reaches_pointers |= operand.ref.object && !ctype_is_file(ref_type(operand.ref)) &&
                        (is_address(operand.ref) || ctype_holds_pointers(ref_type(operand.ref)));
  for (int i = 0; i < operands.count; i++)
    reaches_pointers |= is_untyped_output(arguments.at[i], operands.at[i].ref.object);
  EACH (operand, is_opaque ? operands : (OperandList){0}) {
    Object *whole = object_whole(operand.ref.object);
    if (whole && whole->is_heap)
      PUSH(t->scratch, t->lent, whole);
  }
  bool may_write = !callee->pure && !callee->never_returns && strcmp(callee->name, "free") != 0 &&
                   !strstr(callee->name, "printf");
  t->has_opaque_calls |= is_opaque;
  if (is_opaque || (reaches_pointers && may_write))
    forget_stored_pointers(t);
}

// `args` has the address of the function, if it is called through a pointer.
static Operand emit_call(Translator *t, Node *node, Outside *callee, ExprList args,
                         NodeList arguments, OperandList operands, bool is_used) {
  Arena *a = t->arena;
  Operand result = {0};
  if (callee->returned) {
    result.ref = struct_in_memory(t, node->type);
    PUSH(t->scratch, args, address_of_ref(t, node, result.ref, true));
  }
  bool may_be_kept = may_return_pointers(node, arguments, is_used);
  for (int i = 0; i < operands.count; i++)
    PUSH(t->scratch, args, outside_argument(t, arguments.at[i], operands.at[i], may_be_kept));
  Expr *call =
      expr_new(a, (struct ft_expr){EXPR_CALL, callee->result, .callee = callee, .args = args});
  if (!is_used || callee->result == FT_VOID)
    emit_fields(t, (struct ft_stmt){FT_STMT_EVAL, node_tag(t, node), .value = call});
  else
    result.value =
        callee->pure ? call : emit_snapshot(t, format(t->scratch, "%s_result", callee->name), call);
  note_effects(t, callee, arguments, operands);
  if (result.value && callee->result == FT_POINTER)
    return (Operand){.ref = ref_at(t, expr_cast(a, FT_I64, result.value), node->type->target,
                                   target_shape(t, node, node->type, (NodeList){0}))};
  return result;
}

Operand call_by_name(Translator *t, Node *node, OperandList operands, bool is_used) {
  Function *f = node->function;
  const char *symbol =
      f->symbol +
      (strncmp(f->symbol, "__builtin_", strlen("__builtin_")) ? 0 : strlen("__builtin_"));
  if (strstr(symbol, "setjmp") || !strcmp(symbol, "vfork") || !strcmp(symbol, "alloca"))
    refuse_node(t, node, "`%s` cannot be used like this in a kernel; call it outside", f->name);
  Outside *callee = describe_outside(t, node, symbol, clang_getCursorType(f->cursor), node->parts);
  return emit_call(t, node, callee, (ExprList){0}, node->parts, operands, is_used);
}

Operand call_through_pointer(Translator *t, Node *node, bool is_used) {
  Node *named = node->parts.at[0], call = *node;
  call.parts = SLICE(node->parts, 1, node->parts.count);
  Ref pointer = ref_stabilize(t, "function", translate_pointer(t, named));
  if (pointer.object && pointer.object->function) {
    call.kind = NODE_CALL;
    call.function = pointer.object->function;
    Node *known = map_get(&t->lessons->calls, node); // lessons are about nodes that last
    if (!known)
      map_put(t->scratch, &t->lessons->calls, node, known = NEW(t->scratch, Node));
    *known = call;
    return translate_call(t, known, is_used);
  }
  CType *type = named->type->kind == C_FUNCTION ? named->type : named->type->target;
  Expr *address = expr_cast(t->arena, FT_POINTER, ref_address(t, node, pointer));
  return emit_call(t, node, describe_outside(t, node, NULL, type->clang, call.parts),
                   LIST_COPY(t->scratch, EXPRS(address)), call.parts, translate_arguments(t, &call),
                   is_used);
}
