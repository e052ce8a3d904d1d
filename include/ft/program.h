// Programs: kernels as immutable trees, made from C text or by the builder.
#ifndef FT_PROGRAM_H
#define FT_PROGRAM_H

#include <ft/types.h>

typedef struct ft_program ft_program;

// Frees the program. What was made from it stays valid.
FT_API void ft_program_free(ft_program *program);
// Returns the context that the program belongs to.
FT_API ft_context *ft_program_context(const ft_program *program);
// Returns the name of the kernel's function.
FT_API const char *ft_program_name(const ft_program *program);
// The program as a C file in the kernel language. The program owns the string.
FT_API const char *ft_program_text(ft_program *program);

// Returns how many parameters the C function has. They are counted from 0.
FT_API int ft_program_param_count(const ft_program *program);
// Returns a parameter's name.
FT_API const char *ft_program_param_name(const ft_program *program, int param);
// A scalar's type or an array's element type; FT_VOID for a pointer to a struct.
FT_API ft_type ft_program_param_type(const ft_program *program, int param);
// 0 for a scalar; for a pointer or an array, the number of dimensions that it was declared with.
FT_API int ft_program_param_rank(const ft_program *program, int param);
// Whether it is an array that holds one number and has no dimensions, as the builder and gradients
// make. C declares it as an array of one element, so its rank is given as 1.
FT_API bool ft_program_param_is_single(const ft_program *program, int param);
// A declared extent as a formula for other languages to evaluate: an integer, a parameter's name,
// or a call of an operator of <ft/operators.def>, as in "max(sub(n, 2), 0)". Conversions are left
// out. Null if there is none, or if it is not a formula of integer parameters. The program owns it.
FT_API const char *ft_program_param_extent(ft_program *program, int param, int dimension);
// Tells whether any statement may read the parameter.
FT_API bool ft_program_param_is_read(const ft_program *program, int param);
// Tells whether any statement may write through it.
FT_API bool ft_program_param_is_written(const ft_program *program, int param);
// Returns the type of the result, which is FT_VOID if there is none.
FT_API ft_type ft_program_result_type(const ft_program *program);

// A copy in which a scalar parameter has a fixed value. The signature stays, and a call that passes
// another value fails as a false ft_assert does.
FT_API ft_program *ft_program_bind(ft_program *program, const char *param, ft_value value);

// Runs the program, unscheduled, in the reference interpreter, which checks bounds, unset locals
// and undefined arithmetic. `args` has a value for each parameter; `result` may be null.
FT_API ft_status ft_interpret(ft_program *program, const ft_value *args, ft_value *result);

// Gives the address of an outside function that kernels name. The result of a pure function depends
// on its arguments alone and it changes nothing, so steps may reorder its calls. Register before
// parsing. A name that is not registered is looked up in the process, as impure.
FT_API ft_status ft_register_function(ft_context *ctx, const char *name, void (*address)(void),
                                      bool pure);
// Does the same for a global variable.
FT_API ft_status ft_register_global(ft_context *ctx, const char *name, const void *address);

#endif
