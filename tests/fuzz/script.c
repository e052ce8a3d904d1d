// Any text as a script: it is applied or refused with a place, and its log replays.
#include <ft/ft.h>
#include <stdlib.h>
#include <string.h>

static const char source[] = "void f(long n, const float x[n][8], float y[n]) {\n"
                             "  I: for (long i = 0; i < n; i++) {\n"
                             "    float t = 0;\n"
                             "    J: for (long j = 0; j < 8; j++) R: t += x[i][j];\n"
                             "    S: y[i] = t;\n"
                             "  }\n"
                             "}\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static ft_context *ctx;
  static ft_program *program;
  if (!ctx && !(program = ft_parse(ctx = ft_context_new(), source, NULL)))
    abort();
  char *text = strndup((const char *)data, size);
  ft_schedule *s = ft_schedule_new(program, NULL), *again = ft_schedule_new(program, NULL);
  ft_status status = ft_apply_script(s, text, "in.sched");
  if (status == FT_INTERNAL || (status && !strstr(ft_schedule_message(s), "in.sched")))
    abort();
  if (ft_apply_script(again, ft_schedule_log(s), NULL) ||
      strcmp(ft_schedule_text(s), ft_schedule_text(again)) != 0)
    abort();
  ft_schedule_free(s);
  ft_schedule_free(again);
  free(text);
  return 0;
}
