// Declarations of locals and of an inlined call's parameters, and initialisers.
#include "frontend/translator.h"

// One level of the aggregate that a braced list is filling, and the member that is next.
typedef struct {
  Ref ref;
  CType *type;
  int64_t next;
  int64_t offset; // in bytes
  Field *chosen;  // of a union
} Level;
typedef LIST(Level) LevelList;

static bool is_aggregate(CType *type) {
  return type->kind == C_ARRAY || type->kind == C_STRUCT;
}

static int64_t member_count(CType *type) {
  return type->kind == C_ARRAY ? type->length : type->record->fields.count;
}

// A bit-field without a name takes no value.
static bool is_full(Level *level) {
  for (; level->type->kind == C_STRUCT && level->next < member_count(level->type); level->next++) {
    Field *field = level->type->record->fields.at[level->next];
    if (*field->name || !field->is_bit_field)
      break;
  }
  return level->next >= member_count(level->type);
}

static Level next_member(Translator *t, Node *where, Level *level) {
  int64_t position = level->next++;
  if (level->type->kind == C_ARRAY)
    return (Level){ref_offset(t, where, ref_decay(level->ref), expr_int(t->arena, position)),
                   level->type->target,
                   .offset = level->offset + position * level->type->target->size};
  Field *field = level->type->record->fields.at[position];
  if (level->type->record->is_union) {
    level->next = member_count(level->type);
    level->chosen = field;
  }
  return (Level){ref_member(t, where, level->ref, field), field->type,
                 .offset = level->offset + field->offset};
}

// Makes the member that the designators name the next one.
static void designate(Translator *t, LevelList *levels, Node *item) {
  levels->count = 1;
  for (int i = 0; i < item->parts.count - 1; i++) {
    Node *designator = item->parts.at[i];
    if (i > 0)
      PUSH(t->scratch, *levels, next_member(t, item, &LAST(*levels)));
    Level *level = &LAST(*levels);
    if (designator->kind == NODE_FIELD) {
      for (level->next = 0; level->type->record->fields.at[level->next]->identity !=
                            cursor_identity(designator->cursor);)
        level->next++;
    } else if (level->type->kind != C_ARRAY || cursor_has_range(t->unit, item->cursor) ||
               !expr_is_int(translate_index(t, designator), &level->next)) {
      refuse_node(t, item, "ranges of designators are not in the kernel language; list each one");
    }
  }
}

static void initialize(Translator *t, Node *where, Level whole, Node *value);

// The member of a union that has been given a value.
typedef struct {
  const Record *record;
  int64_t offset;
  const Field *member;
} Choice;

// The bytes of a list's members that have a value.
typedef struct {
  LIST(Interval) ranges;
  LIST(Choice) choices;
  int64_t end;
} Filled;

static void note_choices(Translator *t, Filled *filled, LevelList levels, Node *item) {
  EACH (level, levels) {
    if (!level.chosen)
      continue;
    EACH (earlier, filled->choices)
      if (earlier.record == level.type->record && earlier.offset == level.offset &&
          earlier.member != level.chosen)
        refuse_node(t, item, "this overrides an earlier initialiser; remove that one");
    PUSH(t->scratch, filled->choices, (Choice){level.type->record, level.offset, level.chosen});
  }
}

// A second list for a member would have to clear what the first one set.
static void note_filled(Translator *t, Filled *filled, Level member, Node *item) {
  Interval own = {member.offset, member.offset + member.type->size};
  if ((item->kind == NODE_LIST || item->kind == NODE_STRING) && is_aggregate(member.type) &&
      own.low < filled->end)
    EACH (range, filled->ranges)
      if (range.low < own.high && own.low < range.high)
        refuse_node(t, item, "this overrides an earlier initialiser; remove that one");
  PUSH(t->scratch, filled->ranges, own);
  filled->end = own.high > filled->end ? own.high : filled->end;
}

static bool fits(CType *type, Node *item) {
  if (item->kind == NODE_STRING && type->kind == C_ARRAY)
    return type->target->kind == C_SCALAR && type->target->size == 1;
  return item->kind == NODE_LIST || item->kind == NODE_UNSUPPORTED || !is_aggregate(type) ||
         ctype_is_complex(type) || (type->kind == C_STRUCT && ctype_same(type, item->type));
}

static bool is_braced_string(CType *type, Node *value) {
  return type->kind == C_ARRAY && value->kind == NODE_LIST && value->parts.count == 1 &&
         value->parts.at[0]->kind == NODE_STRING && fits(type, value->parts.at[0]);
}

// Inner braces may be left out: a value that is not a list goes to the first member that it fits.
static void initialize_members(Translator *t, Node *where, Level whole, Node *list) {
  LevelList levels = {0};
  Filled filled = {0};
  PUSH(t->scratch, levels, whole);
  EACH (item, list->parts) {
    bool is_designated = item->kind == NODE_DESIGNATED;
    if (is_designated) {
      designate(t, &levels, item);
      item = LAST(item->parts);
    }
    Level member;
    do {
      while (levels.count && is_full(&LAST(levels)))
        levels.count--;
      if (!levels.count)
        refuse_node(t, item, "this initialiser has too many values; remove the rest");
      member = next_member(t, item, &LAST(levels));
      PUSH(t->scratch, levels, member);
    } while (!fits(member.type, item));
    levels.count--;
    if (is_designated)
      note_choices(t, &filled, levels, item);
    note_filled(t, &filled, member, item);
    initialize(t, where, member, item);
  }
}

static void initialize_characters(Translator *t, Node *where, Level whole, Node *string) {
  for (int64_t i = 0; i < whole.type->length && i < string->type->length; i++)
    if (string->name[i])
      ref_store(t, string, helper_tag(t),
                ref_offset(t, where, ref_decay(whole.ref), expr_int(t->arena, i)),
                expr_int(t->arena, string->name[i]));
}

static void initialize(Translator *t, Node *where, Level whole, Node *value) {
  if (value->kind == NODE_LITERAL && whole.ref.object->kind == OBJECT_TABLE)
    value = value->parts.at[0];
  if (is_braced_string(whole.type, value))
    value = value->parts.at[0];
  if (value->kind == NODE_STRING && whole.type->kind == C_ARRAY) {
    initialize_characters(t, where, whole, value);
  } else if (value->kind != NODE_LIST && ctype_is_complex(whole.type)) {
    store_complex(t, value, node_tag(t, where), whole.ref, value);
  } else if (ctype_is_complex(whole.type) && value->parts.count == 1) {
    initialize(t, where, whole, value->parts.at[0]);
  } else if (value->kind == NODE_NAME && whole.type->kind == C_ARRAY) { // by `firstprivate`
    Ref original = translate_lvalue(t, value);
    emit_copy(t, where, helper_tag(t), whole.ref, &original, NULL);
  } else if (value->kind != NODE_LIST) {
    Operand operand = translate_operand(t, value);
    operand_store(t, value, node_tag(t, where), whole.ref, operand);
  } else if (is_aggregate(whole.type)) {
    initialize_members(t, where, whole, value);
  } else if (value->parts.count) {
    initialize(t, where, whole, value->parts.at[0]);
  }
}

// Whether the list plainly gives a value to every member.
static bool is_complete(CType *type, Node *value) {
  if (is_braced_string(type, value))
    return false;
  if (value->kind != NODE_LIST)
    return value->kind != NODE_DESIGNATED && ctype_same(type, value->type) && type->kind != C_ARRAY;
  if (type->kind == C_STRUCT && type->record->is_union)
    return value->parts.count == 1 && record_is_uniform(type->record) &&
           is_complete(type->record->fields.at[0]->type, value->parts.at[0]);
  if (!is_aggregate(type) || value->parts.count != member_count(type))
    return false;
  for (int i = 0; i < value->parts.count; i++)
    if (!is_complete(type->kind == C_ARRAY ? type->target : type->record->fields.at[i]->type,
                     value->parts.at[i]))
      return false;
  return true;
}

void translate_initializer(Translator *t, Node *where, Object *object, CType *type, Node *value) {
  Ref whole = ref_whole(t, object);
  if ((value->kind == NODE_LIST || type->kind == C_ARRAY) && object->kind != OBJECT_TABLE &&
      !is_complete(type, value))
    emit_copy(t, where, helper_tag(t), whole, NULL, expr_int(t->arena, 0));
  Node unlabelled = *where; // a label belongs to the declaration
  unlabelled.labels = (StringList){0};
  initialize(t, &unlabelled, (Level){whole, type}, value);
}

Object *declare_pointer(Translator *t, Node *where, Decl *decl, bool is_set) {
  CType *type = ctype_decayed(t->scratch, decl->type);
  Object *pointer = object_new(t, OBJECT_LOCAL, decl->name, type, (ExprList){0}, NULL);
  pointer->target_shape = target_shape(t, where, decl->type, decl->extents);
  pointer->origin = pointer->decl = decl;
  pointer->is_tracked = (decl->is_assigned || !is_set) && !decl->is_address_taken;
  object_declare(t, pointer, helper_tag(t));
  return pointer;
}

static Object *declare_variable(Translator *t, Node *where, Decl *decl, Tag *tag) {
  require_supported_type(t, where, decl->type);
  ExprList shape = type_shape(t, where, decl->type, decl->extents);
  Object *object = object_new(t, OBJECT_LOCAL, decl->name, decl->type, shape, &decl->is_flat);
  object->origin = decl;
  object->is_tracked =
      decl->type->kind == C_SCALAR && !type_is_float(decl->type->scalar) && !decl->is_address_taken;
  object_declare(t, object, tag);
  return object;
}

static void note_if_constant(Translator *t, Decl *decl, Object *object) {
  if (decl->type->kind == C_SCALAR && object->var && !decl->is_assigned && !decl->is_address_taken)
    map_put(t->scratch, &t->constants, object->var, object->var);
}

void translate_declaration(Translator *t, Node *node) {
  Decl *decl = node->decl;
  if (decl->is_static)
    return; // it is made where it is first used
  if (decl->has_private_copy && !decl->is_used && !decl->initializer)
    return; // which leaves its name to the copy
  if (node->is_bare) {
    declare_skipped(t, node);
    return;
  }
  if (node->is_hoisted) {
    translate_initializer(t, node, object_of_decl(t, node, decl), decl->type, decl->initializer);
    return;
  }
  bool is_pointer = decl->type->kind == C_POINTER;
  Object *object = is_pointer ? declare_pointer(t, node, decl, decl->initializer)
                              : declare_variable(t, node, decl, node_tag(t, node));
  map_put(t->scratch, &t->objects, decl, object);
  if (!decl->initializer)
    return;
  Ref allocated;
  if (is_pointer && translate_allocation(t, decl->initializer, object, &allocated))
    pointer_write(t, node, helper_tag(t), ref_whole(t, object), allocated);
  else
    translate_initializer(t, node, object, decl->type, decl->initializer);
  note_if_constant(t, decl, object);
}

void declare_skipped(Translator *t, Node *node) {
  Decl *decl = node->decl;
  if (!decl->is_static)
    map_put(t->scratch, &t->objects, decl,
            decl->type->kind == C_POINTER ? declare_pointer(t, node, decl, false)
                                          : declare_variable(t, node, decl, helper_tag(t)));
}

// A struct that neither side can change needs no copy.
static bool bind_by_reference(Translator *t, Decl *param, Operand argument) {
  if (param->type->kind != C_STRUCT || param->is_assigned || param->is_address_taken ||
      !argument.ref.object->is_read_only)
    return false;
  Ref place = ref_stabilize(t, param->name, argument.ref);
  map_put(t->scratch, &t->objects, param,
          MAKE(t->scratch, Object, .name = param->name,
               .place = arena_copy(t->scratch, &place, 1, sizeof place)));
  return true;
}

void bind_parameter(Translator *t, Node *where, Decl *param, Operand argument) {
  if (bind_by_reference(t, param, argument))
    return;
  Object *object = ctype_is_pointer(param->type) ? declare_pointer(t, where, param, true)
                                                 : declare_variable(t, where, param, helper_tag(t));
  map_put(t->scratch, &t->objects, param, object);
  operand_store(t, where, helper_tag(t), ref_whole(t, object), argument);
  note_if_constant(t, param, object);
  // A float that is never assigned is as good as its value, if that is a mere name or number.
  if (argument.value && object->var && map_get(&t->constants, object->var) &&
      !argument.value->args.count && is_stable(t, argument.value))
    object->state.value = convert_value(t, object->type->scalar, argument.value);
}
