// Programs as files: objects and C that need neither Finetile nor LLVM, and forms for reading.
#ifndef FT_EMIT_H
#define FT_EMIT_H

#include <ft/kernel.h>

// The object, the assembly, the LLVM IR and the C each define the kernel under its own name and
// signature. A call that fails prints its place and aborts, as `assert` does. The header says what
// to link them with.
typedef enum ft_format {
  FT_EMIT_OBJECT, // ELF, position-independent
  FT_EMIT_C,
  FT_EMIT_HEADER,
  FT_EMIT_LLVM,
  FT_EMIT_ASSEMBLY,
  FT_EMIT_IR,     // the scheduled program, in the kernel language
  FT_EMIT_SCRIPT, // the steps that scheduled it
  FT_EMIT_DOT,    // its dataflow graph, not simplified, for Graphviz
  FT_EMIT_SDFG,   // and for DaCe
  FT_EMIT_PTX     // the code that a GPU runs, on its own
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
//
// For x86-64, `cpu` may be a list such as "x86-64,x86-64-v3,znver4". An object then has a version
// for each, and the best that the CPU can run is chosen when the program is loaded.
FT_API ft_output *ft_emit(ft_program *program, ft_format format, const ft_options *options);

typedef struct ft_emit_item {
  ft_program *program;
  const ft_options *options; // may be null
} ft_emit_item;

// Several kernels of one context in one object, C file, header, or file of assembly or LLVM IR.
// Items whose functions have one name are versions of it for different CPUs. A kernel that is
// `static` stays private to the file, unless all of them are.
FT_API ft_output *ft_emit_all(const ft_emit_item *items, int count, ft_format format);
// Frees an output and its bytes.
FT_API void ft_output_free(ft_output *output);
// Writes what ft_emit gives to a file. It is renamed into place, so a failure leaves the old one.
FT_API ft_status ft_emit_file(ft_program *program, ft_format format, const ft_options *options,
                              const char *path);

#endif
