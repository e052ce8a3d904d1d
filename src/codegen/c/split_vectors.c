// LLVM does this by itself, but GCC keeps a vector that is too wide in memory, and compares it a
// lane at a time. So for C, a wide register becomes several, and a statement becomes one for each
// piece. All of a statement's operands are still evaluated before it changes anything.
#include "codegen/c/split_vectors.h"
#include "lower/low_build.h"
#include "support/map.h"
#include "support/number.h"
#include "support/text.h"

typedef struct {
  Arena *arena;
  int vector_bytes;
  const int *mask_bytes;
  Map pieces; // an array of Reg * for each wide one
  Map funcs;  // the new form of each
} Splitter;

// How many lanes of the type go in a piece.
static int piece_lanes(const Splitter *s, LowType type) {
  int size = type.scalar == FT_BOOL ? s->mask_bytes[__builtin_ctz(type.lanes)]
                                    : (int)ft_type_size(type.scalar);
  return (int)min64(type.lanes, s->vector_bytes / size);
}

static LowExpr *with_lanes(Splitter *s, LowExpr *e, int lanes, LowExprList args) {
  struct LowExpr copy = *e;
  copy.type.lanes = lanes;
  copy.args = args;
  return low_new(s->arena, copy);
}

static LowExpr *shuffle_of(Splitter *s, LowExpr *x, LowExpr *y, const int *picks, int lanes) {
  return low_new(
      s->arena,
      (struct LowExpr){LOW_SHUFFLE, {x->type.scalar, lanes}, .args = LOWS(x, y), .picks = picks});
}

// Consecutive lanes of x followed by y.
static LowExpr *run_of_lanes(Splitter *s, LowExpr *x, LowExpr *y, int first, int lanes) {
  int *picks = NEW_ARRAY(s->arena, int, lanes);
  for (int i = 0; i < lanes; i++)
    picks[i] = first + i;
  return shuffle_of(s, x, y, picks, lanes);
}

static LowExpr *part(Splitter *s, LowExpr *e, int first, int lanes);

static LowExpr *whole(Splitter *s, LowExpr *e) {
  return part(s, e, 0, e->type.lanes);
}

static LowExpr *from_halves(Splitter *s, LowExpr *e, int first, int lanes) {
  LowExpr *low = part(s, e, first, lanes / 2), *high = part(s, e, first + lanes / 2, lanes / 2);
  return run_of_lanes(s, low, high, 0, lanes);
}

static LowExpr *part_of_register(Splitter *s, LowExpr *e, int first, int lanes) {
  int each = piece_lanes(s, e->type);
  if (lanes > each)
    return from_halves(s, e, first, lanes);
  Reg **pieces = map_get(&s->pieces, e->reg);
  LowExpr *piece = pieces ? low_reg(s->arena, pieces[first / each]) : e;
  return lanes == each ? piece : run_of_lanes(s, piece, piece, first % each, lanes);
}

// Each piece of the operands that is picked from is blended into the result in its turn.
static LowExpr *part_of_shuffle(Splitter *s, LowExpr *e, int first, int lanes) {
  int width = e->args.at[0]->type.lanes, each = piece_lanes(s, e->args.at[0]->type);
  if (each == width)
    return shuffle_of(s, whole(s, e->args.at[0]), whole(s, e->args.at[1]), e->picks + first, lanes);
  LowExpr *result = NULL;
  for (int start = 0; start < 2 * width; start += each) {
    int *picks = NEW_ARRAY(s->arena, int, lanes), *blend = NEW_ARRAY(s->arena, int, lanes);
    bool is_used = false;
    for (int i = 0; i < lanes; i++) {
      bool is_here = e->picks[first + i] / each == start / each;
      picks[i] = is_here ? e->picks[first + i] - start : 0;
      blend[i] = is_here ? lanes + i : i;
      is_used |= is_here;
    }
    if (!is_used)
      continue;
    LowExpr *source = part(s, e->args.at[start / width], start % width, each);
    LowExpr *picked = shuffle_of(s, source, source, picks, lanes);
    result = result ? shuffle_of(s, result, picked, blend, lanes) : picked;
  }
  return result;
}

// Whether the lane, a scalar, is among the `lanes` from `first`; and its place there, or any.
typedef struct {
  LowExpr *is_inside, *within;
} LanePlace;

static LanePlace place_lane(Splitter *s, LowExpr *lane, int first, int lanes) {
  Arena *a = s->arena;
  lane = whole(s, lane);
  LowExpr *start = low_binary(a, FT_OP_BIT_AND, lane, low_int(a, -lanes));
  return (LanePlace){low_binary(a, FT_OP_EQ, start, low_int(a, first)),
                     low_binary(a, FT_OP_BIT_AND, lane, low_int(a, lanes - 1))};
}

static LowExpr *part_of_insert(Splitter *s, LowExpr *e, int first, int lanes) {
  LanePlace place = place_lane(s, e->args.at[1], first, lanes);
  LowExpr *old = part(s, e->args.at[0], first, lanes);
  LowExpr *changed = with_lanes(s, e, lanes, LOWS(old, place.within, whole(s, e->args.at[2])));
  return low_select(s->arena, place.is_inside, changed, old);
}

// A LOW_EXTRACT or LOW_ANY of a wide vector.
static LowExpr *across_pieces(Splitter *s, LowExpr *e) {
  LowExpr *vector = e->args.at[0], *result = NULL;
  int each = piece_lanes(s, vector->type);
  for (int first = 0; first < vector->type.lanes; first += each) {
    LowExpr *piece = part(s, vector, first, each);
    if (e->kind == LOW_ANY) {
      result = result ? low_binary(s->arena, FT_OP_OR, result, piece) : piece;
    } else {
      LanePlace place = place_lane(s, e->args.at[1], first, each);
      LowExpr *lane = with_lanes(s, e, 1, LOWS(piece, place.within));
      result = result ? low_select(s->arena, place.is_inside, lane, result) : lane;
    }
  }
  return e->kind == LOW_ANY ? with_lanes(s, e, 1, LOWS(result)) : result;
}

// Of a node that works lane by lane. With `is_run`, they start with the place of consecutive cells.
static LowExprList parts_of_args(Splitter *s, LowExprList args, bool is_run, int first, int lanes) {
  LowExprList parts = {0};
  EACH (arg, args)
    PUSH(s->arena, parts, low_is_vector(arg) ? part(s, arg, first, lanes) : whole(s, arg));
  if (is_run && first)
    parts.at[1] = low_index(s->arena, low_add(s->arena, parts.at[1], low_int(s->arena, first)));
  return parts;
}

static int alignment_of_part(int alignment, Type element, int lanes) {
  return (int)min64(alignment, lanes * (int64_t)ft_type_size(element));
}

static LowExpr *scalar(Splitter *s, LowExpr *e) {
  bool reads_vector = e->kind == LOW_EXTRACT || e->kind == LOW_ANY;
  if (reads_vector && piece_lanes(s, e->args.at[0]->type) < e->args.at[0]->type.lanes)
    return across_pieces(s, e);
  struct LowExpr copy = *e;
  copy.args = (LowExprList){0};
  EACH (arg, e->args)
    PUSH(s->arena, copy.args, whole(s, arg));
  if (e->kind == LOW_INVOKE)
    copy.func = map_get(&s->funcs, e->func);
  return low_new(s->arena, copy);
}

// The `lanes` from `first`, which is a multiple of it. They fit a register.
static LowExpr *part(Splitter *s, LowExpr *e, int first, int lanes) {
  if (!low_is_vector(e) || e->kind == LOW_INSTRUCTION) // whose operands each fit a register
    return scalar(s, e);
  if (e->kind == LOW_REG)
    return part_of_register(s, e, first, lanes);
  if (e->kind == LOW_SHUFFLE)
    return part_of_shuffle(s, e, first, lanes);
  if (e->kind == LOW_INSERT && lanes < e->type.lanes)
    return part_of_insert(s, e, first, lanes);
  EACH (arg, e->args)
    if (low_is_vector(arg) && arg->type.scalar != FT_BOOL && piece_lanes(s, arg->type) < lanes)
      return from_halves(s, e, first, lanes);
  struct LowExpr copy = *e;
  if (e->kind == LOW_LOAD)
    copy.alignment = alignment_of_part(e->alignment, e->type.scalar, lanes);
  LowExpr *result =
      with_lanes(s, &copy, lanes, parts_of_args(s, e->args, e->kind == LOW_LOAD, first, lanes));
  if (e->kind == LOW_IOTA && first)
    return low_add(s->arena, result, low_number(s->arena, e->type.scalar, first));
  return result;
}

static void push_stmt(Splitter *s, LowStmtList *out, struct LowStmt stmt) {
  PUSH(s->arena, *out, arena_copy(s->arena, &stmt, 1, sizeof stmt));
}

static Reg *piece_register(Splitter *s, const char *name, int index, LowType type,
                           bool is_mutable) {
  return MAKE(s->arena, Reg, format(s->arena, "%s_%d", name, index), type,
              .is_mutable = is_mutable);
}

static void split_let(Splitter *s, LowStmt *let, LowStmtList *out) {
  Reg *reg = let->reg;
  int each = piece_lanes(s, reg->type), count = reg->type.lanes / each;
  Reg **pieces = NEW_ARRAY(s->arena, Reg *, count);
  for (int i = 0; i < count; i++) {
    pieces[i] = piece_register(s, reg->name, i, (LowType){reg->type.scalar, each}, reg->is_mutable);
    push_stmt(s, out,
              (struct LowStmt){LOW_LET, pieces[i], part(s, let->value, i * each, each),
                               .place = let->place});
  }
  map_put(s->arena, &s->pieces, reg, pieces);
}

// The value, in a register if it would otherwise see what earlier pieces have done.
static LowExpr *settled(Splitter *s, LowExpr *e, const char *name, int index, LowStmtList *out) {
  if (e->kind == LOW_CONST || (e->kind == LOW_REG && !e->reg->is_mutable) ||
      e->type.scalar == FT_POINTER)
    return e;
  Reg *reg = piece_register(s, name, index, e->type, false);
  push_stmt(s, out, (struct LowStmt){LOW_LET, reg, e});
  return low_reg(s->arena, reg);
}

// A LOW_SET, LOW_STORE or LOW_SCATTER, in pieces of `each` lanes.
static void split_write(Splitter *s, LowStmt *write, int each, LowStmtList *out) {
  LowStmtList writes = {0};
  for (int first = 0; first < write->value->type.lanes; first += each) {
    struct LowStmt piece = *write;
    int index = first / each;
    piece.value = settled(s, part(s, write->value, first, each), "next", index, out);
    piece.args = parts_of_args(s, write->args, write->kind == LOW_STORE, first, each);
    for (int i = 0; i < piece.args.count; i++)
      piece.args.at[i] = settled(s, piece.args.at[i], i == 1 ? "at" : "mask", index, out);
    piece.alignment = alignment_of_part(write->alignment, write->value->type.scalar, each);
    if (write->kind == LOW_SET)
      piece.reg = ((Reg **)map_get(&s->pieces, write->reg))[index];
    push_stmt(s, &writes, piece);
  }
  APPEND(s->arena, *out, writes);
}

static LowStmtList split_stmts(Splitter *s, LowStmtList list) {
  LowStmtList out = {0};
  EACH (stmt, list) {
    int lanes = stmt->value ? stmt->value->type.lanes : 1;
    int each = lanes > 1 ? piece_lanes(s, stmt->value->type) : lanes;
    if (stmt->kind == LOW_SCATTER)
      each = (int)min64(each, piece_lanes(s, stmt->args.at[1]->type));
    if (each < lanes && stmt->kind == LOW_LET) {
      split_let(s, stmt, &out);
    } else if (each < lanes) {
      split_write(s, stmt, each, &out);
    } else {
      struct LowStmt copy = *stmt;
      copy.value = stmt->value ? whole(s, stmt->value) : NULL;
      copy.args = parts_of_args(s, stmt->args, false, 0, lanes);
      copy.body = split_stmts(s, stmt->body);
      copy.orelse = split_stmts(s, stmt->orelse);
      push_stmt(s, &out, copy);
    }
  }
  return out;
}

const Lowered *split_vectors(Arena *a, const Lowered *lowered, int vector_bytes,
                             const int *mask_bytes) {
  Splitter s = {a, vector_bytes, mask_bytes};
  Lowered *result = arena_copy(a, lowered, 1, sizeof *lowered);
  result->funcs.count = result->funcs.capacity = 0;
  EACH (f, lowered->funcs) {
    struct LowFunc *copy = arena_copy(a, f, 1, sizeof *f);
    copy->body = split_stmts(&s, f->body);
    map_put(a, &s.funcs, f, copy);
    PUSH(a, result->funcs, copy);
  }
  result->entry = LAST(result->funcs);
  return result;
}
