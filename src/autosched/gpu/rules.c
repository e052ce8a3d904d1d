#include "autosched/gpu/rules.h"
#include "autosched/forks.h"

void every_gpu_rule(Auto *au) {
  auto_run(au, rule_normalize, 2);
  auto_run(au, rule_untangle, 1);
  auto_run(au, rule_privatize, 1);
  auto_run_optional(au, rule_inline, "no inlining");
  auto_run_optional(au, rule_fuse_launches, "no fusion");
  auto_run(au, rule_bind, 1);
  auto_run(au, rule_unroll, 1);
}
