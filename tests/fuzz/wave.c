// Any text as a Wave schedule file: it is refused with its place, or else a fresh schedule for it
// is valid once written and read again.
#include <ft/ft.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ft_context *ctx = ft_context_new();
  char *text = strndup((const char *)data, size);
  ft_modulo *modulo = ft_modulo_parse(ctx, text, NULL, NULL);
  if (ft_modulo_check(modulo) && !ft_error_place(ctx).file)
    abort();
  ft_modulo_move(modulo, 0, 3, true);
  if (!ft_modulo_schedule(modulo, 0) &&
      ft_modulo_check(ft_modulo_parse(ctx, ft_modulo_text(modulo, true), NULL, NULL)))
    abort();
  free(text);
  ft_context_free(ctx);
  return 0;
}
