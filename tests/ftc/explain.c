// ftc explain, on this machine.
#include "shell.h"

static void set_up(void) {
  enter_folder();
  save("<k>.c", "\xef\xbb\xbf// </pre><script>&amp;\r\n"
                "void twice(int n, float x[n]) {\r\n"
                "\tL: for (int i = 0; i < n; i++) x[i] *= 2;\r\n"
                "}");
}

TestSuite(explain, .init = set_up, .fini = leave_folder);

Test(explain, measures_and_writes_a_page) {
  json_t *report = shell_json("ftc explain '<k>.c' --auto --arg n=4000 --seconds 0.01 --json "
                              "--html k.html --svg k.svg");
  double seconds, ops, peak, bandwidth;
  int line;
  const char *reason;
  cr_assert(!json_unpack(report, "{s[{sf sf si}!] s{s{sf s{sf}}} s[{ss}]}", "nests", "seconds",
                         &seconds, "float_ops", &ops, "line", &line, "machine", "serial",
                         "ops_per_second", &peak, "bytes_per_second", "memory", &bandwidth,
                         "schedule", "reason", &reason));
  cr_expect(seconds > 0 && ops == 4000 && line == 3 && peak > 0 && bandwidth > 0);
  json_decref(report);
  const char *page = shell("cat k.html")->out;
  cr_expect(strstr(page, "<span>// &#60;/pre&#62;&#60;script&#62;&#38;amp;</span>\n"), "%s", page);
  cr_expect(strstr(page, "id=\"line3\">\tL: for") && strstr(page, "href=\"#line3\""));
  cr_expect(!strstr(page, "<script") && !strstr(page, "<k>") && !strstr(page, "src="));
  EXPECT_RUN("cat k.svg", 0, "<circle");
}

Test(explain, without_running) {
  EXPECT_RUN("ftc explain '<k>.c' --arg n=0 --no-run", 0, "twice(n=0)\nThe kernel was not run.");
  EXPECT_RUN("ftc explain '<k>.c' --html '<k>.c'", 1, "same file as the source");
  EXPECT_RUN("ftc explain '<k>.c' --perfetto k.json", 2, "needs --machine");
  EXPECT_RUN("ftc explain '<k>.c' --machine host --html k.html", 2, "does not go with --machine");
}
