// The signatures and statements of random kernels.
#include "harness/random_generator.h"

#include <stdarg.h>
#include <stdio.h>

static PRINTF(2, 3) void line(Generator *g, const char *pattern, ...) {
  va_list args;
  va_start(args, pattern);
  int length = vsnprintf(NULL, 0, pattern, args);
  va_end(args);
  char *text = arena_alloc(g->arena, length + 1, 1);
  va_start(args, pattern);
  vsnprintf(text, length + 1, pattern, args);
  va_end(args);
  g->indent -= text[0] == '}';
  text_printf(&g->text, "%*s%s\n", 2 * g->indent, "", text);
  g->indent += text[length - 1] == '{';
}

static void statement(Generator *g, const char *text) {
  line(g, "S%d: %s;", ++g->statements, text);
}

static const char *fresh(Generator *g, const char *stem) {
  return format(g->arena, "%s%d", stem, ++g->names);
}

static Type element_type(Generator *g) {
  return g->options.features & RANDOM_INTEGERS ? (Type)(FT_I8 + pick(g, 8)) : g->options.element;
}

static void any_statement(Generator *g);

// The operand is never zero, since C does not say which of 0 and -0 is the larger.
static const char *extremum(Generator *g, const char *target, Type type, const char *value) {
  const char *f = type == FT_F32 ? "f" : "", *function = PICK_WORD(g, "fmax", "fmin");
  return format(g->arena, "%s = %s%s(%s, %s fabs%s(%s))", target, function, f, target,
                PICK_WORD(g, "1 +", "-1 -"), f, value);
}

static void assignment(Generator *g) {
  Arena *a = g->arena;
  RandomArray array;
  const char *target = random_element(g, true, &array);
  bool is_added = one_in(g, 2), is_float = type_is_float(array.type);
  const char *value = random_value(g, array, is_added), *text;
  if (!is_added)
    text = format(a, "%s = %s", target, value);
  else if (g->options.features & RANDOM_INTEGERS)
    text = format(a, "%s %s%s", target, PICK_WORD(g, "^= ", "|= ", "+= (uint64_t)"), value);
  else if (is_float && !g->options.differentiable && one_in(g, 6))
    text = extremum(g, target, array.type, value);
  else if (one_in(g, 6))
    text = format(a, "%s = %s + (%s)", target, target, value);
  else
    text = format(a, "%s %s %s", target, PICK_WORD(g, "+=", "+=", "+=", "-="), value);
  statement(g, text);
  g->budget--;
}

// What it declares goes out of scope after it.
static void block(Generator *g, int count) {
  int arrays = g->arrays.count, counters = g->counters.count;
  for (int i = 0; i < count && (i == 0 || g->budget > 0); i++)
    any_statement(g);
  g->arrays.count = arrays;
  g->counters.count = counters;
}

static void loop_body(Generator *g, RandomIterator iterator) {
  bool was_in_loop = g->in_loop;
  g->in_loop = true;
  PUSH(g->arena, g->iterators, iterator);
  block(g, one_in(g, 2) ? 1 : 2 + pick(g, 2));
  g->iterators.count--;
  g->in_loop = was_in_loop;
}

// An outer iterator of that size, or null.
static const char *outer_iterator(Generator *g, Size size) {
  EACH (iterator, g->iterators)
    if (iterator.size == size)
      return iterator.name;
  return NULL;
}

// All of the header after the iterator's declaration and name.
static const char *affine_header(Generator *g, const char *i, Size size) {
  Arena *a = g->arena;
  const char *n = random_size_text(size), *outer = outer_iterator(g, size);
  const char *row = outer_iterator(g, SIZE_N);
  if (row && size != SIZE_THREE && tries(g, RANDOM_INDIRECT, 3))
    return format(a, "ptr[%s]; %s < ptr[%s + 1]; %s++", row, i, row, i);
  if (outer && one_in(g, 2))
    return one_in(g, 2)
               ? format(a, "0; %s %s %s; %s++", i, PICK_WORD(g, "<", "<="), outer, i)
               : format(a, "%s%s; %s < %s; %s++", outer, PICK_WORD(g, "", " + 1"), i, n, i);
  switch (pick(g, 12)) {
  case 0: return format(a, "%d; %s < %s; %s += %d", size, i, n, i, 2 + pick(g, 2));
  case 1: return format(a, "1; %s < %s; %s++", i, n, i);
  default: return format(a, "0; %s < %s; %s++", i, n, i);
  }
}

static const char *unusual_header(Generator *g, const char *i, Size size, bool is_signed) {
  Arena *a = g->arena;
  const char *n = random_size_text(size);
  switch (pick(g, 7)) {
  case 0: return format(a, "0; %s != %s; ++%s", i, n, i);
  case 1: return format(a, "%s; %s-- > 0;", n, i);
  case 2: return format(a, "0; %s + 2 <= %s; %s = %s + 2", i, n, i, i);
  case 3: return format(a, "0; %s > %s && %s < 5; %s++", n, i, i, i);
  case 4: return format(a, "0; %s < %s; %s += m / 4 + 1", i, n, i);
  case 5:
    if (g->counters.count)
      return format(a, "0; %s < %s; %s++, %s += 2", i, n, i, PICK_ITEM(g, g->counters));
    return affine_header(g, i, size);
  default:
    return is_signed ? format(a, "%s - 1; %s > 0; %s -= 3", n, i, i) : affine_header(g, i, size);
  }
}

// The first loops of a nest usually differ in size, as the dimensions of the arrays do.
static Size loop_size(Generator *g) {
  if (g->iterators.count < 2 && !one_in(g, 4))
    return outer_iterator(g, SIZE_N) ? SIZE_M : SIZE_N;
  return (Size)pick(g, 3);
}

static void for_loop(Generator *g) {
  RandomIterator it = {fresh(g, "i"), loop_size(g)};
  const char *i = it.name, *type = "int64_t", *header;
  bool is_outside = tries(g, RANDOM_COUNTERS, 3);
  if (tries(g, RANDOM_COUNTERS, 2))
    type = PICK_WORD(g, "int", "int", "unsigned", "size_t");
  bool is_signed = type[0] == 'i';
  if (tries(g, RANDOM_COUNTERS, 2))
    header = unusual_header(g, i, it.size, is_signed);
  else if (is_signed && one_in(g, 10))
    header = format(g->arena, "%s - 1; %s >= 0; %s--", random_size_text(it.size), i, i);
  else
    header = affine_header(g, i, it.size);

  if (is_outside)
    line(g, "%s %s;", type, i);
  line(g, "L%d: for (%s%s%s = %s) {", ++g->loops, is_outside ? "" : type, is_outside ? "" : " ", i,
       header);
  loop_body(g, it);
  line(g, "}");
  if (is_outside)
    PUSH(g->arena, g->counters, i);
}

// The iterator advances first, so that `continue` cannot skip that.
static void while_loop(Generator *g) {
  RandomIterator it = {fresh(g, "i"), (Size)pick(g, 3)};
  const char *next = fresh(g, "next"), *n = random_size_text(it.size);
  bool tests_after = it.size == SIZE_THREE;
  line(g, "int64_t %s = 0;", next);
  if (tests_after)
    line(g, "L%d: do {", ++g->loops);
  else
    line(g, "L%d: while (%s < %s) {", ++g->loops, next, n);
  line(g, "int64_t %s = %s++;", it.name, next);
  loop_body(g, it);
  line(g, tests_after ? "} while (%s < 3);" : "}", next);
}

static void branch(Generator *g) {
  line(g, "I%d: if (%s) {", ++g->branches, random_condition(g));
  block(g, 1 + pick(g, 2));
  if (g->in_loop && tries(g, RANDOM_JUMPS, 2))
    statement(g, PICK_WORD(g, "break", "break", "continue", "continue", "continue", "return"));
  if (one_in(g, 3)) {
    line(g, "} else {");
    block(g, 1);
  }
  line(g, "}");
}

static void temporary(Generator *g) {
  RandomArray t = {fresh(g, "t"), element_type(g), .rank = one_in(g, 3), .level = pick(g, 8)};
  const char *type = ft_type_name(t.type);
  if (t.rank) {
    RandomIterator it = {fresh(g, "i"), (Size)pick(g, 3)};
    t.dimensions[0] = (Dimension){it.size};
    const char *n = random_size_text(it.size);
    line(g, "%s %s[%s + 1];", type, t.name, n);
    line(g, "L%d: for (int64_t %s = 0; %s < %s; %s++) {", ++g->loops, it.name, it.name, n, it.name);
    PUSH(g->arena, g->iterators, it);
    statement(g, format(g->arena, "%s[%s] = %s", t.name, it.name, random_value(g, t, false)));
    g->iterators.count--;
    line(g, "}");
  } else {
    line(g, "%s %s;", type, t.name);
    statement(g,
              format(g->arena, "%s = %s", t.name, one_in(g, 2) ? "0" : random_value(g, t, false)));
  }
  PUSH(g->arena, g->arrays, t);
  any_statement(g);
  if (t.rank)
    return;
  RandomArray array;
  const char *target = random_element(g, true, &array);
  if (!type_is_float(t.type) || array.level > t.level)
    statement(g, format(g->arena, "%s = %s", target, t.name));
}

// Counters grow by no more than a size in a trip, so they cannot overflow.
static void counter(Generator *g) {
  Arena *a = g->arena;
  const char *i = g->iterators.count ? PICK_ITEM(g, g->iterators).name : "m";
  if (!g->counters.count || one_in(g, 4)) {
    const char *name = fresh(g, "k"), *type = PICK_WORD(g, "int", "int64_t", "size_t", "uint8_t");
    line(g, "%s %s = %s;", type, name, PICK_WORD(g, "0", "n", i));
    PUSH(a, g->counters, name);
  } else {
    const char *name = PICK_ITEM(g, g->counters);
    const char *change = PICK_WORD(g, "++", "--", " += 3", " += m", " -= 2", " = n");
    statement(g,
              one_in(g, 5) ? format(a, "%s = %s + 1", name, i) : format(a, "%s%s", name, change));
  }
  any_statement(g);
}

// The start of a row of some array, which is stored in `row` with its last dimension; or null.
static const char *some_row(Generator *g, RandomArray *row) {
  RandomArray array = *row = PICK_ITEM(g, g->arrays);
  if (array.rank == 1)
    return array.name;
  const char *i = array.rank == 2 ? random_subscript(g, array.dimensions[0]) : NULL;
  if (!i)
    return NULL;
  row->rank = 1;
  row->is_flat = false;
  row->dimensions[0] = array.dimensions[1];
  if (!array.is_flat)
    return format(g->arena, "%s[%s]", array.name, i);
  return format(g->arena, "%s + (%s) * (%s)", array.name, i,
                random_extent_text(g, row->dimensions[0]));
}

static void pointer(Generator *g) {
  Arena *a = g->arena;
  RandomArray row;
  const char *start = some_row(g, &row), *name = fresh(g, "p");
  if (start)
    line(g, "%s%s *%s = %s;", row.is_input ? "const " : "", ft_type_name(row.type), name, start);
  const char *n = start ? random_size_text(row.dimensions[0].size) : NULL;
  if (start && !row.is_input && one_in(g, 4)) {
    statement(g, format(a, "memset(%s, 0, (%s) * sizeof *%s)", name, n, name));
  } else if (start && !row.is_input && one_in(g, 2)) {
    const char *i = fresh(g, "i");
    line(g, "L%d: for (int %s = 0; %s < %s; %s++) {", ++g->loops, i, i, n, i);
    statement(g, format(a, "*%s++ = %s", name, random_value(g, row, false)));
    line(g, "}");
  } else if (start) {
    row.name = name;
    PUSH(a, g->arrays, row);
  }
  any_statement(g);
}

static void call(Generator *g) {
  RandomArray row;
  const char *start = some_row(g, &row);
  if (!start || row.is_input || row.type != g->options.element) {
    assignment(g);
    return;
  }
  statement(g, format(g->arena, "%s_add(%s, %s, %s)", g->options.name,
                      random_size_text(row.dimensions[0].size), start, random_value(g, row, true)));
  g->budget--;
}

static void any_statement(Generator *g) {
  int depth = g->iterators.count;
  bool has_room = g->budget > 0 && g->indent < 8;
  if (has_room && tries(g, RANDOM_COUNTERS, 4))
    counter(g);
  else if (has_room && tries(g, RANDOM_POINTERS, 6))
    pointer(g);
  else if (has_room && depth < g->options.depth && tries(g, RANDOM_JUMPS, 6))
    while_loop(g);
  else if (has_room && one_in(g, 8))
    temporary(g);
  else if (has_room && depth < g->options.depth &&
           pick(g, 10) < (int[]){9, 7, 3, 2}[min64(depth, 3)])
    for_loop(g);
  else if (has_room && depth && (one_in(g, 8) || tries(g, RANDOM_JUMPS, 4)))
    branch(g);
  else if (tries(g, RANDOM_CALLS, 4))
    call(g);
  else
    assignment(g);
}

static const char *add_parameter(Generator *g, int number, bool is_input) {
  RandomArray array = {format(g->arena, "%s%d", is_input ? "x" : "y", number), element_type(g),
                       .is_input = is_input, .level = is_input ? 0 : 2 * number + 3};
  array.rank = number == 0 ? 1 : number == 1 ? 2 : 1 + pick(g, 2);
  array.rank += number > 1 && one_in(g, 6);
  array.is_flat = array.rank > 1 && tries(g, RANDOM_POINTERS, 2);
  const char *extents = "";
  for (int d = 0; d < array.rank; d++) {
    Size size = number == 0 ? SIZE_ANY : (Size)(number == 1 || d == 2 ? d : pick(g, 2));
    array.dimensions[d] = (Dimension){size, one_in(g, 2) ? 2 : 0};
    const char *pattern = !array.is_flat ? "%s[%s]" : d ? "%s * (%s)" : "%s(%s)";
    extents = format(g->arena, pattern, extents, random_extent_text(g, array.dimensions[d]));
  }
  PUSH(g->arena, g->arrays, array);
  return format(g->arena, array.is_flat ? "%s%s %s[%s]" : "%s%s %s%s", is_input ? "const " : "",
                ft_type_name(array.type), array.name, extents);
}

static void helpers(Generator *g) {
  const char *name = g->options.name, *type = ft_type_name(g->options.element);
  line(g, "static inline %s %s_limit(%s x, %s limit) {", type, name, type, type);
  line(g, "I%d: if (x > limit) S%d: return limit;", ++g->branches, ++g->statements);
  statement(g, "return x");
  line(g, "}");
  line(g, "static inline void %s_add(int64_t count, %s *to, %s x) {", name, type, type);
  line(g, "L%d: for (int64_t i = 0; i < count; i++)", ++g->loops);
  statement(g, "to[i] += x");
  line(g, "}");
}

static RandomKernelOptions settled(Generator *g, RandomKernelOptions options) {
  options.name = options.name ? options.name : "kernel";
  options.statements = options.statements ? options.statements : 6;
  options.depth = options.depth ? options.depth : 3;
  if (options.features == RANDOM_EVERYTHING)
    options.features = pick(g, RANDOM_EVERYTHING + 1);
  if (options.differentiable) {
    options.element = FT_F64;
    options.features &= ~RANDOM_INTEGERS;
  } else if (options.features & RANDOM_INTEGERS) {
    options.element = FT_U32;
  } else if (!options.element) {
    options.element = (Type[]){FT_F32, FT_F64, FT_U32, FT_U64}[pick(g, 4)];
  }
  return options;
}

const char *random_kernel(Arena *a, uint64_t seed, const RandomKernelOptions *options) {
  Generator *g = MAKE(a, Generator, a, {seed}, .text = {a});
  g->options = settled(g, options ? *options : (RandomKernelOptions){0});
  g->budget = g->options.statements;
  if (g->options.features & RANDOM_CALLS)
    helpers(g);

  StringList params = {0};
  if (g->options.features & RANDOM_INDIRECT)
    PUSH(a, params, "const int32_t pick[n], const int32_t ptr[n + 1]");
  for (int i = 0, count = 2 + pick(g, 2); i < count; i++)
    PUSH(a, params, add_parameter(g, i, true));
  for (int i = 0, count = 2 + pick(g, 3); i < count; i++)
    PUSH(a, params, add_parameter(g, i, false));
  line(g, "void %s(int64_t n, int64_t m, %s) {", g->options.name, join(a, params, ", "));
  while (g->budget > 0)
    any_statement(g);
  line(g, "}");
  return text_string(&g->text);
}
