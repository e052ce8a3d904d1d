// Writes a region as a function: its own text, with each free variable replaced by what stands for
// it there. Helpers take the globals that they use as further parameters.
#include "frontend/regions/outline.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Stretch at;
  const char *text;
} Edit;

typedef struct {
  ft_unit *unit;
  Arena *arena;
  Text text;
  LIST(Edit) edits;
} Outliner;

// ---- Declarations ----

const char *type_text(ft_unit *u, CXType type) {
  if (type.kind == CXType_Enum)
    type = clang_getCanonicalType(clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type)));
  if (type.kind == CXType_Long) // an extent's has no type of Clang's behind it
    return "long";
  if (type.kind == CXType_Bool)
    return "_Bool";
  return unit_string(&u->clang, clang_getTypeSpelling(clang_getUnqualifiedType(type)));
}

static const char *declare(Outliner *o, CXType type, const char *declarator, StringList extents) {
  Arena *a = o->arena;
  if (type.kind == CXType_Pointer) {
    CXType target = clang_getCanonicalType(clang_getPointeeType(type));
    const char *form = is_array_type(target) ? "(*%s)" : "*%s";
    bool is_const = clang_isConstQualifiedType(target) && target.kind != CXType_Pointer;
    const char *rest = declare(o, target, format(a, form, declarator), extents);
    return is_const ? format(a, "const %s", rest) : rest;
  }
  if (!is_array_type(type))
    return format(a, "%s %s", type_text(o->unit, type), declarator);
  const char *extent = "";
  if (type.kind == CXType_ConstantArray) {
    extent = format(a, "%lld", clang_getArraySize(type));
  } else if (type.kind == CXType_VariableArray && extents.count) {
    extent = extents.at[0];
    extents = SLICE(extents, 1, extents.count);
  }
  return declare(o, clang_getCanonicalType(clang_getArrayElementType(type)),
                 format(a, "%s[%s]", declarator, extent), extents);
}

static const char *declare_array(Outliner *o, Capture *c) {
  long long length = c->type.kind == CXType_ConstantArray ? clang_getArraySize(c->type) : 0;
  const char *declarator =
      format(o->arena, "%s[%s%s]", c->name, c->is_restrict ? "__restrict " : "",
             length > 0 ? format(o->arena, "%lld", length) : "");
  return declare(o, clang_getCanonicalType(clang_getArrayElementType(c->type)), declarator,
                 c->extents);
}

// What the region was not seen to write is `const`, so that a write that was missed is an error.
static const char *declare_parameter(Outliner *o, Capture *c) {
  Arena *a = o->arena;
  if (c->passing == PASS_ARRAY)
    return declare_array(o, c);
  const char *declarator = c->passing == PASS_ADDRESS ? format(a, "*%s", c->name)
                           : c->passing == PASS_COPY
                               ? format(a, "*__restrict %s", capture_copy(a, c))
                               : format(a, "%s%s%s", c->is_written ? "" : "const ",
                                        c->is_restrict ? "__restrict " : "", c->name);
  return declare(o, c->type, declarator, c->extents);
}

static bool is_parameter(const Capture *c) {
  return c->passing != PASS_CONSTANT && c->passing != PASS_NOTHING;
}

// ---- Edits ----

static void replace(Outliner *o, Stretch at, const char *text) {
  PUSH(o->arena, o->edits, (Edit){at, text});
}

static const char *constant_text(Outliner *o, CXType type, int64_t value) {
  const char *number = value == INT64_MIN ? "(-9223372036854775807 - 1)"
                                          : format(o->arena, "%lld", (long long)value);
  if (type.kind == CXType_Int && value >= 0)
    return format(o->arena, " %s", number);
  return format(o->arena, "((%s)%s)", type_text(o->unit, type), number);
}

// The pragma in the function's own names, so that a C compiler can make the loop's baseline of it.
static void keep_threads(Outliner *o, Phrase *loop, CaptureList captures) {
  OpenmpLoop pragma = read_openmp(o->unit, statement_lead(o->unit, loop).openmp);
  if (!pragma.has_threads)
    return;
  Text t = {o->arena};
  text_printf(&t, "\n#pragma omp parallel for collapse(%d)", pragma.collapsed);
  EACH (c, captures) {
    const char *op = NULL;
    for (int i = 0; i < pragma.reductions.count; i++)
      op = strcmp(pragma.reductions.at[i], c->source) ? op : pragma.operators.at[i];
    if (op && is_parameter(c) && c->passing != PASS_ADDRESS)
      text_printf(&t, " reduction(%s : %s)", op, c->name);
    else if (c->passing == PASS_NOTHING)
      text_printf(&t, " private(%s)", c->name);
  }
  text_printf(&t, "\n#line %s\n", listing_line(o->arena, &o->unit->listing, loop->at.begin));
  replace(o, (Stretch){loop->at.begin, loop->at.begin}, text_string(&t));
}

static void replace_uses(Outliner *o, Inspection *s, CaptureList captures) {
  EACH (c, captures) {
    const char *text = c->passing == PASS_CONSTANT  ? constant_text(o, c->type, c->constant)
                       : c->passing == PASS_ADDRESS ? format(o->arena, "(*%s)", c->name)
                                                    : c->name;
    EACH (use, c->uses)
      replace(o, use->at, text);
  }
  EACH (phrase, s->folded) {
    int64_t value;
    if (!phrase_is_constant(phrase, &value))
      refuse_at(o->unit, phrase->at.begin, "Clang cannot work out this constant");
    replace(o, phrase->at, constant_text(o, phrase->type, value));
  }
  EACH (loop, s->openmp_loops)
    keep_threads(o, loop, captures);
}

// Puts the items first in the brackets that open after `at`.
static void prepend_items(Outliner *o, int at, StringList items) {
  const char *text = o->unit->text;
  Stretch open = token_at(text, at), first = token_at(text, open.end);
  if (!token_is(text, open, "("))
    refuse_at(o->unit, at, "the name of this helper is in brackets");
  bool is_void = token_is(text, first, "void") && text[token_at(text, first.end).begin] == ')';
  bool is_empty = is_void || token_is(text, first, ")");
  replace(o, (Stretch){open.begin, is_void ? first.end : open.end},
          format(o->arena, "(%s%s", join(o->arena, items, ", "), is_empty ? "" : ", "));
}

static void share_with_helpers(Outliner *o, Inspection *s, CaptureList captures) {
  StringList names = {0}, parameters = {0};
  EACH (c, captures) {
    if (c->is_shared && is_parameter(c)) {
      PUSH(o->arena, names, c->name);
      PUSH(o->arena, parameters, declare_parameter(o, c));
    }
  }
  if (!names.count)
    return;
  EACH (helper, s->helpers)
    prepend_items(o, token_at(o->unit->text, cursor_offset(helper->cursor)).end, parameters);
  EACH (call, s->calls)
    prepend_items(o, call->parts.at[0]->at.end, names);
}

static int compare_edits(const void *x, const void *y) {
  Stretch p = ((const Edit *)x)->at, q = ((const Edit *)y)->at;
  return p.begin != q.begin ? p.begin - q.begin : p.end - q.end;
}

// ---- The text ----

// Line markers become `#line`, and other directives blank lines.
static void copy_plain(Outliner *o, Stretch at) {
  const Listing *l = &o->unit->listing;
  for (int i = directives_before(l, at.begin); i < directives_before(l, at.end); i++) {
    Directive d = l->directives.at[i];
    text_add_bytes(&o->text, l->text + at.begin, d.at.begin - at.begin);
    if (d.is_marker)
      text_printf(&o->text, "#line %s", listing_line(o->arena, l, d.at.end + 1));
    at.begin = d.at.end;
  }
  text_add_bytes(&o->text, l->text + at.begin, at.end - at.begin);
}

static void copy_edited(Outliner *o, Stretch at) {
  const Listing *l = &o->unit->listing;
  text_printf(&o->text, "\n#line %s\n%*s", listing_line(o->arena, l, at.begin),
              listing_place(o->arena, l, at.begin).column - 1, "");
  EACH (edit, o->edits) {
    if (!stretch_has(at, edit.at.begin)) // which also passes over one that Clang listed twice
      continue;
    copy_plain(o, (Stretch){at.begin, edit.at.begin});
    text_add(&o->text, edit.text);
    at.begin = edit.at.end;
  }
  copy_plain(o, at);
  text_add(&o->text, "\n");
}

static void write_function(Outliner *o, Inspection *s, CaptureList captures, const char *name) {
  Arena *a = o->arena;
  StringList parameters = {0};
  EACH (c, captures)
    if (is_parameter(c))
      PUSH(a, parameters, declare_parameter(o, c));
  const char *line = listing_line(a, &o->unit->listing, s->at.begin);
  text_printf(&o->text, "#line %s\nvoid %s(%s) {", line, name,
              parameters.count ? join(a, parameters, ", ") : "void");
  EACH (c, captures) {
    if (c->passing == PASS_NOTHING)
      text_printf(&o->text, " %s;", declare(o, c->type, c->name, c->extents));
    else if (c->passing == PASS_COPY)
      text_printf(&o->text, " %s = *%s;", declare(o, c->type, c->name, c->extents),
                  capture_copy(a, c));
  }
  copy_edited(o, s->at);
  text_printf(&o->text, "#line %s\n", line);
  EACH (c, captures)
    if (c->passing == PASS_COPY)
      text_printf(&o->text, "*%s = %s; ", capture_copy(a, c), c->name);
  text_add(&o->text, "}\n");
}

const char *function_text(Inspection *s, CaptureList captures, const char *name) {
  Arena *a = s->unit->arena;
  Outliner o = {s->unit, a, {a}};
  replace_uses(&o, s, captures);
  share_with_helpers(&o, s, captures);
  if (o.edits.count)
    qsort(o.edits.at, o.edits.count, sizeof *o.edits.at, compare_edits);
  EACH (helper, s->helpers)
    copy_edited(&o, helper->at);
  write_function(&o, s, captures, name);
  const char *code = text_string(&o.text);
  return format(a, "%s%s", types_needed_by(s->unit, code), code);
}
