// A matrix product as the three obvious loops, and a schedule that makes it fast. The demo and the
// benchmarks share them; tiled_matmul.c builds the schedule up a step at a time.
#pragma once

#include <ft/ft.h>

FT_KERNEL(matmul,
  void matmul(long m, long n, long k, const float a[m][k], const float b[k][n], float c[m][n]) {
    Li: for (long i = 0; i < m; i++)
      Lj: for (long j = 0; j < n; j++) {
        c[i][j] = 0;
        Lp: for (long p = 0; p < k; p++)
          c[i][j] += a[i][p] * b[p][j];
      }
  });

// `user` is the ft_target that the kernel is for.
static inline void schedule_matmul(ft_schedule *s, void *user) {
  const ft_target *target = user;
  // A tile of c takes three quarters of the vector registers; the rest hold pieces of a and b.
  int rows = 6, vectors = target->vector_registers * 3 / 4 / rows;
  int columns = vectors * target->vector_bytes / (int)sizeof(float);
  // A panel of b takes half of the second-level cache. It is deep, so c is seldom loaded again.
  int64_t depth = 1024, tiles = target->l2_bytes / 2 / (depth * columns * (int64_t)sizeof(float));

  // Blocks of the sum go outermost, and c is cleared in the first of them.
  ft_loop_pair p = ft_split(s, "Lp", depth);
  ft_reorder_with(s, FT_LIST(p.outer, "Li", "Lj"),
                  &(ft_reorder_options){.mode = FT_REORDER_MOVE_IN});

  // For each panel, for each tile, for each term of the sum, update the whole tile.
  ft_loop_pair i = ft_split(s, "Li", rows);
  ft_loop_pair panel = ft_split(s, "Lj", (tiles > 1 ? tiles : 1) * columns);
  ft_loop_pair j = ft_split(s, panel.inner, columns);
  ft_reorder(s, FT_LIST(panel.outer, p.outer, i.outer, j.outer, i.inner, j.inner));
  ft_label(s, j.inner, "column");
  ft_reorder(s, FT_LIST(p.inner, i.inner, "column"));

  // Pack the panel in the order in which the tiles read it, and copy it a row of b at a time.
  ft_label(s, ft_cache(s, i.outer, "b"), "packed");
  ft_var_split(s, "packed", 1, columns);
  ft_var_reorder(s, "packed", (const int[]){1, 0, 2}, 3);
  ft_reorder(s, FT_LIST("$cache.fill.1{packed}", "$cache.fill.0{packed}"));

  // Keep the tile in registers.
  ft_cache_reduction(s, p.inner, "c");
  ft_unroll(s, i.inner);
  ft_vectorize(s, "column");
  ft_unroll(s, "column");
  ft_vectorize(s, "$fission.imperfect.0{column}");

  ft_parallelize(s, "$cache.fill.1{packed}", FT_OPENMP);
  ft_parallelize(s, i.outer, FT_OPENMP);
}
