// Finding statements by selector, and looking at them. The language is in docs/selectors.md.
#ifndef FT_SELECT_H
#define FT_SELECT_H

#include <ft/program.h>

// A statement as selectors see it. The program owns it, and every string that comes from it. The
// same statement is always the same pointer.
typedef struct ft_match ft_match;

// Returns the statement that the selector matches, and fails unless there is exactly one.
FT_API const ft_match *ft_program_find(ft_program *program, const char *selector);
// Returns how many statements match, or -1 on failure. Stores the first `capacity` of them, in
// source order with parents first; `matches` may be null if that is 0.
FT_API int ft_program_find_all(ft_program *program, const char *selector, const ft_match **matches,
                               int capacity);

// Returns the statement's number, or -1 for null. `#id` is a selector for it.
FT_API int ft_match_id(const ft_match *match);
// Returns the kind of the statement.
FT_API ft_stmt_kind ft_match_kind(const ft_match *match);
// Returns its place in the source. An inlined statement has its place in the callee.
FT_API ft_place ft_match_place(const ft_match *match);
// Its labels, counted from 0, and then its derived label if a step made it; null past the last.
FT_API const char *ft_match_label(const ft_match *match, int index);
// A selector that matches it alone, and that a script may keep.
FT_API const char *ft_match_selector(const ft_match *match);
// Returns the statement as C, with all that is inside it.
FT_API const char *ft_match_text(const ft_match *match);
// Returns the first line of that text.
FT_API const char *ft_match_headline(const ft_match *match);
// The iterator of a <For>, or the variable that it declares or stores to; else null.
FT_API const char *ft_match_variable(const ft_match *match);

// Returns the statement around it, or null for the root.
FT_API const ft_match *ft_match_parent(const ft_match *match);
// Returns how many statements stand directly inside it.
FT_API int ft_match_child_count(const ft_match *match);
// Returns one of those, counted from 0, or null past the last.
FT_API const ft_match *ft_match_child(const ft_match *match, int index);

// A <For> runs from `begin` by `step`, and stops short of `end`.
typedef struct ft_loop_bounds {
  const char *begin, *end; // as C expressions
  int64_t step;
  int64_t trips; // -1 unless it is a constant
} ft_loop_bounds;

// Describes a <For>, and fails for any other kind of statement.
FT_API ft_status ft_match_loop_bounds(const ft_match *match, ft_loop_bounds *bounds);

#endif
