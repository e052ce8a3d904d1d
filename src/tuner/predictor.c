// Bayesian ridge regression of log time on a point's changes, in its dual form. Each change counts
// as several features, from the general (its kind) to the particular (this value of this decision),
// so one bad prefetch makes the others less likely, and two good changes are expected to add up.
//
// Beside that it learns which changes fail, and how far each kind of change tends to surprise it:
// a kind that never matters is not worth exploring, however little is known of its other members.
#include "tuner/search.h"

#include <math.h>
#include <string.h>

enum { MOST_OBSERVATIONS = 300 };

// Prior variances of the features' weights, and that of a measurement.
static const double any_change = 0.0005, same_kind = 0.001, same_kind_and_value = 0.001,
                    same_decision = 0.003, same_value = 0.008, noise = 0.002;
// How much slower than the start a point is matters only so far.
static const double worst_log_cost = 0.2;
// Added for a change that has only ever failed, and for another value of such a decision.
static const double failed_value = 1, failed_decision = 0.15;

// The doubt about a kind that has never been timed is scaled so, to give each an early turn.
static const double untried_kind = 1.5;
// Kinds of change that seldom pay, and are expected to cost this much until they have been timed.
static const char *const long_shots[] = {
    "open-vectorize",    "open-unroll", "open-parallelize", "add-reorder",
    "add-stream_stores", "order",       "drop-parallelize", "drop-vectorize"};
static const double long_shot_cost = 0.06;

enum { UNTRIED, FAILED, WORKED };

typedef struct {
  uint64_t kind, name;
  int index;
} Feature;
typedef LIST(Feature) Features;

typedef struct {
  double squares; // of the errors, in standard deviations, on points that had something new
  int count;
} Surprise;

struct Predictor {
  Arena *arena;
  int count, capacity;
  Features *features;
  double *factor;  // the Cholesky factor L of the covariance, by rows
  double *targets; // L^-1 y
  double *row;     // scratch
  Map outcomes;    // of decisions, and of their values
  Map surprises;   // by kind
};

static Features features_of(Arena *a, Point point) {
  Features features = {0};
  EACH (d, point)
    if (d.index)
      PUSH(a, features, (Feature){decision_kind(d), hash_bytes(d.name, strlen(d.name)), d.index});
  return features;
}

static const void *value_key(Feature f) {
  return hash_as_key(hash_mix(f.name, f.index));
}

static double covariance(Features xs, Features ys) {
  double sum = any_change * xs.count * ys.count;
  for (const Feature *x = xs.at; x && x < xs.at + xs.count; x++)
    for (const Feature *y = ys.at; y && y < ys.at + ys.count; y++) {
      if (x->kind == y->kind)
        sum += same_kind + (x->index == y->index ? same_kind_and_value : 0);
      if (x->name == y->name)
        sum += same_decision + (x->index == y->index ? same_value : 0);
    }
  return sum;
}

static double dot(const double *x, const double *y, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += x[i] * y[i];
  return sum;
}

// Solves L row = the covariances with the observations so far, and predicts from those.
static Prediction condition(const Predictor *p, Features features, double *row) {
  for (int i = 0; i < p->count; i++) {
    const double *earlier = p->factor + (size_t)i * p->capacity;
    row[i] = (covariance(features, p->features[i]) - dot(row, earlier, i)) / earlier[i];
  }
  double variance = covariance(features, features) - dot(row, row, p->count);
  return (Prediction){dot(row, p->targets, p->count), sqrt(fmax(variance, 0))};
}

static void learn_cost(Predictor *p, Features features, double cost) {
  double *row = p->factor + (size_t)p->count * p->capacity;
  Prediction expected = condition(p, features, row);
  row[p->count] = sqrt(expected.deviation * expected.deviation + noise);
  double error = (fmin(log(cost), worst_log_cost) - expected.mean) / row[p->count];
  p->features[p->count] = features;
  p->targets[p->count++] = error;
  EACH (f, features) {
    if (map_get_int(&p->outcomes, value_key(f)) == WORKED)
      continue;
    Surprise *s = map_get(&p->surprises, hash_as_key(f.kind));
    if (!s)
      map_put(p->arena, &p->surprises, hash_as_key(f.kind), s = NEW(p->arena, Surprise));
    s->squares += fmin(error * error, 4);
    s->count++;
  }
}

static void learn_outcome(Predictor *p, const void *key, int outcome) {
  if (map_get_int(&p->outcomes, key) < outcome)
    map_put_int(p->arena, &p->outcomes, key, outcome);
}

Predictor *predictor_fit(Arena *a, ObservationList observations) {
  int timed = 0;
  EACH (o, observations)
    timed += isfinite(o.cost) != 0;
  int capacity = timed < MOST_OBSERVATIONS ? timed : MOST_OBSERVATIONS;
  Predictor *p = MAKE(a, Predictor, a, 0, capacity, NEW_ARRAY(a, Features, capacity),
                      NEW_ARRAY(a, double, (size_t)(capacity)*capacity),
                      NEW_ARRAY(a, double, capacity), NEW_ARRAY(a, double, capacity));
  EACH (o, observations) {
    Features features = features_of(a, o.point);
    int outcome = isfinite(o.cost) ? WORKED : FAILED;
    if (outcome == WORKED && timed-- <= capacity)
      learn_cost(p, features, o.cost);
    EACH (f, features) {
      learn_outcome(p, value_key(f), outcome);
      learn_outcome(p, hash_as_key(f.name), outcome);
    }
  }
  return p;
}

static bool is_long_shot(Feature f) {
  for (int i = 0; i < COUNT_OF(long_shots); i++)
    if (f.kind == decision_kind((Decision){long_shots[i]}))
      return true;
  return false;
}

Prediction predictor_ask(Predictor *p, Point point) {
  Features features = features_of(p->arena, point);
  Prediction prediction = condition(p, features, p->row);
  double boldest = 0;
  EACH (f, features) {
    intptr_t outcome = map_get_int(&p->outcomes, value_key(f));
    if (outcome == WORKED)
      continue;
    if (outcome == FAILED)
      prediction.mean += failed_value;
    else if (map_get_int(&p->outcomes, hash_as_key(f.name)) == FAILED)
      prediction.mean += failed_decision;
    prediction.mean += is_long_shot(f) ? long_shot_cost : 0;
    const Surprise *s = map_get(&p->surprises, hash_as_key(f.kind));
    boldest = fmax(boldest, s ? sqrt((1 + s->squares) / (1 + s->count)) : untried_kind);
  }
  prediction.deviation *= boldest ? boldest : 1;
  return prediction;
}
