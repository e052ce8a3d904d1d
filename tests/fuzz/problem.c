// Any text as a problem, in JSON or ProGen/max form: it is refused with a reason, or it is solved
// to the checker's satisfaction and survives being written and read again.
#include <ft/ft.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ft_context *ctx = ft_context_new();
  char *text = strndup((const char *)data, size);
  ft_problem *problem = ft_problem_parse(ctx, text, NULL);
  if (problem) {
    ft_problem *again = ft_problem_parse(ctx, ft_problem_json(problem), NULL);
    if (!again || !ft_solve(again, &(ft_solve_options){.time_limit = 0.01}))
      abort();
  } else if (!ft_error_place(ctx).file) {
    abort();
  }
  free(text);
  ft_context_free(ctx);
  return 0;
}
