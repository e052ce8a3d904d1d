// Finds the variable that a loop goes by, and how far each trip moves it. That may happen in the
// step clause, in the condition, or in statements of the body that every trip runs.
#include "frontend/loops.h"

static Node *without_casts(Node *node) {
  while (node->kind == NODE_CAST && node->type->kind == C_SCALAR &&
         node->parts.at[0]->type->kind == C_SCALAR && node->type->scalar != FT_BOOL &&
         !type_is_float(node->type->scalar))
    node = node->parts.at[0];
  return node;
}

static bool names(Node *node, Decl *decl) {
  return node->kind == NODE_NAME && node->decl == decl;
}

bool mentions(Node *node, Decl *decl) {
  if (!node)
    return false;
  EACH (part, node->parts)
    if (mentions(part, decl))
      return true;
  return names(node, decl);
}

// The conversions in `i = i + 1` on a narrow `i` are those that `i += 1` makes.
static Node *widened_operand(Node *node) {
  Node *inner = node->kind == NODE_CAST ? node->parts.at[0] : node;
  return inner->type->kind == C_SCALAR && inner->type->size <= node->type->size ? inner : node;
}

Node *increment_amount(Node *node, int *sign) {
  if (node->kind != NODE_ASSIGN || node->parts.at[0]->kind != NODE_NAME)
    return NULL;
  Decl *decl = node->parts.at[0]->decl;
  Node *amount = node->parts.at[1];
  Op op = node->op;
  if (!op) {
    Node *sum =
        amount->kind == NODE_CAST && amount->type->kind == C_SCALAR ? amount->parts.at[0] : amount;
    if (sum->kind != NODE_OPERATOR || sum->parts.count != 2)
      return NULL;
    op = sum->op;
    bool is_first = names(widened_operand(sum->parts.at[0]), decl);
    if (!is_first && !(op == FT_OP_ADD && names(widened_operand(sum->parts.at[1]), decl)))
      return NULL;
    amount = sum->parts.at[is_first];
  }
  *sign = op == FT_OP_ADD ? 1 : -1;
  bool is_integer = amount->type->kind == C_SCALAR && !type_is_float(amount->type->scalar);
  return (op == FT_OP_ADD || op == FT_OP_SUB) && is_integer && !mentions(amount, decl) ? amount
                                                                                       : NULL;
}

// As in `i += size`, where only a loop further out changes `size`.
static bool can_be_read_ahead(Translator *t, Expr *step) {
  Object *owner = step->kind == EXPR_LOAD ? map_get(&t->owners, step->var) : NULL;
  if (owner && owner->is_tracked)
    return true;
  if (step->kind != EXPR_OP)
    return expr_is_speculable(step);
  EACH (arg, step->args)
    if (!can_be_read_ahead(t, arg))
      return false;
  return step->op == FT_OP_CAST || step->op == FT_OP_ADD || step->op == FT_OP_SUB ||
         step->op == FT_OP_MUL || step->op == FT_OP_SHL;
}

static bool declares(Node *node, Decl *decl) {
  EACH (part, node->parts)
    if (part && declares(part, decl))
      return true;
  return node->kind == NODE_DECLARE && node->decl == decl;
}

static bool is_known_before(Node *loop, Node *amount, AssignedList assigned) {
  EACH (part, amount->parts)
    if (part && !is_known_before(loop, part, assigned))
      return false;
  EACH (variable, assigned)
    if (names(amount, variable->decl))
      return false;
  return !amount->has_effects &&
         (amount->kind != NODE_NAME || !declares(loop->parts.at[LOOP_BODY], amount->decl));
}

// The one variable of the condition that the loop assigns; null if there are none or several.
static Assigned *tested_variable(Node *loop, AssignedList assigned) {
  Assigned *found = NULL;
  EACH (variable, assigned) {
    if (!mentions(loop->parts.at[LOOP_CONDITION], variable->decl))
      continue;
    if (found)
      return NULL;
    found = variable;
  }
  return found;
}

// Those that are in an inner loop are left out.
static void find_increments(Translator *t, Node *node, Decl *decl, NodeList *found) {
  if (!node || node->kind == NODE_LOOP)
    return;
  if (node->kind == NODE_ASSIGN && names(node->parts.at[0], decl))
    PUSH(t->scratch, *found, node);
  EACH (part, node->parts)
    find_increments(t, part, decl, found);
}

// The increment of `i-- > 0`, `--n` and the like, or null.
static Node *increment_in_condition(Node *cond) {
  if (cond->kind == NODE_OPERATOR && cond->parts.count == 2 &&
      op_info(cond->op)->op_class == CLASS_COMPARISON && !cond->parts.at[1]->has_effects)
    cond = without_casts(cond->parts.at[0]);
  return cond->kind == NODE_ASSIGN && cond->is_increment ? cond : NULL;
}

static bool is_step_of(Node *step, Node *increment) {
  EACH (part, step && step->kind == NODE_COMMA ? step->parts : (NodeList){0})
    if (is_step_of(part, increment))
      return true;
  return step == increment;
}

// Sets `moves_in` and `increment`. The list is empty unless it holds every assignment.
static NodeList place_increments(Translator *t, Node *loop, Assigned *variable, Counting *c) {
  NodeList found = {0}, none = {0};
  Node *cond = loop->parts.at[LOOP_CONDITION], *step = loop->parts.at[LOOP_STEP];
  c->moves_in = cond->has_effects         ? LOOP_CONDITION
                : mentions(step, c->decl) ? LOOP_STEP
                                          : LOOP_BODY;
  find_increments(t, loop->parts.at[c->moves_in], c->decl, &found);
  if (found.count != variable->assignments)
    return none;
  c->increment = found.at[0];
  if (c->moves_in == LOOP_BODY)
    return variable->is_uneven ? none : found;
  bool is_alone = c->moves_in == LOOP_STEP ? is_step_of(step, c->increment)
                                           : increment_in_condition(cond) == c->increment;
  return is_alone && found.count == 1 ? found : none;
}

// Several increments must all be constants.
static bool add_up_increments(Translator *t, Node *loop, AssignedList assigned, NodeList increments,
                              Counting *c) {
  Arena *a = t->arena;
  Object *object = c->scalar;
  Ref pointer = {0};
  if (object->type->kind == C_POINTER) {
    pointer = pointer_read(t, c->increment, ref_whole(t, object));
    if (ref_dimension(pointer) < 0)
      return false;
    ref_dereference(t, c->increment, pointer, object->type->target);
    c->scalar = object->subscripts.at[ref_dimension(pointer)];
  }
  c->stride = expr_int(a, 0);
  EACH (node, increments) {
    int sign;
    Node *amount = increment_amount(node, &sign);
    if (!amount || !is_known_before(loop, amount, assigned))
      return false;
    Expr *step = translate_index(t, amount);
    if (pointer.object)
      step = expr_mul(a, step, ref_stride(t, node, pointer));
    if (step->kind != EXPR_CONST &&
        (increments.count > 1 || !(is_stable(t, step) || can_be_read_ahead(t, step))))
      return false;
    c->stride = expr_add(a, c->stride, sign > 0 ? step : expr_fold(a, FT_OP_NEG, EXPRS(step)));
    Type type = without_casts(amount)->type->scalar;
    c->may_reverse = step->kind != EXPR_CONST && type_is_signed(type) && !is_nonnegative(t, step);
    c->direction = type_is_unsigned(type) ? sign : 0;
  }
  return true;
}

bool find_iterator(Translator *t, Node *loop, AssignedList assigned, Counting *c) {
  Assigned *variable = tested_variable(loop, assigned);
  if (!variable || variable->object->type->scalar == FT_BOOL)
    return false;
  c->decl = variable->decl;
  c->scalar = variable->object;
  NodeList increments = place_increments(t, loop, variable, c);
  return increments.count && add_up_increments(t, loop, assigned, increments, c);
}

Node *without_increment(Translator *t, Node *node, Node *increment) {
  if (node == increment)
    return node->parts.at[0];
  if (!node->has_effects)
    return node;
  Node *copy = arena_copy(t->scratch, node, 1, sizeof *node);
  copy->has_effects = false;
  copy->parts = LIST_COPY(t->scratch, node->parts);
  copy->parts.at[0] = without_increment(t, node->parts.at[0], increment);
  return copy;
}
