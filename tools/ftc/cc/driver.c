// Runs the compiler and a worker for each source, and puts the workers' objects in place.
#include "cc.h"

#include <errno.h>
#include <fcntl.h>
#include <ft/target.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_BUDGET = 60, EXIT_NOT_FOUND = 127 };

// ---- Options ----

static _Noreturn void misused(const char *problem) {
  fprintf(stderr, "ftc: error: %s\nSee `ftc cc --help`.\n", problem);
  exit(EXIT_USAGE);
}

static double number_between(const char *option, const char *text, double low, double high) {
  char *end;
  double number = strtod(text, &end);
  if (*end || !(number >= low && number <= high))
    misused(formatted("%s takes a number from %g to %g, not `%s`", option, low, high, text));
  return number;
}

// The build may change folders, and so may the program that records.
static const char *absolute(const char *path) {
  char *here = *path == '/' ? NULL : getcwd(NULL, 0);
  path = here ? formatted("%s/%s", here, path) : path;
  free(here);
  return path;
}

static void take_option(Build *build, const char *name, const char *value) {
  if (!strcmp(name, "--threads"))
    build->threads = (int)number_between(name, value, 1, FT_MAX_THREADS);
  else if (!strcmp(name, "--budget"))
    build->budget = number_between(name, value, 0.001, 86400);
  else if (!strcmp(name, "--json"))
    build->json = value;
  else
    *(!strcmp(name, "--record") ? &build->record : &build->use) = absolute(value);
}

// Returns the words that are left, which start with the compiler.
static char **read_options(Build *build, char **words) {
  for (; *words && **words == '-'; words++) {
    const char *equals = strchr(*words, '=');
    const char *name = equals ? formatted("%.*s", (int)(equals - *words), *words) : *words;
    if (matches(*words, "--report --all")) {
      *(!strcmp(*words, "--all") ? &build->takes_all : &build->reports) = true;
      continue;
    }
    if (!matches(name, "--threads --budget --json --record --use"))
      misused(formatted("unknown option `%s`; the compiler comes before its own flags", *words));
    const char *value = equals ? equals + 1 : *++words;
    if (!value || !*value)
      misused(formatted("%s must be followed by a value", name));
    take_option(build, name, value);
  }
  if (build->record && build->use)
    misused("--record and --use are for different builds");
  if (!*words)
    misused("COMPILER is missing");
  return words;
}

// ---- Workers ----

static _Noreturn void work_on(const Build *build, const Source *source) {
  const CompilerCommand *c = &build->command;
  const char *path = source_file(build, source, "text.i");
  // The compiler's own temporary files then go too, however the worker ends.
  setenv("TMPDIR", build->folder, 1);
  unsetenv("DEPENDENCIES_OUTPUT");
  unsetenv("SUNPRO_DEPENDENCIES");
  Words preprocess = WITH(c->compiler, "-E", "-w");
  add_words(&preprocess, c->flags);
  if (!run_quietly(WITH(preprocess, "-x", source->language, source->path), path))
    _exit(EXIT_REFUSED);
  const char *text = read_whole(path, NULL);
  if (text && !build->reports && !build->json && !may_have_nests(text) && !has_own_pragma(text))
    _exit(EXIT_DONE);
  ImproveSource *improve = (ImproveSource *)load_function("ftc_improve_source");
  if (!text || !improve)
    _exit(EXIT_REFUSED);
  struct timeval budget = {(time_t)build->budget, (suseconds_t)(build->budget * 1e6) % 1000000};
  signal(SIGPROF, SIG_DFL);
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value = budget}, NULL);
  improve(build, source);
  _exit(EXIT_DONE);
}

// Why the whole source is left, or null if its worker finished.
static const char *run_worker(const Build *build, const Source *source) {
  pid_t worker = start_worker();
  if (!worker)
    work_on(build, source);
  int status = wait_for(worker);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
    return formatted("planning it took more than %g s; --budget would allow more", build->budget);
  if (WIFSIGNALED(status))
    return formatted("Finetile failed on it (%s)", strsignal(WTERMSIG(status)));
  return status ? "it could not be preprocessed, or Finetile could not be loaded" : NULL;
}

// ---- Their objects ----

static const char *improved_object(const Build *build, const Source *source, const char *failure) {
  const char *path = source_file(build, source, "merged.o");
  return failure || access(path, F_OK) ? NULL : path;
}

// Beside it and then into place, so there is always a whole object.
static bool replace_object(const char *path, const char *improved) {
  struct stat status;
  size_t size;
  const char *bytes = read_whole(improved, &size), *beside = formatted("%s.ft%d", path, getpid());
  if (!bytes || lstat(path, &status) || !S_ISREG(status.st_mode))
    return false;
  if (write_whole(beside, bytes, size) && !chmod(beside, status.st_mode & ALLPERMS) &&
      !rename(beside, path))
    return true;
  unlink(beside);
  return false;
}

// The same command, with objects in place of their sources.
static bool link_again(const Build *build, const char **failures) {
  const CompilerCommand *c = &build->command;
  Words rest = {0};
  bool has_any = false;
  for (int i = c->compiler.count, next = 0; i < c->words.count; i++) {
    const Source *source = next < c->source_count ? &c->sources[next] : NULL;
    const char *object = NULL;
    if (source && source->position == i)
      object = improved_object(build, source, failures[next++]);
    add_words(&rest, object ? WITH((Words){0}, "-x", "none", object, "-x", source->language)
                            : WITH((Words){0}, c->words.at[i]));
    has_any |= object != NULL;
  }
  if (!has_any)
    return true;
  const char *path = formatted("%s/arguments", build->folder), *text = response_text(rest);
  if (c->has_response_file && write_whole(path, text, strlen(text)))
    rest = WITH((Words){0}, formatted("@%s", path));
  Words link = WITH(c->compiler, "-w");
  add_words(&link, rest);
  return run_quietly(link, NULL);
}

// Returns the build's status.
static int install_objects(const Build *build, const char **failures) {
  const CompilerCommand *c = &build->command;
  if (c->links && link_again(build, failures))
    return 0;
  for (int i = 0; i < c->source_count; i++) {
    const char *object = improved_object(build, &c->sources[i], failures[i]);
    if (object && (c->links || !replace_object(object_path(c, &c->sources[i]), object)))
      failures[i] = c->links ? "it did not link with kernels" : "its object could not be replaced";
  }
  if (!c->links || was_interrupted() || run_quietly(c->given, NULL))
    return 0;
  return wait_for(start_process(c->given));
}

// Of two sources with one name, the compiler keeps only the later object.
static bool is_overwritten(const CompilerCommand *c, int index) {
  for (int i = index + 1; !c->links && i < c->source_count; i++)
    if (!strcmp(object_path(c, &c->sources[i]), object_path(c, &c->sources[index])))
      return true;
  return false;
}

// ---- The whole ----

static _Noreturn void cannot_run(const CompilerCommand *c) {
  fprintf(stderr, "ftc: error: cannot run `%s`: %s\n", c->given.at[0], strerror(errno));
  exit(EXIT_NOT_FOUND);
}

static int compile_and_improve(const Build *build, const bool *has_loops) {
  const CompilerCommand *c = &build->command;
  pid_t compiler = start_process(c->given);
  if (compiler < 0)
    return -1;
  const char **failures = allocate(c->source_count, sizeof *failures);
  for (int i = 0; i < c->source_count && !was_interrupted(); i++)
    if (has_loops[i] && !is_overwritten(c, i))
      failures[i] = run_worker(build, &c->sources[i]);
  int status = wait_for(compiler);
  if (status || was_interrupted())
    return status;
  status = install_objects(build, failures);
  for (int i = 0; i < c->source_count; i++)
    report_source(build, &c->sources[i], failures[i]);
  return status;
}

// Whether any source may have loops. The compiler does not know our pragma, so it is told not to
// warn.
static bool glance_at_sources(CompilerCommand *c, bool *has_loops) {
  bool has_any = false, has_pragma = false;
  for (int i = 0; i < c->source_count; i++) {
    const char *text = read_whole(c->sources[i].path, NULL);
    has_any |= has_loops[i] = text && source_may_have_loops(c, text);
    has_pragma |= text && has_own_pragma(text);
  }
  if (has_pragma)
    add_word(&c->given, "-Wno-unknown-pragmas");
  return has_any;
}

static void prepare_profile(const Build *build) {
  if (build->record && mkdir(build->record, ACCESSPERMS) && errno != EEXIST)
    fprintf(stderr, "ftc: warning: cannot make the folder `%s`: %m\n", build->record);
  if (build->use && access(build->use, R_OK))
    fprintf(stderr, "ftc: warning: cannot read the profile `%s`: %m\n", build->use);
}

int run_cc(char **arguments) {
  Build build = {.budget = DEFAULT_BUDGET};
  CompilerCommand *c = &build.command;
  *c = read_compiler_command(read_options(&build, arguments));
  bool *has_loops = allocate(c->source_count, sizeof *has_loops);
  bool has_any = glance_at_sources(c, has_loops);
  for (int i = 0; c->obstacle && i < c->source_count; i++)
    if (has_loops[i] && !*last_match(c->words, "-E -M -MM"))
      report_source(&build, &c->sources[i], c->obstacle);
  if (has_any && !c->obstacle) {
    prepare_profile(&build);
    hold_signals();
    build.folder = make_folder();
    int status = build.folder ? compile_and_improve(&build, has_loops) : -1;
    if (build.folder)
      remove_folder(build.folder);
    release_signals();
    if (status >= 0 && WIFSIGNALED(status))
      raise(WTERMSIG(status));
    if (status >= 0)
      return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_REFUSED;
  }
  execvp(c->given.at[0], (char *const *)c->given.at);
  cannot_run(c);
}
