// Removes unknowns one by one: by an equality where there is one, and otherwise by Fourier-Motzkin
// with each row rounded to the integers. A contradiction on the way is a proof that there is no
// point. If there is none, values are chosen in the reverse order; that fails only when a range
// falls between two integers.
#include "analysis/integer_point.h"

#include "support/context.h"
#include "support/number.h"

#include <stdlib.h>

enum { MAX_ROWS = 400, INEXACT_PENALTY = 1000 };

// The unknown was replaced by `value`, in which it may stand for a new unknown; or it had `bounds`.
typedef struct {
  int unknown;
  int64_t *value;
  RowList bounds;
} Step;

typedef struct {
  Arena *arena;
  int n;
  RowList equalities, inequalities;
  LIST(Step) steps;
  bool overflowed;
  int64_t reasons; // for the contradiction
} Elimination;

// x + factor * y. INT64_MIN counts as an overflow, so that every result can be negated.
static inline int64_t add_multiple(Elimination *e, int64_t x, int64_t factor, int64_t y) {
  int64_t result;
  if (!__builtin_mul_overflow(factor, y, &result) && !__builtin_add_overflow(x, result, &result) &&
      result != INT64_MIN)
    return result;
  e->overflowed = true;
  return 0;
}

static bool contradiction(Elimination *e, const int64_t *x, const int64_t *y) {
  e->reasons = x[e->n + 1] | y[e->n + 1];
  return false;
}

// Of the coefficients.
static int64_t row_gcd(const Elimination *e, const int64_t *row) {
  int64_t divisor = 0;
  for (int i = 0; i < e->n; i++) {
    if (row[i] == 1 || row[i] == -1)
      return 1;
    if (row[i])
      divisor = gcd64(row[i], divisor);
  }
  return divisor;
}

static void divide_row(const Elimination *e, int64_t *row, int64_t divisor) {
  for (int i = 0; divisor > 1 && i <= e->n; i++)
    if (row[i])
      row[i] = floor_div(row[i], divisor);
}

static void substitute(Elimination *e, RowList rows, int unknown, const int64_t *value) {
  EACH (row, rows) {
    int64_t factor = row[unknown];
    if (!factor)
      continue;
    row[unknown] = 0;
    row[e->n + 1] |= value[e->n + 1];
    for (int i = 0; i <= e->n; i++)
      if (value[i])
        row[i] = add_multiple(e, row[i], factor, value[i]);
  }
}

// One step of Euclid's algorithm on the last equality, which is used up once it has a unit
// coefficient. False if it has no solution.
static bool reduce_equality(Elimination *e) {
  int64_t *row = LAST(e->equalities);
  int64_t divisor = row_gcd(e, row);
  if (!divisor) {
    e->equalities.count--;
    return row[e->n] == 0 || contradiction(e, row, row);
  }
  if (row[e->n] % divisor)
    return contradiction(e, row, row);
  divide_row(e, row, divisor);
  int pivot = -1;
  for (int i = 0; i < e->n; i++)
    if (row[i] && (pivot < 0 || llabs(row[i]) < llabs(row[pivot])))
      pivot = i;
  int64_t *value = NEW_ARRAY(e->arena, int64_t, e->n + 2);
  for (int i = 0; i <= e->n; i++)
    if (row[i])
      value[i] = -(row[i] / row[pivot]);
  value[pivot] = llabs(row[pivot]) != 1;
  value[e->n + 1] = row[e->n + 1];
  PUSH(e->arena, e->steps, (Step){pivot, value});
  substitute(e, e->equalities, pivot, value);
  substitute(e, e->inequalities, pivot, value);
  return true;
}

// Linear, so that opposite rows have opposite hashes.
static uint64_t row_hash(const Elimination *e, const int64_t *row) {
  uint64_t hash = 0;
  for (int i = 0; i < e->n; i++)
    hash = hash * 1000003 + (uint64_t)row[i];
  return hash;
}

static bool is_multiple(const Elimination *e, const int64_t *x, int sign, const int64_t *y) {
  for (int i = 0; i < e->n; i++)
    if (x[i] != sign * y[i])
      return false;
  return true;
}

// Rounds the inequalities from `first` on, keeps the tighter of two parallel ones, and notes an
// equality where two opposite ones meet. False at a contradiction.
static bool tidy_inequalities(Elimination *e, int first, uint64_t *hashes) {
  RowList *rows = &e->inequalities;
  int kept = first, n = e->n;
  for (int i = first; i < rows->count; i++) {
    int64_t *row = rows->at[i], divisor = row_gcd(e, row);
    if (!divisor && row[n] < 0)
      return contradiction(e, row, row);
    divide_row(e, row, divisor);
    uint64_t hash = row_hash(e, row);
    bool is_new = divisor != 0;
    for (int j = 0; divisor && j < kept; j++) {
      int64_t *other = rows->at[j];
      if (hashes[j] == hash && is_multiple(e, row, 1, other)) {
        if (row[n] < other[n])
          rows->at[j] = row;
        is_new = false;
      } else if (hashes[j] == -hash && is_multiple(e, row, -1, other) && row[n] <= -other[n]) {
        if (row[n] < -other[n])
          return contradiction(e, row, other);
        PUSH(e->arena, e->equalities, arena_copy(e->arena, row, n + 2, sizeof *row));
        LAST(e->equalities)[n + 1] |= other[n + 1];
      }
    }
    if (is_new) {
      hashes[kept] = hash;
      rows->at[kept++] = row;
    }
  }
  rows->count = kept;
  return true;
}

typedef struct {
  int lower, upper;
  bool steep_lower, steep_upper; // some coefficient is not a unit
} Tally;

// The unknown whose removal makes fewest rows, if possible without adding points; -1 if none is
// left.
static int choose_unknown(const Elimination *e, Tally *tallies) {
  for (int i = 0; i < e->n; i++)
    tallies[i] = (Tally){0};
  EACH (row, e->inequalities) {
    for (int i = 0; i < e->n; i++) {
      if (row[i] > 0) {
        tallies[i].lower++;
        tallies[i].steep_lower |= row[i] > 1;
      } else if (row[i] < 0) {
        tallies[i].upper++;
        tallies[i].steep_upper |= row[i] < -1;
      }
    }
  }
  int best = -1, least = 0;
  for (int i = 0; i < e->n; i++) {
    Tally t = tallies[i];
    int cost =
        t.lower * t.upper - t.lower - t.upper + INEXACT_PENALTY * (t.steep_lower && t.steep_upper);
    if (t.lower + t.upper && (best < 0 || cost < least)) {
      best = i;
      least = cost;
    }
  }
  return best;
}

// Returns how many rows, at the front, did not have the unknown.
static int project_out(Elimination *e, int unknown, uint64_t *hashes) {
  RowList *rows = &e->inequalities, bounds = {0};
  int kept = 0;
  for (int i = 0; i < rows->count; i++) {
    if (rows->at[i][unknown]) {
      PUSH(e->arena, bounds, rows->at[i]);
    } else {
      hashes[kept] = hashes[i];
      rows->at[kept++] = rows->at[i];
    }
  }
  rows->count = kept;
  PUSH(e->arena, e->steps, (Step){unknown, .bounds = bounds});
  EACH (lower, bounds) {
    EACH (upper, bounds) {
      if (lower[unknown] < 0 || upper[unknown] > 0 || rows->count > MAX_ROWS)
        continue;
      int64_t *row = NEW_ARRAY(e->arena, int64_t, e->n + 2);
      for (int i = 0; i <= e->n; i++)
        if (lower[i] || upper[i])
          row[i] = add_multiple(e, add_multiple(e, 0, lower[unknown], upper[i]), -upper[unknown],
                                lower[i]);
      row[e->n + 1] = lower[e->n + 1] | upper[e->n + 1];
      PUSH(e->arena, *rows, row);
    }
  }
  return kept;
}

static int64_t row_value(Elimination *e, const int64_t *row, const int64_t *point) {
  int64_t sum = row[e->n];
  for (int i = 0; i < e->n; i++)
    if (row[i])
      sum = add_multiple(e, sum, row[i], point[i]);
  return sum;
}

static Answer choose_point(Elimination *e, int64_t *point) {
  bool fits = true;
  for (int i = 0; i < e->n; i++)
    point[i] = 0;
  for (int i = e->steps.count - 1; i >= 0; i--) {
    Step step = e->steps.at[i];
    int64_t low = INT64_MIN, high = INT64_MAX;
    if (step.value)
      low = high = row_value(e, step.value, point);
    EACH (row, step.bounds) {
      int64_t rest = row_value(e, row, point), coefficient = row[step.unknown];
      if (coefficient > 0)
        low = max64(low, ceil_div(-rest, coefficient));
      else
        high = min64(high, floor_div(rest, -coefficient));
    }
    fits &= low <= high;
    point[step.unknown] = max64(low, min64(high, 0));
  }
  return fits && !e->overflowed ? ANSWER_YES : ANSWER_UNKNOWN;
}

static Answer eliminate_all(Elimination *e, int64_t *point) {
  uint64_t hashes[MAX_ROWS];
  Tally *tallies = NEW_ARRAY(e->arena, Tally, e->n);
  int tidy = 0;
  while (!e->overflowed && e->inequalities.count <= MAX_ROWS) {
    // A round visits each coefficient, in about a quarter of a unit of effort.
    arena_context(e->arena)->effort +=
        (int64_t)(e->equalities.count + e->inequalities.count) * e->n / 4;
    if (e->equalities.count) {
      if (!reduce_equality(e))
        return ANSWER_NO;
      tidy = 0;
      continue;
    }
    if (!tidy_inequalities(e, tidy, hashes))
      return ANSWER_NO;
    if (e->equalities.count)
      continue;
    int unknown = choose_unknown(e, tallies);
    if (unknown < 0)
      return choose_point(e, point);
    tidy = project_out(e, unknown, hashes);
  }
  return ANSWER_UNKNOWN;
}

Answer eliminate(Arena *a, Polyhedron p, int64_t *point, int64_t *reasons) {
  Elimination e = {a, p.unknowns, p.equalities, p.inequalities};
  Answer answer = eliminate_all(&e, point);
  *reasons = e.reasons;
  return answer;
}
