/* The C API. Handles are opaque, and no exception passes through. A function that fails returns a status other than
 * LOGIS_OK, leaves its outputs' handles null, and sets this thread's message. Models and predictors may be shared
 * between threads. */
#ifndef LOGIS_LOGIS_H
#define LOGIS_LOGIS_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */
#include <stddef.h>

#include "logis/arrow_abi.h"
#include "logis/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum logis_status {
  LOGIS_OK = 0,
  LOGIS_MACHINE_FAILED = 1,
  LOGIS_BAD_INPUT = 2,
  LOGIS_OUT_OF_MEMORY = 3,
  LOGIS_CANCELLED = 4
} logis_status;

typedef struct logis_options logis_options;
typedef struct logis_model logis_model;
typedef struct logis_predictor logis_predictor;
typedef struct logis_effects logis_effects;

typedef enum logis_type { LOGIS_FLOAT64 = 0, LOGIS_FLOAT32 = 1, LOGIS_UINT8 = 2 } logis_type;

/* One value a row; null data stands for "not given". Strides count elements, and 0 stands for 1. */
typedef struct logis_vector {
  const void* data;
  logis_type type;
  ptrdiff_t stride;
} logis_vector;

/* Borrowed for the length of a call. Zero is the default of every field. */
typedef struct logis_data {
  size_t rows;
  size_t columns;
  const void* features; /* without a column of ones */
  logis_type type;
  ptrdiff_t row_stride; /* both 0 for contiguous rows; otherwise 0 stands for 1 */
  ptrdiff_t column_stride;
  logis_vector outcome; /* 0 or 1; with trials, the number of successes */
  logis_vector trials;
  logis_vector weights;
  logis_vector offset;
  const char* const* names; /* one a column, or null */
  int on_device;            /* every array of the call, outputs too, is on one GPU */
  void* stream;             /* the cudaStream_t that fills them */
} logis_data;

/* A value that does not apply is NaN. */
typedef struct logis_diagnostics {
  int reliable; /* 1, 0, or -1 for the Laplace approximation */
  size_t coefficients;
  size_t draws; /* that the model keeps */
  double ess;
  double pareto_k;
  double log_evidence;
  double log_evidence_se;
  const char* verdict; /* lives as long as the model */
  size_t hyperparameters;
  size_t group_effects;
} logis_diagnostics;

typedef struct logis_coefficient {
  const char* name; /* lives as long as the model */
  double mean, sd, mcse, lower, median, upper;
} logis_coefficient;

/* One level's deviation from the population's coefficient, with its central 90%. */
typedef struct logis_group_effect {
  const char *grouping, *level, *effect; /* live as long as the model */
  double mean, sd, lower, upper;
} logis_group_effect;

/* One line of `logis effects`. */
typedef struct logis_effect {
  const char* const* group;      /* a label for each "by" column, ending with null */
  const char *column, *contrast; /* all live until the next results, or the effects' end */
  double mean, sd, lower, upper, p_positive;
} logis_effect;

/* One value a row. Leave lower and upper null for no interval, and p_below null for no tail. */
typedef struct logis_predictions {
  double* p;
  double* sd;
  double* lower;
  double* upper;
  double* p_below;
  double interval; /* such as 0.9 */
  double below;
  const char* const* new_levels; /* groupings whose every level counts as new, ending with null; or null */
} logis_predictions;

/* Called on the calling thread. Return 0 to cancel. */
typedef int (*logis_progress)(const char* stage, double done, void* context);

LOGIS_API const char* logis_version(void);

/* Why this thread's latest failed call failed. Valid until its next one. */
LOGIS_API const char* logis_last_error(void);

LOGIS_API logis_status logis_options_create(logis_options** options);
/* Takes a flag of `logis fit` that is not about files, without its dashes, and its text: ("prior_scale", "1"),
 * ("device", "cuda"). A list takes one item a call. */
LOGIS_API logis_status logis_options_set(logis_options* options, const char* name, const char* value);
LOGIS_API logis_status logis_options_set_progress(logis_options* options, logis_progress callback, void* context);
LOGIS_API void logis_options_free(logis_options* options);

/* Null options are the defaults. An unreliable fit succeeds: look at its diagnostics. */
LOGIS_API logis_status logis_fit(const logis_data* data, const logis_options* options, logis_model** model);
/* Reads a stream of Arrow record batches to its end; the caller still releases it. The options name its columns. */
LOGIS_API logis_status logis_fit_table(struct ArrowArrayStream* table, const logis_options* options,
                                       logis_model** model);

LOGIS_API logis_status logis_model_diagnostics(const logis_model* model, logis_diagnostics* out);
LOGIS_API logis_status logis_model_coefficient(const logis_model* model, size_t index, logis_coefficient* out);
LOGIS_API logis_status logis_model_hyperparameter(const logis_model* model, size_t index, logis_coefficient* out);
LOGIS_API logis_status logis_model_group_effect(const logis_model* model, size_t index, logis_group_effect* out);
/* What `logis fit --json` prints. It lives as long as the model. */
LOGIS_API logis_status logis_model_json(const logis_model* model, const char** json);
/* Fills draws x coefficients values, row-major, and one weight a draw. */
LOGIS_API logis_status logis_model_draws(const logis_model* model, double* values, double* weights);
/* The same draws of the hyperparameters and of the group effects. Either may be null. */
LOGIS_API logis_status logis_model_multilevel_draws(const logis_model* model, double* hyperparameters,
                                                    double* group_effects);
LOGIS_API logis_status logis_model_save(const logis_model* model, const char* path);
LOGIS_API logis_status logis_model_load(const char* path, logis_model** model);
LOGIS_API void logis_model_free(logis_model* model);

/* It uses the options for reading, the machine and progress, and may outlive the model. */
LOGIS_API logis_status logis_predictor_create(const logis_model* model, const logis_options* options,
                                              logis_predictor** predictor);
LOGIS_API logis_status logis_predict(const logis_predictor* predictor, const logis_data* data,
                                     const logis_predictions* out);
/* Scores one Arrow record batch. Columns are matched by name, and a row that cannot be scored gets NaN. */
LOGIS_API logis_status logis_predict_table(const logis_predictor* predictor, const struct ArrowSchema* schema,
                                           const struct ArrowArray* batch, const logis_predictions* out);
/* Fills rows x draws probabilities, row-major, under equally weighted draws that all rows and batches share. */
LOGIS_API logis_status logis_predict_draws(const logis_predictor* predictor, const struct ArrowSchema* schema,
                                           const struct ArrowArray* batch, size_t draws, double* out);
/* Why the CPU took over from a GPU that failed, or null if it has not. It lives as long as the predictor. */
LOGIS_API const char* logis_predictor_notice(const logis_predictor* predictor);
LOGIS_API void logis_predictor_free(logis_predictor* predictor);

/* `questions` alternates a flag of `logis effects`, without its dashes, and its text, and ends with null: {"of",
 * "dose", "scale", "ratio", NULL}. A list takes one item a time, and "at" or "between" one COLUMN=VALUE. Null asks for
 * every column. The options are those of a predictor. */
LOGIS_API logis_status logis_effects_create(const logis_model* model, const char* const* questions,
                                            const logis_options* options, logis_effects** effects);
/* Adds one Arrow record batch of the rows to average over. Unless it is null, `left_out` gets the number of its rows
 * that could not be scored, or more if a row has several causes. */
LOGIS_API logis_status logis_effects_add(logis_effects* effects, const struct ArrowSchema* schema,
                                         const struct ArrowArray* batch, size_t* left_out);
/* Of the rows so far. */
LOGIS_API logis_status logis_effects_results(logis_effects* effects, const logis_effect** results, size_t* count);
LOGIS_API void logis_effects_free(logis_effects* effects);

/* Frees the GPU memory and the pinned host memory that are kept to speed up later calls. */
LOGIS_API void logis_release_gpu_memory(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
