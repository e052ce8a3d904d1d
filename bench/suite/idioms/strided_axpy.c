// Strides that are known only at run time.
// bench: idioms n=16000 x_step=1 y_step=1
void strided_axpy(int n, float factor, const float *x, int x_step, float *y, int y_step) {
  for (int i = 0; i < n; i++)
    y[i * y_step] += factor * x[i * x_step];
}
