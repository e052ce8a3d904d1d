// One counter for three dimensions.
// bench: idioms batch=4 channels=16 area=900
void flat_channels(int batch, int channels, int area, const float *mean, const float *x, float *y) {
  for (int e = 0; e < batch * channels * area; e++) {
    int channel = e / area % channels;
    y[e] = x[e] - mean[channel];
  }
}
