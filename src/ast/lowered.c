#include "ast/lowered.h"

const char *stmt_kind_name(ft_stmt_kind kind) {
  switch ((int)kind) {
  case STMT_TEAM: return "Team";
  case STMT_CRITICAL: return "Critical";
  case STMT_LET: return "Let";
  case STMT_LAUNCH: return "Launch";
  case STMT_DEVICE: return "Device";
  default: return ft_stmt_kind_name(kind);
  }
}

Stmt *stmt_team(Arena *a, Tag *tag, ft_parallel_scope scope, StmtList body) {
  return stmt_new(a, (struct ft_stmt){STMT_TEAM, tag, .marks = {.parallel = scope}, .body = body});
}

Stmt *stmt_critical(Arena *a, Tag *tag, StmtList body) {
  return stmt_new(a, (struct ft_stmt){STMT_CRITICAL, tag, .body = body});
}

Stmt *stmt_let(Arena *a, Tag *tag, Var *symbol, Expr *value, StmtList body) {
  return stmt_new(a, (struct ft_stmt){STMT_LET, tag, symbol, .value = value, .body = body});
}
