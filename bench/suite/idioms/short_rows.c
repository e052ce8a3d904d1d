// A sparse product with about five entries in a row.
// bench: idioms n=2000 count=10000 start=rows:count column=below:n
void short_rows(int n, int count, const int start[n + 1], const int column[count],
                const double value[count], const double x[n], double y[n]) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int e = start[i]; e < start[i + 1]; e++)
      sum += value[e] * x[column[e]];
    y[i] = sum;
  }
}
