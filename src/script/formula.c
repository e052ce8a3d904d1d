// Integer arguments, which may be formulas over the target's sizes, so that one script suits many
// CPUs. The log has the values.
#include "script/script.h"
#include "support/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FORMULA_DEPTH = 64 };

typedef struct {
  ft_context *ctx;
  Target *target;
  Place place;
  const char *at; // the rest of the text; null once it is found to be no formula
  int depth;
} Formula;

static bool accept(Formula *f, const char *token) {
  if (!f->at)
    return false;
  f->at += strspn(f->at, " \t");
  size_t length = strlen(token);
  if (strncasecmp(f->at, token, length) != 0 ||
      (isalpha((unsigned char)*token) &&
       (isalnum((unsigned char)f->at[length]) || f->at[length] == '_')))
    return false;
  f->at += length;
  return true;
}

static void expect(Formula *f, const char *token) {
  if (!accept(f, token))
    f->at = NULL;
}

static void check_range(const Formula *f, bool overflows) {
  if (overflows)
    fail_at(f->ctx, FT_INVALID, f->place, "this number is too large");
}

static int64_t sum(Formula *f);

static int64_t extremum(Formula *f, int64_t (*choose)(int64_t, int64_t)) {
  expect(f, "(");
  int64_t first = sum(f);
  expect(f, ",");
  int64_t second = sum(f);
  expect(f, ")");
  return choose(first, second);
}

static int64_t literal(Formula *f) {
  char *end;
  errno = 0;
  int64_t value = strtoll(f->at, &end, 10);
  check_range(f, errno == ERANGE);
  f->at = end == f->at ? NULL : end;
  return value;
}

static int64_t operand(Formula *f) {
  Target *t = f->target;
  const struct {
    const char *name;
    int64_t value;
  } sizes[] = {{"vector_bytes", t->vector_bytes},
               {"vector_registers", t->vector_registers},
               {"cache_line", t->cache_line},
               {"l1_bytes", t->l1_bytes},
               {"l2_bytes", t->l2_bytes},
               {"l3_bytes", t->l3_bytes},
               {"cores", t->cores}};
  for (int i = 0; i < COUNT_OF(sizes); i++)
    if (accept(f, sizes[i].name))
      return sizes[i].value;
  if (accept(f, "min"))
    return extremum(f, min64);
  if (accept(f, "max"))
    return extremum(f, max64);
  if (!accept(f, "("))
    return f->at ? literal(f) : 0;
  int64_t value = sum(f);
  expect(f, ")");
  return value;
}

static int64_t product(Formula *f) {
  int64_t value = operand(f);
  for (;;) {
    if (accept(f, "*")) {
      check_range(f, __builtin_mul_overflow(value, operand(f), &value));
    } else if (accept(f, "/")) {
      int64_t divisor = operand(f);
      if (f->at && divisor < 1)
        fail_at(f->ctx, FT_INVALID, f->place, "this divides by a number below 1");
      value /= max64(divisor, 1);
    } else {
      return value;
    }
  }
}

static int64_t sum(Formula *f) {
  if (++f->depth > MAX_FORMULA_DEPTH)
    fail_at(f->ctx, FT_INVALID, f->place, "a formula may nest %d deep", MAX_FORMULA_DEPTH);
  int64_t value = product(f);
  for (;;) {
    if (accept(f, "+"))
      check_range(f, __builtin_add_overflow(value, product(f), &value));
    else if (accept(f, "-"))
      check_range(f, __builtin_sub_overflow(value, product(f), &value));
    else
      break;
  }
  f->depth--;
  return value;
}

bool formula_value(ft_context *ctx, Target *target, Piece piece, int64_t *value) {
  Formula f = {ctx, target, piece.place, piece.text};
  *value = sum(&f);
  return f.at && !*f.at;
}
