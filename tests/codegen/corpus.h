// Scheduled kernels that between them use every node of the low form and every operator on every
// type, each with arguments and the interpreter's results for them.
#pragma once

#include "harness/emitted.h"
#include "target/target.h"

typedef struct {
  ft_program *program;
  Trial *start, *expected;
} Sample;
typedef LIST(Sample) SampleList;

typedef struct {
  ProgramList programs;
  SampleList samples;
} Corpus;

enum { CORPUS_OPERATORS = 1, CORPUS_STATEMENTS = 2, CORPUS_ALL = 3 };

Corpus corpus_new(Arena *a, Target *target, unsigned parts);
// Fails unless `actual`, a copy of the sample's start that has been run, agrees with it.
void sample_check(Arena *a, Sample sample, const Trial *actual, const char *how);
