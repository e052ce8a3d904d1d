// A whole file's functions as trees that know their place in the text. A nest is moved as text, so
// these trees only answer questions: what it uses, what it changes, and what is read after it.
#pragma once

#include "frontend/regions/tokens.h"
#include "frontend/unit.h"

#include <ft/regions.h>

typedef struct Phrase Phrase;
typedef LIST(Phrase *) PhraseList;
typedef struct Definition Definition;
typedef LIST(Definition *) DefinitionList;

typedef struct {
  const char *name;
  CXCursor cursor;
  CXType type;
  int offset;          // of its first declaration
  bool is_parameter;   // one that is declared as an array is a pointer all the same
  bool is_static;      // it outlives a call
  Definition *owner;   // null for a global
  Phrase *declaration; // null for a global
  PhraseList writes;   // the assignments to it that have been read so far
} Variable;
typedef LIST(Variable *) VariableList;

struct Phrase {
  enum CXCursorKind kind;
  CXCursor cursor;
  CXType type; // without typedefs
  Stretch at;
  Phrase *parent;
  PhraseList parts;
  Variable *variable; // that it names or declares
};

// A function with a body.
struct Definition {
  const char *name;
  CXCursor cursor;
  Stretch at;
  bool has_errors; // Clang could not read all of it
  // These are there once definition_tree has run.
  Phrase *tree, *body;
  Map mentions; // of the body; see count_mentions
  Map seen;     // the places in the text at which the tree has a variable
  VariableList variables;
  PhraseList calls;
  bool has_goto;
  int loops; // with those of its helpers, once it has been inspected
};

typedef struct {
  ft_loop_region public;
  Definition *owner;
  PhraseList statements;
  Stretch at;
  const Directive *bad_pragma;
} FileRegion;

struct ft_unit {
  Unit clang;
  Arena *arena;
  Listing listing;
  const char *text;
  bool has_openmp, has_simd; // whether the compiler heeds those pragmas
  bool is_from_gcc;
  DefinitionList definitions;
  Map definitions_by_identity, variables;
  LIST(FileRegion *) regions;
  Map file_mentions;          // made on first use
  struct Declarations *index; // likewise
};

// tree.c

Stretch cursor_stretch(CXCursor cursor);
int cursor_offset(CXCursor cursor);
// The word that the cursor declares, as the text spells it.
const char *cursor_word(ft_unit *u, CXCursor cursor);
Phrase *definition_tree(ft_unit *u, Definition *d);
bool definition_mentions(ft_unit *u, Definition *d, const char *word);
// The function that a call names; a null cursor if it goes through a pointer.
CXCursor callee_cursor(Phrase *call);
Definition *callee_definition(ft_unit *u, Phrase *call); // null if the file has none

bool is_loop(const Phrase *p);
// Any of them may be null. A `while` has a condition and a body.
typedef struct {
  Phrase *init, *condition, *step, *body;
} Clauses;
Clauses loop_clauses(ft_unit *u, Phrase *loop);
// What the first clause of a `for` sets, and its value; null if it does something else.
Variable *loop_iterator(Clauses clauses, Phrase **start);
// With its semicolon, which Clang leaves out.
int statement_end(ft_unit *u, Phrase *statement);

// Looks through parentheses and implicit conversions: downward, and upward.
Phrase *bare(Phrase *p);
Phrase *user_of(Phrase *p);
// Null unless the expression is just a variable.
Variable *named_variable(Phrase *p);
Phrase *initializer_of(Phrase *declaration);
// CXBinaryOperator_Invalid for any other kind of phrase, and likewise for unary ones.
enum CXBinaryOperatorKind binary_kind(const Phrase *p);
enum CXUnaryOperatorKind unary_kind(const Phrase *p);
// The assignment, increment or decrement whose target the expression is; else null.
Phrase *writer_of(Phrase *p);

bool is_array_type(CXType type);
bool is_integer_type(CXType type);
bool is_float_type(CXType type);

// pragmas.c

// The pragmas that stand directly before a statement.
typedef struct {
  int begin;          // of the first that must stay with a loop; else of the statement
  const char *openmp; // one that takes the statement as its body, from the word after `omp`
  bool has_own;       // there is a `#pragma ft`
} Lead;
Lead statement_lead(ft_unit *u, Phrase *statement);
void read_own_pragmas(ft_unit *u, FileRegion *r);
// One that may change what the function means, in a way that no kernel follows; else null.
const Directive *unsafe_pragma_over(ft_unit *u, Definition *function);
bool is_pack_pragma(const Directive *d);

// What an OpenMP pragma on a loop says.
typedef struct {
  const char *problem; // why the loop on its own does not mean the same; else null
  bool has_threads;
  int collapsed;
  StringList privates, reductions;
  StringList operators; // one for each reduction
} OpenmpLoop;
OpenmpLoop read_openmp(ft_unit *u, const char *pragma);
// Whether some pragma of the function may read or write a variable of that name by itself.
bool pragmas_use(ft_unit *u, Definition *d, const char *name);

// variables.c

// Whether a pointer may reach the variable, or code that the tree does not show.
bool variable_escapes(ft_unit *u, Variable *v);
// An integer that has this value whenever it can be read.
bool variable_is_constant(ft_unit *u, Variable *v, int64_t *value);
bool phrase_is_constant(Phrase *p, int64_t *value);
// The one expression that gives a local its value, or null.
Phrase *sole_value(ft_unit *u, Variable *v);
// The value that the file's constants and calls give it. It is only a hint.
bool typical_value(ft_unit *u, Variable *v, int64_t *value);

// liveness.c: for locals that do not escape.

// Whether the statements may read what the variable held before them.
bool is_live_into(ft_unit *u, Variable *v, PhraseList statements);
// Whether its function may read what it holds after the statement.
bool is_live_after(ft_unit *u, Variable *v, Phrase *statement);

// find.c

void find_regions(ft_unit *u);
