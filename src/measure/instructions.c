// Tests an instruction against its meaning: the JIT runs the one, and the interpreter the other.
#include "ast/instruction.h"
#include "program/interpret.h"
#include "program/print.h"
#include "schedule/step.h"
#include "support/number.h"

#include <ft/compare.h>
#include <ft/kernel.h>
#include <math.h>
#include <string.h>

enum { OPERAND_BYTES = 8 * MAX_INSTRUCTION_LANES };

// The meaning declares the instruction, so that the step finds it before one that is shipped.
ft_program *ft_instruction_as_program(ft_context *ctx, const ft_instruction *instruction,
                                      const ft_target *target) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, instruction);
  Arena *a = arena_new(ctx);
  arena_hold(a, instruction->arena);
  struct Func *f = func_copy(a, instruction->meaning);
  f->only_for = NULL; // whatever else its source says
  PUSH(a, f->instructions, instruction);
  ft_program *meaning = program_new(a, f);
  ft_schedule *s = ft_schedule_new(meaning, &(ft_schedule_options){.target = target});
  ft_program_free(meaning);
  if (!s)
    fail_again(ctx);
  ft_tensorize(s, schedule_selector(s, f->root->body.at[0]->tag->id), instruction->facts.name);
  ft_program *program = ft_schedule_program(s);
  ft_schedule_free(s);
  return program;
}

// Faults hide at the ends of a type, where an instruction saturates or takes the wrong sign. The
// floats of a sum are modest, since it need not round or flush as C does.
static Value draw(Random *random, Type type, bool is_exact, int extremes) {
  Value value;
  if (type_is_float(type) && !is_exact)
    return (Value){.f = type_round(type, 4 * random_unit(random) - 2)};
  if (random_between(random, 0, 3) >= extremes)
    return value_load(type, &(uint64_t){random_bits(random)});
  int64_t which = random_between(random, 0, 4);
  value_convert(type, FT_I64, (Value){.i = which - 3}, &value);
  return which == 0 ? type_lowest(type) : which == 1 ? type_highest(type) : value;
}

static void fill(Random *random, Instruction *in, InstructionOperand operand, char *cells,
                 int trial) {
  Type type = operand.var->type;
  Value value = {0};
  for (int lane = 0; lane < operand.lanes; lane++) {
    bool is_uniform = trial % 5 == 4;
    if (!lane || !is_uniform)
      value = draw(random, type, in->facts.is_exact, trial % 5);
    value_store(type, cells + lane * ft_type_size(type), value);
  }
}

static const char *cells_text(Arena *a, InstructionOperand operand, const char *cells) {
  Type type = operand.var->type;
  StringList values = {0};
  for (int lane = 0; lane < operand.lanes; lane++)
    PUSH(a, values, print_value(a, type, value_load(type, cells + lane * ft_type_size(type))));
  return format(a, "%s = {%s}", operand.var->name, join(a, values, ", "));
}

static bool is_defined(ft_context *ctx, Instruction *in, const Value *args) {
  GUARD(ctx, false);
  interpret(ctx, in->meaning, args, NULL);
  return true;
}

// False if the meaning is undefined for the operands that were drawn.
static bool run_trial(Arena *a, Instruction *in, ft_kernel *kernel, Random *random, int trial) {
  _Alignas(8) char cells[MAX_INSTRUCTION_INPUTS + 1][OPERAND_BYTES], expected[OPERAND_BYTES],
      actual[OPERAND_BYTES];
  Value args[MAX_INSTRUCTION_INPUTS + 1];
  for (int i = 0; i <= in->inputs.count; i++)
    fill(random, in, i ? in->inputs.at[i - 1] : in->result, args[i].p = cells[i], trial);
  args[0].p = memcpy(expected, cells[0], OPERAND_BYTES);
  if (!is_defined(arena_context(a), in, args))
    return false;
  args[0].p = memcpy(actual, cells[0], OPERAND_BYTES);
  ft_kernel_call(kernel, args, NULL);
  ft_compare_options tolerance = {in->facts.is_exact ? FT_FP_STRICT : 0, MAX_INSTRUCTION_LANES, 4};
  ft_difference d;
  if (ft_compare(in->result.var->type, expected, actual, in->result.lanes, &tolerance, &d))
    return true;
  StringList operands = {0};
  for (int i = !instruction_reduces(in); i <= in->inputs.count; i++)
    PUSH(a, operands, cells_text(a, i ? in->inputs.at[i - 1] : in->result, cells[i]));
  fail_at(arena_context(a), FT_MISMATCH, in->meaning->root->tag->place,
          "the instruction `%s` gives %.17g in cell %zu of `%s`, and its meaning %.17g\nnote: %s",
          in->facts.name, d.actual, d.first, in->result.var->name, d.expected,
          join(a, operands, "; "));
}

ft_status ft_instruction_verify(ft_context *ctx, const ft_instruction *instruction, int trials) {
  if (!ctx)
    return FT_INVALID;
  GUARD(ctx, ft_error_status(ctx));
  SCRATCH(a, ctx);
  ft_program *program = ft_instruction_as_program(ctx, instruction, NULL);
  ft_kernel *kernel = ft_compile(program, NULL);
  ft_program_free(program);
  if (!kernel)
    fail_again(ctx);
  Random random = {1};
  int ran = 0;
  for (int trial = 0; trial < trials; trial++)
    ran += run_trial(a, instruction, kernel, &random, trial);
  ft_kernel_free(kernel);
  if (!ran)
    fail(ctx, FT_UNDEFINED, "the meaning of `%s` was defined in no trial", instruction->facts.name);
  ft_error_clear(ctx);
  return FT_OK;
}
