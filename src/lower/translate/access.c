// Loads and stores. Cells that lie close together are moved as whole vectors and shuffled; only the
// rest are gathered or scattered. No byte is touched outside the span of the records that are used.
#include "lower/device/hooks.h"
#include "lower/translate/translate.h"
#include "support/number.h"

enum {
  MOST_PIECES = 4,      // vectors of memory for one of lanes
  SMALLEST_STREAM = 16, // bytes, which is how malloc aligns
  PREFETCHED_BYTES = 64,
  MOST_SEPARATE_LANES = 32
};

// The span of a pattern.
typedef struct {
  int64_t first, length;
} Extent;

static Extent extent_of(Lowerer *t, const int64_t *pattern) {
  int64_t low = 0, high = 0;
  for (int lane = 0; lane < t->lanes.width; lane++) {
    low = min64(low, pattern[lane]);
    high = max64(high, pattern[lane]);
  }
  return (Extent){low, high - low + 1};
}

static bool is_consecutive(Lowerer *t, const Cells *cells) {
  for (int lane = 0; cells->pattern && lane < t->lanes.width; lane++)
    if (cells->pattern[lane] != lane)
      return false;
  return cells->pattern != NULL;
}

static bool is_dense(Lowerer *t, const Cells *cells) {
  return cells->pattern && extent_of(t, cells->pattern).length <= MOST_PIECES * t->lanes.count;
}

static LowExpr *offset_by(Lowerer *t, const Cells *cells, int64_t more) {
  return low_add(t->arena, cells->offset, low_int(t->arena, more));
}

// Moves each lane of `x` to the place of its cell in the vector of memory at `first`.
static LowExpr *to_memory_order(Lowerer *t, const int64_t *pattern, int64_t first, LowExpr *x,
                                bool *is_full) {
  int lanes = t->lanes.count, filled = 0, *picks = NEW_ARRAY(t->arena, int, lanes);
  for (int i = 0; i < lanes; i++)
    picks[i] = lanes + i;
  for (int lane = 0; lane < t->lanes.width; lane++) {
    if (pattern[lane] >= first && pattern[lane] < first + lanes) {
      picks[pattern[lane] - first] = lane;
      filled++;
    }
  }
  *is_full = filled == lanes;
  LowExpr *zero = low_broadcast(t->arena, low_number(t->arena, x->type.scalar, 0), lanes);
  return low_shuffle(t->arena, x, zero, picks, lanes);
}

// Null if the whole vector of memory at `first` is accessed.
static LowExpr *memory_mask(Lowerer *t, const int64_t *pattern, int64_t first) {
  bool is_full;
  LowExpr *all = low_broadcast(t->arena, low_number(t->arena, FT_BOOL, 1), t->lanes.count);
  LowExpr *mask = to_memory_order(t, pattern, first, t->lanes.mask ? t->lanes.mask : all, &is_full);
  return is_full && !t->lanes.mask ? NULL : mask;
}

// Without a mask the last piece is moved back to end with the span, and so may overlap.
static LowExpr *load_dense(Lowerer *t, const Cells *cells, LowType type) {
  Arena *a = t->arena;
  Extent span = extent_of(t, cells->pattern);
  int lanes = type.lanes, size = lanes;
  // Whole records are loaded if that takes no more pieces, since their other fields can share them.
  Extent records = {span.first - cells->before, span.length + cells->before + cells->after};
  if (!t->lanes.mask && ceil_div(records.length, lanes) == ceil_div(span.length, lanes))
    span = records;
  if (!t->lanes.mask && span.length < lanes)
    size = lanes_for(span.length + 1) / 2;
  int *picks = NEW_ARRAY(a, int, lanes);
  LowExpr *result = NULL;
  for (int64_t done = 0; done < span.length; done += size) {
    int64_t first = span.first + (t->lanes.mask ? done : min64(done, span.length - size));
    LowExpr *mask = t->lanes.mask ? memory_mask(t, cells->pattern, first) : NULL;
    LowExpr *piece = low_load(a, (LowType){type.scalar, size}, cells->binding->value,
                              offset_by(t, cells, first), mask);
    if (done > size) {
      result = low_shuffle(a, result->args.at[0], result->args.at[1], picks, lanes);
      picks = NEW_ARRAY(a, int, lanes);
      for (int lane = 0; lane < lanes; lane++)
        picks[lane] = lane;
    }
    for (int lane = 0; lane < t->lanes.width; lane++)
      if (cells->pattern[lane] >= first && cells->pattern[lane] < first + size)
        picks[lane] = (int)(cells->pattern[lane] - first) + (done ? size : 0);
    LowExpr *earlier = !done ? piece : done == size ? result->args.at[0] : result;
    result = low_new(
        a, (struct LowExpr){LOW_SHUFFLE, type, .args = LOWS(earlier, piece), .picks = picks});
  }
  return result;
}

static LowExpr *gather_base(Lowerer *t, const Cells *cells) {
  return low_address(t->arena, cells->binding->value, memory_type(cells->type), cells->offset);
}

// The load that the offsets come straight from; or null.
static LowExpr *index_load(const Cells *cells) {
  LowExpr *e = cells->offsets;
  while (e && low_is_op(e, FT_OP_CAST) && type_is_integer(e->args.at[0]->type.scalar) &&
         type_holds(e->type.scalar, e->args.at[0]->type.scalar))
    e = e->args.at[0];
  return e && e->kind == LOW_LOAD && e->args.count == 2 ? e : NULL;
}

// Before AVX-512 a gather is slow or missing. To take a vector of indices apart is slower than to
// load each on its own.
static LowExpr *load_each_lane(Lowerer *t, const Cells *cells, LowExpr *indices, LowType type) {
  Arena *a = t->arena;
  LowExpr *result = low_broadcast(a, low_number(a, type.scalar, 0), type.lanes);
  for (int lane = 0; lane < type.lanes; lane++) {
    LowExpr *index = low_load(a, (LowType){indices->type.scalar, 1}, indices->args.at[0],
                              low_add(a, indices->args.at[1], low_int(a, lane)), NULL);
    LowExpr *offset = low_add(a, cells->offset, low_cast(a, FT_I64, index));
    result =
        low_insert(a, result, low_int(a, lane),
                   low_load(a, (LowType){type.scalar, 1}, cells->binding->value, offset, NULL));
  }
  return result;
}

// The cells between those of the lanes may be another thread's to write. On a GPU, to load them too
// would be a race.
static bool gaps_may_race(Lowerer *t, const Cells *cells) {
  const Binding *binding = cells->binding;
  return t->kernel && !t->lanes.mask && !(binding->is_const && binding->is_restrict) &&
         extent_of(t, cells->pattern).length > t->lanes.width;
}

static LowExpr *load_memory(Lowerer *t, const Cells *cells) {
  Arena *a = t->arena;
  LowType type = {memory_type(cells->type), t->lanes.count};
  const Buffer *buffer = cells->binding->buffer;
  if (drives_device(t) && !(buffer && buffer->data))
    return read_from_device(t, type.scalar, cells->binding->value, cells->offset);
  if (!cells_vary(cells)) {
    t->lanes.needs_one = true;
    return low_load(a, (LowType){type.scalar, 1}, cells->binding->value, cells->offset, NULL);
  }
  if (is_consecutive(t, cells)) {
    struct LowExpr load = *low_load(a, type, cells->binding->value, cells->offset, t->lanes.mask);
    load.alignment = device_alignment(t, cells);
    return low_new(a, load);
  }
  LowExpr *field = load_field(t, cells);
  if (field)
    return field;
  if (is_dense(t, cells) && !gaps_may_race(t, cells) &&
      (!t->lanes.mask || cells_are_distinct(t, cells)))
    return load_dense(t, cells, type);
  LowExpr *picked = look_up_in_row(t, cells);
  if (picked)
    return picked;
  if (index_load(cells) && !t->lanes.mask && type.lanes <= MOST_SEPARATE_LANES &&
      !target_has(t->target, "avx512"))
    return load_each_lane(t, cells, index_load(cells), type);
  LowExpr *runs = load_in_runs(t, cells);
  return runs ? runs
              : low_load(a, type, gather_base(t, cells), cell_offsets(t, cells), t->lanes.mask);
}

LowExpr *read_cells(Lowerer *t, const Cells *cells) {
  Arena *a = t->arena;
  const Binding *binding = cells->binding;
  if (cells->held.count)
    return read_across_registers(t, cells);
  if (binding->regs.count) {
    LowExpr *value = low_reg(a, binding->regs.at[cells->held.number]);
    return cells->held.lane < 0 ? value : low_extract(a, value, low_int(a, cells->held.lane));
  }
  if (binding->placement && binding->placement->kind == AS_VALUE)
    return binding->value;
  LowExpr *value = load_memory(t, cells);
  return cells->type == FT_BOOL ? low_binary(a, FT_OP_NE, value, low_number(a, FT_U8, 0)) : value;
}

// Streaming stores must be aligned. Pieces get smaller until they are, and then give up.
static void stream(Lowerer *t, const Cells *cells, LowExpr *value, int bytes) {
  Arena *a = t->arena;
  LowExpr *pointer = cells->binding->value;
  int lanes = bytes / (int)ft_type_size(value->type.scalar);
  if (bytes < SMALLEST_STREAM) {
    put_store(t, pointer, cells->offset, value, NULL);
    return;
  }
  LowExpr *address = low_bitcast(a, FT_U64, gather_base(t, cells));
  LowExpr *misalignment = low_binary(a, FT_OP_BIT_AND, address, low_number(a, FT_U64, bytes - 1));
  LowStmtList outer = open_list(t);
  for (int first = 0; first < value->type.lanes; first += lanes)
    put_stmt(t, (struct LowStmt){LOW_STORE, .value = low_slice(a, value, first, lanes),
                                 .args = LOWS(pointer, low_index(a, offset_by(t, cells, first))),
                                 .alignment = bytes, .streaming = true});
  LowStmtList aligned = close_list(t, (LowStmtList){0});
  stream(t, cells, value, bytes > SMALLEST_STREAM ? SMALLEST_STREAM : 0);
  put_if(t, low_binary(a, FT_OP_EQ, misalignment, low_number(a, FT_U64, 0)), aligned,
         close_list(t, outer));
}

// Without AVX-512, stores under a constant mask are slower on some CPUs than one for each lane.
static bool is_best_masked(Lowerer *t, Type type) {
  return target_has(t->target, "avx512") ||
         (t->target->has_masked_memory && ft_type_size(type) >= 4 && t->lanes.mask);
}

static void store_dense(Lowerer *t, const Cells *cells, LowExpr *value) {
  Extent span = extent_of(t, cells->pattern);
  bool is_full;
  value = let_value(t, "stored", value);
  // The last piece ends with the last cell. A load of the next vector would wait for a longer one,
  // even where its mask is off.
  int64_t last = span.first + max64(span.length - t->lanes.count, 0);
  for (int64_t at = span.first; at < span.first + span.length; at += t->lanes.count) {
    int64_t first = min64(at, last);
    put_store(t, cells->binding->value, offset_by(t, cells, first),
              to_memory_order(t, cells->pattern, first, value, &is_full),
              memory_mask(t, cells->pattern, first));
  }
}

// A condition on data often holds for no lane, and the statements are then skipped; or for all.
// Without AVX-512 a store under a mask takes up to twenty times as long as a plain one.
static void store_consecutive(Lowerer *t, const Cells *cells, LowExpr *value) {
  Arena *a = t->arena;
  LowExpr *pointer = cells->binding->value, *mask = t->lanes.mask;
  t->lanes.needs_one |= t->lanes.follows_data && !t->kernel;
  if (!t->lanes.follows_data || t->kernel || target_has(t->target, "avx512")) {
    put_stmt(t, (struct LowStmt){LOW_STORE, .value = value,
                                 .args = LOWS(pointer, low_index(a, cells->offset), mask),
                                 .alignment = device_alignment(t, cells)});
    return;
  }
  value = let_value(t, "stored", value);
  LowStmtList outer = open_list(t);
  put_store(t, pointer, cells->offset, value, mask);
  LowStmtList masked = close_list(t, (LowStmtList){0});
  put_store(t, pointer, cells->offset, value, NULL);
  put_if(t, low_any(a, low_not(a, mask)), masked, close_list(t, outer));
}

// A scatter would compute each address in a vector, and then take that apart too.
static void store_each_lane(Lowerer *t, const Cells *cells, LowExpr *value) {
  for (int lane = 0; lane < t->lanes.width; lane++)
    put_store(t, cells->binding->value, offset_by(t, cells, cells->pattern[lane]),
              low_extract(t->arena, value, low_int(t->arena, lane)), NULL);
}

static void store_vector(Lowerer *t, const Cells *cells, LowExpr *value, bool streaming) {
  Type type = value->type.scalar;
  Cells fixed = *cells;
  if (is_consecutive(t, cells) && streaming && !t->lanes.mask) {
    fixed.offset = let_value(t, "offset", cells->offset);
    int bytes = (int)min64(t->target->vector_bytes, t->lanes.count * (int64_t)ft_type_size(type));
    stream(t, &fixed, let_value(t, "stored", value), bytes);
  } else if (is_consecutive(t, cells)) {
    store_consecutive(t, cells, value);
  } else if (is_dense(t, cells) && cells_are_distinct(t, cells) &&
             (is_best_masked(t, type) || extent_of(t, cells->pattern).length == t->lanes.count)) {
    fixed.offset = let_value(t, "offset", cells->offset);
    store_dense(t, &fixed, value);
  } else if (cells->pattern && !t->lanes.mask && t->lanes.width <= MOST_SEPARATE_LANES) {
    fixed.offset = let_value(t, "offset", cells->offset);
    store_each_lane(t, &fixed, let_value(t, "stored", value));
  } else {
    put_store(t, gather_base(t, cells), cell_offsets(t, cells), value, t->lanes.mask);
  }
}

static void write_register(Lowerer *t, const Cells *cells, LowExpr *value) {
  Arena *a = t->arena;
  const Binding *binding = cells->binding;
  Reg *reg = binding->regs.at[cells->held.number];
  LowExpr *mask = t->lanes.mask, *old = low_reg(a, reg);
  bool is_spare = mask && mask == t->lanes.loop_mask &&
                  has_spare_lanes(binding->placement, cells->held.number, t->lanes.trips);
  if (cells->held.lane >= 0 && low_is_vector(old))
    value = low_insert(a, old, low_int(a, cells->held.lane), value);
  else if (cells->held.lane < 0 && mask && mask != binding->mask && !is_spare)
    value = low_select(a, mask, value, old);
  set_reg(t, reg, value);
}

void write_cells(Lowerer *t, const Cells *cells, LowExpr *value, bool streaming) {
  Arena *a = t->arena;
  t->lanes.needs_one |= !cells_vary(cells);
  if (cells->binding->regs.count) {
    write_register(t, cells, value);
    return;
  }
  value = low_cast(a, memory_type(cells->type), value);
  if (cells_vary(cells))
    store_vector(t, cells, low_broadcast(a, value, t->lanes.count), streaming);
  else
    put_stmt(t, (struct LowStmt){LOW_STORE, .value = value, .streaming = streaming,
                                 .args = LOWS(cells->binding->value, low_index(a, cells->offset))});
}

static void prefetch_lane(Lowerer *t, LowExpr *lane, void *data) {
  Cells one = cells_of_lane(t, data, lane);
  put_stmt(t, (struct LowStmt){LOW_PREFETCH, .value = gather_base(t, &one)});
}

void translate_prefetch(Lowerer *t, Expr *address) {
  Cells cells = locate_cells(t, address->var, address->args);
  if (cells.offsets) {
    cells.offsets = let_value(t, "offsets", cell_offsets(t, &cells));
    for_each_lane(t, prefetch_lane, &cells);
    return;
  }
  int64_t per_line = PREFETCHED_BYTES / (int64_t)ft_type_size(cells.type), last_line = INT64_MIN;
  for (int lane = 0; lane < (cells.pattern ? t->lanes.width : 1); lane++) {
    int64_t at = cells.pattern ? cells.pattern[lane] : 0;
    Cells one = {cells.binding, cells.type, .offset = offset_by(t, &cells, at)};
    if (at / per_line != last_line)
      put_stmt(t, (struct LowStmt){LOW_PREFETCH, .value = gather_base(t, &one)});
    last_line = at / per_line;
  }
}
