// Makes one object of the source and its kernels. The user's compiler compiles the text with a call
// before each nest, its linker joins that with the kernels, and their symbols are then made local.
#include "worker.h"

#include <stdlib.h>
#include <string.h>

static const char *temporary(const SourcePlan *plan, const char *name) {
  return source_file(plan->build, plan->source, name);
}

static bool has_taken(const SourcePlan *plan) {
  for (const NestPlan *nest = plan->nests; nest; nest = nest->next)
    if (!nest->reason)
      return true;
  return false;
}

// Under -fPIC, another library may replace a helper that a kernel has inlined. A call tests that
// none has, by comparing the helper's address with that of a local name for it.
static bool tests_helpers(const SourcePlan *plan, const NestPlan *nest) {
  return plan->toolchain->allows_interposition && *nest->outline->exported && !plan->build->record;
}

static void write_helper_test(FILE *out, const NestPlan *nest) {
  const char *const *helpers = nest->outline->exported;
  for (int i = 0; helpers[i]; i++)
    fprintf(out, "static __typeof__(%s) %s_own_%d __attribute__((__alias__(\"%s\")));\n",
            helpers[i], nest->name, i, helpers[i]);
  fprintf(out, "int %s_has_helpers(void) { void *found; ", nest->name);
  for (int i = 0; helpers[i]; i++)
    fprintf(out,
            "found = (void *)%s; __asm__(\"\" : \"+r\"(found)); if (found != (void *)%s_own_%d) "
            "return 0; ",
            helpers[i], nest->name, i);
  fputs("return 1; }\n", out);
}

static const char *call_before(const SourcePlan *plan, const NestPlan *nest) {
  const ft_outline *outline = nest->outline;
  const char *setup = outline->setup, *guard = nest->guard;
  if (tests_helpers(plan, nest)) {
    setup = formatted("%sextern int %s_has_helpers(void) " HIDDEN "; ", setup, nest->name);
    guard = formatted("%s && %s_has_helpers()", guard, nest->name);
  }
  return formatted("{ %s if (%s && %s) { %s} else {", setup, guard, outline->call, outline->finish);
}

static bool write_with_calls(const SourcePlan *plan, const char *path) {
  FILE *out = fopen(path, "we");
  if (!out)
    return false;
  size_t done = 0;
  for (const NestPlan *nest = plan->nests; nest; nest = nest->next) {
    if (nest->reason)
      continue;
    const ft_loop_region *region = nest->region;
    fwrite(plan->text + done, 1, region->begin - done, out);
    fputs(plan->build->record ? recording_before(nest) : call_before(plan, nest), out);
    fputs(region->marker, out);
    fwrite(plan->text + region->begin, 1, region->end - region->begin, out);
    fputs(plan->build->record ? recording_after(nest) : " }}", out);
    done = region->end;
  }
  fprintf(out, "%s\n", plan->text + done);
  for (const NestPlan *nest = plan->nests; nest; nest = nest->next)
    if (!nest->reason && tests_helpers(plan, nest))
      write_helper_test(out, nest);
  bool is_written = !ferror(out);
  return !fclose(out) && is_written;
}

// The linker can join only machine code, so this object takes no part in link-time optimization.
// Clang's table of the symbols whose addresses matter would not survive the joining.
static bool compile(const SourcePlan *plan, const char *source, const char *object) {
  Words words = WITH(plan->build->command.compiler, "-c");
  add_words(&words, plan->build->command.flags);
  if (plan->toolchain->is_clang)
    words = WITH(words, "-fno-addrsig", "-fno-whole-program-vtables");
  return run_quietly(WITH(words, "-w", "-fno-lto", "-x", "cpp-output", source, "-o", object), NULL);
}

// The compiler knows the tools for its target.
static Words find_tool(const SourcePlan *plan, const char *name) {
  const char *answer = temporary(plan, "tool");
  Words words = WITH(plan->build->command.compiler, formatted("-print-prog-name=%s", name));
  add_words(&words, plan->build->command.flags);
  char *path = run_quietly(words, answer) ? read_whole(answer, NULL) : NULL;
  if (path)
    path[strcspn(path, "\n")] = '\0';
  return WITH((Words){0}, path && *path ? path : name);
}

// Whether any had to be left.
static bool leave_unlinkable(SourcePlan *plan, Words own) {
  bool has_left = false;
  for (NestPlan *nest = plan->nests; nest; nest = nest->next) {
    const char *missing =
        nest->reason ? NULL : missing_symbol(plan, undefined_symbols(nest->object), own);
    if (missing)
      nest->reason = formatted("its kernel needs `%s`, which the link line may lack", missing);
    has_left |= missing != NULL;
  }
  return has_left;
}

// The functions of OpenMP that the kernels need, unless the source's own code makes sure of them.
static Words openmp_to_forward(const SourcePlan *plan, Words own) {
  Words names = {0};
  for (int i = 0; i < own.count; i++)
    if (is_openmp_symbol(own.at[i]))
      return names;
  for (const NestPlan *nest = plan->nests; nest; nest = nest->next) {
    Words needed = nest->reason ? (Words){0} : undefined_symbols(nest->object);
    for (int i = 0; i < needed.count; i++)
      if (is_openmp_symbol(needed.at[i]) && !*last_match(names, needed.at[i]))
        add_word(&names, needed.at[i]);
  }
  return names;
}

// Compiles code of ours that the object needs, and adds it to what is joined.
static bool add_support(SourcePlan *plan, const char *code, Words *link) {
  const char *source = temporary(plan, "support.i"), *object = temporary(plan, "support.o");
  const char *text = formatted("# 1 \"<finetile>\"\n%s", code);
  add_word(link, object);
  return write_whole(source, text, strlen(text)) && compile(plan, source, object);
}

static const char *join_objects(SourcePlan *plan, const char *rest, Words forwarded) {
  const char *joined = temporary(plan, "joined.o");
  Words link = WITH(find_tool(plan, "ld"), "-r", "-o", joined, rest);
  Words hide = WITH(find_tool(plan, "objcopy"), "--wildcard", "--localize-symbol=__ft_*");
  for (const NestPlan *nest = plan->nests; nest; nest = nest->next)
    if (!nest->reason && nest->object)
      add_word(&link, nest->object);
  for (int i = 0; i < forwarded.count; i++)
    add_word(&hide, formatted("--localize-symbol=%s", forwarded.at[i]));
  const char *support = plan->build->record ? recorder(plan)
                        : forwarded.count   ? openmp_forwarders(forwarded, plan->toolchain->triple)
                                            : NULL;
  if (support && !add_support(plan, support, &link))
    return "the compiler did not accept the code that supports its kernels";
  if (!run_quietly(link, NULL))
    return formatted("`%s -r` could not join it with its kernels", link.at[0]);
  if (!run_quietly(WITH(hide, joined), NULL) || rename(joined, temporary(plan, "merged.o")))
    return formatted("`%s` could not make its kernels local", hide.at[0]);
  return NULL;
}

const char *assemble(SourcePlan *plan) {
  const char *source = temporary(plan, "calls.i"), *object = temporary(plan, "calls.o");
  while (has_taken(plan)) {
    if (!write_with_calls(plan, source) || !compile(plan, source, object))
      return "the compiler did not accept it with the calls of its kernels";
    if (plan->build->record)
      return join_objects(plan, object, (Words){0});
    Words own = undefined_symbols(object);
    if (!leave_unlinkable(plan, own))
      return join_objects(plan, object, openmp_to_forward(plan, own));
  }
  return NULL;
}
