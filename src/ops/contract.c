// Sums of products: matmul, gemm and einsum. All three name an index for each dimension of each
// operand, and then share one nest: the result's indices outside, the summed ones inside.
#include "ops/common.h"

#include <string.h>

// Indices are numbered: first the letters, then the dimensions under "...", from the last back.
enum { LETTERS = 52, INDICES = LETTERS + OPS_MAX_RANK, MAX_FACTORS = 8 };
enum { ROW, COLUMN, DEPTH }; // a matrix product's

typedef struct {
  int rank, at[OPS_MAX_RANK];
} Indices;

typedef struct {
  int count;
  const ft_var *factors[MAX_FACTORS];
  Indices indices[MAX_FACTORS], result;
  const ft_expr *extents[INDICES]; // null for an index that is not used
  const ft_var *giver[INDICES];    // an operand that has the index, for messages
  const ft_expr *iterators[INDICES];
  bool letters_broadcast; // as in einsum; the dimensions under "..." always do
  ft_type type;
} Contraction;

static void add_index(const Operator *op, Indices *list, int index) {
  if (list->rank == OPS_MAX_RANK)
    ops_fail(op, "there are more than %d dimensions", OPS_MAX_RANK);
  else
    list->at[list->rank++] = index;
}

static void add_batch_indices(const Operator *op, Indices *list, int count) {
  for (int back = count - 1; back >= 0; back--)
    add_index(op, list, LETTERS + back);
}

static bool has_index(Indices list, int index) {
  for (int d = 0; d < list.rank; d++)
    if (list.at[d] == index)
      return true;
  return false;
}

static bool broadcasts(const Contraction *c, int index) {
  return c->letters_broadcast || index >= LETTERS;
}

// Two dimensions of one operand that have the same index make a diagonal, and never broadcast.
static void add_factor(const Operator *op, Contraction *c, const ft_var *x, Indices indices) {
  Dims shape = ops_shape(op, x);
  for (int d = 0; d < indices.rank && !ops_failed(op); d++) {
    int index = indices.at[d];
    const ft_expr **extent = &c->extents[index];
    Dims other = *extent ? ops_shape(op, c->giver[index]) : shape;
    for (int before = 0; before < d; before++)
      if (indices.at[before] == index)
        ops_require(op, ops_equal(op->b, shape.at[before], shape.at[d]),
                    ops_range(shape, before, before + 1), ops_range(shape, d, d + 1),
                    "of the sides of a diagonal differ");
    if (!*extent)
      *extent = shape.at[d];
    else if (broadcasts(c, index))
      *extent = ops_broadcast_extent(op, *extent, shape.at[d], other, shape);
    else
      ops_require(op, ops_equal(op->b, *extent, shape.at[d]), other, shape,
                  "differ in the dimension that is summed over");
    if (!c->giver[index] || *extent == shape.at[d])
      c->giver[index] = x;
  }
  c->type = c->count ? ops_common_type(c->type, ft_var_type(x)) : ft_var_type(x);
  c->factors[c->count] = x;
  c->indices[c->count++] = indices;
}

static Dims extents_of(const Contraction *c, Indices indices) {
  Dims shape = {indices.rank};
  for (int d = 0; d < indices.rank; d++)
    shape.at[d] = c->extents[indices.at[d]];
  return shape;
}

static Dims open_indices(const Operator *op, Contraction *c, char kind, Indices indices) {
  Dims iterators = ops_open_loops(op, kind, extents_of(c, indices));
  for (int d = 0; d < indices.rank; d++)
    c->iterators[indices.at[d]] = iterators.at[d];
  return iterators;
}

static const ft_expr *product_of_factors(const Operator *op, const Contraction *c) {
  ft_builder *b = op->b;
  const ft_expr *product = NULL;
  for (int k = 0; k < c->count; k++) {
    Dims at = ops_shape(op, c->factors[k]);
    for (int d = 0; d < at.rank && d < c->indices[k].rank; d++) {
      int index = c->indices[k].at[d];
      at.at[d] = !broadcasts(c, index)
                     ? c->iterators[index]
                     : ops_broadcast_subscript(b, c->iterators[index], at.at[d], c->extents[index]);
    }
    const ft_expr *factor = ft_build_cast(b, c->type, ops_load(op, c->factors[k], at));
    product = k ? OP(MUL, product, factor) : factor;
  }
  return ft_build_cast(b, c->type, product);
}

// Opens the result's loops, and computes an element. The caller closes them.
static Dims open_and_sum(const Operator *op, Contraction *c) {
  Indices summed = {0};
  for (int k = 0; k < c->count; k++)
    for (int d = 0; d < c->indices[k].rank; d++)
      if (!has_index(c->result, c->indices[k].at[d]) && !has_index(summed, c->indices[k].at[d]))
        add_index(op, &summed, c->indices[k].at[d]);
  Dims cell = open_indices(op, c, 'L', c->result);
  if (!summed.rank) {
    ops_store(op, cell, product_of_factors(op, c));
    return cell;
  }
  ops_store(op, cell, ft_build_int(op->b, 0));
  Dims inner = open_indices(op, c, 'R', summed);
  ops_accumulate(op, c->type == FT_BOOL ? FT_OP_OR : FT_OP_ADD, cell, product_of_factors(op, c));
  ops_close_loops(op, inner);
  return cell;
}

static const ft_var *contract(Operator *op, Contraction *c) {
  c->type = ops_place_sum(op, c->type, extents_of(c, c->result), c->factors, c->count);
  ops_close_loops(op, open_and_sum(op, c));
  return ops_end(op);
}

// A vector has only the depth.
static Indices matrix_indices(const Operator *op, int rank, int first, int second) {
  Indices list = {0};
  add_batch_indices(op, &list, rank - 2);
  add_index(op, &list, rank > 1 ? first : DEPTH);
  if (rank > 1)
    add_index(op, &list, second);
  return list;
}

const ft_var *ft_ops_matmul(ft_builder *b, const ft_var *x, const ft_var *y, const ft_var *out) {
  Operator op = ops_begin(b, "matmul", out);
  if (!ops_require_rank(&op, x, 1) || !ops_require_rank(&op, y, 1))
    return NULL;
  int x_rank = ft_var_rank(x), y_rank = ft_var_rank(y);
  Contraction c = {0};
  add_factor(&op, &c, x, matrix_indices(&op, x_rank, ROW, DEPTH));
  add_factor(&op, &c, y, matrix_indices(&op, y_rank, DEPTH, COLUMN));
  add_batch_indices(&op, &c.result, (x_rank > y_rank ? x_rank : y_rank) - 2);
  if (x_rank > 1)
    add_index(&op, &c.result, ROW);
  if (y_rank > 1)
    add_index(&op, &c.result, COLUMN);
  return contract(&op, &c);
}

static const ft_expr *scaled(ft_builder *b, const ft_expr *factor, const ft_expr *value) {
  if (!factor)
    return value;
  bool is_float = ops_is_float(ft_expr_type(value));
  return OP(MUL, is_float ? ft_build_cast(b, ft_expr_type(value), factor) : factor, value);
}

const ft_var *ft_ops_gemm(ft_builder *b, const ft_var *x, const ft_var *y, const ft_var *c,
                          const ft_gemm_options *options, const ft_var *out) {
  Operator op = ops_begin(b, "gemm", out);
  ft_gemm_options o = options ? *options : (ft_gemm_options){0};
  ops_require(&op, INT(ft_var_rank(x) == 2 && ft_var_rank(y) == 2), ops_shape(&op, x),
              ops_shape(&op, y), "must both be those of matrices");
  Contraction product = {.result = {2, {ROW, COLUMN}}};
  Indices left = {2, {ROW, DEPTH}}, left_transposed = {2, {DEPTH, ROW}};
  Indices right = {2, {DEPTH, COLUMN}}, right_transposed = {2, {COLUMN, DEPTH}};
  add_factor(&op, &product, x, o.transpose_x ? left_transposed : left);
  add_factor(&op, &product, y, o.transpose_y ? right_transposed : right);
  Dims shape = extents_of(&product, product.result);
  if (c) {
    product.type = ops_common_type(product.type, ft_var_type(c));
    ops_require_broadcasts_to(&op, ops_shape(&op, c), shape);
  }
  bool has_fraction = ops_is_float(ft_expr_type(o.alpha)) || ops_is_float(ft_expr_type(o.beta));
  if (has_fraction && !ops_is_float(product.type))
    product.type = FT_F64;
  product.type = ops_place_sum(&op, product.type, shape, OPERANDS(x, y, c));
  Dims cell = open_and_sum(&op, &product);
  const ft_expr *value = scaled(b, o.alpha, ops_load(&op, op.result, cell));
  if (c) {
    const ft_expr *term = ft_build_cast(b, product.type, ops_load_broadcast(&op, c, cell, shape));
    value = OP(ADD, value, scaled(b, o.beta, term));
  }
  if (c || o.alpha)
    ops_store(&op, cell, value);
  ops_close_loops(&op, cell);
  return ops_end(&op);
}

// In the order of ASCII, which is that of an implicit result.
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// One operand's part of an equation, or the result's.
typedef struct {
  Indices letters;
  int dots_at; // how many letters come before "...", or -1
} Term;

static const char *skip_spaces(const char *text) {
  return text + strspn(text, " \t\r\n");
}

static Term parse_term(const Operator *op, const char **cursor) {
  Term term = {.dots_at = -1};
  for (*cursor = skip_spaces(*cursor); **cursor; *cursor = skip_spaces(*cursor)) {
    const char *letter = strchr(letters, **cursor);
    if (letter)
      add_index(op, &term.letters, (int)(letter - letters));
    else if (term.dots_at < 0 && !strncmp(*cursor, "...", 3))
      term.dots_at = term.letters.rank;
    else
      break;
    *cursor += letter ? 1 : 3;
  }
  return term;
}

static Indices term_indices(const Operator *op, Term term, int batch_rank) {
  Indices list = {0};
  for (int d = 0; d <= term.letters.rank; d++) {
    if (d == term.dots_at)
      add_batch_indices(op, &list, batch_rank);
    if (d < term.letters.rank)
      add_index(op, &list, term.letters.at[d]);
  }
  return list;
}

// The dimensions under "...", and then the letters that stand only once.
static Term implicit_result(const Operator *op, const Contraction *c) {
  Term term = {.dots_at = 0};
  for (int index = 0; index < LETTERS; index++) {
    int uses = 0;
    for (int k = 0; k < c->count; k++)
      for (int d = 0; d < c->indices[k].rank; d++)
        uses += c->indices[k].at[d] == index;
    if (uses == 1)
      add_index(op, &term.letters, index);
  }
  return term;
}

static void set_result(const Operator *op, Contraction *c, Term term) {
  int batch_rank = 0;
  while (batch_rank < OPS_MAX_RANK && c->extents[LETTERS + batch_rank])
    batch_rank++;
  Indices seen = {0};
  for (int d = 0; d < term.letters.rank; d++) {
    int index = term.letters.at[d];
    if (!c->extents[index] || has_index(seen, index))
      ops_fail(op, "the result's index `%c` is repeated, or is in no operand", letters[index]);
    add_index(op, &seen, index);
  }
  c->result = term_indices(op, term, batch_rank);
}

const ft_var *ft_ops_einsum(ft_builder *b, const char *equation, const ft_var *const *operands,
                            int count, const ft_var *out) {
  Operator op = ops_begin(b, "einsum", out);
  if (!equation || !operands || count < 1 || count > MAX_FACTORS) {
    ops_fail(&op, "it takes an equation, and from 1 to %d operands", MAX_FACTORS);
    return NULL;
  }
  Contraction c = {.letters_broadcast = true};
  const char *cursor = equation;
  for (int k = 0; k < count && ops_require_rank(&op, operands[k], 0); k++) {
    if (k && *cursor != ',')
      ops_fail(&op, "`%.80s` has no term for operand %d", equation, k + 1);
    cursor += k && *cursor;
    Term term = parse_term(&op, &cursor);
    int spare = ft_var_rank(operands[k]) - term.letters.rank;
    if (spare < 0 || (spare && term.dots_at < 0))
      ops_fail(&op, "`%.80s` has %d indices for operand %d, which has %d dimensions", equation,
               term.letters.rank, k + 1, ft_var_rank(operands[k]));
    add_factor(&op, &c, operands[k], term_indices(&op, term, spare));
  }
  bool is_explicit = !strncmp(cursor, "->", 2);
  cursor += is_explicit ? 2 : 0;
  set_result(&op, &c, is_explicit ? parse_term(&op, &cursor) : implicit_result(&op, &c));
  if (*cursor)
    ops_fail(&op, "`%.80s` cannot go on at `%.20s`, with %d operands", equation, cursor, count);
  return contract(&op, &c);
}
