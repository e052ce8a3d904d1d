// A sparse matrix in CSR form times a vector.
// bench: irregular n=100000 count=3000000 start=rows:count column=below:n
void spmv(int n, int count, const int start[restrict n + 1], const int column[restrict count],
          const float value[restrict count], const float x[restrict n], float y[restrict n]) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int p = start[i]; p < start[i + 1]; p++)
      sum += value[p] * x[column[p]];
    y[i] = sum;
  }
}
