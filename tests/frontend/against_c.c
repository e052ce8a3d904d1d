#include "against_c.h"
#include "ast/walk.h"
#include "harness/paths.h"
#include "harness/trial.h"
#include "program/interpret.h"
#include "support/file.h"
#include "support/text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TRIALS = 8, MAX_STEPS = 40000 };

typedef void Caller(const ft_value *args, ft_value *result);

static const char *member_of(Type type) {
  return type == FT_POINTER ? "p" : type_is_float(type) ? "f" : "i";
}

static void add_caller(Text *text, Func *f) {
  text_printf(text, "\nvoid call_%s(const ft_value *args, ft_value *result) {\n  ", f->name);
  if (f->result)
    text_printf(text, "result->%s = ", member_of(f->result));
  text_printf(text, "%s(", f->name);
  for (int i = 0; i < f->params.count; i++)
    text_printf(text, "%sargs[%d].%s", i ? ", " : "", i, member_of(f->params.at[i].var->type));
  text_add(text, ");\n}\n");
}

static void *compile_and_load(Arena *a, const char *text) {
  const char *stem = format(a, "%s/tests/samples-%d", build_dir, getpid());
  const char *source = format(a, "%s.c", stem), *library = format(a, "%s.so", stem);
  file_write(arena_context(a), source, text, strlen(text));
  const char *command =
      format(a, "cc -w -O0 -ffp-contract=off -shared -fPIC -I'%s/include' '%s' -o '%s' -lm",
             source_dir, source, library);
  cr_assert_eq(system(command), 0, "%s", command);
  void *handle = dlopen(library, RTLD_NOW);
  cr_assert(handle, "%s", dlerror());
  unlink(source);
  unlink(library);
  return handle;
}

static bool interprets(ft_context *ctx, Func *f, Trial *trial, int64_t max_steps) {
  GUARD(ctx, false);
  trial->result = interpret(ctx, f, trial->args, &(InterpretOptions){.max_steps = max_steps});
  return true;
}

static const char *loops_of(Arena *a, Func *f) {
  Text text = {a};
  EACH (s, stmts_flatten(a, f->root->body))
    if (stmt_is_loop(s) && !s->tag->hidden)
      text_add(&text, s->kind == FT_STMT_FOR ? "F" : "W");
  return text_string(&text);
}

typedef struct {
  Sample sample;
  ft_program *program, *reparsed;
  ft_kernel *kernel;
  Caller *caller;
} Subject;

static void expect_same(Arena *a, Subject *s, const char *who, Trial *expected, Trial *actual) {
  const char *problem = actual ? trial_compare(a, expected, actual, FT_FP_STRICT)
                               : ft_error_message(arena_context(a));
  if (problem)
    cr_assert_fail("%s, at %s: %s\n%s\n%s", who, trial_describe(a, expected),
                   arena_string(a, problem), s->sample.text, ft_program_text(s->program));
}

// False if it would take too long.
static bool run_trial(ft_context *ctx, Subject *s, Random *random, int64_t largest) {
  SCRATCH(a, ctx);
  Trial *start = trial_new(a, s->program->func, random, NULL, largest);
  if (!start)
    return false;
  Trial *expected = trial_copy(a, start), *actual = trial_copy(a, start);
  bool ran = interprets(ctx, s->program->func, actual, MAX_STEPS);
  if (!ran && ft_error_status(ctx) == FT_LIMIT)
    return false;
  s->caller(expected->args, &expected->result);
  expect_same(a, s, "the interpreter", expected, ran ? actual : NULL);

  actual = trial_copy(a, start);
  ran = interprets(ctx, s->reparsed->func, actual, 0);
  expect_same(a, s, "printed and parsed", expected, ran ? actual : NULL);

  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(s->kernel, start->args, &outcome), FT_OK, "%s", s->sample.text);
  start->result = outcome.result;
  expect_same(a, s, "the JIT", expected, start);
  return true;
}

// The standard headers take longer to parse than the kernel, and the prelude has their names.
static ft_program *reparse(ft_program *program) {
  const char *text = ft_program_text(program);
  while (!strncmp(text, "#include", strlen("#include")))
    text = strchr(text, '\n') + 1;
  return ft_parse(ft_program_context(program), text, NULL);
}

static void check_subject(Arena *a, Subject s) {
  ft_context *ctx = arena_context(a);
  const char *text = ft_program_text(s.program), *loops = loops_of(a, s.program->func);
  cr_expect(!s.sample.shows || strstr(text, s.sample.shows), "no `%s` in\n%s", s.sample.shows,
            text);
  cr_expect(!s.sample.loops || !strcmp(loops, s.sample.loops), "the loops are %s in\n%s", loops,
            text);
  s.reparsed = reparse(s.program);
  cr_assert(s.reparsed, "%s\n%s", ft_error_message(ctx), text);
  s.kernel = ft_compile(s.program, &(ft_options){.fp = FT_FP_STRICT, .poison = true});
  cr_assert(s.kernel, "%s\n%s", ft_error_message(ctx), text);
  static const int64_t largest[] = {1, 9, 3, 17, 5, 37, 7, 2};
  Random random = {strlen(text)};
  int ran = 0;
  for (int i = 0; i < TRIALS; i++)
    ran += run_trial(ctx, &s, &random, largest[i]);
  cr_assert(ran, "it never ran:\n%s", text);
  ft_kernel_free(s.kernel);
  ft_program_free(s.reparsed);
  ft_program_free(s.program);
}

static void abandon(ft_context *ctx) {
  cr_assert_fail("%s", ft_error_message(ctx));
}

void check_against_c(ft_context *ctx, SampleList samples) {
  GUARD(ctx, abandon(ctx));
  SCRATCH(a, ctx);
  Text text = {a};
  text_add(&text,
           "#include <assert.h>\n#include <float.h>\n#include <limits.h>\n#include <math.h>\n"
           "#include <stdlib.h>\n#include <string.h>\n#include <ft/ft.h>\n");
  LIST(Subject) subjects = {0};
  EACH (sample, samples) {
    ft_program *program = ft_parse(ctx, sample.text, NULL);
    cr_assert(program, "%s\n%s", ft_error_message(ctx), sample.text);
    PUSH(a, subjects, (Subject){sample, program});
    text_add(&text, sample.text);
    add_caller(&text, program->func);
  }
  void *library = compile_and_load(a, text_string(&text));
  EACH (subject, subjects) {
    void *address = dlsym(library, format(a, "call_%s", ft_program_name(subject.program)));
    memcpy(&subject.caller, &address, sizeof address);
    check_subject(a, subject);
  }
  dlclose(library);
}
