#include "instruction/table.h"
#include "support/context.h"
#include "support/text.h"

#include <ft/source.h>
#include <string.h>

static const struct {
  const char *name, *features, *cycles, *meaning, *llvm, *c;
} rows[] = {
#define ROW(name, features, cycles, meaning, llvm, c) {#name, features, #cycles, meaning, llvm, c},
#include "instruction/shipped.def"
#include "instruction/warps.def"
};

// The rows go through the front end, as a user's do.
static void *read_shipped(Arena *a) {
  SCRATCH(scratch, arena_context(a));
  Text source = {scratch};
  text_add(&source, "void nothing(void) {}\n");
  for (int i = 0; i < COUNT_OF(rows); i++) {
    text_printf(&source, "static void %s%s\nFT_INSTRUCTION(%s, \"%s\", %s, \"", rows[i].name,
                rows[i].meaning, rows[i].name, rows[i].features, rows[i].cycles);
    for (const char *at = rows[i].llvm; *at; at++)
      text_add_bytes(&source, *at == '\n' ? "\\n" : at, *at == '\n' ? 2 : 1);
    text_printf(&source, "\", \"%s\");\n", rows[i].c);
  }
  ft_source_options options = {.function = "nothing", .file = "<instructions>"};
  ft_program *program = ft_parse(arena_context(a), text_string(&source), &options);
  if (!program)
    fail_again(arena_context(a));
  arena_hold(a, program->arena);
  Func *f = program->func;
  ft_program_free(program);
  return (void *)f;
}

static InstructionList shipped(ft_context *ctx) {
  return ((Func *)context_state(ctx, read_shipped))->instructions;
}

InstructionList instructions_for(Arena *a, Func *f) {
  InstructionList all = LIST_COPY(a, f->instructions);
  APPEND(a, all, shipped(arena_context(a)));
  return all;
}

// Users name a feature as its manual does, and targets list only a later one that includes it.
static bool has_feature(Target *target, const char *name) {
  static const char *const within[][2] = {
      {"sse3", "sse4.2"},     {"ssse3", "sse4.2"},    {"sse4.1", "sse4.2"},  {"avx512f", "avx512"},
      {"avx512vl", "avx512"}, {"avx512bw", "avx512"}, {"avx512dq", "avx512"}};
  for (int i = 0; i < COUNT_OF(within); i++)
    name = strcmp(name, within[i][0]) ? name : within[i][1];
  return strcmp(name, "sse2") ? target_has(target, name) : target->arch == FT_ARCH_X86_64;
}

// Null if it has them all.
static const char *missing_feature(Instruction *instruction, Target *target, char name[static 32]) {
  for (const char *at = instruction->facts.features; *(at += strspn(at, " ,"));) {
    size_t length = strcspn(at, " ,");
    memset(name, 0, 32);
    memcpy(name, at, length < 31 ? length : 31);
    if (!has_feature(target, name))
      return name;
    at += length;
  }
  return NULL;
}

static bool fits_register(InstructionOperand operand, Target *target) {
  return operand.lanes <= target_lanes(target, operand.var->type);
}

static Var *oversized_operand(Instruction *instruction, Target *target) {
  EACH (input, instruction->inputs)
    if (!fits_register(input, target))
      return input.var;
  return fits_register(instruction->result, target) ? NULL : instruction->result.var;
}

static bool is_for_warps(Instruction *instruction) {
  return !strcmp(instruction->facts.features, "mma");
}

const char *instruction_obstacle(Arena *a, Instruction *instruction, Target *target) {
  char feature[32];
  if (target->card || is_for_warps(instruction))
    return !target->card               ? "is an instruction of a GPU"
           : is_for_warps(instruction) ? NULL
                                       : "is an instruction of a CPU";
  if (missing_feature(instruction, target, feature))
    return format(a, "needs %s, and the CPU %s has only \"%s\"", feature, target->cpu,
                  target->features);
  Var *oversized = oversized_operand(instruction, target);
  return oversized
             ? format(a, "has an operand, `%s`, that is wider than the CPU's %d-byte registers",
                      oversized->name, target->vector_bytes)
             : NULL;
}

bool instruction_is_allowed(Instruction *instruction, unsigned fp) {
  return instruction->facts.is_exact || !(fp & (FT_FP_NO_FMA | FT_FP_NO_REASSOCIATE));
}

static Instruction *at_index(InstructionList list, int index) {
  return index >= 0 && index < list.count ? list.at[index] : NULL;
}

const ft_instruction *ft_shipped_instruction(ft_context *ctx, int index) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  return at_index(shipped(ctx), index);
}

const ft_instruction *ft_program_instruction(const ft_program *program, int index) {
  return program ? at_index(program->func->instructions, index) : NULL;
}

const ft_instruction_facts *ft_instruction_describe(const ft_instruction *instruction) {
  return instruction ? &instruction->facts : NULL;
}

bool ft_instruction_suits(const ft_instruction *instruction, const ft_target *target) {
  if (instruction && target && target->card)
    return is_for_warps(instruction);
  return instruction && target && !missing_feature(instruction, target, (char[32]){0}) &&
         !oversized_operand(instruction, target);
}
