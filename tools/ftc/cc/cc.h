// ftc cc, which stands before a C compiler. See docs/cc.md.
//
// The compiler always runs as the build asked, so its diagnostics, its status and its other outputs
// are its own. Meanwhile a worker process tries to make a faster object for each source, and only
// if both succeed does that take the place of the compiler's. This header is what the two sides
// share; it needs no part of the library, which most commands never load.
#pragma once

#include "../messages.h"

#include <sys/types.h>

typedef struct {
  const char **at; // ends with a null
  int count, capacity;
} Words;

typedef struct {
  const char *path;
  int position;         // among the command's words
  const char *language; // of the latest -x before it, or "none"
} Source;

// A compiler's command line.
typedef struct {
  Words given;     // as the build gave it
  Words words;     // with response files read, and without the flags that write dependencies
  Words compiler;  // the first of those: the compiler, after any launcher such as ccache
  Words flags;     // those that compile a source
  Source *sources; // the ones in C
  int source_count;
  const char *output; // null without -o
  bool links, has_response_file;
  const char *obstacle; // why it must simply be run; else null
} CompilerCommand;

typedef struct {
  bool reports;
  bool takes_all;           // whatever the gain, and for calls of any size
  const char *json;         // a file to add to
  const char *record, *use; // folders
  int threads;              // 0 unless asked for
  double budget;            // seconds of CPU time for one source
  CompilerCommand command;
  const char *folder; // for temporary files
} Build;

// words.c

void add_word(Words *words, const char *word);
void add_words(Words *words, Words more);
// A copy of `words` with the further arguments after it.
#define WITH(words, ...) words_with(words, (const char *[]){__VA_ARGS__, NULL})
Words words_with(Words words, const char *const *more);
// `patterns` are divided by spaces, and one that ends in `*` stands for all that begin so.
bool matches(const char *word, const char *patterns);
// The last word that matches, or "".
const char *last_match(Words words, const char *patterns);
// The whole of a regular file, followed by a NUL; or null. `size` may be null.
char *read_whole(const char *path, size_t *size);
bool write_whole(const char *path, const void *bytes, size_t size);
// In one write, so that the lines of processes that run at once do not mix.
bool append_line(const char *path, const char *text);

// command_line.c

CompilerCommand read_compiler_command(char **words);
// Where the compiler puts the object of a source under -c.
const char *object_path(const CompilerCommand *command, const Source *source);
// The words as a response file.
const char *response_text(Words words);

// process.c

// Until release_signals, one that would end this process ends its children instead.
void hold_signals(void);
bool was_interrupted(void);
// Ends this process by the signal that came, if one did.
void release_signals(void);
// With this process's files. The result is -1 if it could not start.
pid_t start_process(Words words);
// A copy of this process, in a group of its own and with nothing to read or write; 0 in the copy.
pid_t start_worker(void);
int wait_for(pid_t child); // its status, as from waitpid
// Runs a command with no input. Its output goes to `path`, or nowhere if that is null.
bool run_quietly(Words words, const char *path);
const char *make_folder(void); // null if none can be made
// A temporary file that belongs to a source.
const char *source_file(const Build *build, const Source *source, const char *name);
void remove_folder(const char *folder);

// glance.c

// False only if a source, or the text that it preprocesses to, has no loop that could be taken.
bool source_may_have_loops(const CompilerCommand *command, const char *text);
bool may_have_nests(const char *preprocessed);
bool has_own_pragma(const char *text);

// notes.c: `failure` says why the whole source was left, or is null.
void report_source(const Build *build, const Source *source, const char *failure);

// driver.c

int run_cc(char **arguments);

// In the library's half: plans the nests of "text.i", and writes "notes.json" and, if any was
// taken, "merged.o".
typedef void ImproveSource(const Build *build, const Source *source);
// launcher.c: loads that half, and finds one of its functions. Null after a failure.
void *load_function(const char *name);
