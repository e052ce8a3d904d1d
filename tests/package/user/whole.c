// Plain C, which finetile_optimize makes faster.
enum { N = 128 };
int a[N][N], b[N][N], c[N][N];

int main(void) {
  a[1][2] = 3;
  b[2][4] = 5;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++)
        c[i][j] += a[i][k] * b[k][j];
  return c[1][4] != 15;
}
