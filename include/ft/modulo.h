// Modulo scheduling: a cycle for each operation of a loop's body, such that a new iteration can
// start every II cycles. Schedules are read and written as the Wave compiler's schedule files.
#ifndef FT_MODULO_H
#define FT_MODULO_H

#include <ft/machine.h>

// A graph of operations on a machine, and their schedule.
typedef struct ft_modulo ft_modulo;

// Makes an empty graph.
FT_API ft_modulo *ft_modulo_new(ft_machine *machine);
// Reads a schedule file, whose cycles are not judged until ft_modulo_check. A null machine stands
// for the one that the file names, or else "wave".
FT_API ft_modulo *ft_modulo_read(ft_context *ctx, const char *path, ft_machine *machine);
// Reads the same format from text, which `file` names in messages.
FT_API ft_modulo *ft_modulo_parse(ft_context *ctx, const char *text, const char *file,
                                  ft_machine *machine);
// Frees the graph and its schedule.
FT_API void ft_modulo_free(ft_modulo *modulo);

// Adds an operation, and returns its number, counting from 0, or -1. The machine gives meaning to
// `type`.
FT_API int ft_modulo_add_operation(ft_modulo *modulo, const char *name, const char *type);
// `user` takes the result of `operation`, after the delay of the latter's type.
FT_API ft_status ft_modulo_add_user(ft_modulo *modulo, int operation, int user);
// cycle(to) + II * distance >= cycle(from) + delay.
FT_API ft_status ft_modulo_add_dependence(ft_modulo *modulo, int from, int to, int delay,
                                          int distance);

// Returns the least II that the units allow, or -1 if none does.
FT_API int ft_modulo_resource_bound(const ft_modulo *modulo);
// Returns the least II that the cycles of dependences allow, or -1 if none does.
FT_API int ft_modulo_recurrence_bound(const ft_modulo *modulo);
// Schedules afresh, at the first II from `least_ii` and those bounds for which it finds a way.
FT_API ft_status ft_modulo_schedule(ft_modulo *modulo, int least_ii);
// FT_ILLEGAL if the schedule is not valid. The message has a line for each violation.
FT_API ft_status ft_modulo_check(const ft_modulo *modulo);
// Puts one operation at a cycle. With `repair`, others move the same way to make room. If the
// result would not be valid, it fails with FT_ILLEGAL and the schedule stays as it was.
FT_API ft_status ft_modulo_move(ft_modulo *modulo, int operation, int cycle, bool repair);

// Returns the schedule's II, or 0 until there is a schedule.
FT_API int ft_modulo_ii(const ft_modulo *modulo);
// Returns how many stages of II cycles one iteration spans.
FT_API int ft_modulo_stages(const ft_modulo *modulo);
// Returns how many operations the graph has.
FT_API int ft_modulo_operation_count(const ft_modulo *modulo);
// The operation with this name, or with a sort key such as "(4,)" or "4"; or -1.
FT_API int ft_modulo_find(const ft_modulo *modulo, const char *name_or_key);
// Returns the name of the operation with that number.
FT_API const char *ft_modulo_operation_name(const ft_modulo *modulo, int operation);
// Returns the cycle at which it starts.
FT_API int ft_modulo_cycle(const ft_modulo *modulo, int operation);
// An entry of the reservation table: how many of a unit are taken in a cycle, modulo II.
FT_API int ft_modulo_reserved(const ft_modulo *modulo, const char *unit, int cycle);

// Returns the schedule file, with or without its reservation table. The graph owns the string.
FT_API const char *ft_modulo_text(ft_modulo *modulo, bool with_table);
// Returns a picture of the iterations in flight. The graph owns the string.
FT_API const char *ft_modulo_svg(ft_modulo *modulo);

#endif
