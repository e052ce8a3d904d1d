#include "tuner/record.h"
#include "harness/emitted.h"
#include "harness/paths.h"
#include "support/file.h"

#include <criterion/criterion.h>
#include <string.h>

static const RecordKey key = {"f", "00000000000000aa", "n=64 y[64]", "A; native: avx2",
                              2,   "00000000000000bb"};

static const char *fixture(Arena *a) {
  return file_read_text(a, format(a, "%s/tests/fixtures/tuning-v1.jsonl", source_dir), 1 << 20);
}

// How many trials it resumes with, or -1 if it is refused.
static int open_record(Arena *a, const char *path) {
  GUARD(arena_context(a), -1);
  const char *text;
  record_open(a, path, &text);
  return record_parse(a, text, path, &key).count;
}

static void expect_mended(Arena *a, const char *path, const char *saved, int trials,
                          const char *left) {
  file_write(arena_context(a), path, saved, strlen(saved));
  cr_expect_eq(open_record(a, path), trials, "%s", saved);
  cr_expect_str_eq(file_read(a, path, 1 << 20).at, left);
}

Test(record, version_1_is_read_and_written) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *text = fixture(a);
  TuneTrialList trials = record_parse(a, text, "fixture", &key);
  cr_assert_eq(trials.count, 2, "the other CPU's trial is not compared");
  cr_expect(trials.at[0].seconds == 0.002 && trials.at[1].result == FT_TRIAL_CRASHED);
  cr_expect_eq(point_index(trials.at[1].point, "rows"), 2);
  EACH (trial, trials)
    cr_expect(strstr(text, record_line(a, &key, &trial)));
  TuneTrial odd = {FT_TRIAL_REFUSED, "a \"quote\"\n", .script = "\\"};
  PUSH(a, odd.point, (Decision){"\"}\n", 3});
  TuneTrial back = record_parse(a, record_line(a, &key, &odd), NULL, &key).at[0];
  cr_expect(!strcmp(back.reason, odd.reason) && point_index(back.point, "\"}\n") == 3);
  ft_context_free(ctx);
}

Test(record, only_a_torn_last_line_is_cut) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *path = format(a, "%s/r.jsonl", temporary_folder(a)), *text = fixture(a);
  int first = (int)strcspn(text, "\n");
  for (int length = 1; length < first; length += 13)
    expect_mended(a, path, format(a, "%s%.*s", text, length, text), 2, text);
  expect_mended(a, path, format(a, "%.*s", (int)strlen(text) - 1, text), 2, text);
  const char *saved = format(a, "\xEF\xBB\xBF\r\n%.*s\r\n\t\r\n", first, text);
  expect_mended(a, path, saved, 1, saved);
  expect_mended(a, path, "int main;", -1, "int main;");
  saved = format(a, "%s{\"format\": \"finetile-tuning\", \"version\": 2}\n", text);
  expect_mended(a, path, saved, -1, saved);
  cr_expect(strstr(ft_error_message(ctx), "r.jsonl:4:"), "%s", ft_error_message(ctx));
  ft_context_free(ctx);
}
