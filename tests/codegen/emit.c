// Emitted files: what they hold, that they repeat, and how they are written.
#include "codegen/corpus.h"
#include "harness/check.h"
#include "support/file.h"
#include "support/text.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

static const char source[] = SOURCE(
    extern float shape(float);
    void scale(int m, int new, const float x[restrict m][new + 1], float *restrict y, bool twice) {
      L: for (int i = 0; i < m; i++) y[i] = x[i][0] * (twice ? 2 : 1);
      y[0] = shape(y[0]);
    });
static const char script[] = "o, i = split(L, 64)\nparallelize(o)\nvectorize(i, 8)\n";

Test(emit, same_input_same_bytes) {
  ft_context *first = ft_context_new(), *second = ft_context_new();
  ft_compile(ft_parse(second, "void f(float *x) { x[0] = 1; }", NULL), NULL); // another history
  const char *marks[] = {[FT_EMIT_OBJECT] = "ELF",
                         [FT_EMIT_C] = "#pragma omp parallel",
                         [FT_EMIT_HEADER] = "It also needs: shape",
                         [FT_EMIT_LLVM] = "<8 x float>",
                         [FT_EMIT_ASSEMBLY] = "GOMP_parallel",
                         [FT_EMIT_IR] = "void scale(",
                         [FT_EMIT_SCRIPT] = "split(L, 64)",
                         [FT_EMIT_PTX] = ".entry"};
  for (ft_format format = 0; ft_format_name(format); format++) {
    ft_options options = {.script = script};
    const char *text = source;
    if (format == FT_EMIT_PTX) { // a GPU has its own steps, and cannot call `shape`
      text = "void clear(int n, float *y) { L: for (int i = 0; i < n; i++) y[i] = 0; }";
      options = (ft_options){.script = "parallelize(L, scope=block.x)", .device = FT_DEVICE_CUDA};
    }
    ft_output *x = ft_emit(ft_parse(first, text, NULL), format, &options);
    ft_output *y = ft_emit(ft_parse(second, text, NULL), format, &options);
    cr_assert(x && y, "%s", ft_error_message(first));
    cr_assert(x->size == y->size && memcmp(x->data, y->data, x->size) == 0);
    cr_assert(format >= COUNT_OF(marks) || !marks[format] || strstr(x->data, marks[format]), "%s",
              x->data);
    ft_output_free(x);
  }
  cr_assert_null(ft_emit(ft_parse(first, source, NULL), 99, NULL));
  cr_assert_null(
      ft_emit(ft_parse(first, source, NULL), FT_EMIT_C, &(ft_options){.specialize = "m"}));
  ft_context_free(first);
  ft_context_free(second);
}

Test(emit, header_serves_c_and_cpp) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *folder = temporary_folder(a);
  ft_program *program = ft_parse(ctx, source, NULL);
  ft_options options = {.script = script};
  cr_assert_eq(ft_emit_file(program, FT_EMIT_HEADER, &options, format(a, "%s/k.h", folder)), FT_OK);
  cr_assert_eq(ft_emit_file(program, FT_EMIT_OBJECT, &options, format(a, "%s/k.o", folder)), FT_OK);
  const char *user =
      "#include \"k.h\"\n#include \"k.h\"\n#ifdef __cplusplus\nextern \"C\"\n#endif\n"
      "float shape(float x) { return x + 1; }\n"
      "int main(void) { const float x[2][1] = {{3}, {4}}; float y[2];\n"
      "#ifdef __cplusplus\n scale(2, 0, x[0], y, true);\n"
      "#else\n scale(2, 0, x, y, true);\n#endif\n"
      "return y[0] != 7 || y[1] != 8; }\n";
  file_write(ctx, format(a, "%s/main.c", folder), user, strlen(user));
  const char *problem = run_quietly(
      a,
      format(a,
             "cd '%s' && for language in c c++; do gcc -Wall -Wextra -x $language main.c -x none "
             "k.o -fopenmp -lm && ./a.out || exit; done",
             folder));
  cr_assert_null(problem, "%s", problem);
  ft_context_free(ctx);
}

Test(emit, the_signature_is_the_source_s) {
  static const char types[] = "enum mode { UP, DOWN = -3 }; typedef enum { A, B } side;\n"
                              "struct tag { char text[4]; long long id; side s; };\n";
  static const char head[] =
      "long long f(const char *s, unsigned long long *y, char c, signed char d, size_t n, bool b,\n"
      "  enum mode m, const side *sides, struct tag *t, const float *const *rows, float w[][3])";
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *folder = temporary_folder(a);
  ft_program *program = ft_parse(
      ctx, format(a, "%s%s { return *y = s[0] + m + t->id + rows[0][0]; }", types, head), NULL);
  cr_assert(program, "%s", ft_error_message(ctx));
  cr_assert_eq(ft_emit_file(program, FT_EMIT_HEADER, NULL, format(a, "%s/k.h", folder)), FT_OK);
  cr_assert_eq(ft_emit_file(program, FT_EMIT_C, NULL, format(a, "%s/k.c", folder)), FT_OK);
  const char *user = format(a,
                            "#ifdef FT_HAVE_TYPES\n%s#endif\n#include FILE\n#ifdef "
                            "__cplusplus\nextern \"C\"\n#endif\n%s;\n",
                            types, head);
  file_write(ctx, format(a, "%s/main.c", folder), user, strlen(user));
  const char *problem = run_quietly(
      a, format(a,
                "cd '%s' && c='gcc -Wall -Wextra -fsyntax-only' && $c -DFILE='\"k.c\"' main.c && "
                "for x in c c++; do for d in -D -U; do "
                "$c -x $x ${d}FT_HAVE_TYPES -DFILE='\"k.h\"' main.c || exit; done; done",
                folder));
  cr_assert_null(problem, "%s", problem);
  ft_context_free(ctx);
}

Test(emit, a_failed_write_leaves_the_old_file) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *folder = temporary_folder(a), *path = format(a, "%s/k.o", folder);
  ft_program *program = ft_parse(ctx, source, NULL);
  file_write(ctx, path, "old", 3);
  cr_assert_eq(ft_emit_file(program, FT_EMIT_OBJECT, &(ft_options){.script = "unroll(X)"}, path),
               FT_INVALID);
  cr_assert_eq(ft_emit_file(program, FT_EMIT_OBJECT, NULL, format(a, "%s/k.o", path)), FT_IO);
  cr_assert_eq(ft_emit_file(program, FT_EMIT_OBJECT, NULL, folder), FT_IO);
  ft_error_clear(ctx);
  cr_assert_eq(ft_emit_file(program, FT_EMIT_OBJECT, NULL, NULL), FT_INVALID);

  // A limit on the size of files stands in for a full disk.
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
  ft_status status = ft_emit_file(program, FT_EMIT_OBJECT, NULL, path);
  setrlimit(RLIMIT_FSIZE, &usual);
  cr_assert_eq(status, FT_IO);
  cr_assert_str_eq(file_read_text(a, path, 1 << 20), "old");
  cr_assert_null(run_quietly(a, format(a, "test \"$(ls -A '%s')\" = k.o", folder)));
  ft_context_free(ctx);
}
