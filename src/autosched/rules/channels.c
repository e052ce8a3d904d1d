// A loop over the few channels of a pixel, or the fields of a short record, is too short for
// vectors. Where it treats all channels alike it is merged with the loop over the pixels, which
// makes one long run of memory. Otherwise it is unrolled, so that lanes can go along the pixels.
#include "ast/walk.h"
#include "autosched/auto.h"
#include "cost/estimate.h"

enum { MOST_CHANNELS = 12, FEWEST_PIXELS = 16, MOST_UNROLLED_STATEMENTS = 100 };

// 0 if the loop is no short one, or its trips fill vectors by themselves.
static int channel_count(Arena *a, Stmt *s) {
  int64_t trips;
  if (s->kind != FT_STMT_FOR || s->step != 1 || !expr_is_int(loop_trips(a, s), &trips))
    return 0;
  return trips > 1 && trips <= MOST_CHANNELS && (trips <= 4 || trips % 4) ? (int)trips : 0;
}

typedef struct {
  const Auto *au;
  Stmt *pixels, *channels;
  int count;
  bool walks_records; // some access steps through the fields of one record after another
  bool does_more;     // either iterator is used in some other way
} Uses;

// False unless the address moves by a constant in each trip.
static bool address_step(Arena *a, Func *f, Var *var, ExprList index, Var *iterator,
                         int64_t *step) {
  const Buffer *buffer = func_buffer(f, var);
  ExprList strides = buffer ? buffer->strides : dense_strides(a, func_extents(f, var));
  Expr *address = expr_int(a, 0);
  for (int d = 0; d < index.count; d++)
    address = expr_add(a, address, expr_mul(a, index.at[d], strides.at[d]));
  return expr_is_linear_in(a, address, iterator, step, NULL);
}

static void note_access(Uses *u, Var *var, ExprList index) {
  if (!exprs_use(index, u->pixels->var) && !exprs_use(index, u->channels->var))
    return;
  Arena *a = u->au->arena;
  Func *f = auto_func(u->au);
  int64_t pixel, channel;
  bool walks = address_step(a, f, var, index, u->pixels->var, &pixel) &&
               address_step(a, f, var, index, u->channels->var, &channel) && channel == 1 &&
               pixel >= u->count && pixel <= MOST_CHANNELS;
  u->walks_records |= walks;
  u->does_more |= !walks || pixel != u->count;
}

static bool note_load(void *data, Expr *e) {
  Uses *u = data;
  if (e->kind == EXPR_LOAD)
    note_access(u, e->var, e->args);
  u->does_more |= expr_is_symbol(e, u->pixels->var) || expr_is_symbol(e, u->channels->var);
  return e->kind != EXPR_LOAD;
}

static bool note_store(void *data, Stmt *s) {
  Walker loads = {.expr = note_load, .data = data};
  if (stmt_is_write(s))
    note_access(data, s->var, s->index);
  EACH (e, EXPRS(s->value, s->cond, s->begin, s->end))
    walk_expr(&loads, e);
  return true;
}

static Uses uses_in(const Auto *au, Stmt *pixels, Stmt *channels) {
  Uses u = {au, pixels, channels, channel_count(au->arena, channels)};
  walk_stmts(&(Walker){note_store, .data = &u}, channels->body);
  return u;
}

static bool merge_channels(Auto *au, Stmt *pixels) {
  Stmt *channels = LAST(pixels->body);
  if (pixels->body.count > 1 || !channel_count(au->arena, channels))
    return false;
  Uses u = uses_in(au, pixels, channels);
  if (!u.walks_records || u.does_more)
    return false;
  auto_try(au, "%s treats all %d channels alike, so it joins %s", channels->var->name, u.count,
           pixels->var->name);
  ft_merge(au->s, auto_selector(au, pixels->tag->id), auto_selector(au, channels->tag->id));
  return auto_keep(au);
}

// A large number if a longer loop, or a nest, is among them.
static int64_t unrolled_size(Arena *a, StmtList list) {
  int64_t size = 0;
  EACH (s, list) {
    int copies = !stmt_is_loop(s)                           ? 1
                 : stmts_contain_kind(s->body, FT_STMT_FOR) ? 0
                                                            : channel_count(a, s);
    size +=
        copies
            ? copies * (stmt_is_write(s) + unrolled_size(a, s->body) + unrolled_size(a, s->orelse))
            : MOST_UNROLLED_STATEMENTS + 1;
  }
  return size <= MOST_UNROLLED_STATEMENTS ? size : MOST_UNROLLED_STATEMENTS + 1;
}

static void unroll_channels(Auto *au, Stmt *pixels) {
  StmtList loops = {0};
  bool walks_records = false;
  if (unrolled_size(au->arena, pixels->body) > MOST_UNROLLED_STATEMENTS)
    return;
  EACH (s, stmts_flatten(au->arena, pixels->body)) {
    if (s->kind != FT_STMT_FOR || s->tag->hidden)
      continue;
    PUSH(au->arena, loops, s);
    walks_records |= uses_in(au, pixels, s).walks_records;
  }
  if (!walks_records)
    return;
  auto_try(au, "the records along %s are too short for vectors, so their loops are unrolled",
           pixels->var->name);
  for (int i = loops.count - 1; i >= 0; i--)
    ft_unroll_with(au->s, auto_selector(au, loops.at[i]->tag->id),
                   &(ft_unroll_options){.immediate = true});
  auto_keep(au);
}

void rule_channels(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_find(au, id);
    if (loop && stmts_contain_kind(loop->body, FT_STMT_FOR) && !auto_is_settled(au, id) &&
        !stmts_have_marks(STMTS(loop)) &&
        loop_typical_trips(auto_scenario(au), loop) >= FEWEST_PIXELS && !merge_channels(au, loop))
      unroll_channels(au, loop);
  }
}
