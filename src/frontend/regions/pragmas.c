// Pragmas: which belong to a loop, what OpenMP's and our own say, and which we cannot follow.
#include "frontend/regions/tree.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// What follows the words, which end at a comma, if the text begins with them; else null.
static const char *after_words(const char *text, const char *words) {
  Stretch token = {0};
  for (Stretch word = token_at(words, 0); token_is_word(words, word);
       word = token_at(words, word.end)) {
    token = token_at(text, token.end);
    int length = word.end - word.begin;
    if (token.end - token.begin != length ||
        memcmp(text + token.begin, words + word.begin, length) != 0)
      return NULL;
  }
  return text + token.end + strspn(text + token.end, " \t\r");
}

// Commas divide the beginnings.
static bool begins_with_any(const char *pragma, const char *beginnings) {
  for (const char *at = beginnings; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
    if (after_words(pragma, at))
      return true;
  return false;
}

static bool has_token(const char *text, const char *word) {
  EACH_TOKEN(token, text, ((Stretch){0, (int)strlen(text)}))
  if (token_is(text, token, word))
    return true;
  return false;
}

// The rest of an OpenMP pragma that the compiler heeds; else null.
static const char *heeded_openmp(ft_unit *u, const Directive *d) {
  const char *rest = d->pragma ? after_words(d->pragma, "omp") : NULL;
  return rest && (u->has_openmp || (u->has_simd && has_token(rest, "simd"))) ? rest : NULL;
}

// The directives between a statement and the token before it, as positions in the listing.
static Stretch directives_over(ft_unit *u, Phrase *statement) {
  int at = statement->at.begin, end = directives_before(&u->listing, at), begin = end;
  for (; begin > 0; begin--) {
    Stretch line = u->listing.directives.at[begin - 1].at;
    if (line.end + (int)strspn(u->text + line.end, " \t\r\n\f\v") < at)
      break;
    at = line.begin;
  }
  return (Stretch){begin, end};
}

Lead statement_lead(ft_unit *u, Phrase *statement) {
  static const char hints[] = "GCC ivdep,GCC unroll,GCC nounroll,GCC novector,clang loop,unroll,"
                              "nounroll,unroll_and_jam,nounroll_and_jam";
  static const char bodiless[] = "barrier,flush,taskwait,taskyield,cancel,cancellation";
  Lead lead = {statement->at.begin};
  Stretch over = directives_over(u, statement);
  for (int i = over.end - 1; i >= over.begin; i--) {
    const Directive *d = &u->listing.directives.at[i];
    const char *openmp = heeded_openmp(u, d);
    if (openmp && begins_with_any(openmp, bodiless))
      continue;
    if (openmp)
      lead.openmp = lead.openmp ? "nested" : openmp;
    if (openmp || (d->pragma && begins_with_any(d->pragma, hints)))
      lead.begin = d->at.begin;
    lead.has_own |= d->pragma && after_words(d->pragma, "ft");
  }
  return lead;
}

// ---- #pragma ft ----

// Without the brackets or quotes around it, and the white space.
static const char *unwrapped(Arena *a, const char *text) {
  Stretch s = {0, (int)strlen(text)};
  for (;; s.begin++, s.end--) {
    while (s.begin < s.end && isspace((unsigned char)text[s.begin]))
      s.begin++;
    while (s.begin < s.end && isspace((unsigned char)text[s.end - 1]))
      s.end--;
    if (s.end - s.begin < 2 || !((text[s.begin] == '(' && text[s.end - 1] == ')') ||
                                 (text[s.begin] == '"' && text[s.end - 1] == '"')))
      return stretch_text(a, text, s);
  }
}

static bool read_own_pragma(Arena *a, ft_loop_region *r, const char *pragma) {
  Stretch word = token_at(pragma, 0);
  const char *value = unwrapped(a, pragma + word.end);
  if (token_is(pragma, word, "off") && !*value)
    r->is_off = true;
  else if (token_is(pragma, word, "sizes") && *value)
    r->sizes = r->sizes ? format(a, "%s %s", r->sizes, value) : value;
  else if (token_is(pragma, word, "step") && *value)
    r->steps = format(a, "%s%s\n", r->steps ? r->steps : "", value);
  else if (token_is(pragma, word, "script") && *value && !r->script_file)
    r->script_file = value;
  else
    return false;
  return true;
}

void read_own_pragmas(ft_unit *u, FileRegion *r) {
  Stretch over = directives_over(u, r->statements.at[0]);
  for (int i = over.begin; i < over.end; i++) {
    const Directive *d = &u->listing.directives.at[i];
    const char *own = d->pragma ? after_words(d->pragma, "ft") : NULL;
    if (own && !read_own_pragma(u->arena, &r->public, own))
      r->bad_pragma = d;
  }
}

// ---- Pragmas of the whole file ----

bool is_pack_pragma(const Directive *d) {
  return d->pragma && after_words(d->pragma, "pack");
}

// Clang expands a macro there when it compiles, but not when it only preprocesses.
static bool may_name_macro(const char *pragma) {
  EACH_TOKEN(token, pragma, ((Stretch){0, (int)strlen(pragma)}))
  if (token_is_word(pragma, token) && !token_is_among(pragma, token, "pack push pop"))
    return true;
  return false;
}

static const char for_whole_file[] = "weak,redefine_extname,ms_struct,options,scalar_storage_order,"
                                     "omp threadprivate,omp declare variant,omp begin";
static const char for_later_code[] =
    "GCC optimize,GCC target,STDC,clang fp,clang attribute,"
    "clang optimize,clang section,float_control,omp declare target";

// Each kind of pragma has a stack of its own, and its top says which of them is in force.
typedef LIST(const Directive *) SettingStack;

static void follow_setting(Arena *a, SettingStack *stack, const Directive *d) {
  if (has_token(d->pragma, "pop") || has_token(d->pragma, "pop_options")) {
    stack->count -= stack->count > 1;
    return;
  }
  if (has_token(d->pragma, "push") || has_token(d->pragma, "push_options"))
    PUSH(a, *stack, LAST(*stack));
  if (begins_with_any(d->pragma, "clang optimize on,GCC reset_options"))
    LAST(*stack) = NULL;
  else if (!begins_with_any(d->pragma, "GCC push_options"))
    LAST(*stack) = d;
}

// System headers undo what they set.
const Directive *unsafe_pragma_over(ft_unit *u, Definition *function) {
  static const char *const kinds[] = {"GCC", "float_control", "clang attribute", "clang optimize",
                                      ""};
  SettingStack stacks[COUNT_OF(kinds)] = {0};
  for (int k = 0; k < COUNT_OF(kinds); k++)
    PUSH(u->arena, stacks[k], NULL);
  for (int i = 0; i < u->listing.directives.count; i++) {
    const Directive *d = &u->listing.directives.at[i];
    if (is_pack_pragma(d) && may_name_macro(d->pragma))
      return d;
    if (!d->pragma || d->is_system ||
        (u->is_from_gcc && begins_with_any(d->pragma, "clang,float_control")))
      continue;
    bool is_setting =
        begins_with_any(d->pragma, for_later_code) ||
        begins_with_any(d->pragma, "GCC push_options,GCC pop_options,GCC reset_options");
    if (begins_with_any(d->pragma, for_whole_file) ||
        (is_setting && stretch_has(function->at, d->at.begin)))
      return d;
    int kind = 0;
    while (!after_words(d->pragma, kinds[kind]))
      kind++;
    if (is_setting && d->at.begin < function->at.begin)
      follow_setting(u->arena, &stacks[kind], d);
  }
  for (int k = 0; k < COUNT_OF(kinds); k++)
    if (LAST(stacks[k]))
      return LAST(stacks[k]);
  return NULL;
}

// ---- OpenMP ----

static void add_names(Arena *a, StringList *names, const char *text, Stretch list) {
  EACH_TOKEN(token, text, list)
  if (token_is_word(text, token))
    PUSH(a, *names, stretch_text(a, text, token));
}

static void read_reduction(Arena *a, OpenmpLoop *loop, const char *text, Stretch inside) {
  int colon = find_outside_brackets(text, inside.begin, ':');
  const char *op = unwrapped(a, stretch_text(a, text, (Stretch){inside.begin, colon}));
  if (!is_among(op, "+ - * & | ^ min max") || colon >= inside.end) {
    loop->problem = format(a, "its reduction `%s` is not one of C's arithmetic", op);
    return;
  }
  add_names(a, &loop->reductions, text, (Stretch){colon, inside.end});
  while (loop->operators.count < loop->reductions.count)
    PUSH(a, loop->operators, op);
}

// One thread that runs every trip in order is one of the ways in which OpenMP may run the loop. So
// only clauses that give variables copies, or that promise something else, can matter.
static void read_clause(Arena *a, OpenmpLoop *loop, const char *text, Stretch name,
                        Stretch inside) {
  if (token_is_among(text, name, "private firstprivate"))
    add_names(a, &loop->privates, text, inside);
  else if (token_is(text, name, "reduction"))
    read_reduction(a, loop, text, inside);
  else if (token_is(text, name, "collapse"))
    loop->collapsed = (int)strtol(text + inside.begin, NULL, 10);
  else if (!token_is_among(text, name,
                           "shared default schedule lastprivate aligned safelen simdlen if"))
    loop->problem =
        format(a, "a kernel cannot follow OpenMP's clause `%s`", stretch_text(a, text, name));
  EACH_TOKEN(token, text, inside)
  if (token_is_among(text, name, "if schedule") && token_is_word(text, token) &&
      (text[token_at(text, token.end).begin] == '(' || !strncmp(text + token.end, "++", 2)))
    loop->problem = "a clause of its OpenMP pragma may have a side effect";
}

OpenmpLoop read_openmp(ft_unit *u, const char *pragma) {
  OpenmpLoop loop = {.collapsed = 1};
  const char *text = u->has_openmp ? after_words(pragma, "parallel for") : NULL;
  loop.has_threads = text;
  const char *after_simd = after_words(text ? text : pragma, "simd");
  text = after_simd ? after_simd : text;
  if (!text)
    return (OpenmpLoop){"of OpenMP's constructs, only `parallel for` and `simd` can be taken over"};
  for (Stretch name = token_at(text, 0); name.begin < name.end;) {
    Stretch next = token_at(text, name.end), inside = {name.end, name.end};
    if (text[next.begin] == '(') {
      inside = (Stretch){next.end, find_outside_brackets(text, next.end, ')')};
      next = token_at(text, inside.end + (text[inside.end] != '\0'));
    }
    read_clause(u->arena, &loop, text, name, inside);
    name = text[next.begin] == ',' ? token_at(text, next.end) : next;
  }
  if (loop.collapsed < 1)
    loop.problem = "the count in its clause `collapse` is not a plain number";
  return loop;
}

static bool clauses_use(const char *text, const char *name) {
  EACH_TOKEN(token, text, ((Stretch){0, (int)strlen(text)})) {
    if (token_is(text, token, name))
      return true;
    if (token_is_among(text, token, "private shared") &&
        text[token_at(text, token.end).begin] == '(')
      token.end = find_outside_brackets(text, token_at(text, token.end).end, ')');
  }
  return false;
}

bool pragmas_use(ft_unit *u, Definition *d, const char *name) {
  int end = directives_before(&u->listing, d->at.end);
  for (int i = directives_before(&u->listing, d->at.begin); i < end; i++) {
    const char *openmp = heeded_openmp(u, &u->listing.directives.at[i]);
    if (openmp && clauses_use(openmp, name))
      return true;
  }
  return false;
}
