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

bool scope_may_nest(ft_parallel_scope scope, ScopeSet around) {
  return !(around & ~scopes[scope].inside);
}

bool scope_has_critical(ft_parallel_scope scope) {
  return scopes[scope].has_critical;
}
