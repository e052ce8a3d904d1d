// Pointers that lie in memory outside the kernel.
//
// One that the entry can read, as in `w->scale[i]`, leads to a buffer of its own. An array of them,
// as in `a[i][j]` or `p[i].weights[j]`, is a table, and leads to one buffer with a row for each.
// Both hold only while nothing has stored to the pointer. After a store, a read gives the value
// that was stored where that is known, and an address otherwise.
#include "frontend/translator.h"
#include "support/text.h"

// Pointers are in groups, and a store to one may change any other of its group: those that are the
// same field of any struct, or the same global. One that is neither may be in any group.
static const char any_group, some_group;

typedef struct Stored {
  Ref cell, value;
} Stored;

static const void *group_of(Object *holder) {
  return holder->field  ? (const void *)holder->field
         : holder->decl ? (const void *)holder->decl
                        : &any_group;
}

// Its state is ambiguous once the group may have been stored to.
static Object *group_object(Translator *t, const void *group) {
  Object *object = map_get(&t->groups, group);
  if (!object)
    map_put(t->scratch, &t->groups, group, object = NEW(t->scratch, Object));
  return object;
}

static void mark_group(Translator *t, const void *group, const Stored *stored) {
  state_set(t, group_object(t, group), (State){.is_ambiguous = true, .stored = stored});
  if (!CONTAINS(t->stored_groups, group))
    PUSH(t->scratch, t->stored_groups, group);
  EACH (loop, t->open_loops) {
    t->guessed_wrong |= !CONTAINS(loop->stored_groups, group);
    if (!CONTAINS(loop->stored_groups, group))
      PUSH(t->scratch, loop->stored_groups, group);
  }
}

void forget_stored_pointers(Translator *t) {
  mark_group(t, &any_group, NULL);
}

void translate_loop_with_stores(Translator *t, Node *loop) {
  EACH (group, loop->stored_groups)
    mark_group(t, group, NULL);
  note_loop_start(t);
  PUSH(t->scratch, t->open_loops, loop);
  translate_loop(t, loop);
  t->open_loops.count--;
}

void store_pointer(Translator *t, Node *where, Tag *tag, Ref cell, Ref value) {
  Arena *a = t->arena;
  value = ref_stabilize(t, "stored", value);
  Expr *address = ref_address(t, where, value);
  if (is_address(cell)) {
    cell.type = scalar_ctype(t, FT_I64);
    ref_store(t, where, tag, cell, address);
    forget_stored_pointers(t);
    return;
  }
  if (cell.object->field && cell.object->parent->type->record->is_union)
    learn(t, LESSON_IN_MEMORY, cell.object->parent->type->record);
  cell = ref_stabilize(t, cell.object->name, cell);
  emit_stmt(t, stmt_store(a, tag, object_var(t, cell.object), cell.index,
                          expr_cast(a, FT_POINTER, address)));
  mark_group(t, &some_group, NULL);
  mark_group(t, cell.object->kind == OBJECT_UNION ? &any_group : group_of(cell.object),
             MAKE(t->scratch, Stored, cell, value));
}

static bool is_marked(Translator *t, const void *group) {
  return group_object(t, group)->state.is_ambiguous;
}

// `now` asks about this point of the walk, and not about the whole kernel.
static bool may_be_stored_to(Translator *t, Object *holder, bool now) {
  const void *own = group_of(holder);
  const void *groups[] = {&any_group, own == &any_group ? &some_group : own};
  for (int i = 0; i < COUNT_OF(groups) && !holder->is_read_only; i++)
    if (now ? is_marked(t, groups[i]) : CONTAINS(t->stored_groups, groups[i]))
      return true;
  return false;
}

bool pointer_may_change(Translator *t, Object *holder) {
  return may_be_stored_to(t, holder, false);
}

static Ref read_as_address(Translator *t, Node *where, Ref cell) {
  CType *type = ref_type(cell);
  Expr *address = expr_cast(t->arena, FT_I64, ref_load(t, where, cell));
  return ref_at(t, address, type->target, target_shape(t, where, type, (NodeList){0}));
}

// Two pointers may lead to one struct, and then what they find in its field is the same pointer.
static bool is_restrict_alone(Translator *t, Object *holder) {
  if (!clang_isRestrictQualifiedType(holder->type->clang) ||
      has_learned(t, LESSON_CHANGES, object_key(t, holder)))
    return false;
  EACH (other, t->trusted)
    if (other != holder && other->fields.count && group_of(other) == group_of(holder) &&
        !other->buffer.is_restrict && !holder->buffer.is_restrict)
      note_lesson(t, LESSON_CHANGES, group_of(holder));
  return !has_learned(t, LESSON_CHANGES, group_of(holder));
}

// `base` is null for the rows of a table.
static Object *target_of(Translator *t, Node *where, Object *holder, Expr *base) {
  Arena *a = t->arena;
  EACH (known, holder->fields)
    if (base ? !known->parent && expr_equal(known->buffer.base, base) : known->parent != NULL)
      return known;
  ExprList shape = {0};
  PUSH(a, shape, NULL);
  APPEND(a, shape, target_shape(t, where, holder->type, (NodeList){0}));
  const char *name =
      holder->fields.count ? format(a, "%s_%d", holder->name, holder->fields.count) : holder->name;
  Object *target =
      object_new(t, OBJECT_BUFFER, name, holder->type->target, shape, MAKE(t->scratch, bool, true));
  target->buffer.base = base;
  target->buffer.is_restrict = base && is_restrict_alone(t, holder);
  if (!base) {
    ExprList own = target->extents;
    target->parent = holder;
    target->extents = LIST_COPY(a, holder->extents);
    APPEND(a, target->extents, own);
    target->buffer.table = object_var(t, holder);
  }
  PUSH(t->scratch, holder->fields, target);
  PUSH(t->scratch, t->trusted, holder);
  return target;
}

// What a kernel never looks inside is better passed on as a number.
static bool is_opaque(CType *target) {
  return target->kind == C_FUNCTION || target->kind == C_OTHER || ctype_is_file(target) ||
         (target->kind == C_STRUCT && target->size < 0);
}

// The entry may read such a pointer even if the kernel does not come to it: it is part of a global,
// or of the one struct that a pointer leads to. An array that is passed in may be shorter, or
// empty.
static bool is_sure_to_exist(Ref cell) {
  EACH (subscript, cell.index)
    if (subscript->kind != EXPR_CONST)
      return false;
  return !cell.index.count || cell.object->buffer.global ||
         (cell.object->field && expr_is(cell.index.at[0], 0));
}

Ref read_stored_pointer(Translator *t, Node *where, Ref cell) {
  Arena *a = t->arena;
  Object *holder = cell.object;
  if (holder->kind != OBJECT_BUFFER || is_opaque(ctype_element(holder->type->target)))
    return read_as_address(t, where, cell);
  const void *key = object_key(t, holder);
  if (has_learned(t, LESSON_OVERWRITTEN, key))
    return read_as_address(t, where, cell);
  if (may_be_stored_to(t, holder, true)) {
    const Stored *stored = group_object(t, group_of(holder))->state.stored;
    if (!stored || is_marked(t, &any_group) || stored->cell.object != holder ||
        !exprs_equal(stored->cell.index, cell.index))
      return read_as_address(t, where, cell);
    note_pointer_read(t, cell);
    return stored->value;
  }
  bool is_table = has_learned(t, LESSON_TABLE, key) || holder->buffer.table;
  if (!is_table && !is_sure_to_exist(cell))
    learn(t, LESSON_TABLE, key);
  // A row is looked up at each access, which is too late if the table changes.
  if (is_table && (has_learned(t, LESSON_CHANGES, key) || holder->extents.count + 2 > MAX_RANK))
    return read_as_address(t, where, cell);
  if (!is_table && !may_read_early(t, holder))
    return read_as_address(t, where, cell);
  note_pointer_read(t, cell);
  Expr *pointer = expr_load(a, object_var(t, holder), cell.index);
  Ref ref = ref_decay(ref_whole(t, target_of(t, where, holder, is_table ? NULL : pointer)));
  ref.index = LIST_COPY(t->scratch, ref.index);
  for (int d = 0; is_table && d < cell.index.count; d++)
    ref.index.at[d] = cell.index.at[d];
  ref.valid = expr_binary(a, FT_OP_NE, pointer, expr_const(a, FT_POINTER, (Value){0}));
  return ref;
}
