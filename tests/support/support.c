#include "support/context.h"
#include "support/file.h"
#include "support/map.h"
#include "support/number.h"
#include "support/text.h"
#include "support/watchdog.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void count_call(void *count) {
  ++*(int *)count;
}

static bool fail_with_arena(ft_context *ctx, int *cleanups) {
  GUARD(ctx, false);
  SCRATCH(a, ctx);
  arena_defer(a, count_call, cleanups);
  fail_at(ctx, FT_INVALID, (Place){"k.c", 3, 6, "\tx = @;\r\nnext"}, "stray %s\nnote: more", "@");
}

Test(support, failure_releases_arenas_and_shows_its_place) {
  ft_context *ctx = ft_context_new();
  int cleanups = 0;
  cr_assert(!fail_with_arena(ctx, &cleanups));
  cr_assert_eq(cleanups, 1);
  cr_assert_str_eq(ft_error_message(ctx),
                   "k.c:3:6: error: stray @\n  \tx = @;\n  \t    ^\nnote: more");
  cr_assert_eq(ft_error_place(ctx).line, 3);
  ft_error_clear(ctx);
  cr_assert_eq(ft_error_status(ctx), FT_OK);
  ft_context_free(ctx);
}

Test(support, a_held_arena_outlives_its_owner) {
  ft_context *ctx = ft_context_new();
  int cleanups = 0;
  Arena *older = arena_new(ctx), *newer = arena_new(ctx);
  arena_defer(older, count_call, &cleanups);
  arena_hold(newer, older);
  arena_release(older);
  cr_assert_eq(cleanups, 0);
  ft_context_free(ctx);
  cr_assert_eq(cleanups, 1);
}

Test(support, lists_and_maps_grow) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  IntList list = {0};
  Map map = {0};
  for (int i = 0; i < 1000; i++) {
    PUSH(a, list, i);
    map_put_string(a, &map, format(a, "key%d", i), format(a, "%d", i));
  }
  int sum = 0;
  EACH (item, SLICE(list, 10, 13))
    sum += item;
  cr_assert_eq(sum, 33);
  cr_assert_eq(INDEX_OF(list, 77), 77);
  cr_assert_str_eq(map_get_string(&map, "key512"), "512");
  cr_assert_null(map_get_string(&map, "key1000"));
  ft_context_free(ctx);
}

Test(support, division_rounds_as_named) {
  cr_assert(floor_div(-3, 4) == -1 && floor_mod(-3, 4) == 1 && ceil_div(-3, 4) == 0);
  cr_assert(floor_div(3, -4) == -1 && floor_mod(3, -4) == -1 && ceil_div(5, 4) == 2);
}

Test(support, misspellings_find_their_word) {
  StringList words = {(const char *[]){"split", "reorder", "vectorize"}, 3};
  cr_assert_str_eq(nearest_word("vectorise", words), "vectorize");
  cr_assert_null(nearest_word("banana", words));
}

static const char *round_trip(Arena *a, const char *path, size_t limit) {
  GUARD(arena_context(a), NULL);
  file_write(arena_context(a), path, "\xef\xbb\xbfhello", 8);
  return file_read_text(a, path, limit);
}

Test(support, files_are_written_whole_and_read_within_a_limit) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  char folder[] = "/tmp/finetile-XXXXXX";
  const char *path = format(a, "%s/out", mkdtemp(folder));
  cr_assert_str_eq(round_trip(a, path, 8), "hello");
  cr_assert(!round_trip(a, path, 7) && ft_error_status(ctx) == FT_LIMIT);
  cr_assert(!round_trip(a, "/dev/full", 8) && ft_error_status(ctx) == FT_IO);
  cr_assert(remove(path) == 0 && rmdir(folder) == 0);
  ft_context_free(ctx);
}

Test(support, a_signal_leaves_the_old_file_and_no_other) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  char folder[] = "/tmp/finetile-XXXXXX";
  const char *path = format(a, "%s/out", mkdtemp(folder));
  cr_assert_eq(ft_write_file(ctx, path, "old", 3), FT_OK);
  pid_t child = fork();
  if (!child) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
    signal(SIGXFSZ, SIG_DFL);
    _exit(ft_write_file(ctx, path, "too long", 8));
  }
  int status;
  cr_assert(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGXFSZ);
  cr_assert_str_eq(file_read_text(a, path, 8), "old");
  cr_assert(remove(path) == 0 && rmdir(folder) == 0);
  ft_context_free(ctx);
}

static void note_bite(void *flag) {
  atomic_store((atomic_bool *)flag, true);
}

static void spin_until_bitten(ft_context *ctx, int milliseconds, atomic_bool *is_bitten) {
  GUARD(ctx, (void)0);
  SCRATCH(a, ctx);
  watchdog_start(a, milliseconds, note_bite, is_bitten);
  for (clock_t start = clock(); !*is_bitten && clock() - start < CLOCKS_PER_SEC / 4;)
    continue;
}

Test(support, watchdog_bites_only_when_time_is_used_up) {
  ft_context *ctx = ft_context_new();
  atomic_bool is_bitten = false;
  spin_until_bitten(ctx, 60000, &is_bitten);
  cr_expect(!is_bitten);
  for (int attempt = 0; attempt < 20 && !is_bitten; attempt++)
    spin_until_bitten(ctx, 1, &is_bitten);
  cr_expect(is_bitten);
  ft_context_free(ctx);
}
