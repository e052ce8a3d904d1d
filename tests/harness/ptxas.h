// NVIDIA's assembler, which scripts/test installs. It objects to much that LLVM lets through.
#pragma once

#include <ft/ft.h>

// Fails the test unless the program's device code assembles for sm_80 and for sm_90, without a
// warning. Returns the PTX, which lasts as long as the context.
const char *assemble_ptx(ft_program *program, ft_options options);
