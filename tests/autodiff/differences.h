// Checks derivatives by running them, on random doubles.
//
// For a random direction v and random weights w, three ways to get w.Jv must agree: central
// differences of the kernel, forward mode, and reverse mode with each tape mode. The programs run
// in the interpreter, which also fails at a subscript out of bounds or a read of an unset local.
#pragma once

#include "harness/check.h"

typedef struct {
  const char *source;
  const char *sizes; // such as "n=5 m=3; n=0 m=1"
  ft_grad_options options;
  double low, high; // of the data; -1 and 1 by default
  bool dominant;    // square matrices get a large diagonal
  bool has_kinks;   // so only the modes are compared, with one another
  bool compiled;    // the default mode is also scheduled automatically, compiled and run
} Problem;

// CHECK_GRADIENT(source, "n=5", .options.inputs = NAMES("x"))
#define CHECK_GRADIENT(...) check_gradient(NULL, (Problem){__VA_ARGS__})
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

// The context may be null.
void check_gradient(ft_context *ctx, Problem problem);
// These end the test if they fail.
ft_program *parsed(ft_context *ctx, const char *source);
ft_gradient *gradient_of(ft_context *ctx, const char *source, const ft_grad_options *options);
void run(ft_program *program, const ft_value *args);
