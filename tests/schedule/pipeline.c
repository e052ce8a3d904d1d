#include "harness/check.h"
#include "support/file.h"
#include "support/number.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char gather[] = SOURCE(
    void gather(long n, const int at[n], const float x[n], float y[n]) {
      L: for (long i = 0; i < n; i++) y[i] = x[at[i]] * 2 + 1;
    });
static const char few_trips[] = "n=0; n=1; n=2; n=3; n=4; n=5; n=6; n=7; n=8; n=9; n=10; n=11";

static const char recurrence[] = SOURCE(
    void recurrence(long n, const int a[n], int b[n], int c[n]) {
      L: for (long i = n - 1; i >= 4; i -= 2) {
        int t = b[i] + a[i];
        c[i] = t ^ c[i - 2];
        t = t % 5;
        b[i - 4] = t;
      }
    });

static const char tiles[] = SOURCE(
    void tiles(long n, const float a[n], float y[n]) {
      L: for (long i = 0; i < n; i++) y[i] = a[i] * a[i];
    });

Test(pipeline, is_right_for_every_trip_count) {
  CHECK(gather, "pipeline(L)", few_trips, .shows = "y[i - 3] = ");
  CHECK(gather, "pipeline(L, 1)", few_trips);
  CHECK(gather, "f, k, d = pipeline(L, stages=9)\nunroll(k, 2)", few_trips);
  CHECK(gather, "o, v = split(L, 4)\nvectorize(v)\npipeline(o)");
  CHECK(recurrence, "pipeline(L, stages=8)", few_trips);
  CHECK(SOURCE(float f(long n, const long ptr[n], const float x[n]) {
          float sum = 0, t;
          L: for (long i = 0; i < n; i++) {
            t = x[i];
            if (t < 0) continue;
            for (long j = 0; j < ptr[i]; j++) sum += t;
          }
          return sum;
        }),
        "pipeline(L)", .fp = FT_FP_STRICT);
  CHECK(SOURCE(void f(long n, const int at[n], int count[n]) {
          L: for (long i = 0; i < n; i++) {
            int old = count[at[i]];
            count[at[i]] = old + (i + 1 < n ? at[i + 1] : 0);
          }
        }),
        "pipeline(L, 8)", few_trips);
}

Test(pipeline, arrays_get_several_buffers) {
  CHECK(tiles, "o, p = split(L, 3)\ncache(p, a)\npipeline(o)", few_trips, .shows = "a_c[2][3]");
  CHECK(tiles, "o, p = split(L, 3)\ncache(p, a)\ncache(p, y)\npipeline(o, buffers=5)", few_trips,
        .shows = "y_c[5][3]");
  CHECK_REFUSED(FT_ILLEGAL, "needs 2 buffers", tiles,
                "o, p = split(L, 3)\ncache(p, a)\npipeline(o, buffers=1)");
}

Test(pipeline, refuses) {
  CHECK_REFUSED(FT_ILLEGAL, "dependence on `read_at_0`", gather,
                "pipeline(L, ii=4, cycles=[3, 0, 50])");
  CHECK_REFUSED(FT_INVALID, "each of the 3 operations", gather, "pipeline(L, ii=4, cycles=[0, 9])");
  CHECK_REFUSED(FT_LIMIT, "64 stages", gather, "pipeline(L, ii=2, cycles=[0, 9, 500])");
  CHECK_REFUSED(FT_INVALID, "no operation 7", gather, "pipeline(L, moves=[7, 1])");
  CHECK_REFUSED(FT_INVALID, "parallel", tiles, "parallelize(L)\npipeline(L)");
  CHECK_REFUSED(FT_UNSUPPORTED, "assertion",
                SOURCE(void f(long n, int a[n]) {
                  L: for (long i = 0; i < n; i++) { ft_assert(a[i] < 1000); a[i] = 0; }
                }),
                "pipeline(L)");
}

// What a tuner does: random moves, each repaired or refused.
Test(pipeline, every_move_that_is_accepted_is_right) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, recurrence, NULL);
  Random r = {1};
  int accepted = 0;
  for (int round = 0; round < 12; round++) {
    int moves[6];
    for (int i = 0; i < COUNT_OF(moves); i++)
      moves[i] = (int)(i % 2 ? random_between(&r, -3, 30) : random_between(&r, 0, 4));
    ft_schedule *s = ft_schedule_new(program, NULL);
    if (!ft_pipeline_with(s, "L",
                          &(ft_pipeline_options){.moves = moves, .move_count = 1 + round % 3})
             .kernel)
      continue;
    accepted++;
    check_program(ft_schedule_program(s), "n=13; n=40");
  }
  cr_assert_geq(accepted, 3);
  ft_context_free(ctx);
}

static ft_schedule *load_edited(ft_program *program, const char *path, const char *rows) {
  ft_context *ctx = ft_program_context(program);
  SCRATCH(a, ctx);
  const char *text = format(a,
                            "Initiation Interval: 10\nNumber of Stages: 6\nNode Name | Node Type | "
                            "Node Sort Key | Cycle | Relative Cycle | Stage | User Sort Keys\n%s",
                            rows);
  file_write(ctx, path, text, strlen(text));
  ft_schedule *s = ft_schedule_new(program, NULL);
  ft_pipeline_with(s, "L", &(ft_pipeline_options){.load = path});
  return s;
}

Test(pipeline, dumps_its_schedule_and_takes_one_back) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, gather, NULL);
  char path[] = "/tmp/finetile-pipeline-XXXXXX";
  close(mkstemp(path));
  ft_schedule *dumped = ft_schedule_new(program, NULL), *loaded = ft_schedule_new(program, NULL);
  ft_pipeline_with(dumped, "L", &(ft_pipeline_options){.dump = path});
  cr_assert_eq(ft_modulo_check(ft_modulo_read(ctx, path, NULL)), FT_OK, "%s",
               ft_error_message(ctx));
  ft_pipeline_with(loaded, "L", &(ft_pipeline_options){.load = path});
  cr_assert_str_eq(ft_schedule_log(loaded), ft_schedule_log(dumped));

  // Leaving the users out of the file does not hide the dependences.
  load_edited(program, path, "a|Gather|(0,)|0|0|0|\nb|Gather|(1,)|19|9|1|\nc|Float|(2,)|58|8|5|\n");
  cr_assert_eq(ft_error_status(ctx), FT_ILLEGAL);
  cr_assert(strstr(ft_error_message(ctx), ":6:1: error:"), "%s", ft_error_message(ctx));
  load_edited(program, path, "a|Gather|(0,)|0|0|0|\nc|Float|(2,)|58|8|5|\n");
  cr_assert(strstr(ft_error_message(ctx), "no row for `read_x_1`"), "%s", ft_error_message(ctx));
  loaded = load_edited(program, path,
                       "a|Gather|(0,)|0|0|0|\nb|Gather|(1,)|19|9|1|\nc|Float|(2,)|59|9|5|\n");
  unlink(path);
  cr_assert(strstr(ft_schedule_log(loaded), "pipeline(L, ii=10, cycles=[0, 19, 59])"), "%s",
            ft_schedule_log(loaded));
  CHECK(gather, ft_schedule_log(loaded), few_trips);
  ft_context_free(ctx);
}

Test(pipeline, dumps_over_no_other_kind_of_file) {
  ft_context *ctx = ft_context_new();
  char path[] = "/tmp/finetile-pipeline-XXXXXX";
  close(mkstemp(path));
  ft_write_file(ctx, path, gather, strlen(gather));
  ft_schedule *s = ft_schedule_new(ft_parse_file(ctx, path, NULL), NULL);
  ft_pipeline_with(s, "L", &(ft_pipeline_options){.dump = path});
  cr_expect(strstr(ft_schedule_message(s), "not a schedule file"), "%s", ft_schedule_message(s));
  cr_expect(ft_parse_file(ctx, path, NULL));
  unlink(path);
  ft_context_free(ctx);
}
