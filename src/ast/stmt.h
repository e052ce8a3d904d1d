// Statements. The tree is the one that selectors see: a body is a list, and a declaration is a leaf
// whose scope is the rest of its list. Nodes are immutable, and a rewrite shares what it leaves.
#pragma once

#include "ast/expr.h"
#include "support/error.h"

typedef const struct ft_stmt Stmt;
typedef LIST(Stmt *) StmtList;
typedef const struct Tag Tag;
typedef LIST(Tag *) TagList;

// An inlined call. Statements written in the root function have none.
typedef const struct CallSite {
  const struct CallSite *caller;
  const char *callee;
  StringList labels;
  Place place;
} CallSite;

// Who a statement is: all that a selector can ask, apart from kind and position.
struct Tag {
  int id; // unique in a Func; the root is 0
  StringList labels;
  const char *loop_name; // a source loop is `@loop_name.loop_ordinal`, counting from 1
  int loop_ordinal;
  const char *derivation; // "split.0" in `$split.0{sources...}`; null for source statements
  TagList sources;
  CallSite *call;
  Place place;
  // Bookkeeping that the author did not write. Selectors look through it, at its children.
  bool hidden;
  bool is_block_copy; // part of a memcpy or the like, whose accesses have no type in C
};

// One ft_no_deps(var), as noted on every statement inside its loop. `iteration` starts as the
// iterators of the loops around, down to that one. Two accesses to `var` by statements with the
// same `key` never touch one cell if their iterations differ in the last entry alone. Rewrites
// substitute in it as in any expression, so the promise stays true whatever becomes of the loops.
typedef struct {
  int key;
  Var *var;
  ExprList iteration;
} Promise;
typedef LIST(Promise) PromiseList;

typedef enum { REDUCE_AUTO, REDUCE_PRIVATE, REDUCE_ATOMIC } ReduceMode;

// How a <For> is to be run. Marks never change what it computes, and lowering carries them out.
typedef struct {
  ft_parallel_scope parallel; // 0 if serial
  bool dynamic;
  int64_t chunk; // 0 for the default
  ReduceMode reduce;
  int vector_width;         // lanes; 0 if scalar
  int unroll;               // copies of the body, UNROLL_FULL, or 0
  int stages;               // on a GPU, the trips whose copies into shared memory are under way
  int64_t min_trips;        // a parallel loop with fewer runs on the calling thread
  int64_t min_work;         // and so does one whose innermost loops make fewer trips in all
  Instruction *instruction; // that the nest runs as; the loop is also a vector loop
} LoopMarks;
enum { UNROLL_FULL = -1 };

// What each kind uses. Other fields are zero.
//
// FUNC       body
// BLOCK      body; with `exits`, it is the inlined body that <Return>s of that call leave
// VAR_DEF    var, index (its extents, evaluated here; none below 0), alignment, memory, tier
// STORE      var[index] = value; streaming
// REDUCE_TO  var[index] = op(var[index], value), computed in the type of value and converted back;
//            value is always evaluated and does not read that cell in the source
// FOR        for (var = begin; step > 0 ? var < end : var > end; var += step) body; marks.
//            The body writes no variable that the bounds read, and no jump leaves the loop. As in
//            C, `end` is evaluated before each trip, which matters only if arguments overlap.
// WHILE      while (cond) { body; orelse }, where <Continue> goes to orelse;
//            test_after for do-while
// IF         if (cond) body else orelse
// ASSERT     cond, checked; a fact for the rest of its list; reason, if a failure has its own
// ASSUME     cond, trusted; likewise a fact
// EVAL       value, for its effect; an EXPR_ADDRESS is prefetched, and need not be in bounds
// MATMUL     body, the loops that a library call stands for; index and matmul describe that call
// BREAK      leaves the innermost loop, which is a <While>
// CONTINUE   ends this trip of the innermost loop
// RETURN     leaves the <Block> with the same `exits`, or if that is null the kernel, with value
struct ft_stmt {
  ft_stmt_kind kind;
  Tag *tag;
  Var *var;
  ExprList index;
  Op op;
  Expr *value, *cond, *begin, *end;
  int64_t step;
  StmtList body, orelse;
  LoopMarks marks;
  PromiseList promises;
  CallSite *exits;
  const struct MatMul *matmul;
  const char *reason;
  const char *tier;    // names that a machine model resolves: a local's memory tier,
  const char *context; // and the execution context of a statement
  int alignment;       // in bytes; 0 for the default
  ft_mem_type memory;
  bool test_after, streaming;
  bool wants_threads; // the source had `#pragma omp parallel for` here
  int size, depth;    // statements in, and height of, the subtree; set by stmt_new
};

// A borrowed list that lasts until the end of the block.
#define STMTS(...) ((StmtList){(Stmt *[]){__VA_ARGS__}, COUNT_OF(((Stmt *[]){__VA_ARGS__})), 0})

// Recursive passes rely on these. stmt_new fails past them.
enum { MAX_STMT_DEPTH = 256, MAX_STMTS = 200000 };

// Copies the lists given. To change a field: `struct ft_stmt s = *old; s.end = e; stmt_new(a, s)`.
Stmt *stmt_new(Arena *a, struct ft_stmt fields);
Stmt *stmt_var_def(Arena *a, Tag *tag, Var *var, ExprList extents);
Stmt *stmt_store(Arena *a, Tag *tag, Var *var, ExprList index, Expr *value);
Stmt *stmt_reduce(Arena *a, Tag *tag, Op op, Var *var, ExprList index, Expr *value);
// A store, or a <ReduceTo> if the value has that form: `x + e`, `x - e`, `fmaxf(e, x)` and kin.
Stmt *stmt_assign(Arena *a, Tag *tag, Var *var, ExprList index, Expr *value);
Stmt *stmt_for(Arena *a, Tag *tag, Var *iterator, Expr *begin, Expr *end, StmtList body); // step 1
Stmt *stmt_if(Arena *a, Tag *tag, Expr *cond, StmtList body, StmtList orelse);
Stmt *stmt_with_body(Arena *a, Stmt *s, StmtList body);
Stmt *stmt_with_tag(Arena *a, Stmt *s, Tag *tag);
Stmt *stmt_with_marks(Arena *a, Stmt *s, LoopMarks marks);
StmtList stmt_list(Arena *a, Stmt *s); // of one, in the arena

bool stmts_same(StmtList x, StmtList y); // the very same nodes
bool stmt_is_loop(Stmt *s);
bool stmt_is_write(Stmt *s); // <Store> or <ReduceTo>
bool stmt_is_jump(Stmt *s);
// The value that a <Store> or <ReduceTo> leaves in its cell.
Expr *stmt_stored_value(Arena *a, Stmt *s);
// Beside the FT_FP flags, for steps that the user did not choose. A product of floats that is
// regrouped may overflow in one part and underflow in another, and then it is NaN.
enum { FP_KEEP_PRODUCTS = 1 << 8 };
// Whether instances of a <ReduceTo> may run in any order under these FT_FP flags.
bool reduction_commutes(Stmt *s, unsigned fp);

// A loop's number of trips (0 or less if it has none), and its iterator on trip `k`, from 0.
Expr *loop_trips(Arena *a, Stmt *loop);
Expr *loop_value(Arena *a, Stmt *loop, Expr *k);

// Hands out IDs. Start it from a Func's `next_id`, and store that back.
typedef struct {
  Arena *arena;
  int next_id;
} Tags;

// `$derivation{first}` or `$derivation{first, second}`, with the place and call of the first.
Tag *tag_derive(Tags *tags, const char *derivation, Tag *first, Tag *second);
// For a statement that selectors do not see. Messages about it give the place of `near`, if any.
Tag *tag_hidden(Tags *tags, Tag *near);
bool tag_has_label(Tag *tag, const char *name);
