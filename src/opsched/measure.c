// Finds what each operation touches and how much work it does, by running its loops without data.
// An innermost loop whose subscripts are linear is taken in one step. A branch that depends on data
// counts as both of its sides, and a subscript that does as its whole dimension.
#include "arith/evaluate.h"
#include "arith/simplify.h"
#include "ast/walk.h"
#include "opsched/timeline.h"
#include "support/number.h"

#include <stdlib.h>

enum { MAX_STEPS = 1 << 26, MAX_RANGES = 1 << 21 };
// The rows of a box that are listed one by one, and the accesses that are followed from bank to
// bank.
enum { MAX_ROWS = 1 << 16, BANK_SAMPLE = 1 << 14 };

// One load or store in the text, which the hardware sees as a stream of accesses.
typedef struct {
  Storage *storage;
  ExprList index;
  bool is_write, is_used;
  int64_t offset, strides[MAX_RANK], extents[MAX_RANK]; // in bytes; an unknown extent is -1
  int64_t low[MAX_RANK], high[MAX_RANK];
  int64_t last_word, run, sampled;
} AccessTrace;
typedef LIST(AccessTrace *) StreamList;

typedef struct Node Node;
typedef LIST(Node *) NodeList;

struct Node {
  Stmt *stmt;
  StreamList streams;
  WorkKind kind;
  int64_t work;
  NodeList body, orelse;
  bool is_straight; // a loop over simple statements whose subscripts are linear in its iterator
};

typedef struct {
  Timeline *timeline;
  Arena *arena;
  Operation *operation;
  Node *node; // being built
  StreamList streams;
  Var *iterators[MAX_STMT_DEPTH];
  int64_t values[MAX_STMT_DEPTH];
  int depth;
  int64_t steps, ranges;
} Meter;

static bool iterator_value(const void *meter, Expr *e, Value *value) {
  const Meter *m = meter;
  for (int i = m->depth - 1; i >= 0 && e->kind == EXPR_SYMBOL; i--) {
    if (m->iterators[i] == e->var) {
      value->i = m->values[i];
      return true;
    }
  }
  return false;
}

static bool is_known_now(const Meter *m, Expr *e, Value *value) {
  return evaluate((Evaluator){iterator_value, m}, e, value);
}

static int64_t known(const Meter *m, Stmt *s, Expr *e) {
  Value value;
  if (!is_known_now(m, e, &value))
    timeline_refuse_unknown(m->timeline, s, e);
  return value.i;
}

static void add_stream(Meter *m, Var *var, ExprList index, bool is_write) {
  Stmt *s = m->node->stmt;
  int64_t size = (int64_t)ft_type_size(var->type);
  const Buffer *buffer = func_buffer(m->timeline->func, var);
  EACH (binding, m->operation->bindings) {
    if (binding.storage->var != var)
      continue;
    AccessTrace *stream =
        MAKE(m->arena, AccessTrace, binding.storage, index, is_write, .last_word = -1);
    ExprList extents = buffer ? buffer->extents : binding.extents;
    ExprList strides = buffer ? buffer->strides : dense_strides(m->arena, extents);
    stream->offset = buffer && buffer->offset ? size * known(m, s, buffer->offset) : 0;
    for (int d = 0; d < var->rank; d++) {
      stream->strides[d] = size * known(m, s, strides.at[d]);
      stream->extents[d] = extents.at[d] ? known(m, s, extents.at[d]) : -1;
      stream->low[d] = INT64_MAX;
      stream->high[d] = INT64_MIN;
    }
    PUSH(m->arena, m->node->streams, stream);
    PUSH(m->arena, m->streams, stream);
  }
}

static bool note_load(void *data, Expr *e) {
  if (e->kind == EXPR_LOAD)
    add_stream(data, e->var, e->args, false);
  return true;
}

// Arithmetic on subscripts is free.
static int64_t count_work(Expr *e) {
  int64_t work = e && (e->kind == EXPR_OP || e->kind == EXPR_CALL);
  for (int i = 0; work && i < e->args.count; i++)
    work += count_work(e->args.at[i]);
  return work;
}

static bool is_straight(Meter *m, const Node *loop) {
  int64_t coefficient;
  EACH (node, loop->body) {
    if (node->stmt->body.count || node->stmt->orelse.count)
      return false;
    EACH (stream, node->streams)
      EACH (subscript, stream->index)
        if (!expr_is_linear_in(m->arena, subscript, loop->stmt->var, &coefficient, NULL))
          return false;
  }
  return true;
}

static Node *build_node(Meter *m, Stmt *s) {
  Node *node = m->node = MAKE(m->arena, Node, s);
  walk_own_exprs(&(Walker){.expr = note_load, .data = m}, s);
  bool reduces = s->kind == FT_STMT_REDUCE_TO;
  if (reduces)
    add_stream(m, s->var, s->index, false);
  if (stmt_is_write(s))
    add_stream(m, s->var, s->index, true);
  if (s->value)
    node->work = max64(1, count_work(s->value) + reduces);
  if (reduces && s->op == FT_OP_ADD && expr_is_op(s->value, FT_OP_MUL))
    node->kind = WORK_CONTRACTION;
  EACH (inner, s->body)
    PUSH(m->arena, node->body, build_node(m, inner));
  EACH (inner, s->orelse)
    PUSH(m->arena, node->orelse, build_node(m, inner));
  node->is_straight = s->kind == FT_STMT_FOR && is_straight(m, node);
  return node;
}

static BankUse *banks_of(Meter *m, int tier) {
  BankUse **banks = &m->operation->banks[tier];
  if (!*banks)
    *banks =
        NEW_ARRAY(m->timeline->arena, BankUse, m->timeline->machine->tiers.at[tier].banks.count);
  return *banks;
}

// `count` accesses to one bank. Going back to the word just fetched is no new access.
static void touch_bank(Meter *m, AccessTrace *stream, MachineBanks banks, int64_t address,
                       int64_t count) {
  int64_t word = floor_div(address, banks.word), bank = floor_mod(word, banks.count);
  if (count == 1 && word == stream->last_word)
    return;
  bool continues = stream->run && floor_mod(stream->last_word, banks.count) == bank;
  stream->run = count + (continues ? stream->run : 0);
  stream->last_word = word;
  BankUse *use = &banks_of(m, stream->storage->tier)[bank];
  use->longest_run = max64(use->longest_run, stream->run);
  use->accesses += (double)count;
}

static void touch_banks(Meter *m, AccessTrace *stream, int64_t address, int64_t stride,
                        int64_t count) {
  MachineBanks banks = m->timeline->machine->tiers.at[stream->storage->tier].banks;
  if (!banks.count)
    return;
  if (stride % (banks.count * banks.word) == 0) {
    touch_bank(m, stream, banks, address, stride ? count : 1);
    return;
  }
  // Any other stride soon leaves a bank, so a sample shows all there is to see.
  int64_t sample = stream->sampled < BANK_SAMPLE ? min64(count, BANK_SAMPLE) : 0;
  for (int64_t i = 0; i < sample; i++)
    touch_bank(m, stream, banks, address + i * stride, 1);
  stream->sampled += sample;
  stream->run = sample == count ? stream->run : 0;
}

// Widens the stream's box by one access, and gives its address. False if that depends on data.
static bool locate(Meter *m, AccessTrace *stream, int64_t *address) {
  bool is_known = stream->is_used = true;
  *address = stream->storage->address + stream->offset;
  for (int d = 0; d < stream->index.count; d++) {
    Value at = {0};
    bool has_value = is_known_now(m, stream->index.at[d], &at);
    if (!has_value && (stream->extents[d] < 0 || !expr_reads_memory(stream->index.at[d])))
      timeline_refuse_unknown(m->timeline, m->operation->stmt, stream->index.at[d]);
    stream->low[d] = min64(stream->low[d], has_value ? at.i : 0);
    stream->high[d] = max64(stream->high[d], has_value ? at.i : stream->extents[d] - 1);
    *address += has_value ? at.i * stream->strides[d] : 0;
    is_known &= has_value;
  }
  return is_known;
}

// A statement's own accesses and work, for `trips` values of the innermost iterator.
static void meter_own(Meter *m, const Node *node, int64_t trips, int64_t step) {
  m->operation->work[node->kind] += node->work * trips;
  m->operation->writes += stmt_is_write(node->stmt) ? trips : 0;
  EACH (stream, node->streams) {
    int64_t first, last;
    bool is_known = locate(m, stream, &first);
    last = first;
    if (trips > 1) {
      m->values[m->depth - 1] += (trips - 1) * step;
      locate(m, stream, &last);
      m->values[m->depth - 1] -= (trips - 1) * step;
    }
    MachineBanks banks = m->timeline->machine->tiers.at[stream->storage->tier].banks;
    if (is_known)
      touch_banks(m, stream, first, trips > 1 ? (last - first) / (trips - 1) : 0, trips);
    else
      touch_banks(m, stream, 0, banks.word, banks.count);
  }
}

static void meter_list(Meter *m, NodeList list);

static void meter_loop(Meter *m, const Node *loop) {
  Stmt *s = loop->stmt;
  int64_t begin = known(m, s, s->begin), trips = ceil_div(known(m, s, s->end) - begin, s->step);
  m->iterators[m->depth] = s->var;
  m->values[m->depth++] = begin;
  if (loop->is_straight && trips > 0 && trips < MAX_STEPS) {
    EACH (node, loop->body)
      meter_own(m, node, trips, s->step);
  } else {
    for (; trips > 0 && loop->body.count; trips--, m->values[m->depth - 1] += s->step)
      meter_list(m, loop->body);
  }
  m->depth--;
}

static void meter_list(Meter *m, NodeList list) {
  EACH (node, list) {
    if (++m->steps > MAX_STEPS)
      fail_at(arena_context(m->arena), FT_LIMIT, node->stmt->tag->place,
              "the kernel runs more than the limit of %d statements outside its innermost loops",
              MAX_STEPS);
    meter_own(m, node, 1, 0);
    Value taken;
    if (node->stmt->kind == FT_STMT_FOR) {
      meter_loop(m, node);
    } else if (node->stmt->kind == FT_STMT_IF && is_known_now(m, node->stmt->cond, &taken)) {
      meter_list(m, taken.i ? node->body : node->orelse);
    } else {
      meter_list(m, node->body);
      meter_list(m, node->orelse);
    }
  }
}

// Lists the box from dimension `d` inward. Rows that touch, or are too many, become one range.
static void add_ranges(Meter *m, const AccessTrace *stream, int d, int64_t base,
                       int64_t rows_left) {
  int rank = stream->index.count;
  int64_t begin = base, end = base + (int64_t)ft_type_size(stream->storage->var->type);
  bool is_dense = true;
  for (int i = rank - 1; i >= d; i--) {
    int64_t from = stream->low[i] * stream->strides[i], to = stream->high[i] * stream->strides[i];
    is_dense &= from == to || i == rank - 1 || llabs(stream->strides[i]) <= end - begin;
    begin += min64(from, to);
    end += max64(from, to);
  }
  int64_t rows = d < rank ? stream->high[d] - stream->low[d] + 1 : 1;
  if (is_dense || rows > rows_left) {
    if (++m->ranges > MAX_RANGES)
      fail(arena_context(m->arena), FT_LIMIT,
           "the operations touch more than the limit of %d separate ranges", MAX_RANGES);
    PUSH(m->timeline->arena, m->operation->ranges,
         (ByteRange){stream->storage, stream->is_write, begin, end});
    return;
  }
  for (int64_t i = stream->low[d]; i <= stream->high[d]; i++)
    add_ranges(m, stream, d + 1, base + i * stream->strides[d], rows_left / rows);
}

// An access under a condition may have been counted where it cannot run.
static bool clip_to_extents(AccessTrace *stream) {
  for (int d = 0; d < stream->index.count; d++) {
    if (stream->extents[d] >= 0) {
      stream->low[d] = max64(stream->low[d], 0);
      stream->high[d] = min64(stream->high[d], stream->extents[d] - 1);
    }
    if (stream->low[d] > stream->high[d])
      return false;
  }
  return true;
}

void timeline_measure(Timeline *t) {
  Meter m = {t};
  EACH (operation, t->operations) {
    SCRATCH(a, arena_context(t->arena));
    m.arena = a;
    m.operation = operation;
    m.streams = (StreamList){0};
    Node *root = build_node(&m, operation->stmt);
    meter_list(&m, (NodeList){&root, 1});
    EACH (stream, m.streams)
      if (stream->is_used && clip_to_extents(stream))
        add_ranges(&m, stream, 0, stream->offset, MAX_ROWS);
  }
}
