// ftc explain: where a kernel's time goes, and why.
#include "ftc.h"

static int explain(Invocation *in) {
  if (!has_option(in, "--machine"))
    bad_usage(in, "name a machine model with --machine");
  return explain_on_machine(in);
}

Command explain_command = {
    .name = "explain",
    .summary = "say where the time goes, and why",
    .operands = {"FILE.c"},
    .description =
        "With --machine, places the kernel's operations in time on a machine model, and\n"
        "gives the makespan, the critical path and what each operation on it waited\n"
        "for. Those cycles are modelled, not measured. Sizes come from --arg.",
    .options = {source_options, schedule_options, argument_options, machine_options, json_option},
    .run = explain};
