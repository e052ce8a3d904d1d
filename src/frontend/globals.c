// Globals and static locals. A constant one becomes a table of the kernel's. Any other is memory
// outside it: the process's own variable if it has one, and else a copy that the program keeps.
#include "frontend/annotations.h"
#include "frontend/translator.h"
#include "support/number.h"
#include "support/symbols.h"
#include "support/text.h"

#include <string.h>
#include <sys/mman.h>

enum { MAX_TABLE_BYTES = 1 << 26 };

static void *evaluate_initializer(Translator *t, Node *where, Decl *decl) {
  if (decl->type->size > MAX_TABLE_BYTES)
    fail_at(t->unit->ctx, FT_LIMIT, cursor_place(t->unit, decl->cursor),
            "the table `%s` is larger than %d bytes; pass it as a parameter", decl->name,
            MAX_TABLE_BYTES);
  ExprList shape = type_shape(t, where, decl->type, (NodeList){0});
  Object *table = object_new(t, OBJECT_TABLE, decl->name, decl->type, shape, &decl->is_flat);
  void *data = arena_alloc(t->arena, max64(decl->type->size, 1), 1);
  table->buffer.data = data;
  if (decl->initializer)
    translate_initializer(t, where, table, decl->type, decl->initializer);
  return data;
}

// Whether an initialiser gives some pointer a value other than null, which only a linker knows.
static bool holds_addresses(Node *node, CType *type) {
  CType *element = ctype_element(type);
  if (!node || element->kind == C_SCALAR)
    return false;
  if (node->kind == NODE_LIST || node->kind == NODE_DESIGNATED || node->kind == NODE_CAST) {
    EACH (part, node->parts)
      if (holds_addresses(part, type))
        return true;
    return false;
  }
  return ctype_is_pointer(node->type) && ctype_holds_pointers(type);
}

typedef struct {
  void *start;
  size_t size;
} Pages;

static void unmap(void *data) {
  Pages *pages = data;
  munmap(pages->start, pages->size);
}

// Pages that are never touched cost nothing, as when the program is only emitted.
static void *own_copy(Translator *t, const Global *global) {
  Pages *pages = MAKE(t->arena, Pages, .size = global->size + 1);
  pages->start = mmap(NULL, pages->size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages->start == MAP_FAILED)
    fail(t->unit->ctx, FT_NO_MEMORY, "there is no memory for a global of %zu bytes", global->size);
  arena_defer(t->arena, unmap, pages);
  return global->initial ? memcpy(pages->start, global->initial, global->size) : pages->start;
}

static bool is_local(Decl *decl) {
  return clang_getCursorLinkage(decl->cursor) == CXLinkage_NoLinkage;
}

static void *find_in_process(Unit *u, Decl *decl, const char *symbol) {
  bool is_static = clang_getCursorLinkage(decl->cursor) == CXLinkage_Internal;
  void *address = is_static ? NULL : find_exported_variable(symbol, decl->type->size);
  return address ? address
                 : find_compiled_variable(symbol, decl->type->size, u->options.file, is_static);
}

// Static locals of different functions, or blocks, may have one name.
static const char *symbol_of(Translator *t, Decl *decl) {
  Unit *u = t->unit;
  if (!is_local(decl))
    return cursor_symbol(u, decl->cursor);
  return format(t->arena, "%s_static_%d", decl->name, ++u->static_locals);
}

static Linkage linkage_of(Unit *u, Decl *decl) {
  if (clang_getCursorLinkage(decl->cursor) == CXLinkage_External)
    return LINKAGE_EXTERNAL;
  // A macro's text is only part of its file.
  bool is_seen_whole = is_local(decl) || !u->macros.count;
  return is_seen_whole && is_kernels_alone(u, decl->cursor) ? LINKAGE_PRIVATE : LINKAGE_UNREACHABLE;
}

static const Global *describe_global(Translator *t, Node *where, Decl *decl) {
  Unit *u = t->unit;
  Global *global = MAKE(t->arena, Global, symbol_of(t, decl), linkage_of(u, decl),
                        max64(decl->type->size, 0), .place = cursor_place(u, decl->cursor));
  bool is_defined = decl->initializer || !clang_Cursor_hasVarDeclExternalStorage(decl->cursor);
  if (!is_defined || decl->type->size < 0)
    return global;
  bool is_known = !holds_addresses(decl->initializer, decl->type);
  if (decl->type->is_const && is_known && !cursor_is_weak(u, decl->cursor) &&
      !ctype_holds_pointers(decl->type)) {
    global->is_constant = true;
    return global;
  }
  bool is_registered = outside_symbol(u->ctx, global->symbol).registered;
  if (!is_local(decl) && !is_registered)
    global->address = find_in_process(u, decl, global->symbol);
  bool is_elsewhere = global->address || is_registered || (u->macros.count && !is_local(decl));
  global->is_constant = !is_elsewhere && global->linkage != LINKAGE_EXTERNAL &&
                        !ctype_holds_pointers(decl->type) && decl->type->size <= MAX_TABLE_BYTES &&
                        is_never_changed(u, decl->cursor);
  if (!is_known && global->linkage == LINKAGE_PRIVATE)
    global->linkage = LINKAGE_UNREACHABLE;
  if (is_known && decl->initializer && !global->is_constant)
    global->initial = evaluate_initializer(t, where, decl);
  global->is_copy = is_known && !is_elsewhere && !global->is_constant;
  if (global->is_copy)
    global->address = own_copy(t, global);
  return global;
}

Object *object_for_global(Translator *t, Node *where, Decl *decl) {
  require_supported_type(t, where, decl->type);
  if (clang_getCursorTLSKind(decl->cursor) != CXTLS_None)
    refuse_node(t, where, "each thread has its own `%s`, and a kernel may run on any; pass it in",
                decl->name);
  if (!decl->global)
    decl->global = describe_global(t, where, decl);
  ExprList shape = type_shape(t, where, decl->type, (NodeList){0});
  Object *object = object_new(t, OBJECT_BUFFER, decl->name, decl->type, shape, &decl->is_flat);
  object->decl = decl;
  object->buffer.global = decl->global->symbol;
  if (decl->global->is_constant) {
    object->buffer.data = evaluate_initializer(t, where, decl);
    object->buffer.data_size = decl->type->size;
  } else {
    object->buffer.definition = decl->global;
  }
  return object;
}
