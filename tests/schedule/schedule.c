// The schedule object: refusals, transactions, forks, the log, and memory.
#include "schedule/legal.h"
#include "schedule/loop_kernels.h"

#include <stdlib.h>
#include <string.h>

static ft_context *ctx;

static void open_context(void) {
  ctx = ft_context_new();
}

static void close_context(void) {
  ft_context_free(ctx);
}

TestSuite(schedule, .init = open_context, .fini = close_context);

static ft_schedule *schedule_of(const char *source) {
  ft_program *program = ft_parse(ctx, source, NULL);
  ft_schedule *s = ft_schedule_new(program, NULL);
  cr_assert(s, "%s", ft_error_message(ctx));
  ft_program_free(program);
  return s;
}

Test(schedule, a_refusal_sticks_until_it_is_cleared) {
  ft_schedule *s = schedule_of(WAVE);
  ft_reorder(s, FT_LIST("Lj", "Li"));
  cr_assert_eq(ft_schedule_status(s), FT_ILLEGAL);
  cr_assert(strstr(ft_schedule_message(s), "reorder(Lj, Li): illegal"), "%s",
            ft_schedule_message(s));
  cr_assert_str_eq(schedule_clash(s)->dependence.var->name, "g");
  cr_assert_null(ft_split(s, "Li", 2).outer);
  ft_error_clear(ctx);
  cr_assert_null(ft_schedule_program(s));
  cr_assert_str_eq(ft_error_message(ctx), ft_schedule_message(s));
  ft_schedule_clear(s);
  cr_assert_eq(ft_error_status(ctx), FT_OK);
  cr_assert_str_empty(ft_schedule_message(s));
  cr_assert_null(schedule_clash(s));
  cr_assert_str_empty(ft_schedule_log(s));
  cr_assert_not_null(ft_split(s, "Li", 2).outer);
}

static void expect_invalid(ft_schedule *s, const char *words) {
  cr_assert_eq(ft_schedule_status(s), FT_INVALID);
  cr_assert(strstr(ft_schedule_message(s), words), "%s", ft_schedule_message(s));
  ft_schedule_clear(s);
}

Test(schedule, bad_arguments) {
  ft_schedule *s = schedule_of(GRID);
  ft_split(s, NULL, 2);
  expect_invalid(s, "`loop` is null");
  ft_split(s, "Li", 0);
  expect_invalid(s, "at least 1");
  ft_split(s, "Lx", 2);
  expect_invalid(s, "Lx");
  ft_reorder(s, NULL, 2);
  expect_invalid(s, "at least one");
  ft_reorder(s, FT_LIST("Li", NULL));
  expect_invalid(s, "null");
  ft_tile(s, FT_LIST("Li", "Lj"), NULL, NULL);
  expect_invalid(s, "factors");
  ft_parallelize(s, "Li", 99);
  expect_invalid(s, "scope");
  ft_fission(s, "Li", FT_AFTER, NULL);
  expect_invalid(s, "null");
  ft_label(s, "Li", "two words");
  expect_invalid(s, "identifier");
  ft_schedule_commit(s);
  expect_invalid(s, "no transaction");
  cr_assert_null(ft_split(NULL, "Li", 2).inner);
  cr_assert_null(ft_schedule_new(NULL, NULL));
  cr_assert_eq(ft_schedule_find_all(s, "<", NULL, 0), -1);
}

Test(schedule, transactions_nest) {
  ft_schedule *s = schedule_of(GRID);
  ft_schedule_begin(s);
  ft_split(s, "Li", 2);
  ft_schedule_begin(s);
  ft_split(s, "Lj", 4);
  ft_unroll(s, "Li");
  ft_schedule_abort(s);
  cr_assert_eq(ft_schedule_commit(s), FT_OK);
  cr_assert_str_eq(ft_schedule_log(s), "io, ii = split(Li, 2)\n");
  ft_schedule_begin(s);
  ft_vectorize(s, "Lj");
  ft_unroll(s, "Lj");
  cr_assert_eq(ft_schedule_commit(s), FT_UNSUPPORTED);
  cr_assert_str_eq(ft_schedule_log(s), "io, ii = split(Li, 2)\n");
}

static void parallelize_named(ft_schedule *s, void *loop) {
  ft_parallelize(s, loop, FT_OPENMP);
}

Test(schedule, forks_and_probes_leave_it_alone) {
  ft_schedule *s = schedule_of(WAVE);
  cr_assert_eq(ft_schedule_probe(s, parallelize_named, "Lj"), FT_OK);
  cr_assert_eq(ft_schedule_probe(s, parallelize_named, "Li"), FT_ILLEGAL);
  cr_assert(strstr(ft_error_message(ctx), "parallelize(Li)"));
  ft_split(s, "Li", 2);
  ft_schedule *fork = ft_schedule_fork(s);
  ft_vectorize(fork, "Lj");
  cr_assert_str_eq(ft_schedule_log(s), "io, ii = split(Li, 2)\n");
  ft_schedule_free(s);
  ft_program *program = ft_schedule_program(fork);
  ft_schedule_free(fork);
  check_program(program, NULL);
  s = ft_schedule_new(program, NULL);
  ft_unroll(s, "ii");
  cr_assert_str_eq(ft_schedule_log(s), "io, ii = split(Li, 2)\nvectorize(Lj)\nunroll(ii)\n");
  cr_assert_null(ft_schedule_new(program, &(ft_schedule_options){.fp = FT_FP_STRICT}));
}

Test(schedule, the_log_replays) {
  ft_schedule *s = schedule_of(MATMUL);
  ft_stmt_pair halves = ft_fission(s, "Li", FT_AFTER, "Z");
  const char *loops[3];
  cr_assert_eq(ft_schedule_find_all(s, "<For>->>Lk | Lk", loops, 3), 3);
  ft_loop_pair tiled[3];
  ft_tile(s, loops, 3, (int64_t[]){2, 8, 4}, tiled);
  ft_reorder_with(s, FT_LIST(tiled[2].inner, tiled[1].inner),
                  &(ft_reorder_options){FT_REORDER_PERFECT});
  ft_vectorize_with(s, ft_label(s, tiled[1].inner, "lanes"), &(ft_vectorize_options){8});
  ft_unroll_with(s, tiled[0].inner, &(ft_unroll_options){.immediate = true});
  ft_parallelize_with(s, tiled[0].outer, FT_OPENMP, &(ft_parallelize_options){true, 2});
  ft_stmt_pair cases = ft_specialize(s, halves.first, "min(m, n) == 4");
  ft_split_with(s, cases.second, &(ft_split_options){.nparts = 2});
  cr_assert_eq(ft_schedule_status(s), FT_OK, "%s", ft_schedule_message(s));
  const char *log = ft_schedule_log(s);
  cr_assert_null(strchr(log, '#'), "%s", log);
  ft_schedule *replay = schedule_of(MATMUL);
  cr_assert_eq(ft_apply_script(replay, log, NULL), FT_OK, "%s", ft_schedule_message(replay));
  cr_assert_str_eq(ft_schedule_text(replay), ft_schedule_text(s));
  cr_assert_str_eq(ft_schedule_log(replay), log);
  check_program(ft_schedule_program(s), NULL);
}

static void count_text(void *count, const char *text) {
  *(int *)count += strstr(text, "split(Li, 2)") && strstr(text, "for (");
}

Test(schedule, verbose_prints_each_step) {
  int count = 0;
  ft_context_on_verbose(ctx, count_text, &count);
  for (int verbose = 0; verbose <= 2; verbose++)
    ft_split(ft_schedule_new(ft_parse(ctx, GRID, NULL), &(ft_schedule_options){.verbose = verbose}),
             "Li", 2);
  cr_assert_eq(count, 1);
}

typedef struct {
  int live, until_failure;
} Heap;

static void *allocate(void *user, size_t size) {
  Heap *heap = user;
  bool fails = heap->until_failure == 1;
  heap->until_failure -= heap->until_failure > 0;
  if (fails)
    return NULL;
  heap->live++;
  return malloc(size);
}

static void release(void *user, void *block) {
  ((Heap *)user)->live--;
  free(block);
}

static ft_status try_steps(ft_program *program) {
  ft_schedule *s = ft_schedule_new(program, NULL);
  ft_schedule_begin(s);
  ft_loop_pair i = ft_split(s, "Li", 4);
  ft_reorder(s, FT_LIST("Lk", i.inner));
  ft_parallelize(s, i.outer, FT_OPENMP);
  ft_status status = ft_schedule_commit(s);
  ft_schedule_free(s);
  return status;
}

Test(schedule, memory_goes_back) {
  Heap heap = {0};
  ft_context *own = ft_context_new_with(&(ft_allocator){allocate, release, &heap});
  ft_program *program = ft_parse(own, MATMUL, NULL);
  cr_assert_eq(try_steps(program), FT_OK);
  int at_rest = heap.live;
  for (int failing = 1; !heap.until_failure; failing += 3) {
    heap.until_failure = failing;
    ft_status status = try_steps(program);
    cr_assert(status != FT_INTERNAL && status != FT_ILLEGAL, "%s", ft_error_message(own));
    cr_assert_eq(heap.live, at_rest, "after allocation %d failed", failing);
  }
  heap.until_failure = 0;
  ft_schedule *s = ft_schedule_new(program, NULL);
  at_rest = heap.live;
  ft_unroll_and_jam(s, "Lk", 2);
  ft_schedule_clear(s);
  ft_swap(s, FT_LIST("Lk", "Z"));
  cr_assert_eq(ft_schedule_status(s), FT_ILLEGAL);
  ft_schedule_clear(s);
  cr_assert_eq(heap.live, at_rest);
  ft_context_free(own);
  cr_assert_eq(heap.live, 0);
}
