// An axis starts at one loop of the last nest. The subscripts that its iterator moves give each
// array a dimension, and those dimensions in turn pick a loop in each other nest. This only
// guesses: the steps that use an axis prove it.
#include "autosched/rules/stages.h"

#include "ast/walk.h"
#include "cost/cost.h"
#include "schedule/stages/reach.h"
#include "schedule/storage/variable.h"

#include <math.h>

// One use of an array that the nests write.
typedef struct {
  Var *var;
  Use use;
  int nest;       // its position in the list
  StmtList loops; // those around it in that nest
} Access;
typedef LIST(Access) AccessList;

typedef struct {
  const Auto *au;
  StmtList list;
  AccessList accesses;
  int first;      // the nests before this one are left out
  Map dimensions; // of each array, plus 1
  StmtList chosen;
} Search;

static void note_accesses(Search *search, int position, VarList written) {
  Arena *a = search->au->arena;
  Stmt *nest = search->list.at[position];
  EACH (var, written)
    EACH (use, uses_of(a, STMTS(nest), var)) {
      Access access = {var, use, position};
      EACH (s, stmt_path(a, nest, use.stmt->tag->id))
        if (s->kind == FT_STMT_FOR && s != use.stmt)
          PUSH(a, access.loops, s);
      PUSH(a, search->accesses, access);
    }
}

static Search search_in(const Auto *au, StmtList list, int first, int last) {
  Search search = {au, list};
  VarList arrays = {0};
  EACH (var, vars_written(au->arena, SLICE(list, first, last + 1)))
    if (var->rank)
      PUSH(au->arena, arrays, var);
  for (int position = last; position >= first; position--)
    if (list.at[position]->kind == FT_STMT_FOR) {
      scenario_spend(auto_scenario(au),
                     (int64_t)EFFORT_OF_VISIT * arrays.count * list.at[position]->size);
      note_accesses(&search, position, arrays);
    }
  return search;
}

static bool is_written(const Search *search, Var *var) {
  EACH (access, search->accesses)
    if (access.var == var && access.nest >= search->first && !access.use.load)
      return true;
  return false;
}

static Stmt *chosen_around(const Search *search, const Access *access) {
  EACH (loop, access->loops)
    if (CONTAINS(search->chosen, loop))
      return loop;
  return NULL;
}

// In `t[y + r]` that is y, and not the short loop over r.
static Stmt *longest_loop_in(const Search *search, const Access *access, int dimension) {
  const Scenario *sc = auto_scenario(search->au);
  Stmt *best = NULL;
  EACH (loop, access->loops)
    if (expr_uses(access->use.index.at[dimension], loop->var) &&
        (!best || loop_typical_trips(sc, loop) > loop_typical_trips(sc, best)))
      best = loop;
  return best;
}

// Returns whether it has learnt anything from the access.
static bool learn(Search *search, const Access *access) {
  Arena *a = search->au->arena;
  Stmt *loop = chosen_around(search, access);
  int known = (int)map_get_int(&search->dimensions, access->var) - 1;
  for (int d = 0; loop && known < 0 && d < access->var->rank; d++)
    if (expr_uses(access->use.index.at[d], loop->var)) {
      map_put_int(a, &search->dimensions, access->var, d + 1);
      return true;
    }
  loop = !loop && known >= 0 ? longest_loop_in(search, access, known) : NULL;
  if (loop)
    PUSH(a, search->chosen, loop);
  return loop != NULL;
}

static AccessList spread(Search *search) {
  AccessList open = {0};
  EACH (access, search->accesses)
    if (access.nest >= search->first && is_written(search, access.var))
      PUSH(search->au->arena, open, access);
  for (bool learns = true; learns;) {
    learns = false;
    scenario_spend(auto_scenario(search->au), (int64_t)EFFORT_OF_VISIT * open.count);
    EACH (access, open)
      learns |= learn(search, &access);
  }
  return open;
}

// False if the access does not keep pace with the loop around it.
static bool guess_reach(const Search *search, const Access *access, Stmt *loop, Reach *reach) {
  Arena *a = search->au->arena;
  int dimension = (int)map_get_int(&search->dimensions, access->var) - 1;
  ReachSite site = {a, SLICE(search->list, access->nest, access->nest + 1), loop->var};
  EACH (around, access->loops)
    site.known = facts_in_loop(a, site.known, around);
  return dimension >= 0 && loop->step == 1 && !loop->tag->hidden &&
         reach_guess(&site, access->use.index.at[dimension], reach);
}

// Notes what the accesses to one array say of the axis. False if they rule it out.
static bool add_array(const Search *search, AccessList accesses, Var *var, Axis *axis) {
  StmtList writers = {0};
  Stmt *some = NULL;
  Reach first = {0};
  bool is_handed_on = false, has_margins = false, is_stray = false, is_rowless = false;
  EACH (access, accesses) {
    Stmt *loop = access.var == var ? chosen_around(search, &access) : NULL;
    is_stray |= access.var == var && !loop;
    if (!loop || stmt_find_def(loop, var))
      continue;
    Reach reach = {0};
    is_rowless |= !guess_reach(search, &access, loop, &reach);
    first = some ? first : reach;
    has_margins |= !reach.is_certain || reach.low != first.low || reach.high != first.high;
    is_handed_on |= some && loop != some;
    some = loop;
    if (!access.use.load && !CONTAINS(writers, loop))
      PUSH(search->au->arena, writers, loop);
  }
  if (is_handed_on && writers.count) {
    double bytes = 0;
    EACH (writer, writers)
      bytes = fmax(bytes, estimate_footprint(auto_scenario(search->au), writer, var));
    PUSH(search->au->arena, axis->arrays, var);
    axis->bytes += bytes;
    axis->has_margins |= has_margins;
    axis->shrinks_locals |= var->kind == VAR_LOCAL;
    axis->cuts_rows |= var->rank > 1 && map_get_int(&search->dimensions, var) == var->rank;
  }
  return (!is_stray || !some) && !(is_rowless && is_handed_on);
}

bool shares_operand(const Auto *au, Stmt *loop, Stmt *part) {
  EACH (var, vars_read(au->arena, part->body)) {
    bool is_shared = var->rank > 1 && !stmt_find_def(loop, var);
    EACH (use, uses_of(au->arena, is_shared ? part->body : (StmtList){0}, var))
      is_shared &= !exprs_use(use.index, loop->var) && !exprs_read_memory(use.index);
    if (is_shared &&
        estimate_footprint(auto_scenario(au), part, var) > (double)au->target->l1_bytes / 8)
      return true;
  }
  return false;
}

// With the nests from `search->first` on. False if one of them is out of step.
static bool describe(Search *search, int last, Axis *axis) {
  const Auto *au = search->au;
  AccessList accesses = spread(search);
  VarList seen = {0};
  EACH (access, accesses)
    if (!CONTAINS(seen, access.var)) {
      PUSH(au->arena, seen, access.var);
      if (!add_array(search, accesses, access.var, axis))
        return false;
    }
  for (int position = search->first; position <= last; position++)
    EACH (s, stmts_flatten(au->arena, SLICE(search->list, position, position + 1)))
      if (CONTAINS(search->chosen, s)) {
        axis->first = axis->loops.count ? axis->first : position;
        PUSH(au->arena, axis->loops, s->tag->id);
        double trips = loop_typical_trips(auto_scenario(au), s);
        axis->trips = trips > 1 ? trips : axis->trips;
      }
  return true;
}

static Axis axis_from(Search search, Stmt *start, int first, int last) {
  const Auto *au = search.au;
  Axis best = {0};
  // All the nests usually belong, and trying that first saves adding them one by one.
  for (int from = last + 1; from > first; from--) {
    search.first = from > last ? first : from;
    if (search.list.at[search.first]->kind != FT_STMT_FOR && from <= last)
      continue;
    search.dimensions = (Map){0};
    search.chosen = stmt_list(au->arena, start);
    Axis axis = {.trips = 1};
    bool holds = describe(&search, last, &axis);
    best = holds ? axis : best;
    if (holds == (from > last))
      break;
  }
  EACH (id, best.loops)
    best.shares_operand |= shares_operand(au, auto_find(au, id), auto_find(au, id));
  return best;
}

AxisList axes_of(const Auto *au, StmtList list, int first, int last) {
  Search search = search_in(au, list, first, last);
  AxisList axes = {0};
  StmtList starts = {0};
  int latest = -1;
  // The loops around the last use of an array.
  StmtList all = stmts_flatten(au->arena, SLICE(list, last, last + 1));
  EACH (access, search.accesses)
    if (access.nest == last && !stmt_find_def(list.at[last], access.var) &&
        INDEX_OF(all, access.use.stmt) > latest) {
      latest = INDEX_OF(all, access.use.stmt);
      starts = access.loops;
    }
  EACH (start, starts) {
    Axis axis = axis_from(search, start, first, last);
    if (axis.arrays.count)
      PUSH(au->arena, axes, axis);
  }
  return axes;
}
