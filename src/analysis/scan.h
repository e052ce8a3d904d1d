// Statements that run ahead of a region, and find the range of a value that comes from memory. The
// region is that of the survey: for a kernel's entry, the whole kernel.
#pragma once

#include "analysis/survey.h"

typedef struct {
  // Loads of locals; null if there can be no scan. If the sites never run, the least is above the
  // greatest.
  Expr *least, *greatest;
  bool is_exact; // the region is certain to come to both
} Scanned;

// Each adds the statements to `out`: for one subscript over the sites,
Scanned scan_subscript(Tags *tags, const Survey *survey, SiteList sites, int dim, StmtList *out);
// or for a size that a statement evaluates, whose `least` means nothing unless it is exact.
Scanned scan_value(Tags *tags, const Survey *survey, Site *site, Expr *value, StmtList *out);
