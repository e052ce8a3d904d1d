// A contraction of two four-way tensors over two indices.
// bench: dense n=32
void contraction(int n, const float x[restrict n][n][n][n], const float y[restrict n][n][n][n],
                 float z[restrict n][n][n][n]) {
  for (int a = 0; a < n; a++)
    for (int b = 0; b < n; b++)
      for (int c = 0; c < n; c++)
        for (int d = 0; d < n; d++) {
          float sum = 0;
          for (int e = 0; e < n; e++)
            for (int f = 0; f < n; f++)
              sum += x[a][e][b][f] * y[f][c][e][d];
          z[a][b][c][d] = sum;
        }
}
