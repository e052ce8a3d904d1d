// The syntax tree of a C function, read once from libclang and translated once for each call.
//
// It has fewer forms than C: `a[i]` is `*(a + i)`, `p->x` is `(*p).x`, `x++` is an assignment, and
// parentheses are gone. Implicit conversions between scalars are there as casts.
#pragma once

#include "frontend/ctype.h"

typedef struct Node Node;
typedef LIST(Node *) NodeList;

typedef struct {
  const char *name;
  CType *type;
  CXCursor cursor;
  NodeList extents; // the sizes written in its declarator, innermost first
  Node *initializer;
  bool is_static;                     // it lives outside the call
  bool is_assigned, is_address_taken; // of a struct, in any part
  bool is_used, has_private_copy;
  bool is_flat;  // learned: it is also used with another shape, so it is kept in one dimension
  bool switches; // learned: it is a pointer whose array depends on the run
  const struct Global *global; // of a static one, once it has been looked for
} Decl;
typedef LIST(Decl *) DeclList;

typedef enum {
  BUILTIN_NONE,
  // Pure expressions.
  BUILTIN_OPERATOR,
  BUILTIN_SQUARE,
  BUILTIN_SIGMOID,
  BUILTIN_POPCOUNT,
  BUILTIN_LEADING_ZEROS,
  BUILTIN_TRAILING_ZEROS,
  BUILTIN_SWAP_BYTES,
  BUILTIN_OF_COMPLEX, // cabs or carg
  BUILTIN_INFINITE_SIGN,
  BUILTIN_IDENTITY,
  // Statements.
  BUILTIN_ASSERT,
  BUILTIN_ASSUME,
  BUILTIN_NO_DEPS,
  BUILTIN_ABORT,
  BUILTIN_UNREACHABLE,
  BUILTIN_PREFETCH,
  BUILTIN_MEMSET,
  BUILTIN_MEMCPY,
  BUILTIN_MEMMOVE,
  BUILTIN_MALLOC,
  BUILTIN_CALLOC,
  BUILTIN_ALIGNED_ALLOC,
  BUILTIN_FREE
} Builtin;

// The size of a tree with its calls inlined.
typedef struct {
  int64_t nodes, statements;
  int depth;
} Bulk;

typedef struct {
  const char *name, *symbol;
  CXCursor cursor;
  CType *result;
  Builtin builtin;
  Op op; // of BUILTIN_OPERATOR
  bool never_returns;
  bool is_defined; // then it has these, once read_function has run:
  DeclList params;
  Node *body;
  Bulk bulk;
  Decl result_variable; // for a pointer that it returns from several places
} Function;

typedef enum {
  NODE_CONSTANT,    // value
  NODE_NAME,        // decl
  NODE_DEREFERENCE, // *parts[0]
  NODE_ADDRESS,     // &parts[0]
  NODE_MEMBER,      // parts[0].field
  NODE_OPERATOR,    // op(parts...)
  NODE_CAST,        // (type)parts[0]; the other parts are the type's extents, innermost first
  NODE_CONDITIONAL, // parts[0] ? parts[1] : parts[2]
  NODE_ASSIGN,      // parts[0] op= parts[1]
  NODE_COMMA,
  NODE_SIZEOF,        // of parts[0], a variable-length array
  NODE_CALL,          // function(parts...)
  NODE_INDIRECT_CALL, // parts[0](the other parts...)
  NODE_FUNCTION,      // the address of `function`
  NODE_STRING,        // its characters are `name`, up to the size of its type
  NODE_COMPLEX,       // parts[0] + parts[1] * I, where the first may be null
  NODE_LITERAL,       // (type){...}, where parts[0] is the list
  NODE_LIST,          // {parts...} in an initialiser
  NODE_DESIGNATED,    // designators, then the initialiser
  NODE_FIELD,         // the designator .name
  NODE_BLOCK,         // as an expression, it has the value of its last part
  NODE_DECLARE,       // decl; its parts repeat the extents and the initialiser
  NODE_IF,            // condition, then, else
  NODE_LOOP,          // see below
  NODE_SWITCH,        // value, body
  NODE_CASE,          // its value, or no part for `default`; the statements follow it in its block
  NODE_BREAK,
  NODE_CONTINUE,
  NODE_RETURN,
  NODE_REGION, // statements, which a NODE_GOTO with the same `name` leaves
  NODE_GOTO,
  NODE_ASSERT,     // C's assert(parts[0])
  NODE_UNSUPPORTED // `name` says why
} NodeKind;

// The parts of a loop. Any but the body may be null.
enum { LOOP_INIT, LOOP_CONDITION, LOOP_STEP, LOOP_BODY };

struct Node {
  NodeKind kind;
  CType *type;
  CXCursor cursor;
  NodeList parts;
  StringList labels;
  StringList targets; // the labels that a `goto` may name
  Op op;
  Value value;
  const char *name;
  Decl *decl;
  Field *field;
  Function *function;
  bool is_increment, is_postfix;
  bool is_for, tests_after, wants_threads;
  bool holds_privates;      // a block of OpenMP's copies, and then their statement
  bool is_bare, is_hoisted; // a declaration without its initialiser; and the initialiser alone

  // About the node and all that is in it. Jumps count if they leave the node.
  bool has_effects, has_break, has_continue, has_return, has_unsupported, has_outside_call;
  StringList exits; // what `has_return` stands for: the label of each `goto`, and "" for `return`

  // What translation has learned about a loop.
  bool is_uncounted, is_warned;
  DeclList uneven;                  // variables that do not advance by an invariant amount
  DeclList retargeted;              // pointers that move from one array to another
  LIST(const void *) stored_groups; // see stored_pointers.c
};

// Reads the kernel and all that it calls. Fails for recursion, and past the limits on size.
Function *read_kernel(Unit *u);
// Sets `builtin` and `op` from the name.
void classify_builtin(Function *function);
bool may_set_errno(const Function *function); // of those that are built in
