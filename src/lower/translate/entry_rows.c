// The entry's test of rows that are reached through tables, as those of `double **a` are. They may
// lie anywhere, and may repeat. So the bytes of each row, and of each other array, are listed; the
// list is sorted; and one pass finds whether a written stretch meets another.
#include "lower/translate/entry.h"

// A stretch is three words. Two that are not rows have a test of their own.
enum { BEGIN, END, KIND, WORDS };
enum { IS_WRITTEN = 1, IS_ROW = 2, KINDS = 4 };
// Rows that follow one another this closely, as malloc leaves them, are listed as one stretch.
enum { SMALL_GAP = 32 };

typedef struct {
  Lowerer *t;
  LowExpr *words;
  Reg *count;
} Stretches;

#define OP(op, x, y) low_binary(t->arena, FT_OP_##op, x, y)
#define INT(value) low_int(t->arena, value)
#define GET(reg) low_reg(t->arena, reg)

static LowExpr *word_offset(Lowerer *t, LowExpr *position, int word) {
  return low_add(t->arena, low_mul(t->arena, position, INT(WORDS)), INT(word));
}

static LowExpr *load_word(Stretches s, LowExpr *position, int word) {
  return let_value(
      s.t, "word",
      low_load(s.t->arena, (LowType){FT_I64, 1}, s.words, word_offset(s.t, position, word), NULL));
}

static void store_word(Stretches s, LowExpr *position, int word, LowExpr *value) {
  put_store(s.t, s.words, word_offset(s.t, position, word), value, NULL);
}

static void close_if(Lowerer *t, LowStmtList outer, LowExpr *cond) {
  put_if(t, cond, close_list(t, outer), (LowStmtList){0});
}

static void close_for(Lowerer *t, LowStmtList outer, Reg *iterator, LowExpr *begin, LowExpr *end) {
  LowStmtList body = close_list(t, outer);
  put_stmt(t,
           (struct LowStmt){LOW_FOR, iterator, .args = LOWS(begin, end), .body = body, .count = 1});
}

static void close_loop(Lowerer *t, LowStmtList outer) {
  LowStmtList body = close_list(t, outer);
  put_stmt(t, (struct LowStmt){LOW_LOOP, .body = body});
}

static Reg *new_counter(Lowerer *t, const char *name) {
  return new_reg(t, name, (LowType){FT_I64, 1});
}

static void add_stretch(Stretches s, ByteRange bytes, int kind) {
  Lowerer *t = s.t;
  LowStmtList outer = open_list(t);
  store_word(s, GET(s.count), BEGIN, bytes.begin);
  store_word(s, GET(s.count), END, bytes.end);
  store_word(s, GET(s.count), KIND, INT(kind));
  set_reg(t, s.count, OP(ADD, GET(s.count), INT(1)));
  close_if(t, outer, OP(LT, bytes.begin, bytes.end));
}

// The rows of one table. `open` is the stretch that the last of them is in.
typedef struct {
  const RowTest *test;
  LowExprList low, end;
  ByteRange within; // a row
  Reg *open_begin, *open_end;
} Rows;

static void close_stretch(Stretches s, const Rows *rows) {
  Lowerer *t = s.t;
  add_stretch(s, (ByteRange){GET(rows->open_begin), GET(rows->open_end)},
              IS_ROW | (rows->test->is_written ? IS_WRITTEN : 0));
}

static void list_row(Stretches s, const Rows *rows) {
  Lowerer *t = s.t;
  ExprList index = {0};
  EACH (symbol, rows->test->cells.cell)
    PUSH(t->arena, index, expr_symbol(t->arena, symbol));
  Expr *pointer = expr_load(t->arena, rows->test->table, index);
  LowExpr *start = let_value(t, "start", lower_expr(t, expr_cast(t->arena, FT_I64, pointer)));
  LowStmtList is_there = open_list(t);
  LowExpr *begin = let_value(t, "begin", OP(ADD, start, rows->within.begin));
  LowExpr *gap = let_value(t, "gap", OP(SUB, begin, GET(rows->open_end)));
  LowExpr *room = OP(MIN, OP(SUB, rows->within.end, rows->within.begin), INT(SMALL_GAP));
  LowStmtList outer = open_list(t);
  close_stretch(s, rows);
  set_reg(t, rows->open_begin, begin);
  close_if(t, outer, OP(OR, OP(LT, gap, INT(0)), OP(GE, gap, room)));
  set_reg(t, rows->open_end, OP(ADD, start, rows->within.end));
  close_if(t, is_there, OP(NE, start, INT(0)));
}

static void list_rows(Stretches s, const Rows *rows, int dim) {
  Lowerer *t = s.t;
  const TableCells *cells = &rows->test->cells;
  if (dim == cells->cell.count) {
    LowExpr *is_read =
        cells->member ? lower_expr(t, cells->member) : low_number(t->arena, FT_BOOL, 1);
    LowStmtList outer = open_list(t);
    list_row(s, rows);
    close_if(t, outer, is_read);
    return;
  }
  Reg *iterator = new_counter(t, "row");
  bind_var(t, cells->cell.at[dim], (Binding){.value = GET(iterator)});
  LowStmtList outer = open_list(t);
  list_rows(s, rows, dim + 1);
  close_for(t, outer, iterator, rows->low.at[dim], rows->end.at[dim]);
}

static LowExpr *where_accessed(Lowerer *t, Expr *accessed, Expr *e, int64_t otherwise) {
  return let_value(
      t, "bound", lower_expr(t, expr_select(t->arena, accessed, e, expr_int(t->arena, otherwise))));
}

static Rows measure_rows(Lowerer *t, const RowTest *test) {
  Arena *a = t->arena;
  Rows rows = {test, .within = {INT(INT32_MAX), INT(INT32_MIN)}};
  EACH (reach, test->members) {
    int64_t size = (int64_t)ft_type_size(reach->var->type);
    BufferRange range = reach->all;
    rows.within.begin = let_value(
        t, "first",
        OP(MIN, rows.within.begin,
           where_accessed(t, range.accessed, expr_scale(a, range.begin, size), INT32_MAX)));
    rows.within.end =
        let_value(t, "limit",
                  OP(MAX, rows.within.end,
                     where_accessed(t, range.accessed, expr_scale(a, range.end, size), INT32_MIN)));
  }
  for (int d = 0; d < test->cells.cell.count; d++) {
    PUSH(a, rows.low, where_accessed(t, test->cells.accessed, test->cells.low.at[d], 0));
    PUSH(a, rows.end,
         where_accessed(t, test->cells.accessed, expr_offset(a, test->cells.high.at[d], 1), 0));
  }
  return rows;
}

// Shell's sort, which has little to do where most are in order.
static void sort_stretches(Stretches s) {
  Lowerer *t = s.t;
  Reg *gap = let_mutable(t, "gap", GET(s.count));
  LowStmtList passes = open_list(t);
  put_break_if(t, OP(LE, GET(gap), INT(1)));
  set_reg(t, gap, OP(BIT_OR, OP(DIV, GET(gap), INT(3)), INT(1)));
  LowExpr *step = let_value(t, "step", OP(MAX, GET(gap), INT(1)));
  Reg *next = new_counter(t, "next");
  LowStmtList insertions = open_list(t);
  LowExpr *moved[WORDS];
  for (int word = 0; word < WORDS; word++)
    moved[word] = load_word(s, GET(next), word);
  Reg *hole = let_mutable(t, "hole", GET(next));
  LowStmtList shifts = open_list(t);
  put_break_if(t, OP(LT, GET(hole), step));
  LowExpr *before = let_value(t, "before", OP(SUB, GET(hole), step));
  put_break_if(t, OP(LE, load_word(s, before, BEGIN), moved[BEGIN]));
  for (int word = 0; word < WORDS; word++)
    store_word(s, GET(hole), word, load_word(s, before, word));
  set_reg(t, hole, before);
  close_loop(t, shifts);
  for (int word = 0; word < WORDS; word++)
    store_word(s, GET(hole), word, moved[word]);
  close_for(t, insertions, next, step, GET(s.count));
  close_loop(t, passes);
}

// Each stretch must begin after the end of all earlier ones of the kinds that it clashes with.
static void find_clashes(Stretches s, Reg *are_apart) {
  Lowerer *t = s.t;
  Reg *ends[KINDS], *next = new_counter(t, "next");
  for (int kind = 0; kind < KINDS; kind++)
    ends[kind] = let_mutable(t, "reached", INT(INT64_MIN));
  LowStmtList outer = open_list(t);
  LowExpr *begin = load_word(s, GET(next), BEGIN), *end = load_word(s, GET(next), END);
  LowExpr *own = load_word(s, GET(next), KIND);
  for (int kind = 0; kind < KINDS; kind++) {
    LowExpr *is_harmless = OP(NE, OP(BIT_OR, own, INT(kind)), INT(IS_ROW | IS_WRITTEN));
    set_reg(t, are_apart,
            OP(AND, GET(are_apart), OP(OR, is_harmless, OP(GE, begin, GET(ends[kind])))));
    set_reg(t, ends[kind],
            low_select(t->arena, OP(EQ, own, INT(kind)), OP(MAX, GET(ends[kind]), end),
                       GET(ends[kind])));
  }
  close_for(t, outer, next, INT(0), GET(s.count));
}

LowExpr *translate_row_tests(Lowerer *t, RowTestList tests, StretchList others) {
  Arena *a = t->arena;
  Rows *rows = NEW_ARRAY(a, Rows, tests.count);
  LowExpr *most = INT(others.count + 1), *limit = INT(INT32_MAX);
  for (int i = 0; i < tests.count; i++) {
    rows[i] = measure_rows(t, tests.at[i]);
    LowExpr *count = INT(1);
    for (int d = 0; d < rows[i].low.count; d++) {
      LowExpr *extent =
          OP(MIN, OP(MAX, OP(SUB, rows[i].end.at[d], rows[i].low.at[d]), INT(0)), limit);
      count = let_value(t, "rows", OP(MIN, OP(MUL, count, extent), limit));
    }
    most = let_value(t, "most", OP(ADD, most, count));
  }
  LowExpr *bytes = low_select(a, OP(LT, most, limit), OP(MUL, most, INT(WORDS * sizeof(int64_t))),
                              INT(INT64_MAX));
  LowExpr *block = let_value(
      t, "block", low_new(a, (struct LowExpr){LOW_ALLOCATE, {FT_POINTER, 1}, .args = LOWS(bytes)}));
  LowExpr *has_block = OP(NE, block, low_const(a, FT_POINTER, (Value){0}));
  Reg *are_apart = let_mutable(t, "rows_apart", has_block);
  LowStmtList outer = open_list(t);
  Stretches s = {t,
                 let_pointer(t, "stretches", FT_I64, false, low_address(a, block, FT_I64, INT(0))),
                 let_mutable(t, "count", INT(0))};
  EACH (other, others)
    add_stretch(s, other.bytes, other.is_written ? IS_WRITTEN : 0);
  for (Rows *each = rows; each < rows + tests.count; each++) {
    each->open_begin = let_mutable(t, "open_begin", INT(0));
    each->open_end = let_mutable(t, "open_end", INT(0));
    list_rows(s, each, 0);
    close_stretch(s, each);
  }
  sort_stretches(s);
  find_clashes(s, are_apart);
  put_stmt(t, (struct LowStmt){LOW_FREE, .value = block});
  close_if(t, outer, has_block);
  return GET(are_apart);
}
