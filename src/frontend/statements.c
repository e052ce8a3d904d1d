// Statements other than loops.
#include "frontend/translator.h"

// A branch that is never taken need not be in the language, and its calls should not hold back
// steps: `if (!t) { perror("malloc"); ... }`.
static bool is_passed_over(Node *branch, Expr *cond, bool is_else) {
  return (branch->has_unsupported || branch->has_outside_call) && cond->kind == EXPR_CONST &&
         cond->value.i == is_else;
}

static void translate_branches(Translator *t, Node *node, Tag *tag) {
  Expr *cond = translate_condition(t, node->parts.at[0]);
  Nested paths[2];
  for (int i = 0; i < 2; i++) {
    nested_open(t, &paths[i], i ? expr_not(t->arena, cond) : cond);
    if (i + 1 < node->parts.count && !is_passed_over(node->parts.at[i + 1], cond, i))
      translate_statement(t, node->parts.at[i + 1]);
    nested_close(t, &paths[i]);
  }
  emit_stmt(t, stmt_if(t->arena, tag, cond, paths[0].list, paths[1].list));
  states_join(t, cond, &paths[0], &paths[1]);
}

// `a && f()` and `a || f()` as statements.
static void translate_guarded(Translator *t, Node *node) {
  Expr *cond = translate_condition(t, node->parts.at[0]);
  cond = node->op == FT_OP_AND ? cond : expr_not(t->arena, cond);
  Nested path;
  nested_open(t, &path, cond);
  translate_effect(t, node->parts.at[1]);
  nested_close(t, &path);
  emit_stmt(t, stmt_if(t->arena, node_tag(t, node), cond, path.list, (StmtList){0}));
  states_join(t, cond, &path, NULL);
}

static void translate_block(Translator *t, Node *node) {
  if (!node->labels.count) {
    EACH (part, node->parts)
      translate_statement(t, part);
    return;
  }
  Nested block;
  nested_open(t, &block, NULL);
  EACH (part, node->parts)
    translate_statement(t, part);
  nested_close(t, &block);
  emit_fields(t, (struct ft_stmt){FT_STMT_BLOCK, node_tag(t, node), .body = block.list});
  states_join(t, NULL, &block, &block);
}

static bool ends_in_break(Node *node) {
  return node->kind == NODE_BREAK || (node->kind == NODE_BLOCK && node->parts.count &&
                                      !node->labels.count && ends_in_break(LAST(node->parts)));
}

static void translate_until_break(Translator *t, NodeList statements);

// In a `switch`, `if (c) break; rest` is `if (c) {} else rest`.
static void translate_breaking_if(Translator *t, Node *node, NodeList rest) {
  if (node->kind != NODE_IF ||
      (!ends_in_break(node->parts.at[1]) && !ends_in_break(LAST(node->parts)))) {
    Region region;
    region_open(t, &region, "break", NULL);
    translate_statement(t, node);
    translate_until_break(t, rest);
    region_emit(t, &region);
    return;
  }
  if (t->open_lists.count > MAX_STMT_DEPTH)
    fail_at(t->unit->ctx, FT_LIMIT, cursor_place(t->unit, node->cursor),
            "statements are nested more than %d deep, counting each `break` in an `if`",
            MAX_STMT_DEPTH);
  Expr *cond = translate_condition(t, node->parts.at[0]);
  Nested paths[2];
  for (int i = 0; i < 2; i++) {
    NodeList statements = {0};
    if (i + 1 < node->parts.count)
      PUSH(t->scratch, statements, node->parts.at[i + 1]);
    APPEND(t->scratch, statements, rest);
    nested_open(t, &paths[i], i ? expr_not(t->arena, cond) : cond);
    translate_until_break(t, statements);
    nested_close(t, &paths[i]);
  }
  emit_stmt(t, stmt_if(t->arena, node_tag(t, node), cond, paths[0].list, paths[1].list));
  states_join(t, cond, &paths[0], &paths[1]);
}

// The statements of a `switch` from some case on, until one leaves it.
static void translate_until_break(Translator *t, NodeList statements) {
  for (int i = 0; i < statements.count; i++) {
    Node *part = statements.at[i];
    NodeList rest = SLICE(statements, i + 1, statements.count);
    if (part->kind == NODE_BREAK)
      return;
    if (part->kind == NODE_BLOCK && part->has_break && !part->labels.count) {
      statements = LIST_COPY(t->scratch, part->parts);
      APPEND(t->scratch, statements, rest);
      i = -1;
    } else if (part->has_break) {
      translate_breaking_if(t, part, rest);
      return;
    } else if (part->kind != NODE_CASE) {
      translate_statement(t, part);
    }
    if (part->kind == NODE_RETURN || part->kind == NODE_CONTINUE || part->kind == NODE_GOTO)
      return;
  }
}

static void translate_case(Translator *t, NodeList body, int first) {
  EACH (skipped, SLICE(body, 0, first))
    EACH (part, skipped->kind == NODE_COMMA ? skipped->parts : (NodeList){0})
      if (part->kind == NODE_DECLARE)
        declare_skipped(t, part);
  translate_until_break(t, SLICE(body, first, body.count));
}

static Expr *case_matches(Translator *t, Node *mark, Expr *value) {
  Expr *low = convert_value(t, value->type, translate_value(t, mark->parts.at[0]));
  if (mark->parts.count == 1)
    return compare_values(t, FT_OP_EQ, value, low);
  Expr *high = convert_value(t, value->type, translate_value(t, mark->parts.at[1]));
  return expr_and(t->arena, compare_values(t, FT_OP_GE, value, low),
                  compare_values(t, FT_OP_LE, value, high));
}

// A chain of <If>s, for the cases from `next` on and then the default.
static void translate_cases(Translator *t, Node *node, Expr *value, int next, int depth) {
  NodeList body = node->parts.at[1]->parts;
  Expr *cond = NULL;
  for (; next < body.count && (!cond || body.at[next]->kind == NODE_CASE); next++)
    if (body.at[next]->kind == NODE_CASE && body.at[next]->parts.count)
      cond = expr_or(t->arena, cond, case_matches(t, body.at[next], value));
  if (!cond) {
    for (int i = 0; i < body.count; i++)
      if (body.at[i]->kind == NODE_CASE && !body.at[i]->parts.count)
        translate_case(t, body, i);
    return;
  }
  if (depth > MAX_STMT_DEPTH)
    fail_at(t->unit->ctx, FT_LIMIT, cursor_place(t->unit, node->cursor),
            "this `switch` has more than %d cases; use a table", MAX_STMT_DEPTH);
  Nested paths[2];
  nested_open(t, &paths[0], cond);
  translate_case(t, body, next);
  nested_close(t, &paths[0]);
  nested_open(t, &paths[1], NULL);
  translate_cases(t, node, value, next, depth + 1);
  nested_close(t, &paths[1]);
  Tag *tag = node_tag(t, depth ? body.at[next - 1] : node);
  emit_stmt(t, stmt_if(t->arena, tag, cond, paths[0].list, paths[1].list));
  states_join(t, cond, &paths[0], &paths[1]);
}

static void translate_continue(Translator *t, Node *node) {
  Loop *loop = t->frame->loop;
  if (loop->symbol) // a <For> has no place for the rest of its step clause
    translate_step(t, loop->node->parts.at[LOOP_STEP]);
  emit_fields(t, (struct ft_stmt){FT_STMT_CONTINUE, node_tag(t, node)});
}

static void translate_break(Translator *t, Node *node) {
  Region *in_switch = region_named(t, "break");
  if (in_switch && in_switch->loop == t->frame->loop)
    region_leave(t, in_switch, node_tag(t, node));
  else
    emit_fields(t, (struct ft_stmt){FT_STMT_BREAK, node_tag(t, node)});
}

// An expression with no effect of its own is kept only if a label names it.
static void translate_unused(Translator *t, Node *node) {
  if (node->kind == NODE_NAME && !node->labels.count)
    return;
  Expr *value = translate_operand(t, node).value;
  if (value && node->labels.count)
    emit_fields(t, (struct ft_stmt){FT_STMT_EVAL, node_tag(t, node), .value = value});
}

void translate_effect(Translator *t, Node *node) {
  switch (node->kind) {
  case NODE_ASSIGN: translate_assignment(t, node, false); break;
  case NODE_CALL: translate_call(t, node, false); break;
  case NODE_INDIRECT_CALL: call_through_pointer(t, node, false); break;
  case NODE_CAST: // whose extents may have effects too
  case NODE_COMMA:
    EACH (part, node->parts)
      translate_effect(t, part);
    break;
  case NODE_BLOCK: translate_block(t, node); break;
  case NODE_DECLARE: translate_declaration(t, node); break;
  case NODE_IF:
  case NODE_CONDITIONAL: translate_branches(t, node, node_tag(t, node)); break;
  case NODE_LOOP: translate_loop_with_stores(t, node); break;
  case NODE_SWITCH:
    translate_cases(t, node, stabilize(t, "choice", translate_value(t, node->parts.at[0])), 0, 0);
    break;
  case NODE_BREAK: translate_break(t, node); break;
  case NODE_REGION: translate_region(t, node); break;
  case NODE_GOTO: translate_goto(t, node); break;
  case NODE_CONTINUE: translate_continue(t, node); break;
  case NODE_RETURN: translate_return(t, node); break;
  case NODE_ASSERT:
    emit_fact(t, node, FT_STMT_ASSERT, translate_condition(t, node->parts.at[0]));
    break;
  case NODE_UNSUPPORTED: refuse_node(t, node, "%s", node->name);
  default:
    if (node->op == FT_OP_AND || node->op == FT_OP_OR)
      translate_guarded(t, node);
    else
      translate_unused(t, node);
  }
}

void translate_statement(Translator *t, Node *node) {
  if (has_learned(t, LESSON_REFUSED, node))
    return;
  Node *outer = t->statement;
  t->statement = node;
  translate_effect(t, node);
  t->statement = outer;
}
