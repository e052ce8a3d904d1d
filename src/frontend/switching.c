// Pointers that switch between arrays, as after `c ? a : b` or a swap of buffers.
//
// Such a pointer points into a union: an imaginary array whose rows are the real ones, flattened.
// Which array it is in is then one more subscript, and is tracked like the others. At the end each
// access to a union becomes a choice among the rows that its first subscript can name.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "frontend/translator.h"

static Object *union_of(Object *object) {
  return object->field ? union_of(object->parent) : object;
}

static Object *union_for(Translator *t, CType *type) {
  EACH (known, t->unions)
    if (ctype_same(known->type, type))
      return known;
  Object *rows = MAKE(t->scratch, Object, OBJECT_UNION);
  PUSH(t->scratch, rows->extents, NULL);
  Object *object = MAKE(t->scratch, Object, OBJECT_UNION, "array", type, rows->extents,
                        .is_flat = MAKE(t->scratch, bool, true), .parent = rows);
  APPEND(t->scratch, object->extents, EXPRS(NULL, NULL));
  PUSH(t->scratch, t->unions, object);
  return object;
}

static int outer_count(Object *object) {
  return object->parent ? object->parent->extents.count : 0;
}

bool can_be_in_union(Ref pointer) {
  Object *object = pointer.object;
  if (!object || (object->kind == OBJECT_UNION && !object->field))
    return true;
  EACH (subscript, SLICE(pointer.index, 0, outer_count(object)))
    if (!expr_is_known_at_entry(subscript))
      return false;
  return (object->kind == OBJECT_LOCAL || object->kind == OBJECT_BUFFER) &&
         object->type->kind != C_VOID && !ctype_holds_pointers(object->type);
}

Ref ref_in_union(Translator *t, Ref pointer) {
  Object *object = pointer.object;
  if (!object || object->kind == OBJECT_UNION)
    return pointer;
  Ref row = {object, SLICE(pointer.index, 0, outer_count(object))};
  object_flatten(t, object);

  Object *all = union_for(t, object->type);
  int number = 0;
  while (number < all->rows.count && (all->rows.at[number].object != object ||
                                      !exprs_equal(all->rows.at[number].index, row.index)))
    number++;
  if (number == all->rows.count)
    PUSH(t->scratch, all->rows, row);
  bool is_array = pointer.index.count > row.index.count;
  Expr *offset = is_array ? LAST(pointer.index) : expr_int(t->arena, 0);
  pointer.object = all;
  pointer.index = LIST_COPY(t->scratch, EXPRS(expr_int(t->arena, number), offset));
  return pointer;
}

Expr *same_array(Translator *t, Expr *x, Expr *y, Object *all) {
  if (!all->sameness) {
    all->sameness = var_new(t->arena, VAR_LOCAL, "same", FT_BOOL, 2);
    map_put(t->scratch, &t->owners, all->sameness, all);
  }
  return expr_load(t->arena, all->sameness, EXPRS(x, y));
}

Expr *union_row_address(Translator *t, Object *all, Expr *row) {
  if (!all->start) {
    all->start = var_new(t->arena, VAR_LOCAL, "start", FT_I64, 1);
    map_put(t->scratch, &t->owners, all->start, all);
  }
  return expr_load(t->arena, all->start, EXPRS(row));
}

static bool is_in_union(Translator *t, Var *var) {
  Object *owner = map_get(&t->owners, var);
  return owner && owner->kind == OBJECT_UNION;
}

static bool may_be_row(Translator *t, Var *var) {
  Object *owner = map_get(&t->owners, var);
  return owner && !owner->is_tracked;
}

bool may_change_through_union(Translator *t, StmtList body, Expr *e) {
  if (!t->unions.count)
    return false;
  if (e->kind == EXPR_LOAD && may_be_row(t, e->var))
    EACH (var, vars_written(t->scratch, body))
      if (var->type == e->type && may_be_row(t, var) &&
          (is_in_union(t, var) || is_in_union(t, e->var)))
        return true;
  EACH (arg, e->args)
    if (may_change_through_union(t, body, arg))
      return true;
  return false;
}

typedef struct {
  Translator *t;
  Map stored;     // the values that are stored in each local
  ExprList holds; // the tests of the choices around
} Resolver;

static void find_rows(Resolver *r, Expr *which, Map *seen, IntList *rows) {
  Arena *a = r->t->scratch;
  if (which->kind == EXPR_CONST && !CONTAINS(*rows, (int)which->value.i))
    PUSH(a, *rows, (int)which->value.i);
  if (which->kind == EXPR_OP)
    EACH (arg, SLICE(which->args, which->op == FT_OP_SELECT, which->args.count))
      find_rows(r, arg, seen, rows);
  ExprList *values = which->kind == EXPR_LOAD ? map_get(&r->stored, which->var) : NULL;
  if (!values || map_get(seen, values))
    return;
  map_put(a, seen, values, values);
  EACH (value, *values)
    find_rows(r, value, seen, rows);
}

// The subscript as a tree of choices between constants.
static Expr *as_choices(Resolver *r, Object *all, Expr *which) {
  Arena *a = r->t->arena;
  if (expr_is_op(which, FT_OP_SELECT))
    return expr_select(a, which->args.at[0], as_choices(r, all, which->args.at[1]),
                       as_choices(r, all, which->args.at[2]));
  IntList rows = {0};
  find_rows(r, which, &(Map){0}, &rows);
  Expr *tree = NULL;
  for (int row = all->rows.count - 1; row >= 0; row--) {
    Expr *number = expr_int(a, row);
    if (CONTAINS(rows, row))
      tree = tree ? expr_select(a, expr_compare(a, FT_OP_EQ, which, number), number, tree) : number;
  }
  return tree ? tree : expr_int(a, 0); // the pointer is null or unset
}

static Expr *decided(Resolver *r, Expr *tree) {
  EACH (cond, tree->kind == EXPR_OP ? r->holds : (ExprList){0}) {
    if (expr_equal(cond, tree->args.at[0]))
      return decided(r, tree->args.at[1]);
    if (expr_equal(cond, expr_not(r->t->arena, tree->args.at[0])))
      return decided(r, tree->args.at[2]);
  }
  return tree;
}

static Object *real_object(Translator *t, Object *part, Object *row) {
  if (!part->field)
    return row;
  return object_field(t, t->statement, real_object(t, part->parent, row), part->field);
}

static Ref real_cell(Translator *t, Var *var, Expr *number, ExprList index) {
  Object *part = map_get(&t->owners, var);
  Ref row = union_of(part)->rows.at[number->value.i];
  Ref cell = {real_object(t, part, row.object), LIST_COPY(t->scratch, row.index)};
  bool is_array = row.object->extents.count > row.index.count;
  APPEND(t->scratch, cell.index, SLICE(index, is_array ? 1 : 2, index.count));
  return cell;
}

static Expr *row_address(Translator *t, Ref row) {
  ExprList index = LIST_COPY(t->scratch, row.index);
  PUSH(t->scratch, index, expr_int(t->arena, 0));
  return cell_address(t, t->statement, row.object, index);
}

// Two parameters may be one array.
static Expr *rows_are_same(Translator *t, Object *all, Expr *x, Expr *y) {
  Ref first = all->rows.at[x->value.i], second = all->rows.at[y->value.i];
  if (x->value.i == y->value.i || first.object->kind == OBJECT_LOCAL ||
      second.object->kind == OBJECT_LOCAL)
    return expr_bool(t->arena, x->value.i == y->value.i);
  if (first.object->parent || second.object->parent || !first.object->buffer.base ||
      !second.object->buffer.base)
    return expr_compare(t->arena, FT_OP_EQ, row_address(t, first), row_address(t, second));
  return expr_binary(t->arena, FT_OP_EQ, first.object->buffer.base, second.object->buffer.base);
}

static Expr *load_among(Resolver *r, Expr *load, Expr *tree) {
  Translator *t = r->t;
  Object *owner = map_get(&t->owners, load->var);
  tree = decided(r, tree);
  if (tree->kind == EXPR_OP)
    return expr_select(t->arena, tree->args.at[0], load_among(r, load, tree->args.at[1]),
                       load_among(r, load, tree->args.at[2]));
  if (load->var == owner->start)
    return row_address(t, owner->rows.at[tree->value.i]);
  if (load->var != owner->sameness) {
    Ref cell = real_cell(t, load->var, tree, load->args);
    return expr_load(t->arena, object_var(t, cell.object), cell.index);
  }
  Expr *other = load->args.at[1];
  if (other->kind == EXPR_CONST)
    return rows_are_same(t, owner, tree, other);
  return load_among(r, same_array(t, other, tree, owner), as_choices(r, owner, other));
}

static Expr *resolve_load(const Rewriter *w, Expr *e) {
  Resolver *r = w->data;
  if (e->kind != EXPR_LOAD || !is_in_union(r->t, e->var))
    return e;
  return load_among(r, e, as_choices(r, union_of(map_get(&r->t->owners, e->var)), e->args.at[0]));
}

// The first copy of the statement is the one that selectors see.
static Stmt *store_among(const Rewriter *w, Stmt *s, Expr *tree, bool is_first) {
  Resolver *r = w->data;
  Arena *a = w->arena;
  struct Tag *hidden =
      MAKE(a, struct Tag, .call = s->tag->call, .place = s->tag->place, .hidden = true);
  tree = decided(r, tree);
  if (tree->kind == EXPR_CONST) {
    struct ft_stmt copy = *rewrite_own_exprs(w, s);
    Ref cell = real_cell(r->t, s->var, tree, copy.index);
    copy.var = object_var(r->t, cell.object);
    copy.index = cell.index;
    copy.tag = is_first ? s->tag : hidden;
    return stmt_new(a, copy);
  }
  Expr *cond = tree->args.at[0];
  PUSH(r->t->scratch, r->holds, cond);
  Stmt *first = store_among(w, s, tree->args.at[1], is_first);
  LAST(r->holds) = expr_not(a, cond);
  Stmt *second = store_among(w, s, tree->args.at[2], false);
  r->holds.count--;
  return stmt_if(a, hidden, cond, STMTS(first), STMTS(second));
}

static void resolve_store(const Rewriter *w, Stmt *s, StmtList *out) {
  Resolver *r = w->data;
  if (!stmt_is_write(s) || !is_in_union(r->t, s->var)) {
    PUSH(w->arena, *out, rewrite_parts(w, s));
    return;
  }
  Object *all = union_of(map_get(&r->t->owners, s->var));
  Expr *tree = as_choices(r, all, rewrite_expr(w, s->index.at[0]));
  PUSH(w->arena, *out, store_among(w, s, tree, true));
}

StmtList resolve_unions(Translator *t, StmtList body) {
  if (!t->unions.count || t->guessed_wrong)
    return body;
  Resolver r = {t};
  EACH (s, stmts_flatten(t->scratch, body)) {
    if (!stmt_is_write(s) || s->var->kind != VAR_LOCAL)
      continue;
    ExprList *values = map_get(&r.stored, s->var);
    if (!values)
      map_put(t->scratch, &r.stored, s->var, values = NEW(t->scratch, ExprList));
    PUSH(t->scratch, *values, s->value);
  }
  return rewrite_stmts(&(Rewriter){t->arena, &r, resolve_load, resolve_store}, body);
}
