// Mappings that only reshape a nest, so that its pieces can be bound.
#include "ast/uses.h"
#include "ast/walk.h"
#include "autosched/gpu/mapping.h"

#include <ft/affine.h>

enum { DEEPEST_WAVE = 3, STEEPEST_WAVE = 2 };

// The last statement of a first piece: a loop, or what comes before one. Null if there is one
// piece.
static Stmt *end_of_first_piece(StmtList body) {
  Stmt *last = NULL;
  EACH (s, body) {
    if (s->kind == FT_STMT_VAR_DEF)
      continue;
    if (last && stmts_contain_kind(STMTS(last, s), FT_STMT_FOR))
      return last->tag->hidden ? NULL : last;
    last = s;
  }
  return NULL;
}

void map_by_parts(Auto *au, const Band *band) {
  const char *cut = auto_selector(au, end_of_first_piece(LAST(band->loops)->body)->tag->id);
  ft_stmt_pair pieces = {cut};
  for (int i = band->loops.count - 1; i >= 0; i--)
    pieces =
        ft_fission(au->s, auto_selector(au, band->loops.at[i]->tag->id), FT_AFTER, pieces.first);
  if (ft_schedule_status(au->s))
    return;
  bind_nest(au, selector_id(pieces.first), band->hurries_at);
  bind_nest(au, selector_id(pieces.second), band->hurries_at);
}

// A point waits only for near neighbours, so all on a slanted plane can run together. The slope
// must be 2 where they include the diagonal ones.
void map_by_waves(Auto *au, const Band *band, Mapping m) {
  const char *order[DEEPEST_WAVE] = {auto_selector(au, LAST(band->loops)->tag->id)};
  int count = band->loops.count;
  for (int i = 0; i + 1 < count; i++) {
    order[i + 1] = auto_selector(au, band->loops.at[i]->tag->id);
    order[0] = ft_skew(au->s, order[i + 1], order[0], (int64_t)m.slope * (count - 1 - i));
  }
  ft_reorder(au->s, order, count);
  if (!ft_schedule_status(au->s))
    bind_inside(au, auto_find(au, selector_id(order[0]))->body, band->hurries_at);
}

// An outer iterator that names a row which all trips read, and which one of them writes.
static Var *find_pivot(const Auto *au, Stmt *loop) {
  Arena *a = au->arena;
  EACH (write, stmts_flatten(a, loop->body))
    for (int d = 0; stmt_is_write(write) && d < write->index.count; d++) {
      if (!expr_is_symbol(write->index.at[d], loop->var))
        continue;
      EACH (use, uses_of(a, loop->body, write->var))
        EACH (around, auto_path(au, loop->tag->id))
          if (around != loop && around->kind == FT_STMT_FOR &&
              expr_is_symbol(use.index.at[d], around->var))
            return around->var;
    }
  return NULL;
}

// The trips before the pivot's are free, and so are those after it.
void map_by_pivot(Auto *au, const Band *band, Mapping m) {
  Stmt *first = band->loops.at[0], *loop = band->loops.at[m.cut - 1];
  ft_stmt_pair ends = ft_peel_until(au->s, auto_selector(au, loop->tag->id), m.pivot->name);
  ft_stmt_pair rest = ft_peel(au->s, ends.second, 1);
  if (ft_schedule_status(au->s))
    return;
  const char *pieces[] = {ends.first, rest.first, rest.second};
  for (int i = 0; i < COUNT_OF(pieces); i++)
    if (loop_kind(auto_scenario(au), auto_find(au, selector_id(pieces[i])), (StmtList){0}) ==
        LOOP_SERIAL)
      return;
  if (loop != first)
    bind_nest(au, first->tag->id, band->hurries_at);
  for (int i = 0; loop == first && i < COUNT_OF(pieces); i++)
    bind_nest(au, selector_id(pieces[i]), band->hurries_at);
}

void propose_reshaping(const Auto *au, const Band *band, MappingList *mappings) {
  Arena *a = au->arena;
  int count = band->loops.count, serial = 0;
  Mapping cut = {BY_PIVOT};
  for (int i = 0; i < count; i++) {
    if (band->kinds[i] != LOOP_SERIAL)
      continue;
    serial++;
    if (!cut.pivot && (cut.pivot = find_pivot(au, band->loops.at[i])))
      cut.cut = i + 1;
  }
  if (cut.pivot)
    PUSH(a, *mappings, cut);
  if (band->kinds[0] != LOOP_SERIAL && end_of_first_piece(LAST(band->loops)->body))
    PUSH(a, *mappings, (Mapping){BY_PARTS});
  for (int slope = 1;
       serial == count && count > 1 && count <= DEEPEST_WAVE && slope <= STEEPEST_WAVE; slope++)
    PUSH(a, *mappings, (Mapping){BY_WAVES, .slope = slope});
}
