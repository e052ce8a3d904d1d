// ftc verify: the scheduled kernel against its unscheduled loops.
#include "ftc.h"

#include <inttypes.h>

void warn_of_fallback(void) {
  clear_progress();
  fputs("ftc: warning: these arguments fail a test at the kernel's entry, so its unscheduled loops "
        "ran\n",
        stderr);
}

void note_wasteful_accesses(const ft_kernel *kernel) {
  const ft_gpu_access *access;
  for (int i = 0; (access = ft_kernel_gpu_access(kernel, i)); i++)
    if (access->is_wasteful)
      fprintf(stderr, "%s:%d: note: %s of `%s` %s %.1f times the %s that they need%s\n",
              access->place.file ? access->place.file : "ftc", access->place.line,
              access->is_write ? "stores" : "loads", access->array,
              access->is_shared ? "have bank conflicts, and take" : "are not coalesced, and take",
              (double)access->taken / (double)access->least,
              access->is_shared ? "passes" : "sectors",
              access->is_interleaved ? ", though other accesses use the rest of those" : "");
}

static _Noreturn void report_failure(const Invocation *in, const ft_program *program, ft_call *call,
                                     ft_status status) {
  if (has_option(in, "--json")) {
    json_t *report = call_json(program, call);
    json_object_update_new(report, json_pack("{sb ss so}", "verified", false, "status",
                                             ft_status_name(status), "error",
                                             json_text(ft_error_reason(ft_call_context(call)))));
    print_json(report);
  }
  give_up_with(ft_call_context(call));
}

ft_agreement verify_kernel(const Invocation *in, const ft_program *program, ft_call *call,
                           ft_kernel *kernel) {
  show_progress("verifying %s against its unscheduled loops", ft_program_name(program));
  ft_agreement agreement;
  ft_status status = ft_call_verify(call, kernel, &agreement);
  if (status)
    report_failure(in, program, call, status);
  clear_progress();
  note_wasteful_accesses(kernel);
  if (agreement.used_fallback)
    warn_of_fallback();
  if (agreement.unverified)
    fprintf(stderr,
            "ftc: warning: %" PRId64 " of the results differ and are NOT verified, since rounding "
            "alone changes them as much; --strict-fp decides them\n",
            agreement.unverified);
  if (!agreement.compared)
    fputs("ftc: warning: this call has no results, so only its subscripts were checked\n", stderr);
  if (2 * agreement.not_finite > agreement.compared)
    fputs("ftc: warning: most results are NaN or infinite, which shows little; give inputs with "
          "--arg\n",
          stderr);
  return agreement;
}

const char *agreement_text(ft_agreement agreement) {
  int64_t agreeing = agreement.compared - agreement.unverified;
  const char *values =
      formatted("%" PRId64 " value%s", agreeing, agreeing == 1 ? " agrees" : "s agree");
  if (agreement.unverified)
    return formatted("%s with the unscheduled loops, and %" PRId64 " could not be verified", values,
                     agreement.unverified);
  if (!agreement.different)
    return formatted("%s with the unscheduled loops, bit for bit", values);
  const char *sensitive = formatted(", and %" PRId64 " depend%s on rounding more than is usual",
                                    agreement.sensitive, agreement.sensitive == 1 ? "s" : "");
  return formatted("%s with the unscheduled loops; the worst error is %.2g of the tolerance%s",
                   values, agreement.worst, agreement.sensitive ? sensitive : "");
}

bool verified_nothing(ft_agreement agreement) {
  return agreement.unverified && agreement.unverified == agreement.compared;
}

json_t *agreement_json(const ft_program *program, const ft_call *call, ft_agreement agreement) {
  json_t *report = call_json(program, call);
  json_object_update_new(
      report,
      json_pack("{sb sI sI sI sI so sb}", "verified", !verified_nothing(agreement), "compared",
                (json_int_t)agreement.compared, "different", (json_int_t)agreement.different,
                "not_finite", (json_int_t)agreement.not_finite, "sensitive",
                (json_int_t)agreement.sensitive, "worst", json_number(agreement.worst),
                "used_fallback", agreement.used_fallback));
  json_object_set_new(report, "unverified", json_integer(agreement.unverified));
  return report;
}

static int verify(Invocation *in) {
  ft_program *program = load_program(in);
  for (int i = 0; ft_program_instruction(program, i); i++)
    verify_instruction(in, ft_program_instruction(program, i));
  ft_kernel *kernel = compile_kernel(in, program, compile_options(in));
  ft_call *call = complete_call(in, false);
  ft_agreement agreement = verify_kernel(in, program, call, kernel);
  if (has_option(in, "--json"))
    print_json(agreement_json(program, call, agreement));
  else if (!verified_nothing(agreement))
    printf("%s: %s: %s\n", agreement.unverified ? "partly verified" : "ok",
           call_text(program, call), agreement_text(agreement));
  if (verified_nothing(agreement))
    give_up("%s: no result could be verified; add --strict-fp, or try smaller sizes",
            call_text(program, call));
  return EXIT_DONE;
}

Command verify_command = {
    .name = "verify",
    .summary = "compare the scheduled kernel with the unscheduled one",
    .operands = {"FILE.c"},
    .description =
        "Runs the unscheduled loops with every subscript checked, then the scheduled\n"
        "kernel, and compares all that they write and return. Integers must be equal, and\n"
        "floats within rounding error; under --strict-fp, bit for bit. A difference, or an\n"
        "access outside a declared extent, gives status 1. Inputs that are not given are\n"
        "generated. Each instruction that the file declares is first tested against its\n"
        "meaning.",
    .options = {argument_options, source_options, schedule_options, json_option},
    .run = verify};
