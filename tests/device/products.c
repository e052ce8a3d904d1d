// tile_product, the tensor cores, and the rule that chooses them.
#include "harness/check.h"
#include "support/text.h"

#define GPU .gpu = "sm_80"

static const char product[] = SOURCE(void f(int m, int n, int k, const TA a A_SHAPE, const TB b B_SHAPE, TC c[m][n]) {
  Li: for (int i = 0; i < m; i++) Lj: for (int j = 0; j < n; j++) {
    TC sum = 1;
    Lk: for (int p = 0; p < k; p++) sum += (TC)a A_CELL * (TC)b B_CELL;
    c[i][j] = sum > 0 ? sum : 0;
  }
});

// Bit 0 of `turned` transposes the first factor, and bit 1 the second.
static const char *product_of(Arena *a, const char *x, const char *y, const char *sum, int turned) {
  return format(
      a,
      "#define TA %s\n#define TB %s\n#define TC %s\n#define A_SHAPE %s\n#define A_CELL %s\n"
      "#define B_SHAPE %s\n#define B_CELL %s\n%s",
      x, y, sum, turned & 1 ? "[k][m]" : "[m][k]", turned & 1 ? "[p][i]" : "[i][p]",
      turned & 2 ? "[n][k]" : "[k][n]", turned & 2 ? "[j][p]" : "[p][j]", product);
}

static Arena *arena;

static void start(void) {
  arena = arena_new(ft_context_new());
}

static void finish(void) {
  ft_context_free(arena_context(arena));
}

TestSuite(products, .init = start, .fini = finish);

static const char small_tiles[] =
    "S, V = tile_product(Li, 8, 16, 4, 4, 4)\npipeline(S)\nvectorize(V)";

Test(products, take_factors_in_any_layout) {
  for (int turned = 0; turned < 4; turned++)
    CHECK(product_of(arena, "float", "float", "float", turned), small_tiles, GPU,
          .sizes = "m=16 n=32 k=12; m=12 n=20 k=8", .ptx = "cp.async.cg.shared.global");
  CHECK(product_of(arena, "double", "short", "double", 2), small_tiles, GPU);
}

Test(products, include_convolutions_and_batches) {
  CHECK(SOURCE(void f(int ci, int co, int w, const float in[2][ci][4][w + 2], const float weight[co][ci][2][3], float out[2][co][3][w]) {
    Li: for (int n = 0; n < 2; n++) for (int o = 0; o < co; o++) for (int y = 0; y < 3; y++) for (int x = 0; x < w; x++) {
      out[n][o][y][x] = 0;
      for (int c = 0; c < ci; c++) for (int r = 0; r < 2; r++) for (int s = 0; s < 3; s++) {
        float v = in[n][c][y + r][x + s];
        out[n][o][y][x] += v * weight[o][c][r][s];
      }
    }
  }), "S, V = tile_product(Li, 4, 8, 4, 2, 2)\npipeline(S, 2)", GPU);
  CHECK(SOURCE(void f(int m, int h, int w, int k, const float a[m][k], const float b[k][h][w], float c[m][h][w]) {
    Li: for (int i = 0; i < m; i++) for (int y = 0; y < h; y++) for (int x = 0; x < w; x++)
      for (int p = 0; p < k; p++) c[i][y][x] += a[i][p] * b[p][y][x];
  }), "S, V = tile_product(Li, 2, 64, 2, 1, 4)\npipeline(S, 2)", GPU, .sizes = "m=3 h=7 w=11 k=5",
        .is_slow = true);
  CHECK(SOURCE(void f(int n, const float a[3][n][n], const float b[3][n][n], float c[3][n][n]) {
    Li: for (int t = 0; t < 3; t++) for (int i = 0; i < n; i++) for (int p = 0; p < n; p++) for (int j = 0; j < n; j++)
      c[t][i][j] += 2 * a[t][i][p] * b[t][p][j];
  }), small_tiles, GPU);
}

Test(products, include_triangles_and_other_terms) {
  CHECK(SOURCE(void f(int n, int k, const float a[n][k], const float b[n][k], float c[n][n]) {
    Li: for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) for (int p = 0; p < k; p++)
      c[i][j] += a[i][p] * b[j][p] + b[i][p] * a[j][p];
  }), "tile_product(Li, 4, 8, 4, 2, 2)", GPU);
  CHECK(SOURCE(void f(int n, int k, const int a[n][k], const int b[k][n], int c[n][n]) {
    Li: for (int i = 0; i < n; i++) for (int j = i; j < n; j++) for (int p = 0; p < k; p++) {
      int way = a[i][p] + b[p][j];
      c[i][j] = way < c[i][j] ? way : c[i][j];
    }
  }), "tile_product(Li, 4, 8, 4, 2, 2)", GPU);
}

Test(products, refuse_other_nests) {
  static const char tiles[] = "tile_product(Li, 8, 8, 4, 2, 2)";
  const char *source = product_of(arena, "float", "float", "float", 0);
  CHECK_REFUSED(FT_UNSUPPORTED, "the device is the CPU", source, tiles);
  CHECK_REFUSED(FT_ILLEGAL, "keep their order", source, tiles, GPU, .fp = FT_FP_STRICT);
  CHECK_REFUSED(FT_INVALID, "8 rows cannot be dealt out by 3", source,
                "tile_product(Li, 8, 8, 4, 3, 2)", GPU);
  CHECK_REFUSED(FT_UNSUPPORTED, "not a product", source, "tile_product(Lj, 8, 8, 4, 2, 2)", GPU);
  CHECK_REFUSED(FT_UNSUPPORTED, "changes its own factors", SOURCE(void f(int n, float a[n][n]) {
    Li: for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int p = 0; p < n; p++) a[i][j] += a[i][p] * a[p][j];
  }), tiles, GPU);
}

static void check_instruction(const char *name, const char *x, const char *y, const char *sum,
                              int turned, const char *ptx) {
  const char *script = format(
      arena, "S, V = tile_product(Li, 16, 16, 32, 2, 2, instruction=%s)\npipeline(S, 2)", name);
  CHECK(product_of(arena, x, y, sum, turned), script, GPU, .sizes = "m=16 n=32 k=64; m=17 n=9 k=33",
        .ptx = ptx, .is_slow = true);
}

Test(products, use_the_tensor_cores) {
  check_instruction("mma_bf16", "__bf16", "__bf16", "float", 0,
                    "ldmatrix.sync.aligned.m8n8.x2.trans");
  check_instruction("mma_f16", "_Float16", "_Float16", "float", 3,
                    "ldmatrix.sync.aligned.m8n8.x4.trans");
  check_instruction("mma_i8", "signed char", "signed char", "int", 0, "s32.s8.s8.s32");
  check_instruction("mma_u8", "unsigned char", "unsigned char", "int", 1, "s32.u8.u8.s32");
  check_instruction("mma_u8_i8", "unsigned char", "signed char", "int", 2, "s32.u8.s8.s32");
  check_instruction("mma_i8_u8", "signed char", "unsigned char", "int", 2, "s32.s8.u8.s32");
  check_instruction("mma_tf32", "float", "float", "float", 0, "f32.tf32.tf32.f32");
}

Test(products, tensorize_deals_a_nest_out_to_a_warp) {
  static const char source[] = SOURCE(void f(int m, int n, int k, const _Float16 a[m][k], const _Float16 b[k][n], float c[m][n]) {
    Li: for (int i = 0; i < m; i++) Lj: for (int j = 0; j < n; j++) Lk: for (int p = 0; p < k; p++)
      c[i][j] += (float)a[i][p] * (float)b[p][j];
  });
#define TILES                                                                                      \
  "Io, Jo, Ko, Ii, Ji, Ki = tile(Li, Lj, Lk, 16, 8, 16)\nparallelize(Io, scope=block.y)\n"
  static const char sizes[] = "m=32 n=16 k=32; m=19 n=21 k=35";
  CHECK(source, TILES "tensorize(Ii, mma_f16)", GPU, .sizes = sizes, .ptx = "mma.sync");
  CHECK(source,
        TILES "reorder(Ko, Jo)\nparallelize(Ko, scope=block.x)\ncache(Ii, a, "
              "memory=shared)\ntensorize(Ii, mma_f16)",
        GPU, .sizes = sizes, .ptx = "ldmatrix");
  CHECK(source,
        TILES "R, Y = split(Ii, 8)\nX, C = split(Ji, 2)\nreorder(Y, X, Ko, R, C, "
              "Ki)\nparallelize(Y, scope=thread.y)\n"
              "parallelize(X, scope=thread.x)\ncache(Ko, c)\ncache(R, b, "
              "memory=shared)\ntensorize(R, mma_f16)",
        GPU, .sizes = sizes, .ptx = "ldmatrix", .lacks = ".local");
  CHECK_REFUSED(FT_UNSUPPORTED, "is not `mma_bf16`", source, TILES "tensorize(Ii, mma_bf16)", GPU);
  CHECK_REFUSED(FT_UNSUPPORTED, "an instruction of a CPU", source,
                TILES "tensorize(Ii, avx2_dot_i16)", GPU);
  CHECK_REFUSED(FT_UNSUPPORTED, "an instruction of a GPU", source, "tensorize(Li, mma_f16)");
  CHECK_REFUSED(FT_ILLEGAL, "floating-point flags", source, TILES "tensorize(Ii, mma_f16)", GPU,
                .fp = FT_FP_STRICT);
}

static void check_automatic(const char *source, const char *hints, const char *sizes,
                            const char *ptx) {
  CHECK(source, format(arena, "auto_schedule(sizes=\"%s\")", hints), GPU, .sizes = sizes,
        .ptx = ptx, .shows = "tile_product", .is_slow = true);
}

Test(products, are_found_by_the_auto_scheduler) {
  check_automatic(product_of(arena, "float", "float", "float", 0), "m=40 n=40 k=40",
                  "m=20 n=17 k=21", "cp.async");
  check_automatic(product_of(arena, "float", "float", "float", 2), "m=16 n=16 k=4096",
                  "m=3 n=5 k=300", ".global.add.f32");
  check_automatic("#include <stdint.h>\n#include <string.h>\n" SOURCE(
    static float widen(uint16_t half) { uint32_t bits = (uint32_t)half << 16; float x; memcpy(&x, &bits, 4); return x; }
    void f(int m, int n, int k, const uint16_t a[m][k], const uint16_t b[n][k], float c[m][n]) {
      for (int i = 0; i < m; i++) for (int p = 0; p < k; p++) for (int j = 0; j < n; j++)
        c[i][j] += widen(a[i][p] | 0x3f80) * widen(b[j][p] | 0x4000);
    }), "m=16 n=64 k=32", "m=5 n=9 k=24", "f32.bf16.bf16.f32");
}
