// The public view of a program's statements. It is made on first use, and strings are kept once
// they are made, so asking again takes no more memory.
#include "arith/simplify.h"
#include "program/print.h"
#include "selector/outline.h"
#include "support/number.h"

#include <ft/select.h>

typedef enum { DERIVED_LABEL, SELECTOR, TEXT, HEADLINE, BEGIN, END, DETAIL_COUNT } Detail;

struct ft_match {
  const struct Matches *all;
  Stmt *stmt;
  const ft_match *parent;
  LIST(const ft_match *) children;
  const char *details[DETAIL_COUNT];
};

struct Matches {
  Arena *arena;
  Outline outline;
  ft_match *at; // for each statement of the outline
};

static const struct Matches *matches_in(ft_program *program) {
  if (program->matches)
    return program->matches;
  Arena *a = program->arena;
  struct Matches *all = MAKE(a, struct Matches, a, outline_of(a, program->func));
  all->at = NEW_ARRAY(a, ft_match, all->outline.stmt_count);
  for (int i = 0; i < all->outline.stmt_count; i++) {
    const Subject *subject = &all->outline.subjects.at[i];
    ft_match *parent = subject->parent < 0 ? NULL : &all->at[subject->parent];
    all->at[i] = (ft_match){all, subject->stmt, parent};
    if (parent)
      PUSH(a, parent->children, &all->at[i]);
  }
  return program->matches = all;
}

const ft_match *ft_program_find(ft_program *program, const char *selector) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, NULL);
  SCRATCH(scratch, ctx);
  const struct Matches *all = matches_in(program);
  return &all->at[outline_select_one(scratch, &all->outline, selector)];
}

int ft_program_find_all(ft_program *program, const char *selector, const ft_match **matches,
                        int capacity) {
  if (!program)
    return -1;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, -1);
  SCRATCH(scratch, ctx);
  if (capacity > 0)
    REQUIRE(ctx, matches);
  const struct Matches *all = matches_in(program);
  IntList found = outline_select(scratch, &all->outline, selector_parse(scratch, selector));
  for (int k = 0; k < found.count && k < capacity; k++)
    matches[k] = &all->at[found.at[k]];
  return found.count;
}

static const char *describe(Arena *a, const ft_match *match, Detail which) {
  Stmt *s = match->stmt;
  int position = (int)(match - match->all->at);
  switch (which) {
  case DERIVED_LABEL: return derived_label(a, &match->all->outline, position);
  case SELECTOR: return outline_naming(a, &match->all->outline, position);
  case TEXT: return print_stmts(a, s->kind == FT_STMT_FUNC ? s->body : STMTS(s));
  case HEADLINE: return print_stmt_head(a, s);
  default: return print_expr(a, which == BEGIN ? s->begin : s->end);
  }
}

static const char *detail(const ft_match *match, Detail which) {
  if (!match)
    return NULL;
  if (match->details[which])
    return match->details[which];
  Arena *a = match->all->arena;
  GUARD(arena_context(a), NULL);
  SCRATCH(scratch, arena_context(a));
  return ((ft_match *)match)->details[which] = arena_string(a, describe(scratch, match, which));
}

int ft_match_id(const ft_match *match) {
  return match ? match->stmt->tag->id : -1;
}

ft_stmt_kind ft_match_kind(const ft_match *match) {
  return match ? match->stmt->kind : FT_STMT_FUNC;
}

ft_place ft_match_place(const ft_match *match) {
  return match ? match->stmt->tag->place : (ft_place){0};
}

const char *ft_match_label(const ft_match *match, int index) {
  if (!match || index < 0 || index > match->stmt->tag->labels.count)
    return NULL;
  StringList labels = match->stmt->tag->labels;
  return index < labels.count ? labels.at[index] : detail(match, DERIVED_LABEL);
}

const char *ft_match_selector(const ft_match *match) {
  return detail(match, SELECTOR);
}

const char *ft_match_text(const ft_match *match) {
  return detail(match, TEXT);
}

const char *ft_match_headline(const ft_match *match) {
  return detail(match, HEADLINE);
}

const char *ft_match_variable(const ft_match *match) {
  return match && match->stmt->var ? match->stmt->var->name : NULL;
}

const ft_match *ft_match_parent(const ft_match *match) {
  return match ? match->parent : NULL;
}

int ft_match_child_count(const ft_match *match) {
  return match ? match->children.count : 0;
}

const ft_match *ft_match_child(const ft_match *match, int index) {
  return index >= 0 && index < ft_match_child_count(match) ? match->children.at[index] : NULL;
}

ft_status ft_match_loop_bounds(const ft_match *match, ft_loop_bounds *bounds) {
  if (!match)
    return FT_INVALID;
  ft_context *ctx = arena_context(match->all->arena);
  GUARD(ctx, ft_error_status(ctx));
  REQUIRE(ctx, bounds);
  Stmt *loop = match->stmt;
  if (loop->kind != FT_STMT_FOR)
    fail_at(ctx, FT_INVALID, loop->tag->place, "a <%s> has no loop bounds",
            ft_stmt_kind_name(loop->kind));
  SCRATCH(scratch, ctx);
  int64_t trips;
  bool is_constant = expr_is_int(simplify_expr(scratch, NULL, loop_trips(scratch, loop)), &trips);
  *bounds = (ft_loop_bounds){detail(match, BEGIN), detail(match, END), loop->step,
                             is_constant ? max64(trips, 0) : -1};
  if (!bounds->begin || !bounds->end)
    fail_again(ctx);
  return FT_OK;
}
