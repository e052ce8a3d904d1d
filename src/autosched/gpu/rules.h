// The rules for a GPU. Those that only simplify a program are the CPU's.
#pragma once

#include "autosched/auto.h"

// All of them, in their order.
void every_gpu_rule(Auto *au);

void rule_fuse_launches(Auto *au);
void rule_bind(Auto *au);
