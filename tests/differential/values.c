// Random expressions, conditions and statements over the loops that are open.
#include "draw.h"

#include <string.h>

static const Loop *any_loop(Draw *d) {
  int last = d->scope.depth - 1;
  return &d->scope.loops[chance(&d->random, 60) ? last : between(&d->random, 0, last)];
}

static const char *subscript(Draw *d, const Loop *loop) {
  Random *r = &d->random;
  const char *i = loop->name;
  switch (between(r, 0, 39)) {
  case 0:
  case 1:
  case 2: return format("%s + %s", i, PICK(r, "1", "1", "2", "$k", "16"));
  case 3:
  case 4: return format("%s %c %s", i, loop->is_signed ? '-' : '+', PICK(r, "1", "1", "2", "$k"));
  case 5: return format("%s * %s + %d", PICK(r, "2", "3"), i, between(r, 0, 1));
  case 6: return format("%s %s $k", i, PICK(r, "/", "%"));
  case 7: return format("%s - 1 - %s", loop->size, i);
  case 8: return format("%s + %s", i, chance(r, 50) ? any_loop(d)->name : loop->size);
  case 9: return chance(r, 50) ? format("$index[%s]", i) : PICK(r, "0", "1");
  default: return i;
  }
}

static const char *element(Draw *d, const char *letter) {
  int depth = d->scope.depth;
  if (!depth)
    return format("$%s[%d]", letter, between(&d->random, 0, 3));
  if (depth == 1 || chance(&d->random, 25))
    return format("$%s[%s]", letter, subscript(d, any_loop(d)));
  const Loop *row = &d->scope.loops[between(&d->random, 0, depth - 2)];
  const Loop *column = &d->scope.loops[depth - 1];
  // A letter's rows keep the width of its first use, so the transposed ones have other letters.
  if (chance(&d->random, 15))
    return format("$%s[%s][%s]", strchr("yu", *letter) ? "v" : "q", subscript(d, column),
                  row->name);
  return format("$%s[%s][%s]", letter, subscript(d, row), column->name);
}

static const char *leaf(Draw *d) {
  Random *r = &d->random;
  if (chance(r, 75))
    return element(d, PICK(r, "x", "x", "x", "w", "w", "y"));
  if (d->scope.depth && chance(r, 30))
    return format("($T)%s", any_loop(d)->name);
  return PICK(r, "$s", "$s", "1", "2", "3", "$k");
}

// @a and @b stand for operands, and @f for a name.
static const char *const any_type[] = {
    "(@a + @b)",  "(@a + @b)",     "(@a - @b)",         "(@a * @b)",
    "(@a * @b)",  "(@a * 2 - @b)", "($test ? @a : @b)", "(@a $any(<, >) @b ? @a : @b)",
    "(-@a + @b)", "($T)(@a + @b)", "(@a + (@a < @b))"};
static const char *const floating[] = {"$any(fmin, fmax, fminf, fmaxf)(@a, @b)",
                                       "(fabs((double)@a) - @b)", "(@a * 0.5f + @b)",
                                       "(floorf(@a * 0.25f) + @b)", "(@a / 2.0f + @b)"};
static const char *const integral[] = {"(@a $any(&, |, ^) @b)",
                                       "((@a >> $any(1, 2, 7)) + @b)",
                                       "((unsigned)@a << (@b & $any(3, 31)))",
                                       "(@a >> (@b & 7))",
                                       "(@a $any(/, %) $any($k, 7, -3, 4u) + @b)",
                                       "(@b ? @a $any(/, %) @b : 0)",
                                       "(($any(uint8_t, int8_t, short, uint16_t, bool))@a + @b)",
                                       "(($any(long, uint64_t, unsigned))@a * @b)",
                                       "(~@a & @b)",
                                       "(abs((int)@a - (int)@b))",
                                       "((@a + @b + 1) >> 1)",
                                       "(@a + @b > 255 ? 255 : @a + @b)"};

static const char *const helpers[] = {
    "static $T @f($T a, $T b) { return a $any(+, -, *) b; }",
    "static inline $T @f($T a, $T b) { if (a < b) { return b; } a += 1; return a; }",
    "static $T @f($T a, $T b) { for (int t = 0; t < 3; t++) { if (a > 2) { break; } a += b; } "
    "return a; }",
    "static $T @f($T a, $T b) { switch ((a > 0) + (b > 1)) { case 0: a = 1; case 1: a += b; "
    "break; default: return b; } return a; }"};

#define ANY_OF(d, table) (table)[between(&(d)->random, 0, COUNT_OF(table) - 1)]

static const char *value(Draw *d, int depth) {
  if (!depth || chance(&d->random, 25))
    return expand(d, leaf(d));
  const char *a = value(d, depth - 1), *b = value(d, depth - 1);
  if (chance(&d->random, 8)) {
    const char *name = format("helper_%s_%d", d->name, d->names++);
    d->top = format("%s %s", d->top, replace(expand(d, ANY_OF(d, helpers)), "@f", name));
    return format("%s(%s, %s)", name, a, b);
  }
  const char *form = chance(&d->random, 65)       ? ANY_OF(d, any_type)
                     : is_floating(d->scope.type) ? ANY_OF(d, floating)
                                                  : ANY_OF(d, integral);
  return replace(replace(expand(d, form), "@a", a), "@b", b);
}

const char *value_directive(Draw *d, const Use *use) {
  (void)use;
  return value(d, between(&d->random, 1, 2));
}

const char *integer_directive(Draw *d, const Use *use) {
  (void)use;
  return PICK(&d->random, "int", "int", "int", "unsigned", "unsigned", "long", "size_t", "short",
              "uint16_t", "int8_t", "uint8_t", "char");
}

// Arithmetic of the kind that subscripts and bounds have, where C's conversions and wrapping
// decide.
static const char *const mixes[] = {"(@a + @b)",
                                    "(@a + @b)",
                                    "(@a - @b)",
                                    "(@a - @b)",
                                    "(@a * @b)",
                                    "(@a $any(+, -) $any(1, 2, 1u, 3L, 250, 65535))",
                                    "(@a * $any(2, 3, -1, 100, 2u))",
                                    "(@a $any(/, %) $any(2, 3, 4, -2, 8u, 5L))",
                                    "(@a $any(/, %) (@b | 1))",
                                    "(@a $any(>>, >>, <<) $any(1, 2, 3))",
                                    "(@a & $any(1, 7, ~3, 255, ~7u))",
                                    "(@a $any(|, ^) $any(1, @b))",
                                    "(($Z)@a)",
                                    "(($Z)(@a $any(+, -) @b))",
                                    "(@a $any(<, <=, ==, >) @b)",
                                    "(@a $any(<, >) @b ? @a : @b)",
                                    "(@a $any(<, >=) 0 ? $any(0, -@a, @a + @b) : @a)",
                                    "($any(-, ~, !)@a)"};

static const char *mix(Draw *d, const Use *use, int depth) {
  if (!depth || chance(&d->random, 20))
    return expand(d, use->args[between(&d->random, 0, use->count - 1)]);
  const char *a = mix(d, use, depth - 1), *b = mix(d, use, depth - 1);
  return replace(replace(expand(d, ANY_OF(d, mixes)), "@a", a), "@b", b);
}

const char *mix_directive(Draw *d, const Use *use) {
  return mix(d, use, between(&d->random, 1, 2));
}

const char *test_directive(Draw *d, const Use *use) {
  Random *r = &d->random;
  if (chance(r, 12)) {
    const char *first = test_directive(d, use), *join = PICK(r, "&&", "||");
    return format("(%s %s %s)", first, join, test_directive(d, use));
  }
  const char *relation = PICK(r, "<", ">", "<=", ">=", "==", "!=");
  if (!d->scope.depth || chance(r, 65)) {
    const char *left = element(d, PICK(r, "x", "w"));
    return expand(d, format("%s %s %s", left, relation, leaf(d)));
  }
  const Loop *loop = any_loop(d);
  const char *left = chance(r, 30) ? format("%s %% $k", loop->name) : loop->name;
  const char *other = any_loop(d)->name;
  const char *right = PICK(r, "0", "1", "$k", other, "$m", format("%s - 1", loop->size));
  return expand(d, format("%s %s %s", left, relation, right));
}

const char *cell_directive(Draw *d, const Use *use) {
  (void)use;
  return expand(d, element(d, PICK(&d->random, "y", "y", "u")));
}

const char *statement_directive(Draw *d, const Use *use) {
  (void)use;
  Random *r = &d->random;
  int kind = between(r, 0, 19), depth = d->scope.depth;
  if (kind < 2 && depth < 3)
    return expand(d, format("$each(i%d, 0, $any($m, $p, $k)) { $statement }", depth));
  if (kind < 4)
    return expand(d, "if ($test) { $statement } $any(, , else { $statement })");
  if (kind < 6)
    return expand(d, "$statement $statement");
  if (kind < 7)
    return expand(d, "{ $T held = $value; $statement $cell = held; }");
  return expand(d, "$cell $any(=, =, =, +=, +=, -=) $value;");
}
