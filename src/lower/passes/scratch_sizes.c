// Finds how large each local array of the scheduled loops can become, in terms that the entry can
// evaluate. Its memory can then be reserved while the plain loops are still free to run instead.
#include "analysis/scan.h"
#include "analysis/stale.h"
#include "lower/passes/passes.h"

static bool has_varying_extents(Stmt *s) {
  EACH (extent, s->kind == FT_STMT_VAR_DEF ? s->index : (ExprList){0})
    if (!expr_is_int(extent, NULL))
      return true;
  return false;
}

static ExprList largest_at(Pass *p, const Survey *survey, Site *site, StmtList *scans) {
  Arena *a = p->arena;
  ExprList largest = {0};
  EACH (extent, site->stmt->index) {
    if (!expr_is_known_at_entry(extent)) {
      Scanned ends = scan_value(&p->tags, survey, site, extent, scans);
      if (!ends.greatest)
        return (ExprList){0};
      // A declaration that never runs needs nothing, but a negative size must be seen as one.
      Expr *zero = expr_int(a, 0);
      extent = expr_max(a, ends.greatest, zero);
      if (ends.is_exact)
        extent = expr_select(a, expr_compare(a, FT_OP_LT, ends.least, zero), ends.least, extent);
    }
    PUSH(a, largest, extent);
  }
  return largest;
}

Func *size_scratch(Pass *p, Func *f) {
  Arena *a = p->arena;
  ScratchSizes sizes = {0};
  Survey *survey = NULL;
  Caution caution = {a, f};
  EACH (s, stmts_flatten(a, f->root->body))
    if (!survey && has_varying_extents(s))
      survey = survey_new(a, f, STMTS(f->root));
  if (survey)
    take_caution(survey, &caution);
  EACH (site, survey ? survey->statements : (SiteList){0}) {
    if (!has_varying_extents(site->stmt))
      continue;
    ExprList largest = largest_at(p, survey, site, &sizes.scans);
    // A loop that has two versions declares its locals twice.
    const ExprList *other = map_get(&sizes.largest, site->stmt->var);
    if (other && other->count != largest.count)
      largest.count = 0;
    for (int d = 0; other && d < largest.count; d++)
      largest.at[d] = expr_max(a, largest.at[d], other->at[d]);
    map_put(a, &sizes.largest, site->stmt->var, arena_copy(a, &largest, 1, sizeof largest));
  }
  p->scratch = sizes;
  return f;
}
