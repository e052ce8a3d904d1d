// The search is led by points. It takes the comparisons that must hold, finds a point of them, and
// branches only on a disjunction or a lemma that this point breaks. Most are never looked into.
// Each comparison records the branches that it came from, so a contradiction that owes nothing to
// the latest branch ends its other alternatives too.
#include "analysis/solver.h"

#include "analysis/sets.h"
#include "support/context.h"
#include "support/number.h"

// Budgets for one question and for a model, in coefficients of the polyhedra examined: some tens of
// milliseconds, and a second or two. And the values tried for the factors of products.
enum { MAX_WORK = 2000000, MAX_MODEL_WORK = 100000000, MAX_REFINEMENTS = 24, MAX_FACTOR = 1 << 20 };
// isl takes about so many times as long as our own elimination over the same polyhedron.
enum { ISL_WORK = 100 };
enum { QUESTION_EFFORT = 500 }; // of putting one, before any search
// A branch is a bit of a mask, by its depth. Those from this depth on have one bit in common.
enum { DEEP_BRANCH = 62, MAX_BRANCHES = 500 };

// Formulas, each with the branches under which it holds.
typedef struct {
  FormulaList formulas;
  LIST(int64_t) reasons;
} Stack;

typedef struct {
  Model *model;
  Arena *arena;
  ColumnList columns;
  Stack atoms, pending; // the newest pending formula is tried first
  int64_t *point;
  int64_t conflict; // the branches to blame for the latest answer of no
  int64_t work;
  int refinements;
} Search;

static void push(Search *s, Stack *stack, Formula *f, int64_t reasons) {
  PUSH(s->arena, stack->formulas, f);
  PUSH(s->arena, stack->reasons, reasons);
}

static void pop_to(Stack *stack, int count) {
  stack->formulas.count = stack->reasons.count = count;
}

// Wide enough for any sum of a few products of two values.
__extension__ typedef __int128 Wide;

static Wide value_at(const Search *s, Affine x) {
  Wide sum = x.constant;
  EACH (term, x.terms)
    sum += (Wide)term.coefficient * s->point[term.column->slot];
  return sum;
}

static bool holds_at(const Search *s, Formula *f) {
  for (; f->left; f = f->left)
    if (holds_at(s, f->right) == (f->kind == FORMULA_OR))
      return f->kind == FORMULA_OR;
  if (f->kind == FORMULA_TRUE || f->kind == FORMULA_FALSE)
    return f->kind == FORMULA_TRUE;
  if (f->affine.overflowed)
    return true;
  return f->kind == FORMULA_EQ ? value_at(s, f->affine) == 0 : value_at(s, f->affine) >= 0;
}

static void require(Search *s, Formula *f, int64_t reasons) {
  FormulaList parts = {0};
  formula_operands(s->arena, f, FORMULA_AND, &parts);
  EACH (part, parts)
    if (part->kind != FORMULA_TRUE && !part->affine.overflowed)
      push(s, part->kind == FORMULA_OR ? &s->pending : &s->atoms, part, reasons);
}

Polyhedron polyhedron_of(Arena *a, FormulaList atoms, const int64_t *reasons, int unknowns) {
  Polyhedron p = {unknowns};
  int64_t *row = NEW_ARRAY(a, int64_t, (size_t)atoms.count *(unknowns + 2));
  EACH (atom, atoms) {
    EACH (term, atom->affine.terms)
      row[term.column->slot] = term.coefficient;
    row[unknowns] = atom->kind == FORMULA_FALSE ? -1 : atom->affine.constant;
    row[unknowns + 1] = reasons ? *reasons++ : 0;
    PUSH(a, *(atom->kind == FORMULA_EQ ? &p.equalities : &p.inequalities), row);
    row += unknowns + 2;
  }
  return p;
}

static bool is_affordable(Search *s, int factor) {
  int64_t work = (int64_t)s->atoms.formulas.count * s->columns.count * factor;
  return (s->work += work) <= MAX_WORK &&
         (s->model->work += work) <= (s->model->is_hurried ? MAX_WORK : MAX_MODEL_WORK);
}

static Answer find_point(Search *s, bool by_isl) {
  SCRATCH(rows, arena_context(s->arena));
  Polyhedron p = polyhedron_of(rows, s->atoms.formulas, s->atoms.reasons.at, s->columns.count);
  s->conflict = -1;
  return by_isl ? polyhedron_sample(s->model, p, s->point)
                : eliminate(rows, p, s->point, &s->conflict);
}

static bool is_wrong_product(const Search *s, const Column *c) {
  return c->kind == COLUMN_PRODUCT &&
         (value_at(s, c->x) > MAX_FACTOR || value_at(s, c->x) < -MAX_FACTOR ||
          value_at(s, c->y) > MAX_FACTOR || value_at(s, c->y) < -MAX_FACTOR ||
          value_at(s, c->x) * value_at(s, c->y) != s->point[c->slot]);
}

// A product is linear once a factor is fixed, and so it is exact for a factor with a few values.
static Formula *refinement(Search *s) {
  Arena *a = s->arena;
  EACH (c, s->columns) {
    if (!is_wrong_product(s, c) || s->refinements++ >= MAX_REFINEMENTS)
      continue;
    Affine product = affine_column(a, c);
    int64_t x = (int64_t)value_at(s, c->x), y = (int64_t)value_at(s, c->y);
    Formula *same_x = formula_eq(a, c->x, affine_constant(x));
    Formula *same_y = formula_eq(a, c->y, affine_constant(y));
    Formula *by_x = formula_and(a, same_x, formula_eq(a, product, affine_scale(a, c->y, x)));
    Formula *by_y = formula_and(a, same_y, formula_eq(a, product, affine_scale(a, c->x, y)));
    Formula *neither = formula_and(a, formula_not(a, same_x), formula_not(a, same_y));
    return formula_or(a, formula_or(a, by_y, by_x), neither);
  }
  return NULL;
}

static Answer search(Search *s, int depth);

static Answer branch(Search *s, Formula *broken, int64_t reasons, int depth) {
  FormulaList alternatives = {0};
  formula_operands(s->arena, broken, FORMULA_OR, &alternatives);
  int atoms = s->atoms.formulas.count, pending = s->pending.formulas.count;
  int64_t bit = INT64_C(1) << min64(depth, DEEP_BRANCH);
  EACH (alternative, alternatives) {
    require(s, alternative, bit);
    Answer answer = search(s, depth + 1);
    pop_to(&s->atoms, atoms);
    pop_to(&s->pending, pending);
    if (answer != ANSWER_NO || !(s->conflict & bit))
      return answer;
    reasons |= s->conflict;
  }
  s->conflict = depth > DEEP_BRANCH ? reasons : reasons & ~bit;
  return ANSWER_NO;
}

// The newest pending formula that the point breaks, or -1.
static int find_broken(const Search *s) {
  int i = s->pending.formulas.count - 1;
  while (i >= 0 && holds_at(s, s->pending.formulas.at[i]))
    i--;
  return i;
}

// A point that only nearly fits is still good enough to choose a branch by, and that spares isl.
static Answer search(Search *s, int depth) {
  if (depth >= MAX_BRANCHES || !is_affordable(s, 1))
    return ANSWER_UNKNOWN;
  Answer answer = find_point(s, false);
  int broken = answer == ANSWER_NO ? -1 : find_broken(s);
  if (answer == ANSWER_UNKNOWN && broken < 0 && is_affordable(s, ISL_WORK) &&
      (answer = find_point(s, true)) == ANSWER_YES)
    broken = find_broken(s);
  if (broken < 0) {
    Formula *lemma = answer == ANSWER_YES ? refinement(s) : NULL;
    return lemma ? branch(s, lemma, 0, depth) : answer;
  }
  Formula *f = s->pending.formulas.at[broken];
  s->pending.formulas.at[broken] = formula_bool(true);
  answer = branch(s, f, s->pending.reasons.at[broken], depth);
  s->pending.formulas.at[broken] = f;
  return answer;
}

// Lists the columns that the formula involves, and takes on their definitions and lemmas.
static void gather(Search *s, Formula *f) {
  Arena *a = s->arena;
  formula_columns(a, f, &s->columns);
  for (int i = 0; i < s->columns.count; i++) {
    Column *c = s->columns.at[i];
    affine_columns(a, c->x, &s->columns);
    affine_columns(a, c->y, &s->columns);
    formula_columns(a, c->definition, &s->columns);
    formula_columns(a, c->lemma, &s->columns);
    if (c->lemma)
      push(s, &s->pending, c->lemma, 0);
    if (c->definition)
      require(s, c->definition, 0);
  }
  for (int i = 0; i < s->columns.count; i++) {
    Column *c = s->columns.at[i];
    for (int j = 0; c->kind == COLUMN_PRODUCT && j < i; j++) {
      Column *other = s->columns.at[j];
      if (other->kind != COLUMN_PRODUCT || !affine_equal(c->y, other->y))
        continue;
      Affine gap = affine_sub(a, affine_column(a, c), affine_column(a, other));
      push(s, &s->pending, product_lemma(a, gap, affine_sub(a, c->x, other->x), c->y), 0);
    }
  }
  require(s, f, 0);
}

static Column *doubtful_column(const Search *s) {
  EACH (c, s->columns) {
    bool divides = c->kind == COLUMN_QUOTIENT || c->kind == COLUMN_REMAINDER;
    if (c->kind == COLUMN_OPAQUE || is_wrong_product(s, c) || (divides && value_at(s, c->y) <= 0))
      return c;
  }
  return NULL;
}

// The solution's lists go to `a`, unless that is null.
static Solution solve(Arena *a, Model *m, Formula *f) {
  if (f->kind == FORMULA_FALSE)
    return (Solution){ANSWER_NO};
  SCRATCH(scratch, arena_context(m->arena));
  Search s = {m, scratch};
  gather(&s, f);
  s.point = NEW_ARRAY(scratch, int64_t, s.columns.count);
  Answer answer = search(&s, 0);
  arena_context(scratch)->effort += QUESTION_EFFORT + s.work;
  if (answer != ANSWER_YES || !a)
    return (Solution){answer};
  return (Solution){answer, LIST_COPY(a, s.columns),
                    arena_copy(a, s.point, s.columns.count, sizeof *s.point), doubtful_column(&s)};
}

Solution model_solve(Model *m, Formula *f) {
  return solve(m->arena, m, f);
}

int64_t solution_value(const Solution *solution, Affine x) {
  Wide sum = x.constant;
  EACH (term, x.terms) {
    int slot = INDEX_OF(solution->columns, term.column);
    sum += slot < 0 ? 0 : (Wide)term.coefficient * solution->values[slot];
  }
  return sum > INT64_MAX ? INT64_MAX : sum < -INT64_MAX ? -INT64_MAX : (int64_t)sum;
}

bool model_may_hold(Model *m, Formula *f) {
  return solve(NULL, m, f).answer != ANSWER_NO;
}

bool model_implies(Model *m, Formula *known, Formula *claim) {
  return !model_may_hold(m, formula_and(m->arena, known, formula_not(m->arena, claim)));
}

static bool may_exceed(Model *m, Formula *f, Affine x, int64_t bound) {
  return model_may_hold(m,
                        formula_and(m->arena, f, formula_lt(m->arena, affine_constant(bound), x)));
}

// Gallops up from the value at some point, which is often the answer, and then bisects.
int64_t model_maximum(Model *m, Formula *f, Affine x, int64_t limit) {
  Solution some = model_solve(m, f);
  if (some.answer != ANSWER_YES)
    return some.answer == ANSWER_NO ? INT64_MIN : INT64_MAX;
  int64_t low = max64(solution_value(&some, x), -limit), high = low;
  if (low > limit || !may_exceed(m, f, x, low))
    return low > limit ? INT64_MAX : low;
  if (may_exceed(m, f, x, limit))
    return INT64_MAX;
  for (int64_t stride = 1; high < limit && (high == low || may_exceed(m, f, x, high));
       stride *= 4) {
    low = high;
    high = min64(high + stride, limit);
  }
  while (high - low > 1) {
    int64_t middle = low + (high - low) / 2;
    *(may_exceed(m, f, x, middle) ? &low : &high) = middle;
  }
  return high;
}
