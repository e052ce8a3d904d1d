// Writes the code that calls an outlined function from where its region stands. It is one line of
// preprocessed GNU C, and its own names are reserved ones.
#include "frontend/regions/outline.h"

#include <string.h>

static bool is_copied(const Capture *c) {
  return c->passing == PASS_VALUE || c->passing == PASS_COPY;
}

static const char *argument_type(ft_unit *u, const Capture *c) {
  return is_copied(c) && c->type.kind != CXType_Pointer ? type_text(u, c->type) : "void *";
}

static bool may_be_unset(const Capture *c) {
  Variable *v = c->variable;
  if (!v || v->is_static)
    return false;
  return strchr(c->source, '.') || (!v->is_parameter && !initializer_of(v->declaration));
}

// The region may not read a variable that has no value yet, and passing one is undefined. The empty
// assembly makes whatever the copy holds a value.
static void copy_in(ft_unit *u, Text *t, const Capture *c) {
  const char *copy = capture_copy(u->arena, c), *type = argument_type(u, c);
  if (c->type.kind == CXType_Bool && may_be_unset(c))
    text_printf(t, "_Bool %s; __builtin_memcpy(&%s, &%s, 1); ", copy, copy, c->source);
  else
    text_printf(t, "%s %s = (%s)%s; ", type, copy, type, c->source);
  if (may_be_unset(c))
    text_printf(t, "__asm__(\"\" : \"+m\"(%s)); ", copy);
}

// Another thread may own a variable that the region turned out not to write.
static void copy_out(ft_unit *u, Text *setup, Text *finish, const Capture *c) {
  const char *copy = capture_copy(u->arena, c);
  if (c->variable->is_static || variable_escapes(u, c->variable)) {
    text_printf(setup, "%s __ft_was_%s = %s; ", argument_type(u, c), c->name, copy);
    text_printf(finish, "if (__builtin_memcmp(&__ft_was_%s, &%s, sizeof %s)) ", c->name, copy,
                copy);
  }
  text_printf(finish, "%s = %s; ", c->source, copy);
}

// What Clang worked out, for the user's compiler to confirm. It folds these away.
static void add_checks(Text *t, const Capture *c) {
  if (c->passing == PASS_CONSTANT)
    text_printf(t, "(unsigned long)%s == %lluUL && ", c->source, (unsigned long long)c->constant);
  bool is_indirect = c->type.kind == CXType_Pointer || is_array_type(c->type);
  CXType object = !is_indirect             ? c->type
                  : is_array_type(c->type) ? clang_getArrayElementType(c->type)
                                           : clang_getPointeeType(c->type);
  object = clang_getCanonicalType(object);
  if (object.kind != CXType_Record)
    return;
  CXCursor definition = clang_getCursorDefinition(clang_getTypeDeclaration(object));
  if (!clang_Cursor_isNull(definition) && cursor_offset(definition) < c->uses.at[0]->at.begin)
    text_printf(t, "sizeof %s%s == %lld && ", is_indirect ? "*" : "", c->source,
                clang_Type_getSizeOf(object));
}

void write_call(Inspection *s, CaptureList captures, const char *name, ft_outline *outline) {
  ft_unit *u = s->unit;
  Arena *a = u->arena;
  Text setup = {a}, call = {a}, finish = {a};
  StringList types = {0}, arguments = {0};
  EACH (c, captures) {
    add_checks(&call, c);
    if (c->passing == PASS_CONSTANT || c->passing == PASS_NOTHING)
      continue;
    if (is_copied(c))
      copy_in(u, &setup, c);
    if (c->passing == PASS_COPY)
      copy_out(u, &setup, &finish, c);
    const char *value = is_copied(c) ? capture_copy(a, c) : c->source;
    bool is_address = c->passing == PASS_COPY || c->passing == PASS_ADDRESS;
    PUSH(a, types, is_address ? "void *" : argument_type(u, c));
    PUSH(a, arguments, format(a, "(%s)%s%s", LAST(types), is_address ? "&" : "", value));
  }
  text_printf(&setup,
              "extern int %s(%s) __attribute__((__visibility__(\"hidden\"), __nothrow__)); "
              "extern int *__errno_location(void) __attribute__((__const__, __nothrow__)); ",
              name, types.count ? join(a, types, ", ") : "void");
  // The kernel's scratch and threads come from the C library, which may set errno as it succeeds.
  text_printf(&call,
              "({ int __ft_errno = *__errno_location(), __ft_declined = %s(%s); "
              "*__errno_location() = __ft_errno; !__ft_declined; })",
              name, join(a, arguments, ", "));
  outline->setup = text_string(&setup);
  outline->call = text_string(&call);
  outline->finish = text_string(&finish);
}
