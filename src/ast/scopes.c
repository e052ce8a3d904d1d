#include "ast/scopes.h"

const char *const scope_words[] = {
#define SCOPE(constant, word, ...) word,
#include "ast/scopes.def"
    NULL};

static const struct {
  ScopeSet inside;
  bool has_critical;
} scopes[] = {
#define SCOPE(constant, word, ...) [constant] = {__VA_ARGS__},
#include "ast/scopes.def"
};

const char *scope_word(ft_parallel_scope scope) {
  return scope_words[scope - FT_OPENMP];
}

bool scope_may_nest(ft_parallel_scope scope, ScopeSet around) {
  return !(around & ~scopes[scope].inside) && !scope_is_in(scope, around);
}

bool scope_has_critical(ft_parallel_scope scope) {
  return scopes[scope].has_critical;
}
