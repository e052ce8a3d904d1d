// Reads Wave's schedule files. Two kinds of comment, which Wave skips, carry what it has no column
// for: `# Machine: NAME` and `# Dependence: KEY -> KEY, delay N, distance N`.
#include "opsched/modulo.h"
#include "opsched/scanner.h"
#include "support/file.h"

#include <string.h>
#include <strings.h>

enum { COLUMNS = 7, MAX_KEY_PARTS = 16 };

typedef LIST(Scanner) ScannerList;

typedef struct {
  Modulo *modulo;
  Arena *arena;
  Scanner lines;
  bool has_line;
  ScannerList users; // the last cell of each row
} Reader;

static bool is_dash_row(const Scanner *s) {
  return *s->at == '-' && s->at + strspn(s->at, "-| \t") >= s->end;
}

static void advance(Reader *r) {
  do
    r->has_line = scan_line(&r->lines);
  while (r->has_line && (*r->lines.at == '#' || is_dash_row(&r->lines)));
}

static void claim(Reader *r, ModuloClaim c, Scanner cell, const char *what) {
  c.place = scan_place(&cell);
  c.value = (int)scan_integer(&cell, what, 0, INT32_MAX);
  scan_require_end(&cell);
  PUSH(r->arena, r->modulo->claims, c);
}

static void read_metadata(Reader *r) {
  Scanner *s = &r->lines;
  bool has_stages = false;
  for (advance(r); !r->modulo->ii || !has_stages; advance(r)) {
    if (!r->modulo->ii && scan_accept(s, "Initiation Interval :")) {
      r->modulo->ii = (int)scan_integer(s, "the initiation interval", 1, MAX_II);
      scan_require_end(s);
    } else if (!has_stages && scan_accept(s, "Number of Stages :")) {
      claim(r, (ModuloClaim){CLAIM_STAGES}, *s, "the number of stages");
      has_stages = true;
    } else {
      scan_expected(s, r->modulo->ii ? "`Number of Stages: N`" : "`Initiation Interval: N`");
    }
  }
}

static int count_cells(const Scanner *s) {
  int count = 1;
  for (const char *c = s->at; c < s->end; c++)
    count += *c == '|';
  return count;
}

static void require_cells(const Scanner *s, int count) {
  if (count_cells(s) != count)
    fail_at(s->ctx, FT_INVALID, scan_place(s), "bad row: it has %d cells, not %d", count_cells(s),
            count);
}

// The machine's unit for a column of the reservation table, or -1.
static int unit_of(Reader *r, Scanner cell) {
  Machine *machine = r->modulo->machine;
  const char *name = scan_rest(r->arena, &cell);
  for (int i = 0; i < machine->units.count; i++)
    if (!strcasecmp(machine->units.at[i].name, name))
      return i;
  if (strcmp(name, NO_UNITS) != 0)
    warn_at(cell.ctx, scan_place(&cell),
            "the machine `%s` has no unit `%s`; its column is not checked", machine->name, name);
  return -1;
}

static void read_reservations(Reader *r) {
  Scanner *s = &r->lines;
  int columns = count_cells(s);
  if (!scan_accept(s, "Cycle |"))
    return;
  if (columns - 1 > MAX_MACHINE_PARTS)
    fail_at(s->ctx, FT_LIMIT, scan_place(s), "more than the limit of %d units", MAX_MACHINE_PARTS);
  IntList units = {0};
  while (units.count < columns - 1)
    PUSH(r->arena, units, unit_of(r, scan_field(s, '|')));
  for (int slot = 0; slot < r->modulo->ii; slot++) {
    advance(r);
    Scanner row = *s, first = scan_field(s, '|');
    scan_integer(&first, "the cycle of the reservation table's next row", slot, slot);
    scan_require_end(&first);
    require_cells(&row, columns);
    EACH (unit, units) {
      claim(r, (ModuloClaim){CLAIM_RESERVED, .subject = unit, .slot = slot}, scan_field(s, '|'),
            "a count of units");
      r->modulo->claims.count -= unit < 0;
    }
  }
  advance(r);
}

static void read_header(Reader *r) {
  static const char *const titles[COLUMNS] = {"Node Name",     "Node Type",      "Node Sort Key",
                                              "Cycle",         "Relative Cycle", "Stage",
                                              "User Sort Keys"};
  for (int i = 0; i < COLUMNS; i++) {
    Scanner cell = scan_field(&r->lines, '|');
    scan_require(&cell, titles[i]);
    scan_require_end(&cell);
  }
  scan_require_end(&r->lines);
}

// A Python tuple of integers, which is returned as Python prints it. A part is negative after
// several nodes were inserted at one place.
static const char *read_key(Arena *a, Scanner *s) {
  StringList parts = {0};
  if (!scan_accept(s, "("))
    scan_expected(s, "a sort key, such as (4,)");
  for (bool closed = false; !closed;) {
    if (parts.count == MAX_KEY_PARTS)
      fail_at(s->ctx, FT_LIMIT, scan_place(s), "a key has at most %d parts", MAX_KEY_PARTS);
    int part = (int)scan_integer(s, "a part of the key", INT32_MIN, INT32_MAX);
    PUSH(a, parts, format(a, "%d", part));
    bool has_comma = scan_accept(s, ",");
    closed = scan_accept(s, ")");
    if (!has_comma && !closed)
      scan_expected(s, "`,` or `)`");
  }
  return format(a, "(%s%s)", join(a, parts, ", "), parts.count == 1 ? "," : "");
}

static const char *read_word(Reader *r, const char *what) {
  Scanner cell = scan_field(&r->lines, '|');
  if (cell.at == cell.end)
    scan_expected(&cell, what);
  return scan_rest(r->arena, &cell);
}

static void read_row(Reader *r) {
  Scanner *s = &r->lines;
  require_cells(s, COLUMNS);
  ModuloOperation operation = {.place = scan_place(s)};
  operation.name = read_word(r, "the operation's name");
  operation.type = read_word(r, "the operation's type");
  Scanner key = scan_field(s, '|'), cycle = scan_field(s, '|');
  operation.key = read_key(r->arena, &key);
  scan_require_end(&key);
  operation.cycle = (int)scan_integer(&cycle, "the cycle", 0, MAX_CYCLE);
  scan_require_end(&cycle);
  int number = modulo_add_operation(r->modulo, operation);
  claim(r, (ModuloClaim){CLAIM_RELATIVE_CYCLE, .subject = number}, scan_field(s, '|'),
        "the relative cycle");
  claim(r, (ModuloClaim){CLAIM_STAGE, .subject = number}, scan_field(s, '|'), "the stage");
  PUSH(r->arena, r->users, *s);
}

static int read_reference(Reader *r, Scanner *s, const char *what) {
  Place place = scan_place(s);
  const char *key = read_key(r->arena, s);
  const int *number = map_get_string(&r->modulo->keys, key);
  if (!number)
    fail_at(s->ctx, FT_INVALID, place, "unknown %s: no row has the key %s", what, key);
  return *number;
}

static void read_users(Reader *r, int operation) {
  Scanner s = r->users.at[operation];
  while (s.at < s.end) {
    int user = read_reference(r, &s, "user");
    modulo_add_user(r->modulo, operation, user, scan_place(&s));
    if (s.at < s.end)
      scan_require(&s, ",");
  }
}

static void read_dependences(Reader *r, Scanner s) {
  while (scan_line(&s)) {
    if (!scan_accept(&s, "# Dependence : "))
      continue;
    ModuloEdge edge = {read_reference(r, &s, "operation")};
    scan_require(&s, "->");
    edge.to = read_reference(r, &s, "operation");
    scan_require(&s, ", delay");
    edge.delay = (int)scan_integer(&s, "the delay", 0, MAX_DELAY);
    scan_require(&s, ", distance");
    edge.distance = (int)scan_integer(&s, "the distance", 0, MAX_DELAY);
    scan_require_end(&s);
    modulo_add_edge(r->modulo, edge, scan_place(&s));
  }
}

static Machine *named_machine(Arena *a, Scanner s) {
  while (scan_line(&s)) {
    Machine *machine = scan_accept(&s, "# Machine :") ? machine_shipped(a, scan_rest(a, &s)) : NULL;
    if (machine)
      return machine;
  }
  return machine_shipped(a, "wave");
}

Modulo *modulo_parse(Arena *a, const char *text, const char *file, Machine *machine) {
  ft_context *ctx = arena_context(a);
  if (strnlen(text, MAX_MODULO_BYTES + 1) > MAX_MODULO_BYTES)
    fail_at(ctx, FT_LIMIT, (Place){file}, "larger than the limit of %d bytes", MAX_MODULO_BYTES);
  Scanner start = {ctx, arena_string(a, file), arena_string(a, skip_byte_order_mark(text))};
  Reader r = {modulo_new(a, machine ? machine : named_machine(a, start)), a, start};
  read_metadata(&r);
  read_reservations(&r);
  read_header(&r);
  for (advance(&r); r.has_line; advance(&r))
    read_row(&r);
  for (int i = 0; i < r.users.count; i++)
    read_users(&r, i);
  read_dependences(&r, start);
  return r.modulo;
}

ft_modulo *ft_modulo_parse(ft_context *ctx, const char *text, const char *file,
                           ft_machine *machine) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, text);
  return modulo_parse(arena_new(ctx), text, file ? file : "<schedule>", machine);
}

ft_modulo *ft_modulo_read(ft_context *ctx, const char *path, ft_machine *machine) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, path);
  SCRATCH(a, ctx);
  return modulo_parse(arena_new(ctx), file_read_text(a, path, MAX_MODULO_BYTES), path, machine);
}
