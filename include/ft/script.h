// Schedules as text, and the table of steps behind them. The format is in docs/scripts.md.
#ifndef FT_SCRIPT_H
#define FT_SCRIPT_H

#include <ft/schedule.h>

// Applies the script's steps in order, up to the first line that is malformed or refused. That
// becomes the schedule's refusal, and the steps before it stay. Returns the schedule's status.
// `file_name` is for messages, and may be null.
FT_API ft_status ft_apply_script(ft_schedule *s, const char *text, const char *file_name);
// Does the same with the script in a file.
FT_API ft_status ft_apply_script_file(ft_schedule *s, const char *path);
// The text of a script file, as for `ft_options`. It lasts as long as the context.
FT_API const char *ft_read_script(ft_context *ctx, const char *path);

// Applies one step, with each argument spelled as in a script: "Li", "32", "nparts=2". Returns how
// many results it has, or -1 if it is refused, and stores the first `capacity` of them.
FT_API int ft_apply_step(ft_schedule *s, const char *name, const char *const *args, int count,
                         const char **results, int capacity);

// A row of the table of steps. It and its strings last for ever.
typedef struct ft_step ft_step;

// These find a step by its position from 0, and by its name. They give null if there is none.
FT_API const ft_step *ft_step_at(int index);
FT_API const ft_step *ft_step_named(const char *name);

// Returns the step's name in scripts.
FT_API const char *ft_step_name(const ft_step *step);
// Returns what `ftc steps` says of it.
FT_API const char *ft_step_help(const ft_step *step);
// A word for each result, and null past the last.
FT_API const char *ft_step_result(const ft_step *step, int index);
// Whether the number of results depends on the arguments.
FT_API bool ft_step_has_more_results(const ft_step *step);

typedef enum ft_step_arg_kind {
  FT_STEP_ARG_STMT,  // a selector that matches one statement
  FT_STEP_ARG_LOOP,  // one <For>
  FT_STEP_ARG_STMTS, // one statement or more
  FT_STEP_ARG_VARIABLE,
  FT_STEP_ARG_INTEGER,
  FT_STEP_ARG_BOOL,
  FT_STEP_ARG_WORD,
  FT_STEP_ARG_TEXT
} ft_step_arg_kind;

typedef struct ft_step_arg {
  const char *key;
  ft_step_arg_kind kind;
  bool is_optional;
  bool needs_key;           // it is never given by position
  bool is_repeated;         // it takes one value or more
  const char *const *words; // the choices for a word, ending with a null
  void *reserved[4];
} ft_step_arg;

// Describes an argument, counted from 0. False past the last.
FT_API bool ft_step_describe_arg(const ft_step *step, int index, ft_step_arg *arg);

#endif
