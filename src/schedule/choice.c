#include "schedule/choice.h"
#include "schedule/state.h"

void schedule_set_chooser(ft_schedule *s, Chooser *choose, void *data) {
  s->lineage->choose = choose;
  s->lineage->chooser_data = data;
}

int schedule_choose(ft_schedule *s, const char *name, int count) {
  return s->lineage->choose ? s->lineage->choose(s->lineage->chooser_data, name, count) : 0;
}
