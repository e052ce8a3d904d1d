// The cells of a table of rows that the entry may read. A table may be as short as the kernel
// allows, and a table of tables may be ragged, so these must lie between cells that the kernel is
// certain to read itself.
#include "analysis/box.h"
#include "analysis/entry.h"
#include "analysis/express.h"
#include "analysis/scan.h"
#include "analysis/stale.h"
#include "ast/walk.h"

// Whether the accesses that depend on no data reach as far as all do.
static bool has_certain_ends(Model *m, Var *table, SiteList sites, const Box *whole) {
  SiteList certain = {0};
  for (int i = 0; i < sites.count; i++)
    if (box_of(m, table, SLICE(sites, i, i + 1)).is_certain)
      PUSH(m->arena, certain, sites.at[i]);
  if (!certain.count)
    return false;
  Box box = box_of(m, table, certain);
  Formula *same =
      formula_and(m->arena, box.nonempty, formula_bool(box.low[0].exists && box.high[0].exists));
  if (!model_implies(m, whole->known, same) || !corners_are_accessed(m, &box, 1))
    return false;
  return model_implies(m, whole->known,
                       formula_and(m->arena,
                                   formula_le(m->arena, box.low[0].value, whole->low[0].value),
                                   formula_le(m->arena, whole->high[0].value, box.high[0].value)));
}

static TableCells scanned_cells(Tags *tags, Model *m, SiteList sites) {
  Arena *a = tags->arena;
  TableCells cells = {true};
  Scanned ends = scan_subscript(tags, m->survey, sites, 0, &cells.scan);
  if (!ends.least || !ends.is_exact)
    return (TableCells){0};
  cells.accessed = expr_compare(a, FT_OP_LE, ends.least, ends.greatest);
  PUSH(a, cells.cell, var_iterator(a, "row"));
  PUSH(a, cells.low, ends.least);
  PUSH(a, cells.high, ends.greatest);
  return cells;
}

static TableCells find_cells(Tags *tags, Model *m, Var *table) {
  Arena *a = tags->arena;
  SiteList sites = sites_of(m, table, ACCESS_ALL);
  if (!sites.count)
    return (TableCells){0};
  Box box = box_of(m, table, sites);
  bool is_bounded = box.nonempty->kind != FORMULA_FALSE;
  for (int d = 0; d < table->rank; d++)
    is_bounded &= box.low[d].exists && box.high[d].exists;
  bool is_line = table->rank == 1;
  if (!is_bounded || !(box.is_certain || (is_line && has_certain_ends(m, table, sites, &box))))
    return is_line ? scanned_cells(tags, m, sites) : (TableCells){0};
  TableCells cells = {true, .accessed = formula_expr(m, box.nonempty)};
  for (int d = 0; d < table->rank; d++) {
    PUSH(a, cells.cell, var_iterator(a, "row"));
    PUSH(a, cells.low, affine_expr(m, box.low[d].value));
    PUSH(a, cells.high, affine_expr(m, box.high[d].value));
    box.cell.at[d]->expr = expr_symbol(a, LAST(cells.cell));
  }
  // The ends of a box need not be among its cells, as when a loop takes two rows at a time.
  if (!is_line || box.is_certain)
    cells.member = formula_expr(m, formula_simplify(m, box.known, box.cells));
  return cells;
}

bool table_cells_read(const TableCells *cells, Var *var) {
  return stmts_read(cells->scan, var) || exprs_use(EXPRS(cells->accessed, cells->member), var) ||
         exprs_use(cells->low, var) || exprs_use(cells->high, var);
}

// To load the cells is to follow whatever their bounds come from.
TableCells table_cells(Tags *tags, Func *f, Var *table) {
  SCRATCH(scratch, arena_context(tags->arena));
  Caution caution = {scratch, f};
  Model *m = entry_model(scratch, tags->arena, f, &caution);
  TableCells cells = find_cells(tags, m, table);
  EACH (buffer, f->buffers)
    if (table_cells_read(&cells, buffer.var) && !may_follow(m->survey, (Moment){0}, buffer.var))
      return (TableCells){0};
  return cells;
}
