// A region's free variables, and how each is passed. A value is the best for analysis, and is right
// if nothing in the region can change the variable but by its name. Otherwise its address is
// passed, and the kernel's own test for overlap covers it.
#include "frontend/regions/outline.h"

#include <string.h>

typedef struct {
  Inspection *seen;
  ft_unit *unit;
  FileRegion *region;
  CaptureList list;
} Captures;

static bool is_scalar(CXType type) {
  return is_integer_type(type) || is_float_type(type) || type.kind == CXType_Pointer;
}

static bool is_address_operand(Phrase *p) {
  return unary_kind(user_of(p)) == CXUnaryOperator_AddrOf;
}

// `layer.size.width`, if the use of a struct is such a number or pointer and only reads it.
static Phrase *member_read_at(Phrase *use) {
  while (use->type.kind == CXType_Record && user_of(use)->kind == CXCursor_MemberRefExpr &&
         clang_getTypeDeclaration(use->type).kind == CXCursor_StructDecl)
    use = user_of(use);
  bool is_read = use->kind == CXCursor_MemberRefExpr && is_scalar(use->type) && !writer_of(use) &&
                 !is_address_operand(use) &&
                 !clang_Cursor_isBitField(clang_getCursorReferenced(use->cursor));
  return is_read ? use : NULL;
}

// Whether pointers in the region may change the variable, or see the region change it.
static bool may_alias(Captures *all, Variable *v, CXType type, bool is_written) {
  TypeSet accessed = all->seen->stored | (is_written ? all->seen->loaded : 0);
  bool types_tell = !all->unit->clang.dialect.types_may_overlap;
  return !clang_isConstQualifiedType(v->type) && accessed & (types_tell ? type_set(type) : ~0U) &&
         variable_escapes(all->unit, v);
}

// Then its members are passed one by one, and the struct's type is not needed.
static bool only_members_are_read(Captures *all, Variable *v) {
  EACH (use, all->seen->uses) {
    Phrase *member = use->variable == v ? member_read_at(use) : NULL;
    if (use->variable == v && (!member || may_alias(all, v, member->type, false)))
      return false;
  }
  return true;
}

static const char *path_text(ft_unit *u, Phrase *p) {
  p = bare(p);
  if (p->kind == CXCursor_DeclRefExpr)
    return p->variable->name;
  const char *whole = path_text(u, p->parts.at[0]);
  if (!*unit_string(&u->clang, clang_getCursorSpelling(p->cursor))) // an unnamed member
    return whole;
  return format(u->arena, "%s.%s", whole, cursor_word(u, p->cursor));
}

static Capture *capture_of(Captures *all, Variable *v, const char *source, CXType type) {
  EACH (c, all->list)
    if (c->variable == v && !strcmp(c->source, source))
      return c;
  PUSH(all->unit->arena, all->list, MAKE(all->unit->arena, Capture, v, source, .type = type));
  return LAST(all->list);
}

static void add_use(Captures *all, Phrase *use) {
  Variable *v = use->variable;
  if (v->type.kind == CXType_Record && only_members_are_read(all, v))
    use = member_read_at(use);
  Capture *c = capture_of(all, v, path_text(all->unit, use), use->type);
  PUSH(all->unit->arena, c->uses, use);
  c->is_written |= writer_of(use) != NULL;
  c->is_shared |= !stretch_has(all->seen->at, use->at.begin);
}

// ---- How each is passed ----

static Passing passing_of_written(Captures *all, Capture *c) {
  ft_unit *u = all->unit;
  Variable *v = c->variable;
  if (c->is_shared)
    return PASS_ADDRESS;
  if (v->is_static || variable_escapes(u, v) || is_live_after(u, v, LAST(all->region->statements)))
    return PASS_COPY;
  return is_live_into(u, v, all->region->statements) ? PASS_VALUE : PASS_NOTHING;
}

static Passing passing_of(Captures *all, Capture *c) {
  ft_unit *u = all->unit;
  Variable *v = c->variable;
  bool is_addressed = false, is_pointer = v->is_parameter && is_array_type(c->type);
  EACH (use, c->uses)
    is_addressed |= is_address_operand(use);
  if (is_array_type(c->type) && (is_addressed || c->is_written))
    refuse_at(u, c->uses.at[0]->at.begin,
              format(u->arena, "it uses the array `%s` other than for its elements", v->name));
  if (is_array_type(c->type) && !(is_pointer && may_alias(all, v, c->type, false)))
    return PASS_ARRAY;
  if (c->type.kind == CXType_Record)
    return PASS_ADDRESS;
  if (!is_scalar(c->type))
    refuse_at(u, c->uses.at[0]->at.begin,
              format(u->arena, "a kernel cannot take `%s`, whose type is `%s`", c->source,
                     type_text(u, c->type)));
  if (is_addressed || may_alias(all, v, c->type, c->is_written))
    return PASS_ADDRESS;
  if (c->is_written)
    return passing_of_written(all, c);
  return variable_is_constant(u, v, &c->constant) ? PASS_CONSTANT : PASS_VALUE;
}

static int count_named(VariableList list, const char *name) {
  int count = 0;
  EACH (v, list)
    count += !strcmp(v->name, name);
  return count;
}

// A variable, or something else that the tree does not count as one, such as an enum's constant.
static bool may_declare(ft_unit *u, Definition *function, const char *name) {
  NameUses *mentions = map_get_string(&function->mentions, name);
  EACH (offset, mentions ? mentions->offsets : (IntList){0})
    if (!map_get(&function->seen, u->text + offset))
      return true;
  return count_named(function->variables, name);
}

static bool is_in_dead_code(Phrase *p) {
  for (; p->parent; p = p->parent) {
    Phrase *choice = p->parent;
    enum CXBinaryOperatorKind kind = binary_kind(choice);
    int64_t truth;
    if ((choice->kind == CXCursor_IfStmt || choice->kind == CXCursor_ConditionalOperator ||
         kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr) &&
        p != choice->parts.at[0] && phrase_is_constant(choice->parts.at[0], &truth) &&
        (truth != 0) != (p == choice->parts.at[1] && kind != CXBinaryOperator_LOr))
      return true;
  }
  return false;
}

// Compilers drop such code, and programs count on that to link. The call would name the variable.
static bool may_be_undefined(const Capture *c) {
  EACH (use, c->uses)
    if (!is_in_dead_code(use))
      return false;
  return clang_Cursor_hasVarDeclExternalStorage(c->variable->cursor) == 1;
}

static void check_reachable(Captures *all, Capture *c) {
  ft_unit *u = all->unit;
  Variable *v = c->variable;
  int at = c->uses.at[0]->at.begin;
  if (c->is_shared &&
      (v->offset > all->region->owner->at.begin || may_declare(u, all->region->owner, v->name)))
    refuse_at(
        u, at,
        format(u->arena, "a helper uses `%s`, which cannot be named where the nest is", v->name));
  if (!v->owner && declared_with(u, v->name, "weak __weak__ weakref alias __alias__ register"))
    refuse_at(u, at, format(u->arena, "`%s` is a weak symbol or an alias", v->name));
  if (may_be_undefined(c))
    refuse_at(u, at,
              format(u->arena, "only dead code uses `%s`, which may be defined nowhere", v->name));
  CXType base = c->type;
  while (base.kind == CXType_Pointer || is_array_type(base))
    base = clang_getCanonicalType(base.kind == CXType_Pointer ? clang_getPointeeType(base)
                                                              : clang_getArrayElementType(base));
  CXCursor declaration = clang_getTypeDeclaration(base);
  if (base.kind == CXType_Record && stretch_has(all->region->owner->at, cursor_offset(declaration)))
    refuse_at(
        u, at,
        format(u->arena, "its function declares the type of `%s`; declare that outside", v->name));
  if (base.kind == CXType_Record && clang_Cursor_isAnonymous(declaration))
    refuse_at(u, at, format(u->arena, "the type of `%s` has no name; give it one", v->name));
}

// ---- Names ----

static bool is_taken(Captures *all, const char *name) {
  EACH (c, all->list)
    if (c->name && !strcmp(c->name, name))
      return true;
  return count_named(all->seen->locals, name);
}

static bool is_mentioned(Captures *all, const char *name) {
  EACH (helper, all->seen->helpers)
    if (definition_mentions(all->unit, helper, name))
      return true;
  return map_get_string(&all->region->owner->mentions, name);
}

// Its own name wherever that is free, so that sizes and scripts can use it.
static void give_name(Captures *all, Capture *c, const char *wanted) {
  Arena *a = all->unit->arena;
  char *stem = arena_string(a, wanted);
  for (char *dot = stem; (dot = strchr(dot, '.'));)
    *dot = '_';
  bool is_own = c->variable && !strcmp(stem, c->variable->name);
  const char *name = stem;
  for (int i = 2; is_taken(all, name) || (!is_own && is_mentioned(all, name)); i++) {
    name = format(a, "%s_%d", stem, i);
    is_own = false;
  }
  c->name = name;
}

// ---- Extents that vary ----

// The expression in the function's terms, if it has the value there that it had in the declaration.
static const char *stable_extent(Captures *all, Phrase *e) {
  ft_unit *u = all->unit;
  int64_t value;
  if (phrase_is_constant(e, &value) && value >= 0 && value <= INT32_MAX &&
      e->type.kind == CXType_Int)
    return format(u->arena, "%d", (int)value);
  e = bare(e);
  Variable *v = named_variable(e);
  if (v && v->owner && !v->is_static && !v->writes.count && !variable_escapes(u, v) &&
      is_integer_type(v->type) && count_named(v->owner->variables, v->name) == 1) {
    Capture *c = capture_of(all, v, v->name, v->type);
    if (!c->name) {
      c->passing = PASS_VALUE;
      give_name(all, c, v->name);
    }
    return c->passing == PASS_CONSTANT ? format(u->arena, "%lld", (long long)c->constant) : c->name;
  }
  enum CXBinaryOperatorKind kind = binary_kind(e);
  if (kind != CXBinaryOperator_Add && kind != CXBinaryOperator_Sub && kind != CXBinaryOperator_Mul)
    return NULL;
  const char *x = stable_extent(all, e->parts.at[0]), *y = stable_extent(all, e->parts.at[1]);
  const char *op = kind == CXBinaryOperator_Add ? "+" : kind == CXBinaryOperator_Sub ? "-" : "*";
  return x && y ? format(u->arena, "(%s %s %s)", x, op, y) : NULL;
}

// The caller works it out from the sizes of a row and its element.
static const char *measured_extent(Captures *all, Capture *c, const char *row) {
  Arena *a = all->unit->arena;
  Capture *extent = MAKE(a, Capture, .passing = PASS_VALUE, .type = {CXType_Long});
  extent->source = format(a, "(sizeof *%s ? sizeof %s / sizeof *%s : 0)", row, row, row);
  give_name(all, extent, format(a, "%s_extent", c->name));
  PUSH(a, all->list, extent);
  return extent->name;
}

// Clang lists the extents of a declarator innermost first.
static void name_extents(Captures *all, Capture *c) {
  Arena *a = all->unit->arena;
  Phrase *declaration = c->variable->declaration;
  PhraseList written = {0};
  bool is_spelled_out = declaration;
  EACH (part, declaration ? declaration->parts : written) {
    if (clang_isExpression(part->kind) && part != initializer_of(declaration))
      PUSH(a, written, part);
    is_spelled_out &= part->kind != CXCursor_TypeRef || !is_array_type(part->type);
  }
  int sized = 0;
  for (CXType t = c->type; t.kind == CXType_Pointer || is_array_type(t);) {
    sized += is_array_type(t) && t.kind != CXType_IncompleteArray;
    t = clang_getCanonicalType(is_array_type(t) ? clang_getArrayElementType(t)
                                                : clang_getPointeeType(t));
  }
  is_spelled_out &= sized == written.count;
  const char *row = c->source;
  for (CXType t = c->type; t.kind == CXType_Pointer || is_array_type(t);) {
    sized -= is_array_type(t) && t.kind != CXType_IncompleteArray;
    if (t.kind == CXType_VariableArray && row != c->source) {
      const char *text = is_spelled_out ? stable_extent(all, written.at[sized]) : NULL;
      PUSH(a, c->extents, text ? text : measured_extent(all, c, row));
    }
    if (t.kind == CXType_Pointer && row != c->source)
      return;
    row = format(a, "*%s", row);
    t = clang_getCanonicalType(is_array_type(t) ? clang_getArrayElementType(t)
                                                : clang_getPointeeType(t));
  }
}

// ---- restrict ----

// A promise that a parameter made for the whole function holds for the region, unless another of
// the region's pointers may have been made from it.
static bool is_original_pointer(Captures *all, Capture *c) {
  Variable *v = c->variable;
  if (!v || (c->type.kind != CXType_Pointer && !is_array_type(c->type)))
    return c->type.kind != CXType_Record;
  CXType t = c->type.kind == CXType_Pointer ? clang_getPointeeType(c->type) : c->type;
  while (is_array_type(t = clang_getCanonicalType(t)))
    t = clang_getArrayElementType(t);
  bool is_fixed = v->is_parameter ? !strchr(c->source, '.') && !v->writes.count &&
                                        !variable_escapes(all->unit, v)
                                  : is_array_type(c->type);
  return c->passing == PASS_NOTHING || (is_fixed && (is_integer_type(t) || is_float_type(t)));
}

static void keep_restrict(Captures *all) {
  ft_unit *u = all->unit;
  EACH (c, all->list)
    if (!is_original_pointer(all, c))
      return;
  EACH (c, all->list) {
    if (!c->variable || !c->variable->is_parameter || !c->variable->declaration)
      continue;
    c->is_restrict = clang_isRestrictQualifiedType(c->variable->type);
    Stretch brackets = {c->variable->offset, c->variable->declaration->at.end};
    EACH_TOKEN(token, u->text, brackets)
    c->is_restrict |= token_is_among(u->text, token, "restrict __restrict __restrict__");
  }
}

CaptureList find_captures(Inspection *s, FileRegion *r) {
  Captures all = {s, s->unit, r};
  EACH (use, s->uses)
    add_use(&all, use);
  EACH (c, all.list) {
    check_reachable(&all, c);
    c->passing = passing_of(&all, c);
    give_name(&all, c, c->source);
  }
  EACH (c, all.list)
    name_extents(&all, c);
  keep_restrict(&all);

  CaptureList sorted = {0};
  for (int wants_integer = 1; wants_integer >= 0; wants_integer--)
    EACH (c, all.list)
      if (is_integer_type(c->type) == wants_integer)
        PUSH(s->unit->arena, sorted, c);
  return sorted;
}

const char *capture_copy(Arena *a, const Capture *c) {
  return format(a, "__ft_of_%s", c->name);
}

Capture *capture_used_at(CaptureList captures, Phrase *use) {
  EACH (c, captures)
    if (CONTAINS(c->uses, use))
      return c;
  return NULL;
}
