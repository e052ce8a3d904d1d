// Descriptors for DaCe. A name there is read by Python, by SymPy and by a C++ compiler, so one that
// any of them claims is changed. The outermost graph still takes each argument under its C name,
// unless that is impossible in C++.
#include "dataflow/sdfg.h"

#include <ctype.h>
#include <string.h>

// DaCe wants every extent. This stands for one that is unknown, and is never used for an address.
enum { UNKNOWN_EXTENT = INT32_MAX, MAX_EXTENT_DEPTH = 4 };

static const char *const python_words[] = {
#include "dataflow/sdfg_words.def"
};

// C++'s keywords that C lacks, and what DaCe's code calls.
static const char cpp_words[] =
    " alignas alignof and and_eq asm bitand bitor bool catch char8_t char16_t char32_t class compl "
    " concept const_cast consteval constexpr constinit co_await co_return co_yield decltype delete "
    " dynamic_cast explicit export false friend mutable namespace new noexcept not not_eq nullptr "
    " operator or or_eq private protected public reinterpret_cast requires static_assert "
    " static_cast template this thread_local throw true try typeid typename using virtual wchar_t "
    " xor xor_eq True False None Min Max int_floor ";

static bool is_among(Arena *a, const char *name, const char *const *lines, int count) {
  const char *spaced = format(a, " %s ", name);
  for (int i = 0; i < count; i++)
    if (strstr(lines[i], spaced))
      return true;
  return false;
}

static bool is_letter(char c) {
  return (unsigned char)c < 128 && isalpha(c);
}

// Names that start with an underscore are left to DaCe and to connectors.
static const char *in_ascii(Arena *a, const char *wish) {
  char *name = arena_string(a, is_letter(*wish) ? wish : format(a, "v%s", wish));
  for (char *c = name; *c; c++)
    if (!is_letter(*c) && !isdigit((unsigned char)*c))
      *c = '_';
  return name;
}

static bool suits_cpp(Arena *a, const char *name) {
  bool has_one_underscore = name[0] == '_' && is_letter(name[1]);
  return strcmp(in_ascii(a, name + has_one_underscore), name + has_one_underscore) == 0 &&
         !is_among(a, name, (const char *[]){cpp_words}, 1);
}

static bool suits_all(Arena *a, const char *name) {
  return suits_cpp(a, name) && !is_among(a, name, python_words, COUNT_OF(python_words));
}

const char *sdfg_new_name(SdfgWriter *w, const char *wish) {
  const char *name = in_ascii(w->arena, wish);
  while (map_get_string(&w->taken, name) || !suits_all(w->arena, name))
    name = format(w->arena, "%s_", name);
  map_put_string(w->arena, &w->taken, name, name);
  return name;
}

// Remembers its answers in `renamed`, since descriptors may share a name or an argument.
static const char *rename_once(SdfgWriter *w, Map *renamed, const char *name) {
  if (!map_get_string(renamed, name))
    map_put_string(w->arena, renamed, name, sdfg_new_name(w, name));
  return map_get_string(renamed, name);
}

// The name of the parameter or the global that holds the data or leads to it; else null.
static const char *c_name(const Tree *t, const Data *data) {
  const Buffer *buffer = data->buffer;
  if (!buffer)
    return data->var->kind == VAR_PARAM ? data->var->name : NULL;
  if (buffer->base && buffer->base->kind == EXPR_LOAD)
    return c_name(t, tree_data(t, buffer->base->var));
  return buffer->base ? buffer->base->var->name : buffer->data ? NULL : buffer->global;
}

static bool is_raw(const Tree *t, const Data *data) {
  const Buffer *buffer = data->buffer;
  const char *name = c_name(t, data);
  if (!buffer)
    return data->var->type == FT_POINTER;
  EACH (stride, buffer->strides)
    if (!expr_is_symbolic(stride))
      return true;
  EACH (other, t->data)
    if (name && other != data && c_name(t, other) && strcmp(c_name(t, other), name) == 0)
      return true;
  return buffer->is_field || data->var->type == FT_POINTER ||
         (buffer->offset && !expr_is(buffer->offset, 0));
}

// An extent that was not declared is as far as the kernel reaches.
static Expr *extent_of(SdfgWriter *w, MemletList accesses, const Data *data, int d) {
  Arena *a = w->arena;
  if (data->shape.at[d])
    return data->shape.at[d];
  Memlet *m = memlets_find(accesses, data);
  Expr *last = m ? m->subset[d].last : NULL;
  if (!last || last->depth > MAX_EXTENT_DEPTH || expr_interval(a, NULL, last).high < 0)
    return expr_int(a, UNKNOWN_EXTENT);
  return simplify_expr(a, NULL, expr_offset(a, last, 1));
}

static void lay_out(SdfgWriter *w, MemletList accesses, const Data *data, Export *export) {
  Arena *a = w->arena;
  if (export->is_raw) {
    int param = c_name(w->tree, data) ? func_param_named(w->tree->func, c_name(w->tree, data)) : -1;
    Type element = param < 0 ? FT_VOID : w->tree->func->params.at[param].element;
    export->type = element == FT_VOID || element == FT_POINTER ? FT_U8 : element;
  }
  if (type_is_half(export->type))
    fail(arena_context(a), FT_UNSUPPORTED, "`%s` is %s, which cannot be exported to DaCe",
         data->name, ft_type_name(export->type));
  for (int d = 0; d < data->shape.count && !export->is_raw; d++) {
    PUSH(a, export->shape, extent_of(w, accesses, data, d));
    PUSH(a, export->strides, data->strides.at[d]);
  }
  if (export->shape.count)
    return;
  int64_t bytes = data->buffer && data->buffer->data ? (int64_t)data->buffer->data_size : 0;
  PUSH(a, export->shape, expr_int(a, !export->is_raw ? 1 : bytes ? bytes : UNKNOWN_EXTENT));
  PUSH(a, export->strides, expr_int(a, 1));
}

static const char *argument_name(SdfgWriter *w, Map *renamed, const char *name) {
  if (suits_cpp(w->arena, name))
    return name;
  bool is_new = !map_get_string(renamed, name);
  const char *argument = rename_once(w, renamed, name);
  if (is_new)
    warn_at(arena_context(w->arena), w->tree->func->root->tag->place,
            "DaCe's C++ cannot have the name `%s`, so the graph takes that argument as `%s`", name,
            argument);
  return argument;
}

void sdfg_describe(SdfgWriter *w) {
  Arena *a = w->arena;
  Tree *t = w->tree;
  MemletList accesses = {0};
  items_summarize(t, t->items, t->facts, NULL, &accesses, &accesses);
  EACH (data, t->data) {
    map_put_string(a, &w->taken, data->name, data);
    if (c_name(t, data))
      map_put_string(a, &w->taken, c_name(t, data), data);
  }
  Map names = {0};
  EACH (data, t->data) {
    const char *given = c_name(t, data);
    const char *argument = given ? argument_name(w, &names, given) : NULL;
    bool keeps = data == t->result || suits_all(a, data->name);
    Export *export = MAKE(a, Export, keeps ? data->name : rename_once(w, &names, data->name),
                          .type = data->var->type, .is_raw = is_raw(t, data));
    export->argument = argument ? argument : export->name;
    export->is_scalar = data->kind != FT_DATA_ARRAY && !export->is_raw && !data->is_passed;
    export->is_optional = data->is_optional || data->var->type == FT_POINTER;
    lay_out(w, accesses, data, export);
    map_put(a, &w->exports, data, export);
  }
}

const Export *sdfg_export(const SdfgWriter *w, const Data *data) {
  return map_get(&w->exports, data);
}

const char *sdfg_name(SdfgWriter *w, Data *data) {
  const Export *export = sdfg_export(w, data);
  if (data->kind == FT_DATA_SYMBOL && !CONTAINS(w->symbols, data))
    PUSH(w->arena, w->symbols, data);
  return w->is_nested || data->kind == FT_DATA_SYMBOL ? export->name : export->argument;
}

const char *sdfg_type(Type type) {
  return type_table[type == FT_POINTER ? FT_U8 : type].array_name;
}

static const char *python_list(SdfgWriter *w, ExprList list) {
  StringList items = {0};
  EACH (e, list)
    PUSH(w->arena, items, format(w->arena, "\"%s\"", sdfg_python(w, w->tree->facts, e)));
  return join(w->arena, items, ", ");
}

// DaCe may allocate a temporary ahead of the test that keeps its extents from being negative.
const char *sdfg_descriptor(SdfgWriter *w, const char *name, const Export *export, bool transient) {
  Arena *a = w->arena;
  Expr *zero = expr_int(a, 0), *size = expr_int(a, 1);
  StringList zeros = {0};
  EACH (extent, export->shape) {
    Expr *length = simplify_expr(a, w->tree->facts, expr_max(a, extent, zero));
    size = expr_is(extent, UNKNOWN_EXTENT) ? extent : expr_mul(a, size, length);
    PUSH(a, zeros, "\"0\"");
  }
  const char *layout =
      format(a, ", \"strides\": [%s], \"offset\": [%s], \"total_size\": \"%s\", \"optional\": %s",
             python_list(w, export->strides), join(a, zeros, ", "),
             sdfg_python(w, w->tree->facts, size), export->is_optional ? "true" : "null");
  return format(a,
                "\"%s\": {\"type\": \"%s\", \"attributes\": {\"dtype\": \"%s\", \"transient\": %s, "
                "\"shape\": [%s]%s}}",
                name, export->is_scalar ? "Scalar" : "Array", sdfg_type(export->type),
                transient ? "true" : "false", python_list(w, export->shape),
                export->is_scalar ? "" : layout);
}
