// The disk cache: what hits, what misses, and what it does with bad entries and full folders.
#include "harness/check.h"
#include "harness/emitted.h"
#include "harness/paths.h"
#include "script/script.h"
#include "support/file.h"
#include "support/text.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char source[] = "float f(int n, const float x[n]) {\n  ft_assert(n < 100);\n"
                             "  float s = 0;\n  L: for (int i = 0; i < n; i++) s += x[i];\n"
                             "  return s;\n}\n";

// Also checks that the kernel works.
static bool hits(ft_context *ctx, const char *text, ft_options options) {
  ft_program *program = ft_parse(ctx, text, NULL);
  ft_kernel *k = ft_compile(program, &options);
  cr_assert(k, "%s", ft_error_message(ctx));
  ft_outcome outcome;
  ft_status status = ft_kernel_call(k, (ft_value[]){{.i = 3}, {.p = (float[]){1, 2, 4}}}, &outcome);
  cr_assert(status == FT_OK && outcome.result.f == 7);
  cr_assert_eq(ft_kernel_call(k, (ft_value[]){{.i = 100}, {0}}, &outcome), FT_ASSERTION);
  cr_assert_eq(outcome.place.line, text[0] == '\n' ? 3 : 2);
  const char *steps = ft_kernel_log(k);
  cr_assert_str_eq(steps, ft_kernel_program(k)->script ? ft_kernel_program(k)->script : "");
  bool was_cached = ft_kernel_was_cached(k);
  ft_kernel_free(k);
  ft_program_free(program);
  return was_cached;
}

static StringList entries(Arena *a, const char *folder) {
  StringList paths = {0};
  glob_t found = {0};
  glob(format(a, "%s/*.ftk", folder), 0, NULL, &found);
  for (size_t i = 0; i < found.gl_pathc; i++)
    PUSH(a, paths, arena_string(a, found.gl_pathv[i]));
  globfree(&found);
  return paths;
}

typedef struct {
  int factor, runs;
} Splitting;

static void split_by(ft_schedule *s, void *user) {
  Splitting *splitting = user;
  splitting->runs++;
  ft_split(s, "L", splitting->factor);
}

Test(disk_cache, keys) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *folder = format(a, "%s/made/on demand", temporary_folder(a));
  Splitting by_2 = {2}, by_3 = {3};
  ft_options variants[] = {{0},
                           {.script = "split(L, 4)"},
                           {.script = "split(L, 5)"},
                           {.schedule = split_by, .user = &by_2},
                           {.schedule = split_by, .user = &by_3},
                           {.fp = FT_FP_STRICT},
                           {.check_bounds = true},
                           {.poison = true},
                           {.effort = FT_EFFORT_LOW},
                           {.cpu = "generic"}};
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < COUNT_OF(variants); i++) {
      variants[i].cache_folder = folder;
      cr_assert_eq(hits(ctx, source, variants[i]), round, "variant %d", i);
    }
  }
  cr_assert(by_2.runs == 2 && by_3.runs == 2);
  cr_assert(!hits(ctx, format(a, "\n%s", source), variants[0]));
  cr_assert(!hits(ctx, source, (ft_options){0}));
  cr_assert_eq(entries(a, folder).count, COUNT_OF(variants) + 1);

  // Only the contents of a table tell these apart.
  for (int value = 1; value <= 2; value++) {
    const char *text =
        format(a, "static const int t[] = {0, %d}; int g(int i) { return t[i]; }", value);
    ft_kernel *k = ft_compile(ft_parse(ctx, text, NULL), &variants[0]);
    cr_assert_eq(((int (*)(int))ft_kernel_entry(k))(1), value);
  }
  ft_context_free(ctx);
}

Test(disk_cache, bad_entries_are_rebuilt) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_options options = {.script = "unroll(L, 2)", .cache_folder = temporary_folder(a)};
  cr_assert(!hits(ctx, source, options));
  const char *path = entries(a, options.cache_folder).at[0];
  Bytes good = file_read(a, path, 1 << 20);
  for (int i = 0; i < 12; i++) {
    size_t at = good.size * (i / 2) / 6 + 1;
    char *bad = arena_copy(a, good.at, good.size, 1);
    bad[at] ^= 1;
    file_write(ctx, path, bad, i % 2 ? good.size : at - 1);
    cr_assert(!hits(ctx, source, options) && hits(ctx, source, options), "damage %d", i);
  }

  // An entry of format 1 from another build, whole and under this one's key.
  Bytes old = file_read(a, format(a, "%s/tests/fixtures/version1.ftk", source_dir), 1 << 20);
  size_t old_key = strlen(old.at) + 1;
  Text mixed = {a};
  text_add_bytes(&mixed, good.at, strlen(good.at) + 1);
  text_add_bytes(&mixed, old.at + old_key, old.size - old_key);
  file_write(ctx, path, mixed.at, mixed.length);
  cr_assert(!hits(ctx, source, options));
  file_write(ctx, path, old.at, old.size);
  cr_assert(!hits(ctx, source, options));
  cr_assert_null(
      ft_kernel_load(ft_parse(ctx, source, NULL), old.at + old_key, old.size - old_key, 0));
  cr_assert(strstr(ft_error_message(ctx), "another build"), "%s", ft_error_message(ctx));
  ft_context_free(ctx);
}

static void count_warning(void *count, const char *text) {
  *(int *)count += strstr(text, "not cached") != NULL;
}

Test(disk_cache, limit_and_unusable_folder) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_options kept = {.script = "split(L, 1)", .cache_folder = temporary_folder(a)};
  const char *foreign = format(a, "%s/notes.txt", kept.cache_folder);
  file_write(ctx, foreign, "mine", 4);
  cr_assert(!hits(ctx, source, kept));
  kept.cache_limit = 4 * file_read(a, entries(a, kept.cache_folder).at[0], 1 << 20).size;
  for (int factor = 2; factor < 9; factor++) {
    ft_options other = kept;
    other.script = format(a, "split(L, %d)", factor);
    cr_assert(!hits(ctx, source, other));
    usleep(20000); // so that the file system's clock moves on
    cr_assert(hits(ctx, source, kept), "the entry in constant use was evicted");
    size_t total = 0;
    EACH (path, entries(a, kept.cache_folder))
      total += file_read(a, path, 1 << 20).size;
    cr_assert_leq(total, kept.cache_limit);
  }
  cr_assert_eq(access(foreign, F_OK), 0);

  int warnings = 0;
  ft_context_on_warning(ctx, count_warning, &warnings);
  cr_assert(!hits(ctx, source, (ft_options){.cache_folder = foreign}));
  cr_assert(warnings == 1 && ft_error_status(ctx) == FT_OK);
  ft_context_free(ctx);
}

static bool compile_and_call_often(const char *folder) {
  ft_context *ctx = ft_context_new();
  const char *scripts[] = {"split(L, 2)", "split(L, 3)", "split(L, 4)"};
  bool right = true;
  for (int i = 0; i < 12; i++) {
    ft_options options = {.script = scripts[i % 3], .cache_folder = folder, .cache_limit = 12000};
    ft_kernel *k = ft_compile(ft_parse(ctx, source, NULL), &options);
    right &= k && ((float (*)(int, float *))ft_kernel_entry(k))(2, (float[]){1, 2}) == 3;
  }
  return right;
}

Test(disk_cache, processes_share_a_folder) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *folder = temporary_folder(a);
  pid_t children[4];
  for (int i = 0; i < COUNT_OF(children); i++)
    if (!(children[i] = fork()))
      _exit(!compile_and_call_often(folder));
  for (int i = 0; i < COUNT_OF(children); i++) {
    int status;
    cr_assert(waitpid(children[i], &status, 0) == children[i] && status == 0);
  }
  cr_assert_gt(entries(a, folder).count, 0);
  ft_context_free(ctx);
}

Test(disk_cache, a_hit_runs_the_script_only_if_a_step_takes_a_file) {
  ft_context *ctx = ft_context_new();
  Target *host = target_host(ctx);
  cr_expect_not(script_may_use_files(ctx, host, "// load, then dump\nsplit(load, 4)"));
  cr_expect(script_may_use_files(ctx, host, "split(L, 4)\npipeline(L, load=\"plan.txt\")"));
  ft_context_free(ctx);
}

Test(disk_cache, a_hit_finds_the_blas) {
  ft_context *outer = ft_context_new();
  ft_options options = {.script = "as_matmul(M)",
                        .cache_folder = temporary_folder(arena_new(outer))};
  for (int round = 0; round < 2; round++) {
    ft_context *ctx = ft_context_new();
    ft_kernel *k = ft_compile(ft_parse(ctx, SOURCE(void f(const float a[2][2], float c[2][2]) {
      M: for (int i = 0; i < 2; i++) for (int j = 0; j < 2; j++) for (int p = 0; p < 2; p++)
        c[i][j] += a[i][p] * a[p][j];
    }), NULL), &options);
    cr_assert(k, "%s", ft_error_message(ctx));
    float a[4] = {1, 2, 3, 4}, c[4] = {0};
    ft_kernel_call(k, (ft_value[]){{.p = a}, {.p = c}}, NULL);
    cr_expect(ft_kernel_was_cached(k) == round && c[3] == 22);
    ft_context_free(ctx);
  }
  ft_context_free(outer);
}
