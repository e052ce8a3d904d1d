// Combines the partial results of the threads along some axes, and gives each of them the whole.
// Neighbours in a warp exchange theirs by shuffles, and what is left goes through shared memory.
#include "ast/partials.h"
#include "lower/device/launch.h"
#include "support/text.h"

typedef struct {
  Launch *launch;
  Var *partial;
  Op op;
  StmtList out;
} Combiner;

static Expr *own_part(const Combiner *c) {
  return expr_load(c->launch->pass->arena, c->partial, (ExprList){0});
}

static Expr *shuffle_word(Combiner *c, Expr *word, Expr *lane) {
  Arena *a = c->launch->pass->arena;
  ExprList operands = EXPRS(expr_cast(a, FT_U32, word), expr_cast(a, FT_I32, lane));
  return device_words(c->launch, DEVICE_SHUFFLE, 0, operands, 1, &c->out).at[0];
}

// The partial result of another lane.
static Expr *part_of_lane(Combiner *c, Expr *lane) {
  Arena *a = c->launch->pass->arena;
  Type type = c->partial->type;
  Expr *bits = type_is_float(type) ? expr_unary(a, FT_OP_TO_BITS, own_part(c)) : own_part(c);
  Expr *got = shuffle_word(c, bits, lane);
  if (ft_type_size(type) == 8) {
    Expr *half = expr_number(a, FT_U64, 32);
    Expr *high = shuffle_word(c, expr_binary(a, FT_OP_SHR, expr_cast(a, FT_U64, bits), half), lane);
    got = expr_binary(a, FT_OP_BIT_OR, expr_cast(a, FT_U64, got),
                      expr_binary(a, FT_OP_SHL, expr_cast(a, FT_U64, high), half));
  }
  return type_is_float(type) ? expr_unary(a, FT_OP_FROM_BITS, got) : expr_cast(a, type, got);
}

static void set_part(Combiner *c, Expr *value) {
  Arena *a = c->launch->pass->arena;
  PUSH(a, c->out, stmt_store(a, c->launch->tag, c->partial, (ExprList){0}, value));
}

// An extremum of floats depends on the order for the sign of a zero, so all take one lane's.
static void combine_by_shuffles(Combiner *c, int lanes) {
  Arena *a = c->launch->pass->arena;
  Expr *lane = expr_floor_mod(a, c->launch->thread, WARP_THREADS);
  for (int distance = lanes / 2; distance; distance /= 2) {
    Expr *other = part_of_lane(c, expr_binary(a, FT_OP_BIT_XOR, lane, expr_int(a, distance)));
    set_part(c, expr_binary(a, c->op, own_part(c), other));
  }
  if (lanes > 1 && type_is_float(c->partial->type) && c->op != FT_OP_ADD && c->op != FT_OP_MUL)
    set_part(c, part_of_lane(c, expr_scale(a, expr_floor_div(a, lane, lanes), lanes)));
}

// The number of the thread that has this one's place along the bound axes, and is the given one
// along the others.
static Expr *fellow_thread(const Launch *l, ScopeSet bound, Expr *number) {
  Arena *a = l->pass->arena;
  Expr *thread = expr_int(a, 0);
  for (int axis = 0, stride = 1; axis < AXES; stride *= l->plan->threads[axis++]) {
    Expr *place = expr_symbol(a, l->axes.at[axis]);
    if (!scope_is_in(FT_THREAD_X + axis, bound)) {
      place = expr_floor_mod(a, number, l->plan->threads[axis]);
      number = expr_floor_div(a, number, l->plan->threads[axis]);
    }
    thread = expr_add(a, thread, expr_scale(a, place, stride));
  }
  return thread;
}

static bool is_repeated(const Part *part) {
  return part &&
         ((part->kind == PART_CONTROL && stmt_is_loop(part->stmt)) || is_repeated(part->parent));
}

static void combine_in_memory(Combiner *c, const Part *part, int cells, int shuffled) {
  Launch *l = c->launch;
  Arena *a = l->pass->arena;
  Var *all = declare_shared(l, format(a, "%ss", c->partial->name), c->partial->type,
                            EXPRS(expr_int(a, cells)));
  Expr *leads = expr_compare(a, FT_OP_EQ, expr_floor_mod(a, l->thread, shuffled), expr_int(a, 0));
  Stmt *give =
      stmt_store(a, l->tag, all, EXPRS(expr_floor_div(a, l->thread, shuffled)), own_part(c));
  if (is_repeated(part)) // some may still be reading those of the time before
    PUSH(a, c->out, stmt_sync(l, DEVICE_BARRIER, 0));
  PUSH(a, c->out, only_if(l, leads, STMTS(give)));
  PUSH(a, c->out, stmt_sync(l, DEVICE_BARRIER, 0));
  set_part(c, reduction_neutral(a, map_get(&l->plan->combines, part->stmt)));
  Var *group = var_iterator(a, "group");
  Expr *fellow = fellow_thread(l, part->bound, expr_scale(a, expr_symbol(a, group), shuffled));
  Stmt *take = stmt_reduce(a, l->tag, c->op, c->partial, (ExprList){0},
                           expr_load(a, all, EXPRS(expr_floor_div(a, fellow, shuffled))));
  int groups = threads_along(l->plan, ~part->bound) / shuffled;
  PUSH(a, c->out,
       stmt_counted(a, l->tag, group, expr_int(a, groups),
                    (LoopMarks){.unroll = groups <= WARP_THREADS ? UNROLL_FULL : 0}, STMTS(take)));
}

StmtList write_combine(Launch *l, const Part *combine) {
  Stmt *reduce = map_get(&l->plan->combines, combine->stmt);
  Combiner c = {l, combine->stmt->var, reduce->op};
  int shuffled, cells = cells_to_combine(l->plan, combine, &shuffled);
  combine_by_shuffles(&c, shuffled);
  if (cells)
    combine_in_memory(&c, combine, cells, shuffled);
  return c.out;
}
