// Facts are linear inequalities over atoms. A question gathers those that bear on it, adds what is
// true of each atom by its form, and bounds the answer by elimination.
#include "arith/inequalities.h"
#include "ast/walk.h"
#include "support/context.h"
#include "support/number.h"

#include <stdlib.h>

struct Facts {
  Facts *older;
  Linear form; // is at least 0
  Expr *cond;  // or else a condition that is true, known only by its shape
};

// Each `min` or `max` that is taken apart doubles the work.
enum { MAX_CASE_SPLITS = 5, MAX_FACTS_READ = 128, MAX_QUESTION_DEPTH = 2 };
// For one question with all its cases and the questions that it leads to, in rows.
enum { MAX_WORK = 5000, EFFORT_OF_ROW = 10 };

// Bounds that steps have nested beyond this many nodes are too dear to reason about in depth.
enum { LONGEST_STUDIED = 120, WORK_ON_LONG = 100 };

static const Interval unbounded = {INT64_MIN, INT64_MAX};

// What is left of `room` after the expression's nodes; below 0 if they do not fit.
static int room_after(Expr *e, int room) {
  room--;
  for (int i = 0; i < e->args.count && room >= 0; i++)
    room = room_after(e->args.at[i], room);
  return room;
}

static bool is_long(Expr *e) {
  return room_after(e, LONGEST_STUDIED) < 0;
}

static bool constant_divisor(Expr *atom, Op op, int64_t *divisor) {
  return expr_is_op(atom, op) && expr_is_int(atom->args.at[1], divisor) && *divisor > 0;
}

// The form with term `i` replaced by one operand of its atom.
static Expr *with_operand(Arena *a, Linear form, int i, Expr *operand) {
  form.terms = LIST_COPY(a, form.terms);
  form.terms.at[i].atom = operand;
  return linear_expr(a, form);
}

// A term that is the lesser of two things (or with `lesser` false, the greater), or -1.
static int find_extremum(Linear form, bool lesser) {
  for (int i = 0; i < form.terms.count; i++)
    if (expr_is_op(form.terms.at[i].atom,
                   (form.terms.at[i].coefficient > 0) == lesser ? FT_OP_MIN : FT_OP_MAX))
      return i;
  return -1;
}

// q + rest >= 0 for a quotient q = x / d says the same as an inequality on x, which has no
// rounding.
static Expr *without_quotient(Arena *a, Linear form) {
  for (int i = 0; i < form.terms.count; i++) {
    Term term = form.terms.at[i];
    int64_t d;
    bool up = constant_divisor(term.atom, FT_OP_CEIL_DIV, &d);
    if ((!up && !constant_divisor(term.atom, FT_OP_FLOOR_DIV, &d)) ||
        (term.coefficient != 1 && term.coefficient != -1))
      continue;
    Expr *rest = expr_scale(a, with_operand(a, form, i, expr_int(a, 0)), d);
    Expr *sum = expr_add(a, rest, expr_scale(a, term.atom->args.at[0], term.coefficient));
    return d < 1 << 20 && llabs(form.constant) < INT32_MAX
               ? expr_offset(a, sum, up == (term.coefficient > 0) ? d - 1 : 0)
               : NULL;
  }
  return NULL;
}

static Facts *assume_nonnegative(Arena *a, Facts *known, Expr *e, int splits) {
  Linear form = linear_of(a, e);
  int i = splits < MAX_CASE_SPLITS ? find_extremum(form, true) : -1;
  if (i >= 0) {
    EACH (operand, form.terms.at[i].atom->args)
      known = assume_nonnegative(a, known, with_operand(a, form, i, operand), splits + 1);
    return known;
  }
  Expr *exact = splits < MAX_CASE_SPLITS ? without_quotient(a, form) : NULL;
  if (exact)
    return assume_nonnegative(a, known, exact, splits + 1);
  if (!form.terms.count || expr_reads_memory(e) || is_long(e))
    return known;
  return MAKE(a, struct Facts, known, form);
}

// For a comparison of signed integers, x - y in FT_I64; else null.
static Expr *difference_of(Arena *a, Expr *cond) {
  if (cond->kind != EXPR_OP || op_info(cond->op)->op_class != CLASS_COMPARISON)
    return NULL;
  Expr *x = cond->args.at[0], *y = cond->args.at[1];
  if (x->type == FT_I64)
    return expr_binary(a, FT_OP_SUB, x, y);
  if (x->type == FT_I32 && !expr_reads_memory(cond))
    return expr_binary(a, FT_OP_SUB, expr_index(a, x), expr_index(a, y));
  return NULL;
}

// Pushes a negation one level down; null if it will not go.
static Expr *de_morgan(Arena *a, Expr *cond) {
  Expr *x = expr_is_op(cond, FT_OP_NOT) ? cond->args.at[0] : NULL;
  if (expr_is_op(x, FT_OP_AND) || expr_is_op(x, FT_OP_OR))
    return expr_binary(a, x->op == FT_OP_AND ? FT_OP_OR : FT_OP_AND, expr_not(a, x->args.at[0]),
                       expr_not(a, x->args.at[1]));
  Expr *folded = x ? expr_not(a, x) : NULL;
  return expr_is_op(folded, FT_OP_NOT) ? NULL : folded;
}

Facts *facts_assume(Arena *a, Facts *known, Expr *cond) {
  Expr *pushed = de_morgan(a, cond);
  if (pushed)
    return facts_assume(a, known, pushed);
  if (expr_is_op(cond, FT_OP_AND))
    return facts_assume(a, facts_assume(a, known, cond->args.at[0]), cond->args.at[1]);
  Expr *d = cond->op == FT_OP_NE ? NULL : difference_of(a, cond);
  if (!d)
    return expr_reads_memory(cond) ? known : MAKE(a, struct Facts, known, .cond = cond);
  if (cond->op != FT_OP_LT && cond->op != FT_OP_LE)
    known = assume_nonnegative(a, known, expr_offset(a, d, -(cond->op == FT_OP_GT)), 0);
  if (cond->op != FT_OP_GT && cond->op != FT_OP_GE)
    known = assume_nonnegative(a, known,
                               expr_offset(a, expr_scale(a, d, -1), -(cond->op == FT_OP_LT)), 0);
  return known;
}

Facts *facts_in_loop(Arena *a, Facts *known, Stmt *loop) {
  if (loop->kind != FT_STMT_FOR)
    return loop->test_after ? known : facts_assume(a, known, loop->cond);
  Expr *i = expr_symbol(a, loop->var);
  bool up = loop->step > 0;
  known = facts_assume(a, known, expr_binary(a, up ? FT_OP_GE : FT_OP_LE, i, loop->begin));
  known = facts_assume(a, known, expr_binary(a, up ? FT_OP_LT : FT_OP_GT, i, loop->end));
  if (loop->step == 1 || loop->step == -1)
    return known;
  Expr *phase = expr_floor_mod(a, expr_sub(a, i, loop->begin), up ? loop->step : -loop->step);
  return facts_assume(a, known, expr_compare(a, FT_OP_LE, phase, expr_int(a, 0)));
}

Facts *facts_after(Arena *a, Facts *known, Stmt *s) {
  return s->kind == FT_STMT_ASSERT || s->kind == FT_STMT_ASSUME ? facts_assume(a, known, s->cond)
                                                                : known;
}

Facts *facts_inside(Arena *a, Facts *known, Stmt *s, bool in_orelse) {
  if (stmt_is_loop(s))
    return facts_in_loop(a, known, s);
  if (s->kind == FT_STMT_IF)
    return facts_assume(a, known, in_orelse ? expr_not(a, s->cond) : s->cond);
  return known;
}

Facts *facts_at(Arena *a, StmtList path) {
  Facts *known = NULL;
  for (int depth = 1; depth < path.count; depth++) {
    Stmt *parent = path.at[depth - 1], *child = path.at[depth];
    known = facts_inside(a, known, parent, CONTAINS(parent->orelse, child));
    EACH (sibling, stmt_siblings(parent, child)) {
      if (sibling == child)
        break;
      known = facts_after(a, known, sibling);
    }
  }
  return known;
}

// The bounds of an operand that were worked out at some depth of questions.
typedef struct {
  Expr *operand;
  int depth;
  Interval bounds;
} OperandBounds;

// One question with all its cases, and the questions that are asked in order to answer it.
typedef struct {
  Arena *arena;
  Facts *known;
  int budget;
  LIST(OperandBounds) operands;
} Inquiry;

// Unknown 0 is the answer, and unknown j is atoms[j].
typedef struct {
  Arena *arena;
  Inquiry *inquiry;
  int depth; // 0 unless it serves another question
  Expr *atoms[MAX_UNKNOWNS];
  Inequalities system;
} Question;

static Interval bound(Inquiry *inquiry, Linear form, int depth);

static int find_unknown(const Question *q, Expr *atom) {
  for (int j = 1; j < q->system.unknowns; j++)
    if (expr_equal(q->atoms[j], atom))
      return j;
  return 0;
}

// Adds sign * form + answer * (unknown 0) >= 0.
static void add_form(Question *q, Linear form, int sign, int answer) {
  Inequality row = {sign * form.constant, {answer}};
  EACH (term, form.terms) {
    int j = find_unknown(q, term.atom);
    if (llabs(term.coefficient) > INT32_MAX || (!j && q->system.unknowns == MAX_UNKNOWNS))
      return;
    if (!j)
      q->atoms[j = q->system.unknowns++] = term.atom;
    row.coefficients[j] = (int32_t)(sign * term.coefficient);
  }
  inequalities_add(&q->system, row);
}

// Adds low <= e <= high.
static void add_range(Question *q, Expr *e, int64_t low, int64_t high) {
  if (low > INT64_MIN + 1)
    add_form(q, linear_of(q->arena, expr_offset(q->arena, e, -low)), 1, 0);
  if (high < INT64_MAX && high > INT64_MIN)
    add_form(q, linear_of(q->arena, expr_offset(q->arena, e, -high)), -1, 0);
}

// The same atoms turn up in every case, and in the questions about their own operands.
static Interval operand_interval(Question *q, Expr *e) {
  if (q->depth >= MAX_QUESTION_DEPTH)
    return unbounded;
  EACH (earlier, q->inquiry->operands)
    if (earlier.depth == q->depth && expr_equal(earlier.operand, e))
      return earlier.bounds;
  Interval bounds = bound(q->inquiry, linear_of(q->arena, e), q->depth + 1);
  PUSH(q->arena, q->inquiry->operands, (OperandBounds){e, q->depth, bounds});
  return bounds;
}

static void describe_division(Question *q, Expr *atom) {
  Arena *a = q->arena;
  Expr *x = atom->args.at[0], *y = atom->args.at[1];
  bool truncates = atom->op == FT_OP_DIV || atom->op == FT_OP_REM;
  bool remainder = atom->op == FT_OP_REM || atom->op == FT_OP_FLOOR_MOD;
  bool rounds_down = truncates ? operand_interval(q, x).low >= 0 : atom->op != FT_OP_CEIL_DIV;
  int64_t d;
  if (expr_is_int(y, &d) && d > 0) {
    Expr *quotient =
        remainder ? expr_op(a, truncates ? FT_OP_DIV : FT_OP_FLOOR_DIV, atom->args) : atom;
    Expr *rest = expr_sub(a, x, expr_scale(a, quotient, d));
    add_range(q, rest, rounds_down ? 0 : 1 - d, atom->op == FT_OP_CEIL_DIV ? 0 : d - 1);
    if (remainder)
      add_range(q, expr_sub(a, rest, atom), 0, 0);
  } else if (operand_interval(q, y).low >= 0) { // it is not 0, or the atom would be undefined
    if (remainder)
      add_range(q, expr_sub(a, y, atom), 1, INT64_MAX);
    if (remainder ? rounds_down : operand_interval(q, x).low >= 0)
      add_range(q, atom, 0, INT64_MAX);
  }
}

static void describe_product(Question *q, Expr *atom) {
  Interval x = operand_interval(q, atom->args.at[0]);
  Interval y = x.low < 0 ? unbounded : operand_interval(q, atom->args.at[1]);
  int64_t low, high;
  if (y.low >= 0 && !__builtin_mul_overflow(x.low, y.low, &low))
    add_range(q, atom, low, __builtin_mul_overflow(x.high, y.high, &high) ? INT64_MAX : high);
}

static void describe_choice(Question *q, Expr *atom) {
  Interval x = operand_interval(q, atom->args.at[1]), y = operand_interval(q, atom->args.at[2]);
  add_range(q, atom, min64(x.low, y.low), max64(x.high, y.high));
}

// Adds what the atom's own form says of it.
static void describe(Question *q, Expr *atom) {
  if (atom->kind != EXPR_OP)
    return;
  Expr *x = atom->args.at[0], *y = LAST(atom->args);
  int64_t mask;
  switch (atom->op) {
  case FT_OP_MIN:
  case FT_OP_MAX:
    EACH (operand, atom->args)
      add_form(q, linear_of(q->arena, expr_sub(q->arena, atom, operand)),
               atom->op == FT_OP_MAX ? 1 : -1, 0);
    break;
  case FT_OP_DIV:
  case FT_OP_REM:
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV:
  case FT_OP_FLOOR_MOD: describe_division(q, atom); break;
  case FT_OP_MUL: describe_product(q, atom); break;
  case FT_OP_SELECT: describe_choice(q, atom); break;
  case FT_OP_ABS: add_range(q, atom, 0, INT64_MAX); break;
  case FT_OP_BIT_AND:
    if ((expr_is_int(y, &mask) || expr_is_int(x, &mask)) && mask >= 0)
      add_range(q, atom, 0, mask);
    break;
  case FT_OP_CAST:
    // The range of an `int` is left out: nobody wants to hear that a loop has at most 2^31 trips.
    if (type_holds(FT_I32, x->type) && x->type != FT_I32)
      add_range(q, atom, type_lowest(x->type).i, type_highest(x->type).i);
    else if (x->type == FT_U32)
      add_range(q, atom, 0, INT64_MAX);
    break;
  default: break;
  }
}

// Whether the fact names an unknown, itself or as the dividend of a remainder.
static bool bears_on(const Question *q, Linear form) {
  EACH (term, form.terms) {
    if (find_unknown(q, term.atom))
      return true;
    if (expr_is_remainder(term.atom) && bears_on(q, linear_of(q->arena, term.atom->args.at[0])))
      return true;
  }
  return false;
}

static Interval bound(Inquiry *inquiry, Linear form, int depth) {
  if (!form.terms.count)
    return (Interval){form.constant, form.constant};
  if (inquiry->budget <= 0)
    return unbounded;
  Question q;
  q.arena = inquiry->arena;
  q.inquiry = inquiry;
  q.depth = depth;
  q.system.unknowns = 1;
  q.system.count = 0;
  add_form(&q, form, 1, -1);
  add_form(&q, form, -1, 1);
  bool used[MAX_FACTS_READ] = {false};
  for (int described = 1; described < q.system.unknowns;) {
    while (described < q.system.unknowns)
      describe(&q, q.atoms[described++]);
    int i = 0;
    for (Facts *fact = inquiry->known; fact && i < MAX_FACTS_READ; fact = fact->older, i++)
      if (!used[i] && (used[i] = bears_on(&q, fact->form)))
        add_form(&q, fact->form, 1, 0);
  }
  inquiry->budget -= q.system.count;
  return inequalities_bound(&q.system, &inquiry->budget);
}

// Elimination knows that min(x, y) is below both; that it is one of them takes cases.
static Interval bound_by_cases(Inquiry *inquiry, Expr *e, int splits) {
  Arena *a = inquiry->arena;
  Linear form = linear_of(a, e);
  int i = find_extremum(form, true);
  if (i < 0)
    i = find_extremum(form, false);
  if (i < 0 || splits == MAX_CASE_SPLITS)
    return bound(inquiry, form, 0);
  Interval whole = splits ? unbounded : bound(inquiry, form, 0);
  Term term = form.terms.at[i];
  Interval x = bound_by_cases(inquiry, with_operand(a, form, i, term.atom->args.at[0]), splits + 1);
  Interval y = bound_by_cases(inquiry, with_operand(a, form, i, term.atom->args.at[1]), splits + 1);
  Interval cases = (term.atom->op == FT_OP_MIN) == (term.coefficient > 0)
                       ? (Interval){min64(x.low, y.low), min64(x.high, y.high)}
                       : (Interval){max64(x.low, y.low), max64(x.high, y.high)};
  return (Interval){max64(cases.low, whole.low), min64(cases.high, whole.high)};
}

Interval expr_interval(Arena *a, Facts *known, Expr *e) {
  if (expr_is_int(e, NULL))
    return (Interval){e->value.i, e->value.i};
  SCRATCH(scratch, arena_context(a));
  int granted = is_long(e) ? WORK_ON_LONG : MAX_WORK;
  Inquiry inquiry = {scratch, known, granted};
  Interval bounds = bound_by_cases(&inquiry, e, 0);
  arena_context(a)->effort += EFFORT_OF_ROW * (granted - inquiry.budget);
  // Facts that contradict each other mean dead code, where any answer is right.
  return bounds.low > bounds.high ? (Interval){bounds.high, bounds.high} : bounds;
}

int64_t loop_max_trips(Arena *a, Facts *known, Stmt *loop) {
  Expr *span =
      loop->step > 0 ? expr_sub(a, loop->end, loop->begin) : expr_sub(a, loop->begin, loop->end);
  int64_t most = expr_interval(a, known, span).high;
  return most == INT64_MAX ? most : ceil_div(max64(most, 0), llabs(loop->step));
}

static Truth truth_of(bool holds, bool fails) {
  return holds ? TRUTH_TRUE : fails ? TRUTH_FALSE : TRUTH_UNKNOWN;
}

Truth facts_decide(Arena *a, Facts *known, Expr *cond) {
  if (cond->kind == EXPR_CONST)
    return truth_of(cond->value.i, true);
  Expr *opposite = NULL;
  for (Facts *fact = known; fact; fact = fact->older)
    if (fact->cond &&
        (expr_equal(fact->cond, cond) ||
         expr_equal(fact->cond, opposite ? opposite : (opposite = expr_not(a, cond)))))
      return truth_of(expr_equal(fact->cond, cond), true);
  if (expr_is_op(cond, FT_OP_NOT))
    return -facts_decide(a, known, cond->args.at[0]);
  if (expr_is_op(cond, FT_OP_AND) || expr_is_op(cond, FT_OP_OR)) {
    Expr *first = cond->args.at[0];
    Truth deciding = cond->op == FT_OP_AND ? TRUTH_FALSE : TRUTH_TRUE;
    Truth x = facts_decide(a, known, first);
    if (x == deciding)
      return x;
    known = facts_assume(a, known, cond->op == FT_OP_AND ? first : expr_not(a, first));
    Truth y = facts_decide(a, known, cond->args.at[1]);
    return y == deciding || y == x ? y : TRUTH_UNKNOWN;
  }
  Expr *difference = difference_of(a, cond);
  if (!difference)
    return TRUTH_UNKNOWN;
  Interval d = expr_interval(a, known, difference);
  switch (cond->op) {
  case FT_OP_LT: return truth_of(d.high < 0, d.low >= 0);
  case FT_OP_LE: return truth_of(d.high <= 0, d.low > 0);
  case FT_OP_GT: return truth_of(d.low > 0, d.high <= 0);
  case FT_OP_GE: return truth_of(d.low >= 0, d.high < 0);
  case FT_OP_EQ: return truth_of(d.low == 0 && d.high == 0, d.low > 0 || d.high < 0);
  default: return truth_of(d.low > 0 || d.high < 0, d.low == 0 && d.high == 0);
  }
}

bool facts_prove(Arena *a, Facts *known, Expr *cond) {
  return facts_decide(a, known, cond) == TRUTH_TRUE;
}
