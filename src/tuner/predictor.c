// Bayesian ridge regression of log time on a point's changes, in its dual form. Each change counts
// as several features, from the general (its kind) to the particular (this value of this decision),
// so one bad prefetch makes the others less likely, and two good changes are expected to add up.
#include "tuner/search.h"

#include <math.h>
#include <string.h>

enum { MOST_OBSERVATIONS = 200 };

// Prior variances of the features' weights, and that of a measurement.
static const double any_change = 0.002, same_kind = 0.002, same_kind_and_value = 0.001,
                    same_decision = 0.003, same_value = 0.008, noise = 0.002;
// How much slower than the start a point is matters only so far. A failure counts as that.
static const double worst_log_cost = 0.35;

typedef struct {
  uint64_t kind, name;
  int index;
} Feature;
typedef LIST(Feature) Features;

struct Predictor {
  Arena *arena;
  int count;
  Features *features;
  double *factor;  // the Cholesky factor L of the covariance, by rows
  double *targets; // L^-1 y
  double *row;     // scratch
};

static Features features_of(Arena *a, Point point) {
  Features features = {0};
  EACH (d, point)
    if (d.index)
      PUSH(a, features, (Feature){decision_kind(d), hash_bytes(d.name, strlen(d.name)), d.index});
  return features;
}

static double covariance(Features xs, Features ys) {
  double sum = any_change * xs.count * ys.count;
  EACH (x, xs)
    EACH (y, ys) {
      if (x.kind == y.kind)
        sum += same_kind + (x.index == y.index ? same_kind_and_value : 0);
      if (x.name == y.name)
        sum += same_decision + (x.index == y.index ? same_value : 0);
    }
  return sum;
}

static double dot(const double *x, const double *y, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += x[i] * y[i];
  return sum;
}

// Solves L row = the covariances with the first `count` observations, and predicts from those.
static Prediction condition(const Predictor *p, int count, Features features, double *row) {
  for (int i = 0; i < count; i++) {
    const double *earlier = p->factor + (size_t)i * p->count;
    row[i] = (covariance(features, p->features[i]) - dot(row, earlier, i)) / earlier[i];
  }
  double variance = covariance(features, features) - dot(row, row, count);
  return (Prediction){dot(row, p->targets, count), sqrt(fmax(variance, 0))};
}

Predictor *predictor_fit(Arena *a, ObservationList observations) {
  int count = observations.count < MOST_OBSERVATIONS ? observations.count : MOST_OBSERVATIONS;
  Predictor *p = MAKE(a, Predictor, a, count, NEW_ARRAY(a, Features, count),
                      NEW_ARRAY(a, double, (size_t)(count)*count), NEW_ARRAY(a, double, count),
                      NEW_ARRAY(a, double, count));
  for (int i = 0; i < count; i++) {
    Observation o = observations.at[observations.count - count + i];
    double *row = p->factor + (size_t)i * count;
    p->features[i] = features_of(a, o.point);
    Prediction expected = condition(p, i, p->features[i], row);
    row[i] = sqrt(expected.deviation * expected.deviation + noise);
    p->targets[i] = (fmin(log(o.cost), worst_log_cost) - expected.mean) / row[i];
  }
  return p;
}

Prediction predictor_ask(Predictor *p, Point point) {
  return condition(p, p->count, features_of(p->arena, point), p->row);
}
