// How many trips a region's loops will make, as an expression that its caller evaluates first. A
// call that has little to do stays with the compiler's own loops. The estimate may be rough, but
// working it out must be harmless: it is all in `double`, and follows a pointer only where the
// region is sure to.
#include "frontend/regions/outline.h"

#include <string.h>

enum { MAX_TEXT = 600, MAX_SUBSTITUTIONS = 8 };
static const char unknown_trips[] = "64.0";

// An iterator around the point of the walk, which stands for the middle of its range.
typedef const struct Enclosing {
  Variable *iterator;
  const char *middle;
  const struct Enclosing *outer;
} Enclosing;

typedef struct {
  Inspection *seen;
  ft_unit *unit;
  Arena *arena;
  CaptureList captures;
  Enclosing *loops;
  bool is_reached;     // whenever the loops around have trips
  bool follows_others; // statements, which may have changed what is in memory
  int substitutions, counted_depth;
} Estimate;

static Phrase *with_members(Phrase *p) {
  while (whole_variable(user_of(p)) && bare(user_of(p)->parts.at[0]) == p)
    p = user_of(p);
  return p;
}

// Whether the region may assign this member of a struct variable, or a part of it.
static bool assigns_member(Capture *whole, Phrase *member) {
  EACH (use, whole->uses) {
    Phrase *part = with_members(use);
    bool changes = writer_of(part) || unary_kind(user_of(part)) == CXUnaryOperator_AddrOf;
    bool is_other = part != use && clang_getTypeDeclaration(use->type).kind != CXCursor_UnionDecl &&
                    !clang_equalCursors(clang_getCursorReferenced(user_of(use)->cursor),
                                        clang_getCursorReferenced(member->cursor));
    if (changes && !is_other)
      return true;
  }
  return false;
}

// `p->size.rows` or `*n`, where the caller has `p` or `n` and the region does not change it.
static const char *lvalue_text(Estimate e, Phrase *p) {
  p = bare(p);
  Capture *c = capture_used_at(e.captures, p);
  if (c) // a pointer is passed by address because it may change
    return c->is_written || (c->passing == PASS_ADDRESS && !is_integer_type(c->type) &&
                             c->type.kind != CXType_Record)
               ? NULL
               : c->source;
  bool is_member = p->kind == CXCursor_MemberRefExpr;
  if (!e.is_reached || (!is_member && unary_kind(p) != CXUnaryOperator_Deref) ||
      (p->type.kind == CXType_Pointer && e.seen->stored & type_set(p->type)))
    return NULL;
  Capture *owner = capture_used_at(e.captures, bare(p->parts.at[0]));
  if (owner && owner->type.kind == CXType_Record && assigns_member(owner, p))
    return NULL;
  const char *whole = lvalue_text(e, p->parts.at[0]);
  if (!whole || !is_member)
    return whole ? format(e.arena, "(*%s)", whole) : NULL;
  if (!*unit_string(&e.unit->clang, clang_getCursorSpelling(p->cursor)))
    return NULL;
  return format(e.arena, "%s%s%s", whole,
                bare(p->parts.at[0])->type.kind == CXType_Record ? "." : "->",
                cursor_word(e.unit, p->cursor));
}

static const char *value_text(Estimate e, Phrase *p);

static const char *variable_text(Estimate e, Phrase *p) {
  for (Enclosing *loop = e.loops; loop; loop = loop->outer)
    if (loop->iterator == p->variable)
      return loop->middle;
  Capture *c = capture_used_at(e.captures, p);
  if (c && !c->is_written && c->passing == PASS_VALUE) {
    c->bounds_loop = true;
    return format(e.arena, "(double)%s", capture_copy(e.arena, c));
  }
  Phrase *given = p->variable ? sole_value(e.unit, p->variable) : NULL;
  if (given && stretch_has(e.seen->at, given->at.begin) && e.substitutions++ < MAX_SUBSTITUTIONS) {
    e.is_reached &= given->parent->kind == CXCursor_VarDecl; // an assignment may be under a test
    return value_text(e, given);
  }
  const char *lvalue = c && c->passing == PASS_ADDRESS && !e.is_reached ? NULL : lvalue_text(e, p);
  return lvalue ? format(e.arena, "(double)%s", lvalue) : NULL;
}

static const char *operator_text(Estimate e, Phrase *p) {
  const char *x = value_text(e, p->parts.at[0]), *y = value_text(e, p->parts.at[1]);
  if (!x || !y || strlen(x) + strlen(y) > MAX_TEXT)
    return NULL;
  switch (binary_kind(p)) {
  case CXBinaryOperator_Add: return format(e.arena, "(%s + %s)", x, y);
  case CXBinaryOperator_Sub: return format(e.arena, "(%s - %s)", x, y);
  case CXBinaryOperator_Mul: return format(e.arena, "(%s * %s)", x, y);
  case CXBinaryOperator_Div: return format(e.arena, "(%s / (%s > 1 ? %s : 1))", x, y, y);
  default: return NULL;
  }
}

// Null if it cannot be worked out beforehand.
static const char *value_text(Estimate e, Phrase *p) {
  int64_t constant;
  if (phrase_is_constant(p, &constant))
    return format(e.arena, "(%lld.0)", (long long)constant);
  p = bare(p);
  if (!is_integer_type(p->type))
    return NULL;
  if (p->kind == CXCursor_CStyleCastExpr)
    return value_text(e, LAST(p->parts));
  return binary_kind(p) ? operator_text(e, p) : variable_text(e, p);
}

static const char *step_text(Estimate e, Phrase *step) {
  while (binary_kind(step = bare(step)) == CXBinaryOperator_Comma)
    step = step->parts.at[0];
  if (unary_kind(step))
    return "1.0";
  e.is_reached = false;
  enum CXBinaryOperatorKind kind = binary_kind(step);
  bool adds = kind == CXBinaryOperator_AddAssign || kind == CXBinaryOperator_SubAssign;
  return adds ? value_text(e, step->parts.at[1]) : NULL;
}

// Its trips, which may be negative, or null. `is_exact` says that the loop has some if that is
// positive.
static const char *trips_text(Estimate e, Clauses c, struct Enclosing *loop, bool *is_exact) {
  Phrase *start, *test = c.condition ? bare(c.condition) : NULL;
  loop->iterator = loop_iterator(c, &start);
  while (test && binary_kind(test) == CXBinaryOperator_LAnd) {
    test = bare(test->parts.at[0]);
    *is_exact = false;
  }
  enum CXBinaryOperatorKind kind = test ? binary_kind(test) : CXBinaryOperator_Invalid;
  if (!loop->iterator || !c.step || kind < CXBinaryOperator_LT || kind > CXBinaryOperator_GE ||
      named_variable(test->parts.at[0]) != loop->iterator)
    return NULL;
  const char *first = value_text(e, start), *limit = value_text(e, test->parts.at[1]);
  const char *step = step_text(e, c.step);
  if (!first || !limit || !step)
    return NULL;
  loop->middle = format(e.arena, "((%s + %s) / 2)", first, limit);
  // A division, or the middle of an outer loop, is only near the truth; so are unsigned
  // differences.
  *is_exact &= !strchr(first, '/') && !strchr(limit, '/') && !strchr(first, '-');
  // So is a bound in memory that an earlier statement may have set.
  *is_exact &= !(e.follows_others && e.seen->stored & type_set(bare(test->parts.at[1])->type) &&
                 (strstr(limit, "->") || strstr(limit, "(*")));
  // A start that is converted may be a negative one that becomes huge.
  int64_t constant;
  *is_exact &= test->parts.at[0]->type.kind == loop->iterator->type.kind ||
               phrase_is_constant(start, &constant);
  bool rises = kind == CXBinaryOperator_LT || kind == CXBinaryOperator_LE;
  const char *span = format(e.arena, "(%s - %s%s)", rises ? limit : first, rises ? first : limit,
                            kind >= CXBinaryOperator_LE ? " + 1" : "");
  return strcmp(step, "1.0") ? format(e.arena, "(%s / (%s > 1 ? %s : 1))", span, step, step) : span;
}

static bool has_jump(Phrase *p) {
  EACH (part, p->parts)
    if (has_jump(part))
      return true;
  return p->kind >= CXCursor_GotoStmt && p->kind <= CXCursor_BreakStmt;
}

static const char *work_of_each(Estimate e, PhraseList statements);

static const char *work_of_loop(Estimate e, Phrase *p) {
  Clauses c = loop_clauses(e.unit, p);
  struct Enclosing loop = {.outer = e.loops};
  bool is_exact = true;
  const char *trips = trips_text(e, c, &loop, &is_exact);
  e.is_reached &= trips && is_exact;
  e.loops = &loop;
  e.counted_depth += trips != NULL;
  if (e.counted_depth > e.seen->facts.counted_depth)
    e.seen->facts.counted_depth = e.counted_depth;
  const char *inner = work_of_each(e, (PhraseList){&c.body, 1});
  trips = trips ? trips : unknown_trips;
  return format(e.arena, "(%s > 0 ? %s * %s : 0)", trips, trips, inner ? inner : "1");
}

// Null if there are no loops.
static const char *work_of_each(Estimate e, PhraseList statements) {
  StringList terms = {0};
  EACH (p, statements) {
    Estimate inside = e;
    inside.is_reached &= p->kind == CXCursor_CompoundStmt || p->kind == CXCursor_LabelStmt;
    bool calls_helper = CONTAINS(e.seen->calls, p) && callee_definition(e.unit, p)->loops;
    const char *term = is_loop(p)     ? work_of_loop(e, p)
                       : calls_helper ? unknown_trips
                                      : work_of_each(inside, p->parts);
    if (term)
      PUSH(e.arena, terms, term);
    e.is_reached &= !has_jump(p);
    e.follows_others |= p->kind != CXCursor_DeclStmt;
  }
  return terms.count ? format(e.arena, "(%s)", join(e.arena, terms, " + ")) : NULL;
}

const char *work_expression(Inspection *s, FileRegion *r, CaptureList captures) {
  return work_of_each((Estimate){s, s->unit, s->unit->arena, captures, .is_reached = true},
                      r->statements);
}
