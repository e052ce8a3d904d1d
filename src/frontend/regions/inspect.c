// Walks a region and its helpers. A region may leave its function if control enters at its top and
// leaves at its bottom, and all that it does is to compute on ordinary memory. This is a list of
// what is allowed, so anything unforeseen stays with the user's compiler.
#include "frontend/regions/outline.h"
#include "frontend/syntax.h"
#include "support/number.h"

#include <string.h>

enum { MAX_HELPER_DEPTH = 32, MAX_LOOPS = 1 << 20 };

// Where in the walk a phrase is.
typedef struct {
  Stretch home; // the region, or the helper
  bool is_helper, may_break, may_continue;
  int depth;
} Surroundings;

void refuse_at(ft_unit *u, int at, const char *reason) {
  fail_at(u->clang.ctx, FT_UNSUPPORTED, listing_place(u->arena, &u->listing, at), "%s", reason);
}

static void obstruct(Inspection *s, Phrase *p, const char *reason) {
  if (s->obstacle)
    return;
  s->obstacle = reason;
  s->obstacle_at = p->at.begin;
}

#define OBSTRUCT(s, p, ...) obstruct(s, p, format((s)->unit->arena, __VA_ARGS__))

// ---- Memory ----

// Integers of one size count as one type. Bytes and aggregates may be any.
TypeSet type_set(CXType type) {
  enum { FLOAT = 1 << 9, DOUBLE = 1 << 10, POINTER = 1 << 11 };
  if (is_float_type(type))
    return type.kind == CXType_Float ? FLOAT : DOUBLE;
  if (type.kind == CXType_Pointer)
    return POINTER;
  long long size = is_integer_type(type) ? clang_Type_getSizeOf(type) : 1;
  return size > 1 || type.kind == CXType_Bool ? 1U << size : ~0U;
}

Variable *whole_variable(Phrase *p) {
  p = bare(p);
  if (p->kind == CXCursor_DeclRefExpr)
    return p->variable && p->variable->is_parameter && is_array_type(p->type) ? NULL : p->variable;
  if (p->kind != CXCursor_MemberRefExpr && p->kind != CXCursor_ArraySubscriptExpr)
    return NULL;
  Phrase *whole = p->parts.count ? bare(p->parts.at[0]) : NULL;
  bool is_part = whole && (whole->type.kind == CXType_Record || is_array_type(whole->type));
  return is_part ? whole_variable(whole) : NULL;
}

static bool is_union_member(Phrase *p) {
  return p->kind == CXCursor_MemberRefExpr &&
         clang_getCursorSemanticParent(clang_getCursorReferenced(p->cursor)).kind ==
             CXCursor_UnionDecl;
}

static void note_access(Inspection *s, Phrase *p) {
  if (is_union_member(p) && !whole_variable(p))
    s->loaded = s->stored = ~0U;
  bool is_on_the_way = p->type.kind == CXType_Record && user_of(p)->kind == CXCursor_MemberRefExpr;
  if (is_on_the_way || is_array_type(p->type) || whole_variable(p))
    return;
  s->loaded |= type_set(p->type);
  if (writer_of(p))
    s->stored |= type_set(p->type);
}

// ---- Floating point ----

// A product that goes straight into other arithmetic or into memory cannot meet a later sum.
static bool is_kept_product(Phrase *p) {
  enum CXBinaryOperatorKind kind = binary_kind(p);
  if (kind == CXBinaryOperator_MulAssign)
    return whole_variable(p->parts.at[0]);
  if (kind != CXBinaryOperator_Mul)
    return false;
  Phrase *user = user_of(p);
  if (binary_kind(user) == CXBinaryOperator_Assign)
    return whole_variable(user->parts.at[0]);
  return !binary_kind(user) || binary_kind(user) == CXBinaryOperator_Comma;
}

static void note_floats(Inspection *s, Phrase *p) {
  s->facts.has_floats = true;
  s->facts.stores_products |= is_kept_product(p);
  if (p->parts.count && writer_of(bare(p->parts.at[0])) == p)
    PUSH(s->unit->arena, s->float_writes, p);
}

// ---- Calls ----

static void inspect(Inspection *s, Phrase *p, Surroundings around);

// Whether the call is one of the C library's or the compiler's that a kernel does by itself.
static bool note_builtin(Inspection *s, CXCursor callee, const char *name) {
  bool is_compilers = !strncmp(name, "__builtin_", 10);
  CXCursor body = clang_getCursorDefinition(callee);
  CXCursor origin = clang_Cursor_isNull(body) ? callee : body;
  if (!is_compilers && !clang_Location_isInSystemHeader(clang_getCursorLocation(origin)))
    return false;
  Function f = {.name = name, .symbol = name};
  classify_builtin(&f);
  switch (f.builtin) {
  case BUILTIN_MEMSET:
  case BUILTIN_MEMCPY:
  case BUILTIN_MEMMOVE: s->loaded = s->stored = ~0U; return true;
  case BUILTIN_OPERATOR:
    if (may_set_errno(&f) && !s->facts.sets_errno)
      s->facts.sets_errno = name;
    return true;
  case BUILTIN_POPCOUNT:
  case BUILTIN_INFINITE_SIGN:
  case BUILTIN_IDENTITY:
  case BUILTIN_PREFETCH: return true;
  default: return is_compilers && is_among(name + 10, "inf inff huge_val huge_valf");
  }
}

static void inspect_helper(Inspection *s, Phrase *call, Definition *d, Surroundings around) {
  Arena *a = s->unit->arena;
  definition_tree(s->unit, d);
  if (CONTAINS(s->open, d) || s->open.count > MAX_HELPER_DEPTH || stretch_has(d->at, s->at.begin))
    OBSTRUCT(s, call, "its call of `%s` is recursion", d->name);
  else if (d->has_errors)
    OBSTRUCT(s, call, "it calls `%s`, which Clang cannot read", d->name);
  if (s->obstacle)
    return;
  PUSH(a, s->calls, call);
  if (!CONTAINS(s->helpers, d)) {
    int before = s->loops;
    PUSH(a, s->open, d);
    inspect(s, d->tree, (Surroundings){d->at, true, .depth = around.depth});
    s->open.count--;
    PUSH(a, s->helpers, d);
    d->loops = s->loops - before;
    s->loops = before;
  }
  s->loops = (int)min64(s->loops + d->loops, MAX_LOOPS);
  if (!around.is_helper)
    s->facts.helper_loops = (int)min64(s->facts.helper_loops + d->loops, MAX_LOOPS);
}

static void inspect_call(Inspection *s, Phrase *call, Surroundings around) {
  CXCursor callee = callee_cursor(call);
  if (clang_Cursor_isNull(callee)) {
    obstruct(s, call, "it calls a function through a pointer");
    return;
  }
  const char *name = unit_string(&s->unit->clang, clang_getCursorSpelling(callee));
  Definition *helper = callee_definition(s->unit, call);
  if (note_builtin(s, callee, name))
    return;
  if (helper)
    inspect_helper(s, call, helper, around);
  else if (!strcmp(name, "__assert_fail"))
    obstruct(s, call, "it has an assertion; -DNDEBUG would help");
  else
    OBSTRUCT(s, call, "it calls `%s`, which this file does not define", name);
}

// ---- Names ----

static bool is_in_function(ft_unit *u, int at) {
  EACH (d, u->definitions)
    if (stretch_has(d->at, at))
      return true;
  return false;
}

static void inspect_name(Inspection *s, Phrase *p, Surroundings around) {
  CXCursor declaration = clang_getCursorReferenced(p->cursor);
  bool is_outside = !stretch_has(around.home, cursor_offset(declaration));
  if (p->variable && is_outside)
    PUSH(s->unit->arena, s->uses, p);
  else if (declaration.kind == CXCursor_EnumConstantDecl)
    PUSH(s->unit->arena, s->folded, p);
  else if (declaration.kind == CXCursor_FunctionDecl && user_of(p)->kind != CXCursor_CallExpr)
    obstruct(s, p, "it takes the address of a function");
  else if (p->kind == CXCursor_TypeRef && is_outside &&
           is_in_function(s->unit, cursor_offset(declaration)))
    obstruct(s, p, "it names a type that its function declares; declare that outside");
  else if (p->kind == CXCursor_LabelRef && is_outside)
    obstruct(s, p, "a `goto` leaves it");
}

static void inspect_declaration(Inspection *s, Phrase *p) {
  Variable *v = p->variable;
  if (v->is_static && (!v->owner || !clang_isConstQualifiedType(v->type)))
    OBSTRUCT(s, p, "it declares `%s`, which outlives it", v->name);
  PUSH(s->unit->arena, s->locals, v);
}

// ---- The walk ----

static void inspect_pragmas(Inspection *s, Phrase *p) {
  Lead lead = statement_lead(s->unit, p);
  if (lead.has_own && p->at.begin != s->at.begin)
    obstruct(s, p, "a loop in it has a `#pragma ft` of its own");
  if (!lead.openmp)
    return;
  const char *problem = read_openmp(s->unit, lead.openmp).problem;
  if (problem || p->kind != CXCursor_ForStmt)
    obstruct(s, p, problem ? problem : "it has an OpenMP construct that is no loop");
  PUSH(s->unit->arena, s->openmp_loops, p);
}

// False if the parts are not to be walked.
static bool inspect_phrase(Inspection *s, Phrase *p, Surroundings around) {
  int64_t value;
  switch (p->kind) {
  case CXCursor_DeclRefExpr:
  case CXCursor_LabelRef:
  case CXCursor_TypeRef: inspect_name(s, p, around); return true;
  case CXCursor_ParmDecl:
  case CXCursor_VarDecl: inspect_declaration(s, p); return true;
  case CXCursor_CallExpr: inspect_call(s, p, around); return true;
  case CXCursor_ArraySubscriptExpr:
  case CXCursor_MemberRefExpr: note_access(s, p); return true;
  case CXCursor_UnaryOperator:
    if (unary_kind(p) == CXUnaryOperator_Deref)
      note_access(s, p);
    return true;
  case CXCursor_UnaryExpr: // an array's size would be a pointer's in the function
    if (phrase_is_constant(p, &value))
      PUSH(s->unit->arena, s->folded, p);
    else
      obstruct(s, p, "it takes the size of a variable-length array");
    return false;
  case CXCursor_ReturnStmt:
    if (!around.is_helper)
      obstruct(s, p, "a `return` leaves it");
    return true;
  case CXCursor_BreakStmt:
  case CXCursor_ContinueStmt:
    if (!(p->kind == CXCursor_BreakStmt ? around.may_break : around.may_continue))
      obstruct(s, p, "a jump leaves it");
    return true;
  case CXCursor_StringLiteral: obstruct(s, p, "it uses a string"); return false;
  case CXCursor_GCCAsmStmt: obstruct(s, p, "it has inline assembly"); return false;
  case CXCursor_UnexposedExpr:
    if (bare(p) != p || p->type.kind == CXType_Void)
      return true;
    break;
  case CXCursor_FunctionDecl:
    if (!p->parent)
      return true;
    break;
  default:
    if (clang_isAttribute(p->kind) || p->kind == CXCursor_MemberRef ||
        (clang_isStatement(p->kind) && p->kind != CXCursor_IndirectGotoStmt) ||
        (p->kind >= CXCursor_IntegerLiteral && p->kind <= CXCursor_InitListExpr) ||
        p->kind == CXCursor_StmtExpr)
      return true;
  }
  obstruct(s, p, "it has a construct that a kernel cannot have");
  return false;
}

static bool is_wide_bit_field(Phrase *p) {
  int width = p->kind == CXCursor_MemberRefExpr
                  ? clang_getFieldDeclBitWidth(clang_getCursorReferenced(p->cursor))
                  : 0;
  return width > 32 && width < 64;
}

static void inspect(Inspection *s, Phrase *p, Surroundings around) {
  if (s->obstacle)
    return;
  if (clang_isVolatileQualifiedType(p->type) || p->type.kind == CXType_Atomic)
    obstruct(s, p, "it uses something that is volatile or atomic");
  if (clang_isExpression(p->kind) &&
      type_may_alias(&s->unit->clang, clang_getCursorType(p->cursor)))
    obstruct(s, p, "one of its types has the attribute `may_alias`");
  if (s->unit->is_from_gcc && is_wide_bit_field(p))
    obstruct(s, p, "it uses a bit-field of over 32 bits, in whose width GCC computes");
  if (p->parent && p->parent->at.begin != p->at.begin && clang_isStatement(p->parent->kind))
    inspect_pragmas(s, p);
  if (clang_isExpression(p->kind) && is_float_type(p->type))
    note_floats(s, p);
  if (!inspect_phrase(s, p, around))
    return;
  s->loops += is_loop(p);
  around.depth += is_loop(p);
  around.may_continue |= is_loop(p);
  around.may_break |= is_loop(p) || p->kind == CXCursor_SwitchStmt;
  s->facts.depth = around.depth > s->facts.depth ? around.depth : s->facts.depth;
  EACH (part, p->parts)
    inspect(s, part, around);
}

// Such as a barrier, which is no statement of the tree.
static void find_stray_openmp(Inspection *s, Stretch at, Phrase *blamed) {
  const Listing *l = &s->unit->listing;
  int count = 0, end = directives_before(l, at.end);
  for (int i = directives_before(l, at.begin); i < end; i++)
    count += l->directives.at[i].pragma && !strncmp(l->directives.at[i].pragma, "omp ", 4);
  EACH (loop, s->openmp_loops)
    count -= stretch_has(at, loop->at.begin) && loop->at.begin != at.begin;
  if (count > 0 && s->unit->has_openmp)
    obstruct(s, blamed, "it has an OpenMP construct that is no loop");
}

Inspection inspect_statements(ft_unit *u, PhraseList statements) {
  Inspection s = {u, {statements.at[0]->at.begin, statement_end(u, LAST(statements))}};
  EACH (statement, statements)
    inspect(&s, statement, (Surroundings){s.at});
  find_stray_openmp(&s, s.at, statements.at[0]);
  EACH (helper, s.helpers)
    find_stray_openmp(&s, helper->at, helper->tree);
  return s;
}
