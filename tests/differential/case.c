// A case as a C file, with its settings and steps in comments at the top.
#include "differential.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SETTINGS(name, word)                                                                       \
  "// kernel " name ", seed %" PRIu64 ", route %u, fp %u, effort %u, threads %u, cpu " word        \
  " with " word "\n"
static const char step_mark[] = "// step ";

void save_case(const Case *c, const char *path) {
  FILE *file = fopen(path, "w");
  if (!file)
    give_up(format("cannot write %s", path));
  fprintf(file, SETTINGS("%s", "%s"), c->name, c->seed, c->route, c->fp, c->effort, c->threads,
          c->cpu, c->flag);
  for (const char *step = c->steps; *step; step = strchr(step, '\n') + 1)
    fprintf(file, "%s%.*s\n", step_mark, (int)strcspn(step, "\n"), step);
  fputs(c->source, file);
  if (fclose(file) != 0)
    give_up(format("cannot write %s", path));
}

void load_case(Case *c, const char *path) {
  FILE *file = fopen(path, "r");
  if (!file)
    give_up(format("cannot read %s", path));
  *c = (Case){0};
  if (fscanf(file, SETTINGS("%47[^,]", "%31s"), c->name, &c->seed, &c->route, &c->fp, &c->effort,
             &c->threads, c->cpu, c->flag) != 8 ||
      c->route > ROUTE_EMULATOR ||
      c->flag[strspn(c->flag, "-=abcdefghijklmnopqrstuvwxyz0123456789")])
    give_up(format("%s does not begin with the settings of a case", path));
  for (char line[1024]; fgets(line, sizeof line, file);) {
    bool is_step = strncmp(line, step_mark, strlen(step_mark)) == 0;
    const char *text = is_step ? format("%.*s\n", (int)strcspn(line + strlen(step_mark), "\r\n"),
                                        line + strlen(step_mark))
                               : line;
    char *part = is_step ? c->steps : c->source;
    size_t used = strlen(part), room = (is_step ? sizeof c->steps : sizeof c->source) - used;
    if ((size_t)snprintf(part + used, room, "%s", text) >= room)
      give_up(format("%s is too long", path));
  }
  fclose(file);
}
