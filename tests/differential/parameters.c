// Sizes, scalars and arrays: the ways that a kernel gets them, and how its caller makes them.
#include "draw.h"

#include <ctype.h>
#include <string.h>

// One way to pass an array. In the texts, NAME, TYPE and WIDTH are the array's, TAG is a name for
// file scope, and ROW and COLUMN are subscripts. RESTRICT, CONST and EXTENT are drawn.
typedef struct Form {
  Choice choice;
  const char *parameter, *element;
  const char *argument; // null for the elements themselves
  const char *top, *before;
  const char *start; // a pointer to the elements, if they lie in a row
} Form;

#define ELEMENTS "array(\"TYPE\", sizeof(TYPE), OVERLAPS)"

static const Form vectors[] = {
    {{"pointer", 50}, "CONST TYPE *RESTRICT NAME", "NAME[COLUMN]", .start = "NAME"},
    {{"offset", 3}, "CONST TYPE *RESTRICT NAME", "(*(NAME + (COLUMN)))", .start = "NAME"},
    {{"extent", 25}, "CONST TYPE NAME[RESTRICT EXTENT]", "NAME[COLUMN]", .start = "NAME"},
    {{"strided", 6},
     "CONST TYPE *RESTRICT NAME, int NAME_step",
     "NAME[(COLUMN) * NAME_step]",
     ELEMENTS ", stride()"},
    {{"records", 5},
     "CONST struct TAG *RESTRICT NAME",
     "NAME[COLUMN].second",
     "array(\"TYPE\", sizeof(struct TAG), false)",
     "struct TAG { TYPE first, second, third; };"},
    {{"view", 5},
     "const struct TAG *NAME",
     "NAME->data[COLUMN]",
     "&NAME",
     "struct TAG { int flags; TYPE *data; };",
     "struct TAG NAME = {0, " ELEMENTS "};",
     .start = "NAME->data"},
    {{"tail", 4},
     "CONST struct TAG *RESTRICT NAME",
     "NAME->data[COLUMN]",
     "array(\"TYPE\", sizeof(struct TAG), false)",
     "struct TAG { TYPE head[3]; TYPE data[$any(1, 1, 4, )]; };"},
    {{"view_by_value", 3},
     "struct TAG NAME",
     "NAME.data[COLUMN]",
     "NAME",
     "struct TAG { $any(int, double, long) flags; TYPE *data; $any(, long more;) };",
     "struct TAG NAME = {0, " ELEMENTS "};",
     .start = "NAME.data"}};

static const Form matrices[] = {
    {{"flat", 40}, "CONST TYPE *RESTRICT NAME", "NAME[(ROW) * WIDTH + COLUMN]"},
    {{"flat_extent", 6}, "CONST TYPE NAME[RESTRICT EXTENT]", "NAME[COLUMN + WIDTH * (ROW)]"},
    {{"leading", 12},
     "CONST TYPE *RESTRICT NAME, $any(int, long, size_t) NAME_ld",
     "NAME[(ROW) * NAME_ld + COLUMN]",
     ELEMENTS ", WIDTH + padding()"},
    {{"rows", 25},
     "CONST TYPE NAME[RESTRICT EXTENT][WIDTH]",
     "NAME[ROW][COLUMN]",
     "array(\"TYPE\", sizeof(TYPE) * WIDTH, OVERLAPS)"},
    {{"padded_rows", 5},
     "CONST TYPE (*RESTRICT NAME)[WIDTH + 3]",
     "NAME[ROW][COLUMN]",
     "array(\"TYPE\", sizeof(TYPE) * (WIDTH + 3), OVERLAPS)"},
    {{"matrix_struct", 5},
     "const struct TAG *NAME",
     "NAME->data[(ROW) * NAME->ld + COLUMN]",
     "&NAME",
     "struct TAG { TYPE *data; int ld; };",
     "struct TAG NAME = {" ELEMENTS ", WIDTH + padding()};"},
    {{"row_pointers", 10},
     "TYPE **NAME",
     "NAME[ROW][COLUMN]",
     "rows(" ELEMENTS ", WIDTH, sizeof(TYPE))"}};

bool is_floating(const char *type) {
  return strcmp(type, "float") == 0 || strcmp(type, "double") == 0 || strcmp(type, "_Float16") == 0;
}

const char *draw_type(Draw *d) {
  if (chance(&d->random, 6) && is_wanted(d, "half"))
    return "_Float16";
  if (chance(&d->random, 50))
    return PICK(&d->random, "float", "float", "double");
  return PICK(&d->random, "int", "int", "int", "unsigned", "long", "uint64_t", "short", "uint16_t",
              "int8_t", "uint8_t", "char");
}

void add_parameter(Draw *d, const char *declaration, const char *argument) {
  d->has_extents |= strchr(declaration, '[') != NULL;
  d->params = format("%s, %s", d->params, declaration);
  d->args = format("%s, %s", d->args, argument);
}

static const char *draw_size_type(Draw *d) {
  if (chance(&d->random, 20) && !d->taste->is_timed && is_wanted(d, "narrow_size"))
    return PICK(&d->random, "short", "uint16_t", "uint16_t", "uint8_t", "int8_t");
  return PICK(&d->random, "int", "int", "int", "int", "long", "size_t", "unsigned");
}

// A size is mostly a parameter, and else a constant, a field or a global.
static const char *new_size(Draw *d, const char *letter) {
  if (chance(&d->random, 7))
    return PICK(&d->random, "3", "4", "8", "16", "19", "37", "64");
  const char *type = draw_size_type(d), *text = letter, *hint = letter;
  const char *cut = strcmp(type, "int8_t") == 0 ? " % 128" : "";
  d->before = format("%s %s = size(DEPTH, LEAST)%s; %s", type, letter, cut, d->before);
  if (chance(&d->random, 6)) {
    d->top = format("%s struct %s_%s { long other; %s count; };", d->top, letter, d->name, type);
    d->before = format("%s struct %s_%s %s_of = {0, %s}, *%s_in = &%s_of;", d->before, letter,
                       d->name, letter, letter, letter, letter);
    add_parameter(d, format("const struct %s_%s *%s_in", letter, d->name, letter),
                  format("%s_in", letter));
    text = format("%s_in->count", letter);
    hint = format("%s_in.count", letter);
  } else if (chance(&d->random, 3) && is_wanted(d, "global_size")) {
    text = format("%s_%s", letter, d->name);
    d->top = format("%s %s %s%s;", d->top, type, text, PICK(&d->random, "", " = 12"));
    d->before = format("%s %s = %s;", d->before, text, letter);
    return text;
  } else {
    add_parameter(d, format("%s %s", type, letter), letter);
  }
  const char *typical = PICK(&d->random, "TYPICAL", "TYPICAL", "TYPICAL", "1000", "1024", "24");
  if (d->taste->is_timed || chance(&d->random, 90))
    d->hints = format("%s %s=%s", d->hints, hint, d->taste->is_timed ? "TYPICAL" : typical);
  return text;
}

const char *size_directive(Draw *d, const Use *use) {
  static const char letters[] = "nmp";
  int which = d->scope.sizes[strchr(letters, *use->name) - letters];
  if (!d->sizes[which])
    d->sizes[which] = new_size(d, format("%c", letters[which]));
  return d->sizes[which];
}

const char *scalar_directive(Draw *d, const Use *use) {
  (void)use;
  if (!d->scalar) {
    d->scalar = "alpha";
    add_parameter(d, format("%s alpha", d->scope.type), "number(-3, 4)");
  }
  return is_floating(d->scope.type) ? d->scalar : format("(int)%s", d->scalar);
}

// The length of the rows that a subscript walks: the bound of the first iterator in it.
static const char *width_for(Draw *d, const char *column) {
  for (const char *p = column; *p; p++)
    for (int k = d->scope.depth - 1; k >= 0; k--) {
      const Loop *loop = &d->scope.loops[k];
      size_t length = strlen(loop->name);
      if (strncmp(p, loop->name, length) == 0 && !isalnum((unsigned char)p[length]))
        return loop->size;
    }
  return "8";
}

static bool is_output(char letter) {
  return strchr("yuvr", letter);
}

static bool suits(const Array *a, const char *type, const char *width, bool needs_start) {
  return strcmp(a->type, type) == 0 && (!needs_start || a->form->start) &&
         (a->width && width ? strcmp(a->width, width) == 0 : a->width == width);
}

// Constructs often share arrays, which is what makes them depend on each other.
static Array *bind_array(Draw *d, const char *type, const char *width, bool needs_start) {
  for (int tries = d->array_count == MAX_ARRAYS ? 1000 : 3; tries && d->array_count; tries--) {
    Array *a = &d->arrays[between(&d->random, 0, d->array_count - 1)];
    bool is_in_scope = memmem(d->scope.arrays, sizeof d->scope.arrays, &a, sizeof a);
    if (suits(a, type, width, needs_start) && chance(&d->random, is_in_scope ? 6 : 80))
      return a;
  }
  if (d->array_count == MAX_ARRAYS)
    return &d->arrays[0];
  const Form *form = width ? DRAW_ROW(d, matrices) : DRAW_ROW(d, vectors);
  Array *a = &d->arrays[d->array_count];
  *a = (Array){format("%c", 'A' + d->array_count++), type, width,
               needs_start && !form->start ? vectors : form};
  return a;
}

static const char *fill_in(Draw *d, const Array *a, const char *text) {
  text = replace(text, "TAG", format("%s_%s", a->name, d->name));
  text = replace(replace(text, "NAME", a->name), "TYPE", a->type);
  text = replace(text, "OVERLAPS", d->is_restrict ? "false" : "true");
  return a->width ? replace(text, "WIDTH", a->width) : text;
}

static const char *bracketed(const char *text) {
  return strpbrk(text, " -") ? format("(%s)", text) : text;
}

const char *array_directive(Draw *d, const Use *use) {
  const char *row = use->count == 2 ? expand(d, use->args[0]) : "";
  const char *column = use->count ? expand(d, use->args[use->count - 1]) : "";
  Array **bound = &d->scope.arrays[*use->name - 'a'][use->count == 2];
  if (!*bound || (!use->count && !(*bound)->form->start)) {
    bool is_other = d->is_mixed && use->count && chance(&d->random, 50);
    const char *type = is_other ? draw_type(d) : d->scope.type;
    if (is_floating(type) && !is_floating(d->scope.type))
      type = d->scope.type; // the template may apply integer operators to it
    *bound = bind_array(d, type, use->count == 2 ? width_for(d, column) : NULL, !use->count);
  }
  Array *a = *bound;
  a->is_written |= is_output(*use->name);
  if (!use->count)
    return fill_in(d, a, a->form->start);
  const char *text = replace(fill_in(d, a, a->form->element), "(ROW)", bracketed(row));
  text = replace(replace(text, "(COLUMN)", bracketed(column)), "ROW", row);
  if (strpbrk(column, "?<>&|^"))
    column = bracketed(column);
  return replace(text, "COLUMN", column);
}

const char *index_directive(Draw *d, const Use *use) {
  if (!strstr(d->params, "*where"))
    add_parameter(d, format("const int *where"), "array(\"index\", sizeof(int), false)");
  return format("where[%s]", expand(d, use->args[0]));
}

// A first extent promises nothing in C, so it need not be true.
static const char *draw_extent(Draw *d) {
  const char *size = d->sizes[between(&d->random, 0, SIZE_COUNT - 1)];
  if (!size)
    size = d->sizes[0];
  if (!size || chance(&d->random, 30))
    return PICK(&d->random, "1", "2", "16", "");
  return format("%s%s", size, PICK(&d->random, "", "", "", " + 1", " / 2"));
}

void declare_arrays(Draw *d) {
  for (const Array *a = d->arrays; a < d->arrays + d->array_count; a++) {
    const Form *form = a->form;
    const char *text = expand(d, fill_in(d, a, form->parameter));
    text = replace(text, "CONST ", a->is_written || chance(&d->random, 15) ? "" : "const ");
    text = replace(text, "RESTRICT ", d->is_restrict ? "restrict " : "");
    text = replace(text, "EXTENT", is_wanted(d, "first_extent") ? draw_extent(d) : "");
    add_parameter(d, text, fill_in(d, a, form->argument ? form->argument : ELEMENTS));
    if (form->top)
      d->top = format("%s %s", d->top, expand(d, fill_in(d, a, form->top)));
    if (form->before)
      d->before = format("%s %s", d->before, fill_in(d, a, form->before));
  }
}
