// Finds every use of each local, and from them the cheapest placement that allows them all.
#include "lower/translate/placement.h"
#include "lower/low_build.h"
#include "lower/passes/passes.h"
#include "support/number.h"

enum { MOST_REGISTERS = 128 };

typedef struct {
  ExprList index;
  Stmt *vector; // the vector loop around, or null
  bool reads, writes;
} Use;

typedef struct {
  Placement placement;
  Var *var;
  Var *lane; // if it is declared in a vector loop
  int nesting, serial, writes;
  bool in_team, is_set_beside, needs_memory;
  LIST(Use) uses;
} Local;

typedef struct {
  Map current; // from a variable of the input to its Local
  Map serials; // of symbols and locals, in order of declaration
  LIST(Local *) all;
  Stmt *vector;
  int nesting, serial;
  bool in_team;
} Planner;

static ExprList note_use(Arena *a, Planner *p, Local *local, ExprList index, bool reads,
                         bool writes) {
  index = SLICE(index, 0, index.count);
  if (local->lane)
    PUSH(a, index, expr_symbol(a, local->lane));
  PUSH(a, local->uses, (Use){index, p->vector, reads, writes});
  local->needs_memory |= p->in_team != local->in_team && local->var->rank;
  return index;
}

static Expr *rename_in_expr(const Rewriter *r, Expr *e) {
  Planner *p = r->data;
  Local *local =
      e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS ? map_get(&p->current, e->var) : NULL;
  if (!local)
    return e;
  local->needs_memory |= e->kind == EXPR_ADDRESS;
  struct ft_expr renamed = *e;
  renamed.var = local->var;
  renamed.args = note_use(r->arena, p, local, e->args, true, false);
  return expr_new(r->arena, renamed);
}

static void declare(Arena *a, Planner *p, struct ft_stmt *def) {
  Local *local = NEW(a, Local);
  Var *source = def->var;
  def->index = SLICE(def->index, 0, def->index.count);
  if (p->vector) {
    local->lane = p->vector->var;
    PUSH(a, def->index, expr_int(a, p->vector->marks.vector_width));
  }
  def->var = local->var = var_new(a, VAR_LOCAL, source->name, source->type, def->index.count);
  local->placement =
      (Placement){.source = source, .extents = def->index, .lane_dim = -1, .width = 1};
  local->nesting = p->nesting;
  local->serial = p->serial;
  local->in_team = p->in_team;
  local->needs_memory =
      def->memory == FT_MEM_HEAP || (def->memory == FT_MEM_SHARED && def->index.count);
  map_put(a, &p->current, source, local);
  PUSH(a, p->all, local);
}

static void note_write(Arena *a, Planner *p, struct ft_stmt *s) {
  Local *local = map_get(&p->current, s->var);
  if (!local)
    return;
  local->writes++;
  local->is_set_beside = s->kind == FT_STMT_STORE && p->nesting == local->nesting;
  local->needs_memory |= p->in_team != local->in_team;
  s->var = local->var;
  s->index = note_use(a, p, local, s->index, s->kind == FT_STMT_REDUCE_TO, true);
}

static void rename_in_stmt(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Planner *p = r->data;
  struct ft_stmt t = *rewrite_own_exprs(r, s);
  t.promises = (PromiseList){0};
  if (s->kind == FT_STMT_VAR_DEF)
    declare(a, p, &t);
  else if (stmt_is_write(s))
    note_write(a, p, &t);
  else if (s->var)
    map_put_int(a, &p->serials, s->var, ++p->serial);
  Stmt *vector = p->vector;
  bool in_team = p->in_team;
  p->vector = s->marks.vector_width ? s : vector;
  p->in_team |= s->marks.parallel != 0;
  p->nesting++;
  t.body = rewrite_stmts(r, s->body);
  t.orelse = rewrite_stmts(r, s->orelse);
  p->nesting--;
  p->in_team = in_team;
  p->vector = vector;
  PUSH(a, *out, stmt_new(a, t));
}

// A subscript that is a constant, or a constant plus the lane.
static bool split_subscript(Arena *a, Expr *e, int64_t *constant, Expr **lane) {
  Linear form = linear_of(a, e);
  *constant = form.constant;
  *lane = form.terms.count ? form.terms.at[0].atom : NULL;
  return !form.terms.count || (form.terms.count == 1 && form.terms.at[0].coefficient == 1);
}

static bool fits_registers(Arena *a, Placement *placement, Use use) {
  int lane_dims = 0;
  for (int d = 0; d < use.index.count; d++) {
    int64_t at, extent, last;
    Expr *lane;
    if (!split_subscript(a, use.index.at[d], &at, &lane) ||
        !expr_is_int(placement->extents.at[d], &extent) || at < 0 || at >= extent)
      return false;
    if (!lane)
      continue;
    if (!use.vector || !expr_is_symbol(lane, use.vector->var) || lane_dims++)
      return false;
    int width = use.vector->marks.vector_width;
    if (at % width || (expr_is_int(use.vector->end, &last) && last > extent - at))
      return false;
    if (placement->lane_dim < 0) {
      placement->lane_dim = d;
      placement->width = width;
    }
    bool can_transpose = !use.writes && width == lanes_for(width);
    if (placement->width != width || (placement->lane_dim != d && !can_transpose))
      return false;
  }
  return true;
}

static int64_t registers_along(const Placement *placement, int d) {
  int64_t extent = 0;
  expr_is_int(placement->extents.at[d], &extent);
  return d == placement->lane_dim ? ceil_div(extent, placement->width) : extent;
}

RegisterCell register_cell(Arena *a, const Placement *placement, ExprList index) {
  RegisterCell cell = {0};
  for (int d = 0; d < index.count; d++) {
    int64_t at;
    Expr *lane;
    split_subscript(a, index.at[d], &at, &lane);
    if (d == placement->lane_dim) {
      cell.lane = lane ? -1 : (int)(at % placement->width);
      at /= placement->width;
    }
    int64_t along = registers_along(placement, d);
    cell.number = (int)(cell.number * along + at);
    cell.step *= (int)along;
    if (lane && d != placement->lane_dim) {
      cell.step = 1;
      cell.count = (int)min64(placement->width, along - at);
    }
  }
  return cell;
}

// Whether the expression has one value for as long as the local lives.
static bool is_older(const Planner *p, Expr *e, const Local *local) {
  if (e->kind == EXPR_SYMBOL)
    return map_get_int(&p->serials, e->var) <= local->serial;
  EACH (arg, e->args)
    if (!is_older(p, arg, local))
      return false;
  return e->kind == EXPR_CONST || e->kind == EXPR_OP;
}

static void find_lanes_read(Arena *a, const Planner *p, Local *local) {
  Placement *placement = &local->placement;
  bool *is_mixed = NEW_ARRAY(a, bool, placement->register_count);
  placement->lanes_read = NEW_ARRAY(a, Expr *, placement->register_count);
  EACH (use, local->uses) {
    RegisterCell cell = register_cell(a, placement, use.index);
    for (int i = 1; i < cell.count; i++) {
      is_mixed[cell.number + i * cell.step] = true;
      placement->lanes_read[cell.number + i * cell.step] = NULL;
    }
    if (!use.reads || is_mixed[cell.number])
      continue;
    Expr *count = cell.lane < 0 ? use.vector->end : NULL,
         *first = placement->lanes_read[cell.number];
    is_mixed[cell.number] =
        !count || !is_older(p, count, local) || (first && !expr_equal(first, count));
    placement->lanes_read[cell.number] = is_mixed[cell.number] ? NULL : count;
  }
}

bool has_spare_lanes(const Placement *placement, int number, Expr *count) {
  return placement->lanes_read[number] && expr_equal(placement->lanes_read[number], count);
}

static PlacementKind choose_placement(Arena *a, const Planner *p, Local *local) {
  Placement *placement = &local->placement;
  if (local->needs_memory)
    return IN_MEMORY;
  if (!placement->source->rank && local->writes == 1 && local->is_set_beside)
    return AS_VALUE;
  EACH (use, local->uses)
    if (!fits_registers(a, placement, use))
      return IN_MEMORY;
  int64_t count = 1;
  for (int d = 0; d < placement->extents.count; d++) {
    int64_t along = registers_along(placement, d);
    if (along < 1 || along > MOST_REGISTERS || (count *= along) > MOST_REGISTERS)
      return IN_MEMORY;
  }
  placement->register_count = (int)count;
  find_lanes_read(a, p, local);
  return IN_REGISTERS;
}

StmtList place_locals(Arena *a, StmtList list, Map *placements) {
  Planner planner = {0};
  list = rewrite_stmts(&(Rewriter){a, &planner, rename_in_expr, rename_in_stmt}, list);
  EACH (local, planner.all) {
    local->placement.kind = choose_placement(a, &planner, local);
    map_put(a, placements, local->var, &local->placement);
  }
  return list;
}
