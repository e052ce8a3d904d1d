// ftc instructions: what `tensorize` can use.
#include "ftc.h"

#include <string.h>

enum { TRIALS = 2000 };

void verify_instruction(const Invocation *in, const ft_instruction *instruction) {
  const ft_instruction_facts *facts = ft_instruction_describe(instruction);
  if (!ft_instruction_suits(instruction, ft_target_host(in->ctx))) {
    fprintf(stderr,
            "ftc: warning: the instruction %s is NOT verified, since this machine cannot run it\n",
            facts->name);
    return;
  }
  if (ft_instruction_verify(in->ctx, instruction, TRIALS))
    give_up_with(in->ctx);
  if (!has_option(in, "--json"))
    printf("ok: the instruction %s agrees with its meaning in %d trials\n", facts->name, TRIALS);
}

static json_t *instruction_json(const ft_instruction_facts *facts, bool suits) {
  return json_pack("{so so sf sb sb so so so}", "name", json_text(facts->name), "features",
                   json_text(facts->features), "cycles", facts->cycles, "exact", facts->is_exact,
                   "available", suits, "meaning", json_text(facts->meaning), "llvm",
                   json_text(facts->llvm), "c", json_text(facts->c));
}

static void print_row(const ft_instruction_facts *facts, bool suits) {
  const char *params = strchr(facts->meaning, '(');
  printf("%c %-26s %-11s %.*s\n", suits ? '*' : ' ', facts->name, facts->features,
         (int)strcspn(params, ")") + 1, params);
}

static void print_whole(const ft_instruction_facts *facts, bool suits) {
  printf("%s\nfeatures: %s%s\ncycles: %g\nexact: %s\nC: %s\nLLVM:\n%s\n", facts->meaning,
         facts->features, suits ? "" : " (which this CPU lacks)", facts->cycles,
         facts->is_exact ? "yes" : "no", facts->c, facts->llvm);
}

static bool is_source(const char *operand) {
  return operand && strchr(operand, '.');
}

static const ft_instruction *instruction_at(Invocation *in, const ft_program *program, int index) {
  const ft_instruction *found =
      program ? ft_program_instruction(program, index) : ft_shipped_instruction(in->ctx, index);
  if (!found && ft_error_status(in->ctx))
    give_up_with(in->ctx);
  return found;
}

static int list_instructions(Invocation *in) {
  const ft_program *program = is_source(in->operands[0]) ? load_program(in) : NULL;
  const char *only = program ? NULL : in->operands[0];
  const ft_target *target =
      ft_target_named(in->ctx, option_text(in, "--target"), option_text(in, "--cpu"));
  if (!target)
    give_up_with(in->ctx);
  json_t *list = has_option(in, "--json") ? json_array() : NULL;
  const ft_instruction *instruction;
  int shown = 0;
  for (int i = 0; (instruction = instruction_at(in, program, i)); i++) {
    const ft_instruction_facts *facts = ft_instruction_describe(instruction);
    bool suits = ft_instruction_suits(instruction, target);
    if (only && strcmp(only, facts->name) != 0)
      continue;
    shown++;
    if (has_option(in, "--verify") && (suits || only || program))
      verify_instruction(in, instruction);
    if (list)
      json_array_append_new(list, instruction_json(facts, suits));
    else if (!has_option(in, "--verify"))
      (only ? print_whole : print_row)(facts, suits);
  }
  if (only && !shown)
    give_up("unknown instruction `%s`; `ftc instructions` lists them", only);
  if (list)
    print_json(list);
  return EXIT_DONE;
}

Command instructions_command = {
    .name = "instructions",
    .summary = "list the instructions that `tensorize` can use",
    .operands = {"[NAME|FILE.c]"},
    .description =
        "Lists the instructions that Finetile ships, or those that a file declares, with a\n"
        "star for those that the CPU has. With a name, shows all of that one.",
    .options = {OPTIONS(
                    {"--verify", 0, NULL, "test against its meaning each that can run here"},
                    {"--cpu", 0, "NAME", "star those of this CPU, such as znver5"},
                    {"--target", 0, "TRIPLE", "such as aarch64-linux-gnu; the host by default"}),
                source_options, json_option},
    .run = list_instructions};
