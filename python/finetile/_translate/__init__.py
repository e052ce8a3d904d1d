"""From a Python function to a program, through the builder.

The function's syntax tree is interpreted. What is known at once, such as a global or a constant
extent, is a plain Python object; what is known only in a call is a `Scalar` or a `Tensor`, and
working with those builds the program. A pass that learns something that it needed earlier, such as
the type of a variable that a loop changes, notes it in `Lessons` and starts again.

Each module imports only from those before it: source, liveness, writer, scalars, arithmetic,
tensors, reductions, functions, expressions, statements, entry.
"""
