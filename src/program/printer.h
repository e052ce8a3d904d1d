// What the printers of expressions and of statements share.
#pragma once

#include "program/print.h"
#include "support/map.h"
#include "support/text.h"

typedef struct {
  Text text;
  Func *func; // null in a message, where buffers are shown as arrays and names are as they are
  Map names;  // of variables
  Map taken;  // names in scope
  Map labels; // C labels used so far
  int indent;
} Printer;

const char *printer_name(const Printer *p, Var *var);
void printer_expr(Printer *p, Expr *e);
// Leaves out a conversion that an assignment to `type` makes anyway.
void printer_assigned(Printer *p, Type type, Expr *e);
void printer_access(Printer *p, Var *var, ExprList index);
