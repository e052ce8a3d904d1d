// A fully connected layer with bias and ReLU.
// bench: network m=512 n=1024 k=768
void linear_relu(int m, int n, int k, const float x[restrict m][k], const float w[restrict k][n],
                 const float bias[restrict n], float y[restrict m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      float sum = bias[j];
      for (int p = 0; p < k; p++)
        sum += x[i][p] * w[p][j];
      y[i][j] = sum > 0 ? sum : 0;
    }
}
