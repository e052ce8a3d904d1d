// Runs ftc as a user does: from a shell, in a folder of the test's own.
#pragma once

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

typedef struct {
  int status;
  char out[1 << 17], err[1 << 12];
} Ran;

// For a suite's `.init` and `.fini`.
void enter_folder(void);
void leave_folder(void);
void save(const char *path, const char *text);
// `ftc` is on the path. The result lasts until the next command.
const Ran *shell(const char *command);
// The command must succeed.
json_t *shell_json(const char *command);

// Expects that status, and the words on standard output if it is 0 and on standard error otherwise.
#define EXPECT_RUN(command, status, words) expect_run(command, status, words, __LINE__)
void expect_run(const char *command, int status, const char *words, int line);
