// From the arguments that a caller gives to the operands that a step gets.
#pragma once

#include "schedule/step.h"

bool argument_is_given(const StepParam *param, const StepArg *arg);
// Its values, whether or not it is repeated.
int argument_count(const StepParam *param, const StepArg *arg);
const char *argument_text(const StepParam *param, const StepArg *arg, int k);
int64_t argument_number(const StepParam *param, const StepArg *arg, int k);
bool param_is_number(const StepParam *param);

// Each fills in a part of `step->args`, and keeps `*focus` at the argument that it is working on.
void read_values(Step *step, const StepCall *call, const StepArg **focus);
void find_operands(Step *step, const StepCall *call, const StepArg **focus);
// Brings the statement operands into the form that steps work on.
void structure_operands(Step *step);
// The statement from which variables are looked up; may be null.
Stmt *first_statement(Primitive *primitive, const Operand *operands);
