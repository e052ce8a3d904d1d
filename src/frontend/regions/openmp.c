// OpenMP loops. The kernel computes what the loop would without its pragma. That is what one thread
// computes with it, provided that the copies which the pragma makes of variables cannot be told
// from the variables themselves.
#include "frontend/regions/outline.h"

#include <string.h>

// The uses in the loop of a variable of that name that is declared outside it.
static void find_uses(Arena *a, Phrase *loop, Phrase *p, const char *name, PhraseList *uses) {
  if (p->kind == CXCursor_DeclRefExpr && p->variable && !strcmp(p->variable->name, name) &&
      !stretch_has(loop->at, p->variable->offset))
    PUSH(a, *uses, p);
  EACH (part, p->parts)
    find_uses(a, loop, part, name, uses);
}

static PhraseList uses_of(ft_unit *u, Phrase *loop, const char *name) {
  PhraseList uses = {0};
  find_uses(u->arena, loop, loop, name, &uses);
  return uses;
}

static bool is_number(CXType type) {
  return is_integer_type(type) || is_float_type(type);
}

// A copy shows if the variable is read after the loop has changed the copy.
static void check_private(ft_unit *u, Phrase *loop, const char *name) {
  EACH (use, uses_of(u, loop, name)) {
    Variable *v = use->variable;
    bool is_plain =
        v->owner && !v->is_static && v->type.kind != CXType_Record && !variable_escapes(u, v);
    if (!is_plain || (writer_of(use) && is_live_after(u, v, loop)))
      refuse_at(u, use->at.begin,
                format(u->arena,
                       "OpenMP gives it a copy of `%s`, which may be used outside it too; declare "
                       "that in the loop",
                       name));
  }
}

static bool is_operator(enum CXBinaryOperatorKind kind, const char *op, bool assigns) {
  static const struct {
    const char *ops;
    enum CXBinaryOperatorKind plain, assigning;
  } table[] = {{"+ -", CXBinaryOperator_Add, CXBinaryOperator_AddAssign},
               {"+ -", CXBinaryOperator_Sub, CXBinaryOperator_SubAssign},
               {"*", CXBinaryOperator_Mul, CXBinaryOperator_MulAssign},
               {"&", CXBinaryOperator_And, CXBinaryOperator_AndAssign},
               {"|", CXBinaryOperator_Or, CXBinaryOperator_OrAssign},
               {"^", CXBinaryOperator_Xor, CXBinaryOperator_XorAssign}};
  for (int i = 0; i < COUNT_OF(table); i++)
    if (is_among(op, table[i].ops) && kind == (assigns ? table[i].assigning : table[i].plain))
      return true;
  return false;
}

// How many of the variable's uses the statement accounts for, if it only adds to it.
static int uses_in_update(Phrase *write, Variable *v, const char *op) {
  if (!clang_isStatement(user_of(write)->kind) ||
      (user_of(write)->kind != CXCursor_CompoundStmt && user_of(write)->parts.at[0] == write))
    return 0;
  if (unary_kind(write))
    return is_among(op, "+ -");
  if (binary_kind(write) != CXBinaryOperator_Assign)
    return is_operator(binary_kind(write), op, true);
  Phrase *term = bare(write->parts.at[1]);
  while (is_operator(binary_kind(term), op, false))
    term = bare(term->parts.at[0]);
  return named_variable(term) == v ? 2 : 0;
}

// A copy that starts from nothing shows if the loop does anything but add to it. A least or
// greatest value is compared as well.
static void check_reduction(ft_unit *u, Phrase *loop, const char *name, const char *op) {
  PhraseList uses = uses_of(u, loop, name);
  int updates = 0;
  EACH (use, uses) {
    Phrase *write = writer_of(use);
    if (is_among(op, "min max"))
      updates += !write || binary_kind(write) == CXBinaryOperator_Assign;
    else if (write)
      updates += uses_in_update(write, use->variable, op);
  }
  if (uses.count && (updates != uses.count || !is_number(uses.at[0]->type)))
    refuse_at(u, uses.at[0]->at.begin,
              format(u->arena, "`%s` is not a number that is only reduced by `%s`", name, op));
}

static void check_iterators(ft_unit *u, Phrase *outer, int count) {
  Phrase *loop = outer, *start;
  for (int i = 0; i < count && loop->kind == CXCursor_ForStmt; i++) {
    Clauses clauses = loop_clauses(u, loop);
    if (loop_iterator(clauses, &start))
      check_private(u, outer, loop_iterator(clauses, &start)->name);
    for (loop = clauses.body; loop->kind == CXCursor_CompoundStmt && loop->parts.count;)
      loop = loop->parts.at[0];
  }
}

// Whether the expression may carry a float from one trip to another: through a variable that the
// region gives a value, or through the array that is assigned.
static bool may_carry(Inspection *s, Phrase *e, Variable *array) {
  Variable *v = e->kind == CXCursor_DeclRefExpr ? e->variable : NULL;
  if (v && (v == array || (is_float_type(v->type) && CONTAINS(s->locals, v))))
    return true;
  EACH (write, v && is_float_type(v->type) ? s->float_writes : (PhraseList){0})
    if (named_variable(write->parts.at[0]) == v)
      return true;
  EACH (part, e->parts)
    if (may_carry(s, part, array))
      return true;
  return false;
}

static bool is_declared_reduction(Inspection *s, Phrase *write) {
  Variable *v = named_variable(write->parts.at[0]);
  EACH (loop, v ? s->openmp_loops : (PhraseList){0}) {
    if (!stretch_has(loop->at, write->at.begin) || stretch_has(loop->at, v->offset))
      continue;
    EACH (name, read_openmp(s->unit, statement_lead(s->unit, loop).openmp).reductions)
      if (!strcmp(name, v->name))
        return true;
  }
  return false;
}

// The freedom to reorder holds for a whole kernel, so it must have no other sum.
static bool declares_reductions(Inspection *s) {
  bool has_one = false;
  EACH (write, s->float_writes) {
    Phrase *base = bare(write->parts.at[0]);
    while (base->parts.count)
      base = bare(base->parts.at[0]);
    if (is_declared_reduction(s, write))
      has_one = true;
    else if (binary_kind(write) != CXBinaryOperator_Assign ||
             may_carry(s, write->parts.at[1], base->variable))
      return false;
  }
  return has_one;
}

void check_openmp(Inspection *s) {
  ft_unit *u = s->unit;
  EACH (loop, s->openmp_loops) {
    OpenmpLoop pragma = read_openmp(u, statement_lead(u, loop).openmp);
    s->facts.has_threads |= pragma.has_threads;
    check_iterators(u, loop, pragma.collapsed);
    EACH (name, pragma.privates)
      check_private(u, loop, name);
    for (int i = 0; i < pragma.reductions.count; i++)
      check_reduction(u, loop, pragma.reductions.at[i], pragma.operators.at[i]);
  }
  s->facts.declares_reductions = declares_reductions(s);
}
