// Automatic differentiation, from program to program. What comes out is scheduled, compiled and
// called like any other program. docs/gradients.md has examples.
//
// The derivative of a parameter `x` is a parameter `d_x` with its type and shape; that of a scalar
// is an array of one. No derivative, tape or array that the kernel writes may overlap another
// argument.
#ifndef FT_GRAD_H
#define FT_GRAD_H

#include <ft/program.h>

// Which locals the forward program saves for the backward one, which recomputes the others.
typedef enum ft_tape_mode {
  FT_TAPE_NO_REUSE_ONLY, // those that are declared outside all loops, where not overwritten
  FT_TAPE_ALL,           // all whose tapes have a size that follows from the scalar parameters
  FT_TAPE_NOTHING        // only what cannot be recomputed, such as an argument that is overwritten
} ft_tape_mode;

// A derivative that the user wrote. Give either `function` or `first`.
typedef struct ft_grad_rule {
  // An outside function. `code` has the same parameters, and returns the partial derivative with
  // respect to the one at `argument`, counting from 0.
  const char *function;
  int argument;
  // Selectors of the first and the last of a run of statements; `last` may be null for one. `code`
  // takes their place in the backward program, with its parameters bound by name: `v` is a
  // variable as the run leaves it, `v_before` as the run finds it, and `d_v` its gradient.
  const char *first, *last;
  ft_program *code;
  void *reserved[4];
} ft_grad_rule;

// Lists of names end with a null.
typedef struct ft_grad_options {
  // Parameters to differentiate with respect to. By default, every floating-point one whose value
  // at entry the kernel may read.
  const char *const *inputs;
  // Parameters to differentiate, and "return" for the result. By default, every floating-point one
  // that the kernel writes, and the result. An input that is written is always an output too.
  const char *const *outputs;
  ft_tape_mode tape;
  // Variables that override the mode, by name or by a selector of their declarations.
  const char *const *always_tape, *const *never_tape;
  const ft_grad_rule *rules;
  int rule_count;
  void *reserved[4];
} ft_grad_options;

// Reverse mode: a pair of programs, NAME_forward and NAME_backward, with these parameters.
//
//     forward     the kernel's own, then the tapes
//     backward    the kernel's own, then the tapes, then the gradients
//
// Forward does what the kernel does, and fills the tapes: arrays whose extents follow from the
// scalar parameters. Backward takes the same arguments as forward left them, and changes none of
// them; an array that it does not read (see ft_program_param_is_read) may be null, unless the
// kernel tests for that. It adds to the gradient of each input that the kernel only reads. It reads
// the gradient of each output, and may use it as scratch (see ft_program_param_is_written); if that
// array is also an input, its gradient ends as that of its contents at entry. The result's gradient
// is a scalar, `d_return`.
typedef struct ft_gradient ft_gradient;

// Differentiates a program in reverse mode. What cannot be differentiated is refused, with its
// place. `options` may be null.
FT_API ft_gradient *ft_grad(ft_program *program, const ft_grad_options *options);
// Frees the gradient and both of its programs.
FT_API void ft_gradient_free(ft_gradient *gradient);
// Returns the forward program, which the gradient owns.
FT_API ft_program *ft_gradient_forward(const ft_gradient *gradient);
// Returns the backward program, which the gradient owns.
FT_API ft_program *ft_gradient_backward(const ft_gradient *gradient);
// Returns how many tapes follow the kernel's own parameters.
FT_API int ft_gradient_tape_count(const ft_gradient *gradient);
// The position in backward of the gradient of the kernel's parameter with that name, or of
// "return"; -1 if it is neither an input nor an output.
FT_API int ft_gradient_param(const ft_gradient *gradient, const char *name);
// Tells whether the kernel was differentiated with respect to that parameter.
FT_API bool ft_gradient_is_input(const ft_gradient *gradient, const char *name);
// Tells whether it is differentiated. An array that is updated in place is an input and an output.
FT_API bool ft_gradient_is_output(const ft_gradient *gradient, const char *name);

// Forward mode: NAME_tangent does what the kernel does, and carries a direction along. After the
// kernel's parameters come the tangents of the inputs and outputs, in the same order, and then
// `d_return`, an array of one. Each goes in as the tangent of its array at entry, so as zeros for
// an output that is not an input, and comes out as that of the array at the end.
FT_API ft_program *ft_tangent(ft_program *program, const ft_grad_options *options);

// NAME_jacobian has the kernel's parameters, which it leaves unchanged, and then `jacobian`, with
// the dimensions of the output followed by those of the input. It ignores `inputs` and `outputs`.
FT_API ft_program *ft_jacobian(ft_program *program, const char *output, const char *input,
                               const ft_grad_options *options);

#endif
