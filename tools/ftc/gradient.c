// --grad: every command can work on a derivative of the kernel in its place.
#include "ftc.h"

#include <string.h>

static ft_tape_mode tape_mode(const Invocation *in, const char *word) {
  static const char *const words[] = {
      [FT_TAPE_NO_REUSE_ONLY] = "no-reuse", [FT_TAPE_ALL] = "all", [FT_TAPE_NOTHING] = "nothing"};
  for (size_t mode = 0; mode < sizeof words / sizeof *words; mode++)
    if (!strcmp(word, words[mode]))
      return (ft_tape_mode)mode;
  bad_usage(in, "--tape takes all, nothing, no-reuse, VAR=always or VAR=never, not `%s`", word);
}

static ft_grad_options grad_options(const Invocation *in) {
  const char **always = allocate(in->given_count + 1, sizeof *always),
             **never = allocate(in->given_count + 1, sizeof *never);
  ft_grad_options options = {.inputs = has_option(in, "--wrt") ? option_texts(in, "--wrt") : NULL,
                             .outputs = has_option(in, "--of") ? option_texts(in, "--of") : NULL,
                             .always_tape = always,
                             .never_tape = never};
  for (const char **text = option_texts(in, "--tape"); *text; text++) {
    const char *equals = strrchr(*text, '=');
    if (equals && !strcmp(equals, "=always"))
      *always++ = formatted("%.*s", (int)(equals - *text), *text);
    else if (equals && !strcmp(equals, "=never"))
      *never++ = formatted("%.*s", (int)(equals - *text), *text);
    else
      options.tape = tape_mode(in, *text);
  }
  return options;
}

ft_program *differentiate(const Invocation *in, ft_program *program) {
  const char *part = option_text(in, "--grad");
  if (!part) {
    if (has_option(in, "--wrt") || has_option(in, "--of") || has_option(in, "--tape"))
      bad_usage(in, "--wrt, --of and --tape need --grad");
    return program;
  }
  ft_grad_options options = grad_options(in);
  if (!strcmp(part, "forward"))
    program = ft_gradient_forward(ft_grad(program, &options));
  else if (!strcmp(part, "backward"))
    program = ft_gradient_backward(ft_grad(program, &options));
  else if (!strcmp(part, "tangent"))
    program = ft_tangent(program, &options);
  else
    bad_usage(in, "--grad takes forward, backward or tangent, not `%s`", part);
  if (!program)
    give_up_with(in->ctx);
  return program;
}
