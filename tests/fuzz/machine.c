// Any text as a machine model: it is refused with its place, or a kernel can be put on it or is
// refused, without an internal error.
#include <ft/ft.h>
#include <stdlib.h>
#include <string.h>

static const char source[] = "void f(const float a[8][32], float y[8]) {\n"
                             "  L: for (int i = 0; i < 8; i++) y[i] += a[i][0] * a[i][1];\n"
                             "}\n";

static ft_program *make_program(ft_context *ctx) {
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  ft_apply_script(s, "o, p = split(L, 4)\ncache(p, a)\ncache(p, y)", NULL);
  return ft_schedule_program(s);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static ft_context *ctx;
  static ft_program *program;
  if (!ctx && !(program = make_program(ctx = ft_context_new())))
    abort();
  ft_error_clear(ctx);
  char *text = strndup((const char *)data, size);
  ft_machine *machine = ft_machine_parse(ctx, text, NULL);
  if (!machine && !ft_error_place(ctx).file)
    abort();
  ft_timeline *timeline = ft_timeline_new(program, machine);
  if (ft_error_status(ctx) == FT_INTERNAL ||
      (timeline && !ft_timeline_text(timeline, FT_TIMELINE_REPORT)))
    abort();
  ft_timeline_free(timeline);
  ft_machine_free(machine);
  free(text);
  return 0;
}
