/* Hands a loop's step times to tare, from C or C++. Copy this file beside your source.
 *
 *   struct tare_steps steps = tare_steps_begin(5);     // steps of warm-up
 *   for (...) {
 *     ...; tare_steps_mark(&steps, TARE_FORWARD);
 *     ...; tare_steps_mark(&steps, TARE_EXCHANGE);
 *     tare_steps_step(&steps, items, NAN);             // or a loss
 *   }
 *   return tare_steps_end(&steps);
 *
 * Outside tare it writes nothing. All ranks must make the same number of steps. It needs POSIX's clocks.
 */
#ifndef TARE_STEPS_H
#define TARE_STEPS_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum tare_phase { TARE_INPUT = 1, TARE_FORWARD, TARE_BACKWARD, TARE_EXCHANGE, TARE_UPDATE };
/* A step's row: its seconds, those of each phase, its items and its loss. */
enum { TARE_ITEMS = TARE_UPDATE + 1, TARE_LOSS, TARE_COLUMNS };

struct tare_steps {
  int warmup, out_of_memory;
  double began, step_began, marked, row[TARE_COLUMNS], *rows;
  size_t count, room;
};

static inline double tare_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline struct tare_steps tare_steps_begin(int warmup) {
  struct tare_steps steps;
  memset(&steps, 0, sizeof steps);
  steps.warmup = warmup;
  steps.began = tare_clock(CLOCK_REALTIME);
  steps.step_began = steps.marked = tare_clock(CLOCK_MONOTONIC);
  return steps;
}

/* The time since the last mark or step was spent in this phase. */
static inline void tare_steps_mark(struct tare_steps* steps, enum tare_phase phase) {
  const double now = tare_clock(CLOCK_MONOTONIC);
  steps->row[phase] += now - steps->marked;
  steps->marked = now;
}

/* Ends a step in which this rank did so many items. */
static inline void tare_steps_step(struct tare_steps* steps, double items, double loss) {
  const double now = tare_clock(CLOCK_MONOTONIC);
  if (steps->count == steps->room) {
    const size_t room = 2 * steps->room + 1024;
    double* rows = (double*)realloc(steps->rows, room * sizeof steps->row);
    steps->out_of_memory |= rows == NULL;
    if (rows == NULL) return;
    steps->rows = rows;
    steps->room = room;
  }
  steps->row[0] = now - steps->step_began;
  steps->row[TARE_ITEMS] = items;
  steps->row[TARE_LOSS] = loss;
  memcpy(steps->rows + TARE_COLUMNS * steps->count++, steps->row, sizeof steps->row);
  memset(steps->row, 0, sizeof steps->row);
  steps->step_began = steps->marked = now;
}

/* Writes the steps, which stayed in memory until now. Returns 0, or 1 if they could not be handed over. */
static inline int tare_steps_end(struct tare_steps* steps) {
  const char* path = getenv("TARE_STEPS_FILE");
  FILE* file = path != NULL ? fopen(path, "w") : NULL;
  int failed = path != NULL && (file == NULL || steps->out_of_memory);
  if (file != NULL) {
    fprintf(file, "tare-steps 1 %d %.6f\n", steps->warmup, steps->began);
    for (size_t index = 0; index < TARE_COLUMNS * steps->count; ++index)
      fprintf(file, "%.12g%c", steps->rows[index], (index + 1) % TARE_COLUMNS == 0 ? '\n' : ' ');
    if (!failed) fputs("end\n", file);
    failed |= fclose(file) != 0;
  }
  free(steps->rows);
  steps->rows = NULL;
  return failed;
}

#endif
