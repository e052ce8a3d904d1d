// One counter for all elements, as on a GPU.
// bench: idioms rows=256 columns=200
void flat_bias(int rows, int columns, const float *scale, const float *bias, float *x) {
  for (int e = 0; e < rows * columns; e++)
    x[e] = x[e] * scale[e / columns] + bias[e % columns];
}
