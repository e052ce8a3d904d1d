// Instructions: machine operations on whole blocks of cells, each described by a C function that is
// its meaning. docs/instructions.md shows how to declare one, with FT_INSTRUCTION.
#ifndef FT_INSTRUCTIONS_H
#define FT_INSTRUCTIONS_H

#include <ft/schedule.h>
#include <ft/target.h>

typedef struct ft_instruction ft_instruction;

// Returns one of the instructions that Finetile ships for any target, counted from 0, or null past
// the last. The context owns it.
FT_API const ft_instruction *ft_shipped_instruction(ft_context *ctx, int index);
// Does the same for those that a program's source declares. The program owns them.
FT_API const ft_instruction *ft_program_instruction(const ft_program *program, int index);

// Only the library makes these, and new fields go at the end.
typedef struct ft_instruction_facts {
  const char *name;
  const char *features; // that the CPU must have, divided by spaces
  double cycles;        // between two that do not depend on each other
  const char *llvm, *c; // what each back end writes
  const char *meaning;  // as C
  bool is_exact;        // false if it sums floats, which it may round and flush in its own way
} ft_instruction_facts;

// Returns the instruction's name, needs, cost and meaning.
FT_API const ft_instruction_facts *ft_instruction_describe(const ft_instruction *instruction);
// Whether the target has its features, and registers that hold its operands.
FT_API bool ft_instruction_suits(const ft_instruction *instruction, const ft_target *target);

// Returns the meaning as a kernel that is scheduled onto the instruction itself. `target` may be
// null for the host.
FT_API ft_program *ft_instruction_as_program(ft_context *ctx, const ft_instruction *instruction,
                                             const ft_target *target);
// Runs the instruction on this machine against its meaning, on `trials` sets of operands that
// include the extremes of their types. A difference is FT_MISMATCH, and the message has the cell.
FT_API ft_status ft_instruction_verify(ft_context *ctx, const ft_instruction *instruction,
                                       int trials);

// Runs a loop, with the loops inside it, as uses of the named instruction.
FT_API void ft_tensorize(ft_schedule *s, const char *loop, const char *instruction);

#endif
