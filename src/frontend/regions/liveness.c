// Whether a value of a local may be read. One walk follows the order in which the code runs, and
// carries whether the variable may still hold that value: an assignment ends that, and where paths
// meet it is enough that one of them holds it.
#include "frontend/regions/tree.h"

typedef struct {
  ft_unit *unit;
  Variable *variable;
  Phrase *source; // the statement after which it holds the value; may be null
  bool is_read;
  bool at_break, at_continue, at_case; // whether it is held at a jump to there
} Tracer;

static bool follow(Tracer *f, Phrase *p, bool held);

static bool follow_each(Tracer *f, PhraseList parts, bool held) {
  EACH (part, parts)
    held = follow(f, part, held);
  return held;
}

// For parts of which any may be left out, and in any order.
static bool follow_some(Tracer *f, PhraseList parts, bool held) {
  bool after = held;
  EACH (part, parts)
    after |= follow(f, part, held);
  return after;
}

static bool follow_loop(Tracer *f, Phrase *loop, bool held) {
  Clauses c = loop_clauses(f->unit, loop);
  bool outer_break = f->at_break, outer_continue = f->at_continue, at_exit;
  f->at_break = f->at_continue = false;
  for (held = follow(f, c.init, held);; held = true) {
    bool tests_after = loop->kind == CXCursor_DoStmt;
    at_exit = tests_after ? held : follow(f, c.condition, held);
    bool again = follow(f, c.body, at_exit);
    again = follow(f, tests_after ? c.condition : c.step, again || f->at_continue);
    at_exit = tests_after ? again : at_exit;
    if (held || !again)
      break;
  }
  at_exit |= f->at_break;
  f->at_break = outer_break;
  f->at_continue = outer_continue;
  return at_exit;
}

static bool follow_switch(Tracer *f, Phrase *p, bool held) {
  bool outer_break = f->at_break, outer_case = f->at_case;
  f->at_case = held = follow(f, p->parts.at[0], held);
  f->at_break = false;
  held |= follow(f, LAST(p->parts), false);
  held |= f->at_break;
  f->at_break = outer_break;
  f->at_case = outer_case;
  return held;
}

static bool follow_operator(Tracer *f, Phrase *p, bool held) {
  if (binary_kind(p) == CXBinaryOperator_Comma)
    return follow_each(f, p->parts, held);
  if (binary_kind(p) != CXBinaryOperator_Assign)
    return follow_some(f, p->parts, held);
  Variable *target = named_variable(p->parts.at[0]);
  if (!target)
    follow(f, p->parts.at[0], held);
  return follow(f, p->parts.at[1], held) && target != f->variable;
}

static bool follow_parts(Tracer *f, Phrase *p, bool held) {
  switch (p->kind) {
  case CXCursor_DeclRefExpr: f->is_read |= held && p->variable == f->variable; return held;
  case CXCursor_VarDecl: return follow_some(f, p->parts, held) && p->variable != f->variable;
  case CXCursor_BinaryOperator: return follow_operator(f, p, held);
  case CXCursor_CompoundStmt:
  case CXCursor_DeclStmt:
  case CXCursor_ParenExpr: return follow_each(f, p->parts, held);
  case CXCursor_IfStmt: {
    held = follow(f, p->parts.at[0], held);
    bool after_then = follow(f, p->parts.at[1], held);
    return follow(f, p->parts.count > 2 ? p->parts.at[2] : NULL, held) || after_then;
  }
  case CXCursor_ForStmt:
  case CXCursor_WhileStmt:
  case CXCursor_DoStmt: return follow_loop(f, p, held);
  case CXCursor_SwitchStmt: return follow_switch(f, p, held);
  case CXCursor_CaseStmt:
  case CXCursor_DefaultStmt: return follow_each(f, p->parts, held || f->at_case);
  case CXCursor_LabelStmt: return follow_each(f, p->parts, held || f->variable->owner->has_goto);
  case CXCursor_BreakStmt: f->at_break |= held; return false;
  case CXCursor_ContinueStmt: f->at_continue |= held; return false;
  default: return follow_some(f, p->parts, held);
  }
}

static bool follow(Tracer *f, Phrase *p, bool held) {
  if (!p)
    return held;
  bool after = follow_parts(f, p, held);
  // What an OpenMP construct assigns may be a copy.
  if (held && !after && f->unit->has_simd && statement_lead(f->unit, p).openmp)
    return true;
  return after || p == f->source;
}

bool is_live_into(ft_unit *u, Variable *v, PhraseList statements) {
  Tracer f = {u, v};
  follow_each(&f, statements, true);
  return f.is_read;
}

bool is_live_after(ft_unit *u, Variable *v, Phrase *statement) {
  Tracer f = {u, v, statement};
  follow(&f, v->owner->body, false);
  return f.is_read || pragmas_use(u, v->owner, v->name);
}
