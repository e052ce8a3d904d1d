#pragma once

#include "ast/func.h"
#include "frontend/unit.h"

// Those that FT_INSTRUCTION declares in the parsed unit, in the program's arena.
InstructionList read_instructions(Unit *u);
