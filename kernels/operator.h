// What an operator is given, and what it may call. Operators know nothing of ONNX Runtime.
#pragma once

#include "onnxruntime.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

enum { MOST_INPUTS = 15, MOST_OUTPUTS = 3, OPERATOR_COUNT = 10 };

typedef struct {
    void *data;
    ElementType type;
    size_t rank;
    const int64_t *shape;
    bool given; // false for an optional input that was left out
} Tensor;

typedef enum { NO_NORM, RMS_NORM, LAYER_NORM } Norm;
typedef enum { NO_ACTIVATION, RELU, SWISH, GELU, GELU_TANH } Activation;

// A node's attributes. Those that it lacks are zero.
typedef struct {
    Norm norm;
    Activation activation;
    float epsilon, scale;
    int64_t gated, columns, heads, layer, own, candidates, norm_last;
} Settings;

// One run of one node.
typedef struct {
    Settings settings;
    Tensor inputs[MOST_INPUTS];
    Context *context;
    _Atomic(Status *) failure; // the first, from any thread
} Call;

typedef const char *Fault; // what is wrong with a call's inputs, or NULL

typedef struct {
    const char *name;
    Fault (*run)(Call *);
    size_t required, input_count, output_count; // inputs after the required ones are optional
    ElementType inputs[MOST_INPUTS], outputs[MOST_OUTPUTS];
} Operator;

#define REQUIRE(condition, fault)                                                                  \
    do {                                                                                           \
        if (!(condition)) return fault;                                                            \
    } while (0)

#define CHECK(call)                                                                                \
    do {                                                                                           \
        Fault fault = call;                                                                        \
        if (fault) return fault;                                                                   \
    } while (0)

// Whether a tensor has this shape, where ANY_SIZE stands for any size but 0.
#define SHAPE(...)                                                                                 \
    sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]) {                              \
        __VA_ARGS__                                                                                \
    }
#define IS(tensor, ...) has_shape(tensor, SHAPE(__VA_ARGS__))
#define IS_IF_GIVEN(tensor, ...) (!(tensor).given || IS(tensor, __VA_ARGS__))
enum { ANY_SIZE = -1 };
bool has_shape(Tensor tensor, size_t rank, const int64_t *shape);
bool all_within(const int64_t *values, int64_t count, int64_t least, int64_t end);

// These two give NULL when memory is short, and the call then fails whatever it returns.
void *output(Call *call, size_t index, size_t rank, const int64_t *shape);
void *scratch(Call *call, int64_t bytes); // to be freed

// Run tasks 0 to `count` - 1, and share them with any helpers if they are `worth` it.
typedef void Task(void *work, size_t index);
void run_tasks(Call *call, Task *task, void *work, int64_t count, bool worth);

// ONNX Runtime's inputs are only for reading, so the caller lends the cache that Attend writes.
typedef struct {
    int8_t *cache;
    int64_t bytes;
} Loan;
extern _Thread_local Loan loan;
