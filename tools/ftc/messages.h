// What every part of ftc uses, and what needs no part of the library.
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum { EXIT_DONE, EXIT_REFUSED, EXIT_USAGE };

#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

// Marks a function that the launcher looks up in the module of commands.
#define EXPORTED __attribute__((visibility("default")))

// Prints a message and ends the process with EXIT_REFUSED.
_Noreturn void give_up(const char *format, ...) PRINTF(1, 2);

// Zeroed memory and strings that last as long as the process.
void *allocate(size_t count, size_t size);
char *formatted(const char *format, ...) PRINTF(1, 2);

// Shows what is going on, in one line that the next replaces, if standard error is a terminal.
void show_progress(const char *format, ...) PRINTF(1, 2);
// Takes that line away; call it before printing.
void clear_progress(void);

// Null for a null string and for a number that is not finite. Bytes that are not UTF-8 become `?`.
json_t *json_text(const char *text);
json_t *json_number(double number);
