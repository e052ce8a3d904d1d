// Statements for a kernel's entry that find the range of a subscript which comes from memory.
#pragma once

#include "analysis/survey.h"

typedef struct {
  // Loads of locals. The least is above the greatest if nothing is accessed.
  Expr *least, *greatest;
} Scanned;

// Adds statements to `out` that find the extremes of one subscript over the sites, whose survey's
// region is the kernel. Returns nulls if they depend on what the kernel writes.
Scanned scan_subscript(Tags *tags, const Survey *survey, SiteList sites, int dim, StmtList *out);
