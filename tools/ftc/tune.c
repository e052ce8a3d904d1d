// ftc tune: searches for a faster schedule, and writes it as a script.
#include "ftc.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t was_interrupted;

static void note_interruption(int signal) {
  (void)signal;
  was_interrupted = 1;
}

static bool should_stop(void *user) {
  (void)user;
  return was_interrupted;
}

// Either signal ends the search. A short timing of the winner follows.
static void catch_interruptions(void) {
  struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
}

static double speedup(const ft_tune_report *r) {
  return r->best_seconds > 0 ? r->start_seconds / r->best_seconds : 1;
}

static void show_search(void *budget, const ft_tune_report *r) {
  if (!r->rank)
    show_progress("%.0f of %g s: %d trial%s, best %s (%.2fx)", r->elapsed, *(double *)budget,
                  r->trials, r->trials == 1 ? "" : "s", seconds_text(r->best_seconds), speedup(r));
}

// By the variables that Open MPI's and MPICH's launchers set.
static bool is_under_mpirun(void) {
  const char *size = getenv("OMPI_COMM_WORLD_SIZE");
  size = size ? size : getenv("PMI_SIZE");
  return size && strtol(size, NULL, 10) > 1;
}

// Whatever would keep a result from being written is found before the search, not after it.
static void check_output(const Invocation *in, const char *path) {
  if (!path || !strcmp(path, "-"))
    return;
  protect_sources(in, path);
  const char *slash = strrchr(path, '/');
  const char *folder = slash ? formatted("%.*s", (int)(slash - path + 1), path) : ".";
  if (access(path, W_OK) && access(folder, W_OK))
    give_up("cannot write `%s`: its folder is missing or read-only", path);
  if (!access(formatted("%s/", path), F_OK))
    give_up("cannot write `%s`: it is a folder", path);
}

static const char *record_path(const Invocation *in, const char *output) {
  const char *record = option_text(in, "--record"), *plot = option_text(in, "--plot");
  if (record && has_option(in, "--no-record"))
    bad_usage(in, "give --record or --no-record, not both");
  if (!record && !has_option(in, "--no-record") && strcmp(output, "-") != 0 &&
      strncmp(output, "/dev/", 5) != 0)
    record = formatted("%s.jsonl", output);
  if (is_same_output(record, output) || is_same_output(plot, output) ||
      is_same_output(plot, record))
    bad_usage(in, "the script, the record and the plot need a file each");
  return record;
}

static void print_report(FILE *out, const Invocation *in, const ft_tune_report *r) {
  fprintf(out, "%s: %d trial%s in %.1f s", call_text(in->program, in->call), r->trials,
          r->trials == 1 ? "" : "s", r->elapsed);
  if (r->resumed)
    fprintf(out, ", %d resumed from the record", r->resumed);
  for (ft_trial_result result = FT_TRIAL_REFUSED; ft_trial_result_name(result); result++)
    if (r->results[result])
      fprintf(out, ", %d %s", r->results[result], ft_trial_result_name(result));
  fprintf(out, "%s\n",
          r->was_stopped     ? "; interrupted"
          : r->was_exhausted ? "; no more to try"
                             : "");
  if (r->checked_against_start)
    fputs("The unscheduled loops were too slow for the budget, so outputs were checked\n"
          "against the starting point's.\n",
          out);
  if (!r->start_seconds)
    fputs("There was no time to run the starting point, which is the result.\n", out);
  else if (r->best_seconds < r->start_seconds)
    fprintf(out, "start %s, tuned %s: %.2fx\n", seconds_text(r->start_seconds),
            seconds_text(r->best_seconds), speedup(r));
  else
    fprintf(out, "start %s, and nothing beat it\n", seconds_text(r->start_seconds));
}

static json_t *report_json(const Invocation *in, const ft_tuning *tuning) {
  const ft_tune_report *r = ft_tuning_report(tuning);
  json_t *report = call_json(in->program, in->call), *results = json_object();
  for (ft_trial_result result = 0; ft_trial_result_name(result); result++)
    json_object_set_new(results, ft_trial_result_name(result), json_integer(r->results[result]));
  json_object_update_new(
      report, json_pack("{si si so sf sf sf sf sb sb sb so}", "trials", r->trials, "resumed",
                        r->resumed, "results", results, "elapsed_seconds", r->elapsed,
                        "start_seconds", r->start_seconds, "best_seconds", r->best_seconds,
                        "speedup", speedup(r), "interrupted", r->was_stopped, "exhausted",
                        r->was_exhausted, "checked_against_start", r->checked_against_start,
                        "script", json_text(ft_tuning_script(tuning))));
  return report;
}

// Rank 0 writes the files named. The first rank with each other CPU adds its number to the names.
static void save_results(const Invocation *in, ft_tuning *tuning, const char *output) {
  const ft_tune_report *r = ft_tuning_report(tuning);
  const char *plot = option_text(in, "--plot");
  const char *suffix = r->rank ? formatted(".%d", r->rank) : "";
  bool is_piped = !strcmp(output, "-");
  clear_progress();
  if (!r->is_leader || (r->rank && is_piped))
    return;
  if (!is_piped || !has_option(in, "--json"))
    save_text(in, formatted("%s%s", output, suffix), ft_tuning_script(tuning));
  if (plot)
    save_text(in, formatted("%s%s", plot, suffix), ft_tuning_plot(tuning));
  if (!has_option(in, "--json"))
    print_report(is_piped ? stderr : stdout, in, r);
  else if (!r->rank)
    print_json(report_json(in, tuning));
}

static int tune(Invocation *in) {
  const char *output = option_text(in, "--output");
  double budget = option_number(in, "--budget", 60);
  int64_t trials = option_integer(in, "--trials", 0);
  if (!output)
    bad_usage(in, "give -o OUT.sched, or -o - for standard output");
  if (!budget)
    bad_usage(in, "--budget must be more than 0 seconds");
  ft_tune_options options = {.budget = budget,
                             .record = record_path(in, output),
                             .max_trials = trials < INT32_MAX ? (int)trials : 0,
                             .seed = (uint64_t)option_integer(in, "--seed", 0),
                             .at_random = has_option(in, "--random"),
                             .use_mpi = is_under_mpirun(),
                             .progress = show_search,
                             .should_stop = should_stop,
                             .user = &budget};
  ft_program *program = load_program(in);
  options.libraries = in->libraries;
  options.compile = compile_options(in);
  options.compile.schedule = NULL; // --auto is implied
  check_output(in, output);
  check_output(in, options.record);
  check_output(in, option_text(in, "--plot"));
  ft_call *call = complete_call(in, false);
  catch_interruptions();
  show_progress("timing the starting point");
  ft_tuning *tuning = ft_tune(program, call, &options);
  if (!tuning)
    give_up_with(in->ctx);
  save_results(in, tuning, output);
  return EXIT_DONE;
}

Command tune_command = {
    .name = "tune",
    .summary = "search, by timing, for a faster schedule than the automatic one",
    .operands = {"FILE.c"},
    .description =
        "Starts from the automatic schedule, after the script if there is one, and checks\n"
        "and times variations of it at the sizes of --arg. The result is never slower\n"
        "than the start. Trials go to a record, from which the same command resumes.\n"
        "Ctrl-C writes the best so far. Under mpirun, the ranks share the search.",
    .options = {OPTIONS({"--output", 'o', "OUT.sched", "where the winner's script goes"},
                        {"--budget", 0, "SECONDS", "of wall-clock time; 60 by default"},
                        {"--trials", 0, "N", "stop after so many new trials"},
                        {"--record", 0, "FILE", "the record; OUT.sched.jsonl by default"},
                        {"--no-record", 0, NULL, "keep no record"},
                        {"--plot", 0, "FILE.svg", "plot the best time against trials"},
                        {"--random", 0, NULL, "search at random, with no model"}),
                argument_options, source_options, schedule_options, json_option},
    .run = tune};
