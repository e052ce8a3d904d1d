// The builder: kernels that a program generates, statement by statement.
//
//     ft_builder *b = ft_builder_new(ctx, "twice");
//     const ft_expr *n = ft_build_scalar(b, "n", FT_I64);
//     const ft_var *y = ft_build_array(b, "y", FT_F32, FT_EXPRS(n), 0);
//     ft_build_label(b, "Li");
//     FT_FOR(b, i, ft_build_int(b, 0), n)
//       ft_build_reduce(b, FT_OP_MUL, y, FT_EXPRS(i), ft_build_int(b, 2));
//     ft_program *program = ft_builder_finish(b);
//
// The first failure sticks: later calls do nothing, and ft_builder_finish reports it. Variables and
// expressions belong to their builder. An expression is evaluated where a statement uses it.
#ifndef FT_BUILDER_H
#define FT_BUILDER_H

#include <ft/program.h>

typedef struct ft_builder ft_builder;
typedef struct ft_var ft_var;
typedef struct ft_expr ft_expr;

// Begins a kernel with that name, no parameters and no result.
FT_API ft_builder *ft_builder_new(ft_context *ctx, const char *name);
// Gives the program, or null, and frees the builder either way.
FT_API ft_program *ft_builder_finish(ft_builder *b);
// Frees a builder that will not be finished.
FT_API void ft_builder_free(ft_builder *b);
// Returns the context that the builder belongs to.
FT_API ft_context *ft_builder_context(const ft_builder *b);
// Returns the status of the first failure, or FT_OK if there was none.
FT_API ft_status ft_builder_status(const ft_builder *b);
// Fails the builder with a reason of the caller's, as a library of operators does for a bad shape.
FT_API void ft_builder_fail(ft_builder *b, const char *reason);

// The qualifiers of an array parameter.
enum { FT_ARRAY_CONST = 1, FT_ARRAY_RESTRICT = 2 };

// Adds a scalar parameter. Parameters are added in the order of the C signature.
FT_API const ft_expr *ft_build_scalar(ft_builder *b, const char *name, ft_type type);
// Adds an array parameter, with the FT_ARRAY flags. Its first extent may be null, if it is unknown.
FT_API const ft_var *ft_build_array(ft_builder *b, const char *name, ft_type type,
                                    const ft_expr *const *extents, int rank, unsigned flags);
// Makes the kernel return a value of that type.
FT_API void ft_build_result_type(ft_builder *b, ft_type type);

// Declares a local, which is in scope until the enclosing statement ends. A scalar has rank 0.
FT_API const ft_var *ft_build_local(ft_builder *b, const char *name, ft_type type,
                                    const ft_expr *const *extents, int rank);
// Declares a constant array, which is copied from `data`.
FT_API const ft_var *ft_build_table(ft_builder *b, const char *name, ft_type type,
                                    const int64_t *extents, int rank, const void *data);
// var[index...] with fewer subscripts than its rank: the same memory, under the other dimensions.
FT_API const ft_var *ft_build_slice(ft_builder *b, const ft_var *var, const ft_expr *const *index,
                                    int count);
// A dimension's extent, counting from 0.
FT_API const ft_expr *ft_build_extent(ft_builder *b, const ft_var *var, int dimension);
// Whether both are one array, or slices of one. Two parameters may still overlap in a call.
FT_API bool ft_build_same_memory(ft_builder *b, const ft_var *x, const ft_var *y);
// Returns the variable's name.
FT_API const char *ft_var_name(const ft_var *var);
// Returns the type of its elements.
FT_API ft_type ft_var_type(const ft_var *var);
// Returns the number of its dimensions.
FT_API int ft_var_rank(const ft_var *var);

// Makes an integer constant, which is an int if it fits, as in C.
FT_API const ft_expr *ft_build_int(ft_builder *b, int64_t value);
// Makes a constant of any type.
FT_API const ft_expr *ft_build_constant(ft_builder *b, ft_type type, ft_value value);
// Makes a floating-point constant of that type.
FT_API const ft_expr *ft_build_float(ft_builder *b, ft_type type, double value);
// var[index...], with a subscript for each dimension.
FT_API const ft_expr *ft_build_load(ft_builder *b, const ft_var *var, const ft_expr *const *index,
                                    int count);
// Applies an operator, which is a row of <ft/operators.def>. Operands are converted as C would:
// they are promoted, and then brought to a common type.
FT_API const ft_expr *ft_build_op(ft_builder *b, ft_op op, const ft_expr *const *args, int count);
// Applies an operator to one operand.
FT_API const ft_expr *ft_build_unary(ft_builder *b, ft_op op, const ft_expr *x);
// Applies an operator to two operands.
FT_API const ft_expr *ft_build_binary(ft_builder *b, ft_op op, const ft_expr *x, const ft_expr *y);
// Converts a value as a cast in C does.
FT_API const ft_expr *ft_build_cast(ft_builder *b, ft_type type, const ft_expr *x);
// Whether an array parameter was given a null pointer.
FT_API const ft_expr *ft_build_is_null(ft_builder *b, const ft_var *array);
// A call of an outside function whose parameters have the types of the arguments. If it was not
// registered as pure, it is made here and now, and the expression reads its result.
FT_API const ft_expr *ft_build_outside_call(ft_builder *b, const char *name, ft_type result,
                                            const ft_expr *const *args, int count);
// Returns the type of the expression's value.
FT_API ft_type ft_expr_type(const ft_expr *e);
// Whether it is an integer constant; then stores it, if `value` is not null.
FT_API bool ft_expr_is_int(const ft_expr *e, int64_t *value);
// Whether two expressions are the same, once sums are collected.
FT_API bool ft_build_same(ft_builder *b, const ft_expr *x, const ft_expr *y);
// Whether the open loops and branches, the assertions so far, and `given` imply the condition.
// `given` may be null. Nothing is known of values in memory.
FT_API bool ft_build_proves(ft_builder *b, const ft_expr *given, const ft_expr *cond);
// An expression that has the same value here, and is simpler if what is known here allows.
FT_API const ft_expr *ft_build_simplify(ft_builder *b, const ft_expr *e);
// The expression as C. The builder owns the string.
FT_API const char *ft_build_text(ft_builder *b, const ft_expr *e);

// Labels the next statement or call. Labels may repeat, and a statement may have several.
FT_API void ft_build_label(ft_builder *b, const char *label);
// Messages about the statements that follow give this place.
FT_API void ft_build_place(ft_builder *b, const char *file, int line);

// var[index...] = value
FT_API void ft_build_store(ft_builder *b, const ft_var *var, const ft_expr *const *index, int count,
                           const ft_expr *value);
// var[index...] = op(var[index...], value)
FT_API void ft_build_reduce(ft_builder *b, ft_op op, const ft_var *var, const ft_expr *const *index,
                            int count, const ft_expr *value);
// Adds an ft_assert: a call in which the condition is false fails.
FT_API void ft_build_assert(ft_builder *b, const ft_expr *cond);
// Adds an assertion that gives this reason when it fails.
FT_API void ft_build_assert_with(ft_builder *b, const ft_expr *cond, const char *reason);
// Adds an assertion that may fail sooner than where it stands: where it can be, the check is made
// once before the loops around it, or not at all if it is proved. It suits a test of a subscript.
FT_API void ft_build_check(ft_builder *b, const ft_expr *cond, const char *reason);
// Adds an ft_assume: the condition is trusted, and is a fact for the rest of its block.
FT_API void ft_build_assume(ft_builder *b, const ft_expr *cond);
// Promises that the innermost open ft_build_for carries no dependence through `var`.
FT_API void ft_build_no_deps(ft_builder *b, const ft_var *var);
// Leaves the innermost open loop.
FT_API void ft_build_break(ft_builder *b);
// Goes on to the next iteration of the innermost open loop.
FT_API void ft_build_continue(ft_builder *b);
// Leaves the innermost open call, or else the kernel, with `value` if it has a result type.
FT_API void ft_build_return(ft_builder *b, const ft_expr *value);

// Each of these opens a statement, and ft_build_end closes the innermost. A counted loop gives its
// iterator; it runs while that is below `end`, or above it if `step` is negative.
FT_API const ft_expr *ft_build_for(ft_builder *b, const char *iterator, const ft_expr *begin,
                                   const ft_expr *end, int64_t step);
FT_API bool ft_build_while(ft_builder *b, const ft_expr *cond);
FT_API bool ft_build_do_while(ft_builder *b, const ft_expr *cond); // tested after each trip
FT_API bool ft_build_if(ft_builder *b, const ft_expr *cond);
FT_API bool ft_build_else(ft_builder *b); // of the `if` that has just been closed
FT_API bool ft_build_block(ft_builder *b);
// What is built inside counts as an inlined call of `callee`, for selectors such as `L<~call`.
// Unless it has a return, locals made in it stay in scope after it, to hand back a result.
FT_API bool ft_build_call(ft_builder *b, const char *callee);
// Closes the innermost open statement.
FT_API void ft_build_end(ft_builder *b);

// Each takes a C statement as its body, which must not be left by break, goto or return.
#define FT_FOR(b, i, begin, end) FT_FOR_STEP (b, i, begin, end, 1)
#define FT_FOR_STEP(b, i, begin, end, step)                                                        \
  for (const ft_expr *i = ft_build_for(b, #i, begin, end, step); i; ft_build_end(b), i = NULL)
#define FT_WHILE(b, cond) FT_SCOPE_(b, ft_build_while(b, cond), __LINE__)
#define FT_IF(b, cond) FT_SCOPE_(b, ft_build_if(b, cond), __LINE__)
#define FT_ELSE(b) FT_SCOPE_(b, ft_build_else(b), __LINE__)
#define FT_BLOCK(b) FT_SCOPE_(b, ft_build_block(b), __LINE__)
#define FT_CALL(b, callee) FT_SCOPE_(b, ft_build_call(b, callee), __LINE__)

// Stands for a list of expressions and its count, in C. The empty list is `NULL, 0`.
#define FT_EXPRS(...)                                                                              \
  (const ft_expr *const[]){__VA_ARGS__},                                                           \
      (int)(sizeof((const ft_expr *const[]){__VA_ARGS__}) / sizeof(const ft_expr *))

#define FT_SCOPE_(b, open, line) FT_SCOPE_AT_(b, open, line)
#define FT_SCOPE_AT_(b, open, line)                                                                \
  for (bool ft_open_##line = open; ft_open_##line; ft_build_end(b), ft_open_##line = false)

#endif
