// The instructions that a kernel may use.
#pragma once

#include "ast/instruction.h"
#include "target/target.h"

// Those that its source declares, and then those that are shipped. The first use reads the latter.
InstructionList instructions_for(Arena *a, Func *f);
// Why the target cannot run it, as words that follow its name; or null.
const char *instruction_obstacle(Arena *a, Instruction *instruction, Target *target);
// Whether the FT_FP flags let it be used.
bool instruction_is_allowed(Instruction *instruction, unsigned fp);
