// Reads single-mode RCPSP/max instances as ProGen/max writes them. The first activity starts at 0,
// and the makespan is the start of the last.
#include "opsched/problem.h"
#include "opsched/scanner.h"

static void next_line(Scanner *s, const char *what) {
  scan_require_end(s);
  if (!scan_line(s))
    fail_at(s->ctx, FT_INVALID, scan_place(s), "the file ends before %s", what);
}

static void open_activity(Scanner *s, int activity, const char *what) {
  next_line(s, what);
  scan_integer(s, "the activity's number", activity, activity);
  scan_integer(s, "the mode", 1, 1);
}

static void read_successors(ft_problem *p, Scanner *s, int activity) {
  open_activity(s, activity, "the successors of every activity");
  int first = p->data.lags.count;
  int count = (int)scan_integer(s, "the number of successors", 0, MAX_LAGS);
  for (int i = 0; i < count; i++) {
    int successor = (int)scan_integer(s, "a successor", 0, p->data.points.count - 1);
    problem_add_lag(p, (Lag){activity, successor, 0, FT_NO_MAX}, scan_place(s));
  }
  for (int i = 0; i < count; i++) {
    scan_require(s, "[");
    p->data.lags.at[first + i].min = scan_integer(s, "a lag", -MAX_QUANTITY, MAX_QUANTITY);
    scan_require(s, "]");
  }
}

static void read_demands(ft_problem *p, Scanner *s, int activity) {
  open_activity(s, activity, "the duration of every activity");
  int64_t duration = scan_integer(s, "the duration", 0, MAX_QUANTITY);
  if (p->data.points.at[activity].uncounted)
    p->data.points.at[activity].duration = duration;
  for (int r = 0; r < p->data.resources.count; r++) {
    int64_t amount = scan_integer(s, "a demand", 0, MAX_QUANTITY);
    if (amount && duration)
      problem_add_hold(p, (Hold){r, amount, {activity}, {activity, duration}}, scan_place(s));
  }
}

void problem_read_progen(ft_problem *p, const char *text, const char *file) {
  SCRATCH(a, arena_context(p->arena));
  Scanner s = {arena_context(a), file, text};
  next_line(&s, "any problem, in JSON or ProGen/max form");
  int last = (int)scan_integer(&s, "ProGen/max's number of activities", 0, MAX_POINTS - 2) + 1;
  int resources = (int)scan_integer(&s, "the number of resources", 0, MAX_RESOURCES);
  for (int i = 0; i < 2 && s.at < s.end; i++)
    scan_integer(&s, "the number of resources that are not renewable", 0, 0);

  for (int r = 0; r < resources; r++)
    problem_add_resource(p, (Resource){format(a, "R%d", r + 1)}, scan_place(&s));
  for (int i = 0; i <= last; i++) {
    Point point = {format(a, "%d", i), .latest = i ? FT_NO_MAX : 0, .uncounted = i < last};
    problem_add_point(p, point, scan_place(&s));
  }
  for (int i = 0; i <= last; i++)
    read_successors(p, &s, i);
  for (int i = 0; i <= last; i++)
    read_demands(p, &s, i);
  if (resources)
    next_line(&s, "the capacities");
  for (int r = 0; r < resources; r++)
    p->data.resources.at[r].capacity = scan_integer(&s, "a capacity", 0, MAX_QUANTITY);
  scan_require_end(&s);
  if (scan_line(&s))
    scan_expected(&s, "the end of the file");
}
