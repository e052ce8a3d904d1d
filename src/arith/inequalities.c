#include "arith/inequalities.h"
#include "support/number.h"

#include <string.h>

// A weighted sum, so it stays the same when the system gains an unknown.
static uint32_t hash_of(const Inequality *row) {
  uint32_t hash = 0;
  for (uint32_t j = 0; j < MAX_UNKNOWNS; j++) {
    uint32_t x = (j + 1) * 0x9e3779b1u;
    hash += (uint32_t)row->coefficients[j] * ((x ^ x >> 15) * 0x85ebca6bu | 1);
  }
  return hash;
}

// Dividing by the coefficients' common factor rounds the constant down, which is what makes the
// method see that the unknowns are integers.
void inequalities_add(Inequalities *system, Inequality row) {
  int64_t divisor = 0;
  for (int j = 0; j < system->unknowns && divisor != 1; j++)
    if (row.coefficients[j])
      divisor = gcd64(row.coefficients[j], divisor);
  if (!divisor)
    return;
  if (divisor > 1) {
    for (int j = 0; j < system->unknowns; j++)
      row.coefficients[j] /= (int32_t)divisor;
    row.constant = floor_div(row.constant, divisor);
  }
  row.hash = hash_of(&row);
  for (int i = 0; i < system->count; i++) {
    Inequality *twin = &system->rows[i];
    if (twin->hash == row.hash &&
        memcmp(twin->coefficients, row.coefficients, sizeof row.coefficients) == 0) {
      twin->constant = min64(twin->constant, row.constant);
      return;
    }
  }
  if (system->count < MAX_INEQUALITIES)
    system->rows[system->count++] = row;
}

// The next unknown to eliminate, or 0. One with unit coefficients on a side loses nothing, and of
// those the one that makes the fewest rows is best.
static int choose(const Inequalities *system) {
  int32_t lower[MAX_UNKNOWNS] = {0}, upper[MAX_UNKNOWNS] = {0};
  int32_t steep_lower[MAX_UNKNOWNS] = {0}, steep_upper[MAX_UNKNOWNS] = {0};
  for (int i = 0; i < system->count; i++) {
    for (int j = 0; j < MAX_UNKNOWNS; j++) { // whole rows, which vectorize
      int32_t c = system->rows[i].coefficients[j];
      lower[j] += c > 0;
      upper[j] += c < 0;
      steep_lower[j] |= c > 1;
      steep_upper[j] |= c < -1;
    }
  }
  static const int penalties[] = {1, 4, 1000};
  int best = 0, best_cost = INT32_MAX;
  for (int j = 1; j < system->unknowns; j++) {
    int cost = lower[j] * upper[j] * penalties[steep_lower[j] + steep_upper[j]];
    if (lower[j] + upper[j] && cost < best_cost) {
      best = j;
      best_cost = cost;
    }
  }
  return best;
}

static void add_combination(Inequalities *system, const Inequality *lower, const Inequality *upper,
                            int unknown) {
  int64_t x = -upper->coefficients[unknown], y = lower->coefficients[unknown], first, second;
  Inequality row = {0};
  if (__builtin_mul_overflow(x, lower->constant, &first) ||
      __builtin_mul_overflow(y, upper->constant, &second) ||
      __builtin_add_overflow(first, second, &row.constant) || row.constant == INT64_MIN)
    return;
  for (int j = 0; j < system->unknowns; j++) {
    int64_t c = x * lower->coefficients[j] + y * upper->coefficients[j];
    if (c > INT32_MAX || c < -INT32_MAX)
      return;
    row.coefficients[j] = (int32_t)c;
  }
  inequalities_add(system, row);
}

static void eliminate(Inequalities *system, int unknown, int *budget) {
  Inequality bounds[MAX_INEQUALITIES];
  int count = 0, kept = 0;
  for (int i = 0; i < system->count; i++) {
    if (system->rows[i].coefficients[unknown])
      bounds[count++] = system->rows[i];
    else
      system->rows[kept++] = system->rows[i];
  }
  system->count = kept;
  for (int i = 0; i < count; i++)
    if (bounds[i].coefficients[unknown] > 0)
      for (int k = 0; k < count && system->count < MAX_INEQUALITIES && *budget > 0; k++)
        if (bounds[k].coefficients[unknown] < 0) {
          add_combination(system, &bounds[i], &bounds[k], unknown);
          --*budget;
        }
}

Interval inequalities_bound(Inequalities *system, int *budget) {
  for (int unknown; (unknown = choose(system));)
    eliminate(system, unknown, budget);
  Interval bounds = {INT64_MIN, INT64_MAX};
  for (int i = 0; i < system->count; i++) {
    if (system->rows[i].coefficients[0] > 0)
      bounds.low = -system->rows[i].constant;
    else
      bounds.high = system->rows[i].constant;
  }
  return bounds;
}
