#include "shell.h"
#include "harness/paths.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[PATH_MAX];

void enter_folder(void) {
  snprintf(folder, sizeof folder, "%s/ftc-test-XXXXXX", build_dir);
  cr_assert(mkdtemp(folder) && !chdir(folder));
  setenv("BUILD", build_dir, true);
  setenv("SOURCE", source_dir, true);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

void leave_folder(void) {
  nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void save(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  cr_assert(file && fputs(text, file) >= 0 && !fclose(file));
}

static void load(const char *path, char *text, size_t size) {
  FILE *file = fopen(path, "r");
  cr_assert(file);
  text[fread(text, 1, size - 1, file)] = '\0';
  fclose(file);
}

const Ran *shell(const char *command) {
  static Ran ran;
  setenv("COMMAND", command, true);
  int status = system("PATH=\"$BUILD:$PATH\"; eval \"$COMMAND\" >.out 2>.err");
  ran.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  load(".out", ran.out, sizeof ran.out);
  load(".err", ran.err, sizeof ran.err);
  return &ran;
}

json_t *shell_json(const char *command) {
  const Ran *ran = shell(command);
  json_t *value = json_loads(ran->out, 0, NULL);
  cr_assert(!ran->status && value, "%s\n%s%s", command, ran->out, ran->err);
  return value;
}

void expect_run(const char *command, int status, const char *words, int line) {
  const Ran *ran = shell(command);
  cr_expect(ran->status == status && strstr(status ? ran->err : ran->out, words),
            "line %d: %s\ngave status %d and\n%s%s", line, command, ran->status, ran->out,
            ran->err);
}
