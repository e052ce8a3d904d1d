// The functions of <math.h> on a GPU, which has no library of them.
#pragma once

#include "lower/translate/translate.h"

// Replaces those that the back end has no form for by calls of our own routines.
StmtList call_maths_routines(Pass *p, StmtList list);
LowExpr *invoke_maths_routine(Lowerer *t, Outside *callee, LowExprList args);
