// The tests at entry. Steps took different buffers to have no cell in common, and inner
// subscripts to lie within their extents; here that is checked for each call.
#include "lower/device/hooks.h"
#include "lower/translate/entry.h"
#include "support/number.h"
#include "support/text.h"

// Ranges are clamped to this many elements either way, so that addresses do not wrap.
#define FARTHEST ((int64_t)1 << 57)

// An outside function may reach any buffer, through a global or a pointer that it is given.
static bool find_escape(void *data, Expr *e) {
  if (e->kind == EXPR_CALL) {
    *(bool *)data |= outside_is_opaque(e->callee);
    EACH (arg, e->args)
      *(bool *)data |= e->callee->pure && arg->type == FT_POINTER && arg->kind != EXPR_ADDRESS;
  }
  return true;
}

static bool buffers_escape(Func *f) {
  bool escapes = false;
  walk_stmt(&(Walker){.expr = find_escape, .data = &escapes}, f->root);
  return escapes;
}

typedef struct {
  bool is_used, is_written;
  bool is_wild;     // some of its subscripts may leave their extents, and so its range
  bool is_untested; // it may overlap another, although the tests pass
} Usage;

static Usage *usage_of(Arena *a, Func *f) {
  Usage *usage = NEW_ARRAY(a, Usage, f->buffers.count);
  VarList read = vars_read(a, f->root->body), written = vars_written(a, f->root->body);
  for (int i = 0; i < f->buffers.count; i++) {
    usage[i].is_written = CONTAINS(written, f->buffers.at[i].var);
    usage[i].is_used = usage[i].is_written || CONTAINS(read, f->buffers.at[i].var) ||
                       f->buffers.at[i].may_be_overwritten;
  }
  return usage;
}

static bool may_clash(Func *f, const Usage *usage, int i, int k) {
  return usage[i].is_used && usage[k].is_used && (usage[i].is_written || usage[k].is_written) &&
         buffers_may_overlap(&f->buffers.at[i], &f->buffers.at[k]);
}

// LLVM traces an address back to the buffer that it was taken from, which must then promise
// nothing.
static bool is_reached_by_address(const Buffer *buffer) {
  return buffer->is_memory || buffer->gives_address;
}

static void note_aliased(Arena *a, VarList *aliased, Func *f, int i) {
  if (!CONTAINS(*aliased, f->buffers.at[i].var))
    PUSH(a, *aliased, f->buffers.at[i].var);
}

VarList buffers_aliased(Arena *a, Func *f) {
  VarList aliased = {0};
  Usage *usage = usage_of(a, f);
  bool escape = buffers_escape(f);
  for (int i = 0; i < f->buffers.count; i++)
    for (int k = 0; k < f->buffers.count; k++)
      if (escape || f->buffers.at[i].table || is_reached_by_address(&f->buffers.at[i]) ||
          (k != i && may_clash(f, usage, i, k)))
        note_aliased(a, &aliased, f, i);
  return aliased;
}

static Phase phase_for(StmtList scan, bool follows) {
  return follows ? PHASE_FOLLOWING : scan.count ? PHASE_SCANS : PHASE_FORMULAS;
}

Phase range_phase(const BufferRange *range) {
  return phase_for(range->scan, range->follows);
}

static Reach *find_reach(Pass *p, Func *f, const Buffer *buffer, bool is_written) {
  Arena *a = p->arena;
  Reach *reach = MAKE(a, Reach, buffer->var, buffer_range_in_part(&p->tags, f, buffer));
  if (is_written && reach->all.is_known) {
    reach->written = reach->all;
    if (stmts_read(f->root->body, buffer->var)) {
      BufferRange written = buffer_range(&p->tags, f, buffer, ACCESS_WRITES, false);
      if (written.is_known && (!written.follows || reach->all.follows))
        reach->written = written;
    }
  }
  return reach;
}

// Where a test cannot be made, no step was allowed to rely on it.
static void plan_subscript_tests(Pass *p, Func *f, Usage *usage, EntryTests *tests) {
  for (int i = 0; i < f->buffers.count; i++) {
    if (!usage[i].is_used)
      continue;
    EntryTest test = subscripts_within_extents(&p->tags, f, &f->buffers.at[i]);
    usage[i].is_wild = test.strays.count;
    if (test.holds->kind != EXPR_CONST) {
      Phase phase = phase_for(test.scan, test.follows);
      APPEND(p->arena, tests->scans[phase], test.scan);
      tests->subscripts_fit[phase] = expr_and(p->arena, tests->subscripts_fit[phase], test.holds);
    }
  }
}

static bool has_closed_form(const Reach *reach) {
  return reach->all.is_known && !reach->all.scan.count && !reach->all.strays.count;
}

static void add_scan(Arena *a, EntryTests *tests, Reach *reach) {
  if (!reach->is_scanned)
    APPEND(a, tests->scans[range_phase(&reach->all)], reach->all.scan);
  reach->is_scanned = true;
}

static void add_pair(Arena *a, EntryTests *tests, Reach *x, Reach *y, bool allows_in_place) {
  PUSH(a, tests->pairs, (Pair){x, y, allows_in_place});
  add_scan(a, tests, x);
  add_scan(a, tests, y);
}

// Enters a buffer in the test of rows. False if it cannot be tested.
static bool add_to_rows(Pass *p, Func *f, EntryTests *tests, Reach *reach) {
  Arena *a = p->arena;
  Var *table = func_buffer(f, reach->var)->table;
  RowTest *test = NULL;
  EACH (known, tests->rows)
    test = known->table == table ? known : test;
  if (table && !test)
    test = MAKE(a, RowTest, table, table_cells(&p->tags, f, table));
  if (!reach->all.is_known || (test && !test->cells.is_known))
    return false;
  add_scan(a, tests, reach);
  if (!test && !CONTAINS(tests->beside_rows, reach))
    PUSH(a, tests->beside_rows, reach);
  if (test && !test->members.count) {
    APPEND(a, tests->scans[PHASE_FOLLOWING], test->cells.scan);
    PUSH(a, tests->rows, test);
  }
  if (test && !CONTAINS(test->members, reach)) {
    PUSH(a, test->members, reach);
    test->is_written |= reach->written.is_known;
  }
  return !reach->all.strays.count;
}

static bool types_show_apart(const Buffer *x, const Buffer *y) {
  return types_keep_apart(x, y) && !x->is_copied && !y->is_copied;
}

// For the buffer at position `i`, whose rows a table leads to.
static void plan_row_tests(Pass *p, Func *f, Func *scheduled, Usage *usage, Reach **reach, int i,
                           EntryTests *tests) {
  const Buffer *buffers = f->buffers.at;
  for (int k = 0; k < f->buffers.count; k++) {
    if (k == i ? !usage[i].is_written
               : !may_clash(f, usage, i, k) || types_show_apart(&buffers[i], &buffers[k]))
      continue;
    bool is_whole = true;
    EACH (at, ((IntList){(int[]){i, k}, 2})) {
      if (!reach[at])
        reach[at] = find_reach(p, f, &buffers[at], usage[at].is_written);
      is_whole &= add_to_rows(p, f, tests, reach[at]) && !usage[at].is_wild;
    }
    if (!is_whole) {
      usage[i].is_untested = usage[k].is_untested = true;
      note_aliased(p->arena, &tests->aliased, scheduled, k);
      note_aliased(p->arena, &tests->aliased, scheduled, i);
    }
  }
}

static bool allows_in_place(Arena *a, Func *original, Func *scheduled, int k, int i) {
  Var *x = original->buffers.at[k].var, *y = original->buffers.at[i].var;
  if (original->buffers.at[k].may_be_overwritten || original->buffers.at[i].may_be_overwritten)
    return false;
  return x->type == y->type && x->rank == y->rank && scheduled->buffers.at[k].var == x &&
         scheduled->buffers.at[i].var == y && may_run_in_place(a, original, scheduled, x, y);
}

// If so, the tests say nothing of the statements after the write, on which no step has relied.
static bool may_read_stale_values(Func *f, const Usage *usage, Reach **reach,
                                  const EntryTests *tests) {
  bool reads = false;
  for (int i = 0; i < f->buffers.count; i++) {
    Var *var = f->buffers.at[i].var;
    if (!usage[i].is_untested)
      continue;
    for (int k = 0; k < f->buffers.count; k++)
      reads |= reach[k] && range_reads(&reach[k]->all, var);
    for (int phase = 0; phase < PHASES; phase++)
      reads |= stmts_read(tests->scans[phase], var) || expr_uses(tests->subscripts_fit[phase], var);
    EACH (test, tests->rows)
      reads |= table_cells_read(&test->cells, var);
  }
  return reads;
}

static void mark_innermost(const Rewriter *r, Stmt *s, StmtList *out) {
  const Pass *p = r->data;
  s = rewrite_parts(r, s);
  if (s->kind == FT_STMT_FOR && !stmts_contain_kind(s->body, FT_STMT_FOR)) {
    Stmt *reduce = LAST(stmts_flatten(r->arena, s->body));
    s = stmt_with_marks(
        r->arena, s, (LoopMarks){.vector_width = 2 * target_lanes(p->target, reduce->var->type)});
  }
  PUSH(r->arena, *out, s);
}

// The passes do not know that the results are read afterwards. Between two loops, a declaration
// could end up inside a version of them.
static StmtList declarations_first(Arena *a, StmtList scans) {
  StmtList declarations = {0}, others = {0};
  EACH (s, scans)
    PUSH(a, *(s->kind == FT_STMT_VAR_DEF ? &declarations : &others), s);
  APPEND(a, declarations, others);
  return declarations;
}

// A scan only reduces integers, so its trips may run in any order.
static StmtList in_vectors(Pass *p, Func *f, StmtList scans) {
  Arena *a = p->arena;
  if (!stmts_contain_kind(scans, FT_STMT_FOR))
    return scans;
  if (p->target->card)
    return launch_scans(p, f, scans);
  scans = rewrite_stmts(&(Rewriter){a, p, .stmt = mark_innermost}, declarations_first(a, scans));
  Pass own = *p;
  scans =
      run_passes(&own, func_with_root(a, f, stmt_with_body(a, f->root, scans), p->tags.next_id));
  p->tags = own.tags;
  return scans;
}

EntryTests plan_entry_tests(Pass *p, Func *original, Func *scheduled, bool may_coincide) {
  Arena *a = p->arena;
  original = with_fixed_cells_read(a, original);
  EntryTests tests = {.aliased =
                          buffers_escape(original) ? buffers_aliased(a, scheduled) : (VarList){0}};
  Usage *usage = usage_of(a, original);
  const Buffer *buffers = original->buffers.at;
  Reach **reach = NEW_ARRAY(a, Reach *, original->buffers.count);
  tests.subscripts_fit[PHASE_FORMULAS] = extents_are_sizes(a, original);
  for (int i = 0; i < scheduled->buffers.count; i++)
    if (is_reached_by_address(&scheduled->buffers.at[i]))
      note_aliased(a, &tests.aliased, scheduled, i);
  plan_subscript_tests(p, original, usage, &tests);
  for (int i = 0; i < original->buffers.count; i++) {
    if (buffers[i].table)
      plan_row_tests(p, original, scheduled, usage, reach, i, &tests);
    for (int k = 0; k < i; k++) {
      if (!may_clash(original, usage, i, k) || buffers[i].table || buffers[k].table)
        continue;
      for (int at = k; at <= i; at += i - k)
        if (!reach[at])
          reach[at] = find_reach(p, original, &buffers[at], usage[at].is_written);
      if (types_show_apart(&buffers[i], &buffers[k]) &&
          !(has_closed_form(reach[i]) && has_closed_form(reach[k])))
        continue;
      bool is_testable = reach[i]->all.is_known && reach[k]->all.is_known;
      bool is_whole = is_testable && !reach[i]->all.strays.count && !reach[k]->all.strays.count &&
                      !usage[i].is_wild && !usage[k].is_wild;
      bool in_place = is_whole && may_coincide && allows_in_place(a, original, scheduled, k, i);
      if (is_testable)
        add_pair(a, &tests, reach[k], reach[i], in_place);
      if (!is_whole)
        usage[i].is_untested = usage[k].is_untested = true;
      if (!is_whole || in_place) {
        note_aliased(a, &tests.aliased, scheduled, k);
        note_aliased(a, &tests.aliased, scheduled, i);
      }
    }
  }
  if (may_read_stale_values(original, usage, reach, &tests))
    tests.aliased = buffers_aliased(a, scheduled);
  for (int phase = 0; phase < PHASES; phase++)
    tests.scans[phase] = in_vectors(p, original, tests.scans[phase]);
  return tests;
}

LowExpr *buffer_address(Lowerer *t, Var *var) {
  return low_cast(t->arena, FT_I64, low_bitcast(t->arena, FT_U64, binding_of(t, var)->value));
}

static LowExpr *byte_address(Lowerer *t, const Buffer *buffer, LowExpr *element) {
  Arena *a = t->arena;
  element = low_binary(a, FT_OP_MAX, low_binary(a, FT_OP_MIN, element, low_int(a, FARTHEST)),
                       low_int(a, -FARTHEST));
  LowExpr *size = low_int(a, (int64_t)ft_type_size(buffer->var->type));
  return low_add(a, buffer_address(t, buffer->var), low_mul(a, element, size));
}

static const ByteRange *bytes_of(Lowerer *t, Func *f, Var *var, const BufferRange *range,
                                 Map *done) {
  Arena *a = t->arena;
  const ByteRange *known = map_get(done, range);
  if (known)
    return known;
  const Buffer *buffer = func_buffer(f, var);
  Expr *zero = expr_int(a, 0), *offset = buffer->offset ? buffer->offset : zero;
  LowExpr *begin = let_value(
      t, "first",
      lower_expr(t, expr_select(a, range->accessed, expr_sub(a, range->begin, offset), zero)));
  LowExpr *end = let_value(
      t, "limit",
      lower_expr(t, expr_select(a, range->accessed, expr_sub(a, range->end, offset), zero)));
  LowExpr *is_empty = low_binary(a, FT_OP_GE, begin, end);
  ByteRange *bytes = NEW(a, ByteRange);
  bytes->begin = let_value(t, "begin", byte_address(t, buffer, begin));
  bytes->end = let_value(
      t, "end", low_select(a, is_empty, low_int(a, INT64_MIN), byte_address(t, buffer, end)));
  map_put(a, done, range, bytes);
  return bytes;
}

static LowExpr *writes_miss(Lowerer *t, Func *f, const Reach *writer, const Reach *other,
                            Map *done) {
  Arena *a = t->arena;
  if (!writer->written.is_known)
    return NULL;
  const ByteRange *x = bytes_of(t, f, writer->var, &writer->written, done);
  const ByteRange *y = bytes_of(t, f, other->var, &other->all, done);
  return low_binary(a, FT_OP_OR, low_binary(a, FT_OP_LE, x->end, y->begin),
                    low_binary(a, FT_OP_LE, y->end, x->begin));
}

static LowExpr *are_the_same(Lowerer *t, Var *x, Var *y) {
  Arena *a = t->arena;
  LowExpr *same = low_binary(a, FT_OP_EQ, buffer_address(t, x), buffer_address(t, y));
  for (int d = 0; d < x->rank; d++) {
    Expr *x_stride = binding_of(t, x)->strides.at[d], *y_stride = binding_of(t, y)->strides.at[d];
    if (!expr_equal(x_stride, y_stride))
      same = low_and(a, same, lower_expr(t, expr_compare(a, FT_OP_EQ, x_stride, y_stride)));
  }
  return same;
}

void translate_scans(Lowerer *t, StmtList scans) {
  scans = place_locals(t->arena, scans, &t->placements);
  translate_stmts(t, scans);
  // Later expressions know the results by their old variables.
  EACH (s, scans)
    if (s->kind == FT_STMT_VAR_DEF)
      bind_var(t, binding_of(t, s->var)->placement->source, *binding_of(t, s->var));
}

LowExpr *pair_is_apart(Lowerer *t, Func *f, Pair pair, Map *done) {
  Arena *a = t->arena;
  LowExpr *apart = writes_miss(t, f, pair.x, pair.y, done);
  apart = low_and(a, apart, writes_miss(t, f, pair.y, pair.x, done));
  if (pair.allows_in_place)
    apart = low_binary(a, FT_OP_OR, apart, are_the_same(t, pair.x->var, pair.y->var));
  return let_value(t, "apart", apart);
}

static LowExpr *rows_are_apart(Lowerer *t, Func *f, const EntryTests *tests, Map *done) {
  Arena *a = t->arena;
  StretchList others = {0};
  EACH (reach, tests->beside_rows) {
    PUSH(a, others, (Stretch){*bytes_of(t, f, reach->var, &reach->all, done)});
    if (reach->written.is_known)
      PUSH(a, others, (Stretch){*bytes_of(t, f, reach->var, &reach->written, done), true});
  }
  return translate_row_tests(t, tests->rows, others);
}

LowExpr *translate_entry_tests(Lowerer *t, Func *original, const EntryTests *tests, Phase phase) {
  Arena *a = t->arena;
  Map done = {0};
  translate_scans(t, tests->scans[phase]);
  Expr *fit = tests->subscripts_fit[phase];
  LowExpr *passed = fit ? let_value(t, "subscripts_fit", lower_expr(t, fit)) : NULL;
  EACH (pair, tests->pairs)
    if (max64(range_phase(&pair.x->all), range_phase(&pair.y->all)) == phase)
      passed = low_and(a, passed, pair_is_apart(t, original, pair, &done));
  if (phase == PHASE_FOLLOWING && tests->rows.count)
    passed = low_and(a, passed, rows_are_apart(t, original, tests, &done));
  return passed;
}
