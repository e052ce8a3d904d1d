// Contexts and errors.
//
// Every object belongs to a context and is freed with it, if not sooner. One thread uses a context
// at a time; contexts are independent. A function that fails returns null, false or a status other
// than FT_OK, and leaves the reason in the context. Given the null result of an earlier failure,
// a function fails too and keeps that reason, so a chain of calls needs one check at its end.
//
// Throughout the API: a function that frees takes null too. Strings and arrays that are passed in
// need not outlast the call, unless the function says that it borrows them. In a struct of options
// zero is the default for every field, and `reserved` is room for later ones; leave it zero.
#ifndef FT_CONTEXT_H
#define FT_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FT_API extern "C" __attribute__((visibility("default")))
#else
#define FT_API __attribute__((visibility("default")))
#endif

#define FT_VERSION "0.1.0"

// The version of the library that is loaded.
FT_API const char *ft_version(void);

typedef enum ft_status {
  FT_OK,
  FT_INVALID,     // a bad argument or malformed input
  FT_UNSUPPORTED, // well formed, but outside what Finetile or this machine can do
  FT_ILLEGAL,     // a step would change what the kernel computes
  FT_UNPROVED,    // a step could be shown neither legal nor illegal
  FT_LIMIT,       // past a documented limit of size or nesting
  FT_NO_MEMORY,
  FT_IO,        // a file or a process failed
  FT_ASSERTION, // an ft_assert was false in a call
  FT_OUT_OF_BOUNDS,
  FT_UNDEFINED, // the interpreter met behaviour that C leaves undefined
  FT_MISMATCH,  // two results that should agree do not
  FT_INTERNAL,  // a fault in Finetile
  FT_GPU_FAILED // a GPU or its driver reported an error
} ft_status;

// A word or two for the status: "illegal", "out of memory".
FT_API const char *ft_status_name(ft_status status);

// A position in some text. Fields that are not known are zero.
typedef struct ft_place {
  const char *file;
  int line;
  int column;       // in bytes, from 1
  const char *text; // the line itself, up to a line break or NUL
} ft_place;

// Allocates `size` bytes aligned as by malloc, or returns null; frees such a block.
typedef struct ft_allocator {
  void *(*allocate)(void *user, size_t size);
  void (*release)(void *user, void *block);
  void *user;
} ft_allocator;

typedef struct ft_context ft_context;

// Makes a context, or returns null if there is no memory.
FT_API ft_context *ft_context_new(void);
// Makes a context whose memory comes from `allocator`. That of LLVM and isl does not.
FT_API ft_context *ft_context_new_with(const ft_allocator *allocator);
// Frees the context and all that belongs to it, kernels and their code included.
FT_API void ft_context_free(ft_context *ctx);

// Returns the status of the latest failure. It stays until the next one or ft_error_clear, and so
// do the strings.
FT_API ft_status ft_error_status(const ft_context *ctx);
// Returns "file:line:column: error: reason", then the line and a caret, as far as the place is
// known.
FT_API const char *ft_error_message(const ft_context *ctx);
// Returns the reason alone.
FT_API const char *ft_error_reason(const ft_context *ctx);
// Returns the place alone.
FT_API ft_place ft_error_place(const ft_context *ctx);
// Forgets the failure, so that the status is FT_OK again.
FT_API void ft_error_clear(ft_context *ctx);

// Receives text that the library was asked to print, and warnings.
typedef void ft_print_fn(void *user, const char *text);
// Where verbose output goes. The default is standard error.
FT_API void ft_context_on_verbose(ft_context *ctx, ft_print_fn *print, void *user);
// Where warnings go. By default they are dropped.
FT_API void ft_context_on_warning(ft_context *ctx, ft_print_fn *print, void *user);

// Writes as the library does: beside `path` and then into place, so a failure leaves the old file.
FT_API ft_status ft_write_file(ft_context *ctx, const char *path, const void *bytes, size_t size);

#endif
