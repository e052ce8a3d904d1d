// Programs as files: objects and C that need neither Finetile nor LLVM, and forms for reading.
#ifndef FT_EMIT_H
#define FT_EMIT_H

#include <ft/kernel.h>

// The object, the assembly, the LLVM IR and the C each define the kernel under its own name and
// signature, and trap where a call fails. The header says what to link them with.
typedef enum ft_format {
  FT_EMIT_OBJECT, // ELF, position-independent
  FT_EMIT_C,
  FT_EMIT_HEADER,
  FT_EMIT_LLVM,
  FT_EMIT_ASSEMBLY,
  FT_EMIT_IR,     // the scheduled program, in the kernel language
  FT_EMIT_SCRIPT, // the steps that scheduled it
  FT_EMIT_DOT,    // its dataflow graph, not simplified, for Graphviz
  FT_EMIT_SDFG    // and for DaCe
} ft_format;

// The word that `ftc compile --emit` takes, such as "obj", or null past the last format.
FT_API const char *ft_format_name(ft_format format);

// Only the library makes these.
typedef struct ft_output {
  const char *data; // followed by a NUL
  size_t size;
} ft_output;

// Schedules the program as ft_compile does, for the options' `triple` and `cpu`. The same input
// gives the same bytes. `options` may be null.
FT_API ft_output *ft_emit(ft_program *program, ft_format format, const ft_options *options);
FT_API void ft_output_free(ft_output *output);
// The file is renamed into place, so a failure leaves the old one.
FT_API ft_status ft_emit_file(ft_program *program, ft_format format, const ft_options *options,
                              const char *path);

#endif
