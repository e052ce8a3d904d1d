// The commands that schedule operations in time.
#include "shell.h"

static void set_up(void) {
  enter_folder();
  save("two.SCH", "2 1 0 0\r\n0 1 2 1 2 [0] [0]\r\n1 1 1 3 [3]\r\n2 1 1 3 [2]\r\n3 1 0\r\n"
                  "0 1 0 0\r\n1 1 3 2\r\n2 1 2 1\r\n3 1 0 0\r\n2\r\n");
  save("cycle.json", "{\"format\": \"finetile-problem\", \"version\": 1,"
                     " \"points\": [{\"name\": \"a\"}, {\"name\": \"b\"}],"
                     " \"lags\": [{\"from\": \"a\", \"to\": \"b\", \"min\": 3, \"max\": 2}]}");
  save("late.txt", "Initiation Interval: 2\nNumber of Stages: 1\n"
                   "Node Name|Node Type|Node Sort Key|Cycle|Relative Cycle|Stage|User Sort Keys\n"
                   "load|ReadGlobal|(0,)|0|0|0|(1,)\nadd|Add|(1,)|1|1|0|\n");
  save("k.c", "void twice(long n, const float x[n], float y[n]) {\n"
              "  L: for (long i = 0; i < n; i++) y[i] = 2 * x[i];\n}\n");
  save("one.sched", "o, p = split(L, 8192)\ncache(p, x, tier=dm)\ncache(p, y, tier=dm)\n");
}

TestSuite(operations, .init = set_up, .fini = leave_folder);

Test(operations, solve) {
  EXPECT_RUN("ftc solve two.SCH --svg two.svg | tail -n 1 && test -s two.svg", 0, "optimal 5\n");
  EXPECT_RUN("ftc solve two.SCH --time-limit 0 | tail -n 1", 0, "unknown\n");
  EXPECT_RUN("ftc solve cycle.json", 0, "`b` -> `a`: at least -2");
  EXPECT_RUN("ftc solve cycle.json | tail -n 1", 0, "infeasible\n");
  EXPECT_RUN("ftc solve two.SCH --json", 0, "\"makespan\": 5");
  EXPECT_RUN("ftc solve k.c", 1, "k.c:1:1: error:");
  EXPECT_RUN("ftc solve two.SCH --time-limit soon", 2, "--time-limit");
}

Test(operations, modulo) {
  EXPECT_RUN("ftc modulo late.txt --check", 1, "late.txt:5:1: error: illegal");
  EXPECT_RUN("ftc modulo late.txt -o new.txt && ftc modulo new.txt --check", 0, "II 1, 3 stages");
  EXPECT_RUN("ftc modulo new.txt --check --machine host", 1, "delay 5");
  EXPECT_RUN("ftc modulo new.txt --move load=1", 1, "dependence on `load`");
  EXPECT_RUN("ftc modulo new.txt --move load=1 --repair", 0, "Number of Stages: 4");
  EXPECT_RUN("ftc modulo late.txt --ii 3 --json", 0, "\"ii\": 3");
  EXPECT_RUN("ftc modulo late.txt -o ./late.txt", 1, "late.txt");
}

Test(operations, explain_on_a_machine) {
  EXPECT_RUN("ftc explain k.c --machine accelerator --arg n=64", 1, "straight from `x` in hbm");
  EXPECT_RUN("ftc explain k.c --machine accelerator -s one.sched", 1, "parameter `n`");
  EXPECT_RUN("(cat one.sched; echo 'pipeline(o, buffers=2)') > two.sched && "
             "ftc explain k.c --machine accelerator --arg n=40000 -s two.sched "
             "--compare one.sched --svg t.svg --perfetto t.json && test -s t.svg -a -s t.json",
             0, "modelled, not measured");
  json_t *report = shell_json("ftc explain k.c --machine accelerator --arg n=40000 -s two.sched "
                              "--compare one.sched --json");
  cr_assert_lt(
      json_integer_value(json_object_get(report, "makespan")),
      json_integer_value(json_object_get(json_object_get(report, "baseline"), "makespan")));
  json_decref(report);
}

// A kernel cache must not hide an edit to the file that a step reads.
Test(operations, a_loaded_schedule_is_read_every_time) {
  save("dump.sched", "pipeline(L, dump=\"p.txt\")\n");
  save("load.sched", "pipeline(L, load=\"p.txt\")\n");
  EXPECT_RUN("ftc verify k.c -s dump.sched --arg n=9 && ftc modulo p.txt --check", 0, "valid");
  EXPECT_RUN("ftc verify k.c -s load.sched --arg n=9 --cache kept", 0, "ok");
  EXPECT_RUN("cp late.txt p.txt; ftc verify k.c -s load.sched --arg n=9 --cache kept", 1,
             "p.txt:5:1: error:");
}
