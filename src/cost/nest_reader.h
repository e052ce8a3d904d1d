// What nest.c and streams.c share while they read a nest.
#pragma once

#include "cost/estimate.h"
#include "cost/nest.h"

typedef struct {
  const Scenario *sc;
  Nest *nest;
  Facts *facts;
  Stmt *outermost;
  TripValues middle;
  Map scalars;           // the LoopSet that each local scalar varies with
  VarList written;       // in the outermost loop
  Map writing_loops;     // of each of those, as in Stream
  LIST(uint64_t) shapes; // a hash for each stream
  ExprList seen;         // loads and operations, which count once however often they are written
} NestReader;

LoopSet varies_with(const NestReader *r, Expr *e);
// The stream that an access belongs to, which is added to the nest if it is new.
Stream *stream_for(NestReader *r, Var *var, ExprList index);
