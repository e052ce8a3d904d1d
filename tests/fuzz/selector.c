// Any text as a selector: it matches or is refused with a reason, and what matches has a name.
#include <ft/ft.h>
#include <stdlib.h>
#include <string.h>

static const char source[] =
    "void h(int v[4]) { L: for (int x = 0; x < 4; x++) T: v[x] = 0; }\n"
    "void f(int w[4][4]) {\n"
    "  L: M: for (int i = 0; i < 4; i++) c: h(w[i]);\n"
    "  K: for (int k = 0; k < 4; k++) { int t = w[0][k]; if (t) S: w[1][k] += t; else h(w[2]); }\n"
    "}\n";

static ft_program *make_program(ft_context *ctx) {
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  ft_apply_script(s, "o, p = split(M, 2)\nsplit(p, 1)", NULL);
  return ft_schedule_program(s);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static ft_context *ctx;
  static ft_program *program;
  if (!ctx && !(program = make_program(ctx = ft_context_new())))
    abort();
  char *text = strndup((const char *)data, size);
  const ft_match *first = NULL;
  int count = ft_program_find_all(program, text, &first, 1);
  if (count > 0 && ft_program_find(program, ft_match_selector(first)) != first)
    abort();
  ft_error_clear(ctx);
  const ft_match *only = ft_program_find(program, text);
  ft_status status = ft_error_status(ctx);
  if (count == 1 ? only != first : only || (status != FT_INVALID && status != FT_LIMIT))
    abort();
  free(text);
  return 0;
}
