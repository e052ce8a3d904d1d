// Unrolled four times, with the loads first, and a loop for what is left.
// bench: idioms n=4003
void unrolled_axpy(int n, double factor, const double *x, double *y) {
  int i = 0;
  for (; i + 3 < n; i += 4) {
    double a = x[i], b = x[i + 1], c = x[i + 2], d = x[i + 3];
    y[i] += factor * a;
    y[i + 1] += factor * b;
    y[i + 2] += factor * c;
    y[i + 3] += factor * d;
  }
  for (; i < n; i++)
    y[i] += factor * x[i];
}
