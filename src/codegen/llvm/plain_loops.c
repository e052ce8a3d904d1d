// Loops that no step has vectorized get what a C compiler would give them: a function that has one
// goes through LLVM's -O3. The other functions are hidden from that pipeline, and the vector loops
// that share a function with a plain one are marked to stay as they are.
#include "analysis/entry.h"
#include "codegen/llvm/llvm.h"
#include "support/text.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

#define PLAIN_ATTRIBUTE "ft-plain-loops"

#define COMBINE "instcombine<no-verify-fixpoint>,"

// The passes of -O3 that work on one function, but for one option. Before its vectorizer, -O3 lets
// the stores of two branches share a phi of pointers. LLVM 19 then compares such pointers only
// within a trip, and misses the dependence in `if (t[i]) a[i] = c[i]; else c[i + 1] = a[i];`.
const char llvm_plain_pipeline[] =
    "function(lower-expect,sroa,early-cse<memssa>,jump-threading,correlated-propagation,"
    "simplifycfg<switch-range-to-icmp>," COMBINE "aggressive-instcombine,libcalls-shrinkwrap,"
    "simplifycfg<switch-range-to-icmp>,reassociate,constraint-elimination,"
    "loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm,"
    "simple-loop-unswitch<nontrivial>),simplifycfg<switch-range-to-icmp>," COMBINE
    "loop(loop-idiom,indvars,simple-loop-unswitch<nontrivial>,loop-deletion,loop-unroll-full),"
    "sroa,vector-combine,mldst-motion,gvn,sccp,bdce," COMBINE
    "jump-threading,correlated-propagation,adce,memcpyopt,dse,loop-mssa(licm),"
    "simplifycfg<switch-range-to-icmp;hoist-common-insts>," COMBINE
    // The vectorizers, and what tidies up after them.
    "float2int,loop(loop-rotate,loop-deletion),loop-vectorize,infer-alignment,loop-load-"
    "elim," COMBINE
    "simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup;no-keep-loops;"
    "hoist-common-insts;sink-common-insts>,slp-vectorizer,vector-combine," COMBINE
    "loop-unroll<O3>,sroa<preserve-cfg>,infer-alignment," COMBINE
    "loop-mssa(licm),loop-sink,instsimplify,div-rem-pairs,"
    "simplifycfg<switch-range-to-icmp;speculate-unpredictables>)";

static LLVMMetadataRef text_note(IrWriter *t, const char *text) {
  return LLVMMDStringInContext2(t->context, text, strlen(text));
}

#define NODE(t, ...)                                                                               \
  LLVMMDNodeInContext2((t)->context, (LLVMMetadataRef[]){__VA_ARGS__},                             \
                       COUNT_OF(((LLVMMetadataRef[]){__VA_ARGS__})))

static void attach(IrWriter *t, LLVMValueRef instruction, const char *kind, LLVMMetadataRef node) {
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(t->context, kind, strlen(kind)),
                  LLVMMetadataAsValue(t->context, node));
}

// -O3 turns loops into calls of these, and a kernel of that name would call itself.
static bool is_named_like_idiom(const char *name) {
  return !strcmp(name, "memset") || !strcmp(name, "memcpy") || !strcmp(name, "memmove");
}

void llvm_ask_for_o3(IrWriter *t, LLVMValueRef function) {
  LLVMAddTargetDependentFunctionAttr(function, PLAIN_ATTRIBUTE, "");
  if (is_named_like_idiom(t->kernel_name))
    LLVMAddTargetDependentFunctionAttr(function, "no-builtins", "");
  t->has_plain_loops = true;
}

static bool jumps_forward(LowStmtList list) {
  EACH (s, list)
    if (s->kind == LOW_GOTO || jumps_forward(s->body) || jumps_forward(s->orelse))
      return true;
  return false;
}

static bool divides(LowExpr *e) {
  EACH (arg, e->args)
    if (divides(arg))
      return true;
  return e->kind == LOW_OP && op_divides(e->op) && !type_is_float(e->type.scalar) &&
         e->args.at[1]->kind != LOW_CONST;
}

// With `is_guarded`, a trip may skip any of the statements.
static bool divides_under_guard(LowStmtList list, bool is_guarded) {
  EACH (s, list) {
    bool has_division = s->value && divides(s->value);
    EACH (arg, s->args)
      has_division |= divides(arg);
    if ((has_division && is_guarded) || divides_under_guard(s->body, true) ||
        divides_under_guard(s->orelse, true))
      return true;
  }
  return false;
}

// LLVM 19's vectorizer makes an invariant division only if the first lane meets its condition, and
// the other lanes get poison. Lowering has moved out those that it could.
void llvm_note_loop(IrWriter *t, LowStmt *loop, LLVMValueRef latch) {
  LLVMMetadataRef ban;
  if (!t->wants_o3)
    return;
  if (!loop->is_plain && !t->is_baseline)
    ban = NODE(t, text_note(t, "llvm.loop.disable_nonforced"));
  else if (loop->stays_scalar || divides_under_guard(loop->body, jumps_forward(loop->body)))
    ban = NODE(t, text_note(t, "llvm.loop.isvectorized"),
               LLVMValueAsMetadata(llvm_int(t, FT_I32, 1)));
  else
    return;
  LLVMMetadataRef self = LLVMTemporaryMDNode(t->context, NULL, 0), notes = NODE(t, self, ban);
  LLVMMetadataReplaceAllUsesWith(self, notes); // a loop's metadata starts with itself
  attach(t, latch, "llvm.loop", notes);
}

static bool is_one_class(Type x, Type y) {
  return ft_type_size(x) == ft_type_size(y) && type_is_float(x) == type_is_float(y);
}

// A kernel that itself sees one argument as two types means them to overlap, whatever C says.
bool keeps_types_apart(Func *f) {
  EACH (x, f->buffers)
    EACH (y, f->buffers) {
      Type first = x.var->type, second = y.var->type;
      if (is_one_class(first, second) || ft_type_size(first) == 1 || ft_type_size(second) == 1)
        continue;
      bool is_one_object = x.base && y.base ? expr_equal(x.base, y.base)
                                            : x.global && y.global && !strcmp(x.global, y.global);
      if (!types_keep_apart(&x, &y) || (is_one_object && !(x.is_field && y.is_field)))
        return false;
    }
  return true;
}

void llvm_note_type(IrWriter *t, LLVMValueRef access, LowExpr *pointer, LowType type) {
  size_t size = ft_type_size(type.scalar);
  if (!t->wants_o3 || !t->types_are_apart || type.lanes > 1 || size == 1 ||
      (pointer->kind == LOW_REG && pointer->reg->is_untyped))
    return;
  const char *name =
      format(t->arena, "%s of %zu bytes", type_is_float(type.scalar) ? "float" : "integer", size);
  LLVMMetadataRef zero = LLVMValueAsMetadata(llvm_int(t, FT_I64, 0));
  LLVMMetadataRef scalar = NODE(t, text_note(t, name), NODE(t, text_note(t, "C types")), zero);
  attach(t, access, "tbaa", NODE(t, scalar, scalar, zero));
}

static bool loads_held_row(LowExpr *e) {
  EACH (arg, e->args)
    if (loads_held_row(arg))
      return true;
  return e->is_held;
}

static bool holds_rows(LowStmtList list) {
  EACH (s, list)
    if ((s->value && loads_held_row(s->value)) || holds_rows(s->body) || holds_rows(s->orelse))
      return true;
  return false;
}

// A store of a byte may change anything, so without this LLVM would load the address again after
// each. The scope lasts for one run of the loop.
void llvm_hold_rows(IrWriter *t, LowStmt *loop) {
  if (!holds_rows(loop->body))
    return;
  const char *name = format(t->arena, "held rows %d", t->scopes++);
  LLVMMetadataRef scope = NODE(t, text_note(t, name), NODE(t, text_note(t, "rows")));
  t->held_rows = NODE(t, scope);
  llvm_intrinsic(t, "llvm.experimental.noalias.scope.decl", NULL, 0,
                 VALUES(LLVMMetadataAsValue(t->context, t->held_rows)));
}

void llvm_note_held(IrWriter *t, LLVMValueRef access) {
  if (t->held_rows)
    attach(t, access, LLVMIsALoadInst(access) ? "alias.scope" : "noalias", t->held_rows);
}

// LLVM 19 prices Zen's gathers and scatters like Intel's, and then makes loops that are slower than
// scalar ones. The ban is lifted afterwards, since it would also take apart our own under a mask.
static void ban_gathers(IrWriter *t, LLVMValueRef function, bool is_banned) {
  static const char key[] = "target-features", ban[] = "+prefer-no-gather,+prefer-no-scatter,";
  LLVMAttributeRef features =
      LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
  unsigned length = 0;
  const char *text = features ? LLVMGetStringAttributeValue(features, &length) : "";
  text = arena_substring(t->arena, text, length);
  LLVMAddTargetDependentFunctionAttr(
      function, key, is_banned ? format(t->arena, "%s%s", ban, text) : text + strlen(ban));
}

// Function passes skip what is `optnone`, which must also be `noinline`.
void llvm_hide_scheduled(IrWriter *t, bool hidden) {
  LLVMAttributeRef optnone = llvm_attribute(t, "optnone", 0);
  const LLVMAttributeIndex whole = LLVMAttributeFunctionIndex;
  for (LLVMValueRef f = LLVMGetFirstFunction(t->module); f; f = LLVMGetNextFunction(f)) {
    if (LLVMIsDeclaration(f))
      continue;
    LLVMAddAttributeAtIndex(f, whole, llvm_attribute(t, "noinline", 0));
    if (!strncmp(t->cpu, "znver", strlen("znver")))
      ban_gathers(t, f, hidden);
    if (!hidden)
      LLVMRemoveEnumAttributeAtIndex(f, whole, LLVMGetEnumAttributeKind(optnone));
    else if (!LLVMGetStringAttributeAtIndex(f, whole, PLAIN_ATTRIBUTE, strlen(PLAIN_ATTRIBUTE)))
      LLVMAddAttributeAtIndex(f, whole, optnone);
  }
}
