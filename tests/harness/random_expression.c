// The subscripts, conditions and values of random kernels.
//
// No call has two arguments that draw random numbers, since compilers differ in their order.
#include "harness/random_generator.h"

const char *random_size_text(Size size) {
  return (const char *[]){"n", "m", "3", "n + m + 3"}[size];
}

const char *random_extent_text(Generator *g, Dimension d) {
  const char *size = random_size_text(d.size);
  return d.margin ? format(g->arena, "%s + %d", size, d.margin) : size;
}

// Inner iterators are the likelier.
static const char *iterator_of(Generator *g, Size size) {
  const char *found = NULL;
  EACH (iterator, g->iterators)
    if ((size == SIZE_ANY || iterator.size == size) && (!found || !one_in(g, 3)))
      found = iterator.name;
  return found;
}

static const char *unusual_subscript(Generator *g, Dimension d) {
  const char *row = iterator_of(g, SIZE_N), *column = iterator_of(g, SIZE_M);
  if (d.margin && row && d.size != SIZE_THREE && tries(g, RANDOM_INDIRECT, 3))
    return format(g->arena, "pick[%s]", row);
  if (d.margin && g->counters.count && one_in(g, 6))
    return format(g->arena, "(uint64_t)%s %% (%s)", PICK_ITEM(g, g->counters),
                  random_extent_text(g, d));
  if (d.size == SIZE_ANY && row && column && one_in(g, 3))
    return format(g->arena, "%s + %s", row, column);
  return NULL;
}

const char *random_subscript(Generator *g, Dimension d) {
  Arena *a = g->arena;
  const char *unusual = unusual_subscript(g, d), *i = iterator_of(g, d.size);
  int constants = d.margin + (d.size >= SIZE_THREE ? 3 : 0);
  if (unusual)
    return unusual;
  if (!i || (constants && one_in(g, 16)))
    return constants ? format(a, "%d", pick(g, constants)) : NULL;
  if (d.margin && one_in(g, 2))
    return format(a, "%s + %d", i, 1 + pick(g, d.margin));
  if (one_in(g, 24))
    return format(a, "%s - 1 - %s", random_size_text(d.size), i);
  return one_in(g, 32) ? format(a, "%s / 2", i) : i;
}

static const char *element_of(Generator *g, RandomArray array) {
  const char *index = "";
  for (int d = 0; d < array.rank; d++) {
    const char *subscript = random_subscript(g, array.dimensions[d]);
    if (!subscript)
      return NULL;
    if (array.is_flat && d > 0)
      index = format(g->arena, "(%s) * (%s) + (%s)", index,
                     random_extent_text(g, array.dimensions[d]), subscript);
    else
      index = format(g->arena, array.is_flat ? "%s%s" : "%s[%s]", index, subscript);
  }
  return format(g->arena, array.is_flat ? "%s[%s]" : "%s%s", array.name, index);
}

// The first input and the first output can always be reached. Locals are the likelier.
const char *random_element(Generator *g, bool is_written, RandomArray *chosen) {
  for (;;) {
    *chosen = one_in(g, 4) ? LAST(g->arrays) : PICK_ITEM(g, g->arrays);
    bool is_apt = is_written ? !chosen->is_input : chosen->is_input || !one_in(g, 3);
    // Arrays of lower rank than the nest would tie its iterations together.
    if (is_written && chosen->rank && chosen->rank < g->iterators.count && !one_in(g, 3))
      continue;
    const char *element = is_apt ? element_of(g, *chosen) : NULL;
    if (element)
      return element;
  }
}

static const char *input_element(Generator *g) {
  RandomArray array;
  for (;;) {
    const char *element = random_element(g, false, &array);
    if (array.is_input)
      return element;
  }
}

static const char *small_integer(Generator *g) {
  if (g->counters.count && one_in(g, 2))
    return PICK_ITEM(g, g->counters);
  if (g->iterators.count && !one_in(g, 4))
    return PICK_ITEM(g, g->iterators).name;
  return PICK_WORD(g, "n", "m", "2", "5");
}

static const char *simple_condition(Generator *g) {
  const char *relation = PICK_WORD(g, "<", "<=", ">", ">=", "!=", "==");
  if (!g->options.differentiable && one_in(g, 3))
    return format(g->arena, "%s %s 1", input_element(g), relation);
  const char *x = small_integer(g), *y = small_integer(g);
  if (one_in(g, 4))
    return format(g->arena, "%s %% %d == 0", x, 2 + pick(g, 3));
  return format(g->arena, "%s %s %s%s", x, relation, y, PICK_WORD(g, "", "", " + 1", " - 2"));
}

const char *random_condition(Generator *g) {
  const char *first = simple_condition(g);
  if (!one_in(g, 4))
    return first;
  const char *op = PICK_WORD(g, "&&", "||");
  return format(g->arena, "%s %s %s", first, op, simple_condition(g));
}

static const char *integer_type(Generator *g) {
  return ft_type_name(FT_BOOL + pick(g, FT_U64 - FT_BOOL + 1));
}

// Operands of any types. Where C could overflow, they are made unsigned or small first.
static const char *mixed_integer(Generator *g, int depth) {
  Arena *a = g->arena;
  if (depth == 0 || one_in(g, 8)) {
    if (one_in(g, 4))
      return PICK_WORD(g, "1", "(-7)", "200", "70000u", "(-5000000000)", "0xfffffffffffffff3u");
    return one_in(g, 4) ? small_integer(g) : random_element(g, false, &(RandomArray){0});
  }
  const char *x = mixed_integer(g, depth - 1), *y = mixed_integer(g, depth - 1);
  const char *ring = PICK_WORD(g, "+", "-", "*");
  switch (pick(g, 12)) {
  case 0: return format(a, "((uint64_t)%s %s %s)", x, ring, y);
  case 1: return format(a, "((uint32_t)%s %s (int32_t)%s)", x, ring, y);
  case 2: return format(a, "((int16_t)%s %s (uint8_t)%s)", x, ring, y);
  case 3: return format(a, "(%s %s %s)", x, PICK_WORD(g, "&", "|", "^"), y);
  case 4: return format(a, "(%s %s %s)", x, PICK_WORD(g, "<", "<=", "==", "!=", "&&", "||"), y);
  case 5: return format(a, "(%s %s ((int8_t)%s * 4 + 2))", x, PICK_WORD(g, "/", "%"), y);
  case 6: return format(a, "(%s >> (%s & 31))", x, y);
  case 7: return format(a, "((%s)%s << (%s & 15))", PICK_WORD(g, "uint8_t", "uint32_t"), x, y);
  case 8: return format(a, "(%s%s)", PICK_WORD(g, "~", "!", "-(int16_t)", "-(uint64_t)"), x);
  case 9: return format(a, "(%s ? %s : %s)", random_condition(g), x, y);
  case 10: {
    const char *function = PICK_WORD(g, "floor_div", "ceil_div", "floor_mod", "min", "max");
    return format(a, "ft_%s(%s, %s)", function, x, PICK_WORD(g, "3", "-4", "16"));
  }
  default: return format(a, "((%s)%s)", integer_type(g), x);
  }
}

static const char *unsigned_value(Generator *g, Type type, int depth) {
  if (depth == 0 || one_in(g, 4)) {
    if (one_in(g, 4))
      return format(g->arena, "(%s)%s", ft_type_name(type), small_integer(g));
    return random_element(g, false, &(RandomArray){0});
  }
  const char *x = unsigned_value(g, type, depth - 1), *y = unsigned_value(g, type, depth - 1);
  if (tries(g, RANDOM_CALLS, 4))
    return format(g->arena, "%s_limit(%s, %s)", g->options.name, x, y);
  if (one_in(g, 8))
    return format(g->arena, "(%s ? %s : %s)", random_condition(g), x, y);
  return format(g->arena, "(%s %s %s)", x, PICK_WORD(g, "+", "+", "-", "*", "*", "^"), y);
}

static const char *float_operand(Generator *g, RandomArray target, bool is_added) {
  Arena *a = g->arena;
  const char *f = target.type == FT_F32 ? "f" : "";
  if (one_in(g, 8))
    return format(a, "(%s)(%s %% 4)", ft_type_name(target.type), small_integer(g));
  RandomArray array;
  const char *x = random_element(g, false, &array);
  if (array.is_input || array.level < target.level)
    return x;
  if (array.level == target.level && !is_added)
    return format(a, "0.125%s * %s", f, x);
  if (g->options.differentiable)
    return format(a, "tanh(0.125 * %s)", x);
  // Unscaled, a value that feeds itself can be chaotic, and then one rounding changes all of it.
  return format(a, "0.125%s * fmin%s(fmax%s(%s, -2), 2)", f, f, f, x);
}

static const char *float_term(Generator *g, RandomArray target, bool is_added) {
  Arena *a = g->arena;
  const char *x = float_operand(g, target, is_added), *input = input_element(g);
  if (g->options.differentiable && one_in(g, 3))
    return format(a, "%s * %s(0.5 * %s)", x, PICK_WORD(g, "sin", "cos", "exp", "tanh"), input);
  if (g->options.differentiable && one_in(g, 6))
    return format(a, "%s / (3 + %s)", x, input);
  if (!g->options.differentiable && tries(g, RANDOM_CALLS, 4))
    return format(a, "%s_limit(%s, %s)", g->options.name, x, input);
  if (one_in(g, 10))
    return format(a, "(%s ? %s : %s)", random_condition(g), x, input);
  return one_in(g, 2) ? format(a, "%s * %s", x, input) : x;
}

const char *random_value(Generator *g, RandomArray target, bool is_added) {
  if (g->options.features & RANDOM_INTEGERS)
    return mixed_integer(g, 3);
  if (!type_is_float(target.type))
    return unsigned_value(g, target.type, 2);
  const char *sum = float_term(g, target, is_added);
  for (int terms = pick(g, 3); terms > 0; terms--) {
    const char *op = PICK_WORD(g, "+", "+", "-");
    sum = format(g->arena, "%s %s %s", sum, op, float_term(g, target, is_added));
  }
  return sum;
}
