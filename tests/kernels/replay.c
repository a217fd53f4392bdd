// Stands in for ONNX Runtime, so that the library can run under an emulator or a sanitizer.
//
//   replay ISA HELPERS CALLS RESULTS...
//
// A thread for each results file makes every call, and all share one crew.
// tests/support/replay.py writes the calls and reads the results.
#include "../../kernels/operator.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

Status *RegisterCustomOps(SessionOptions *, const ApiBase *);
size_t edgemt_crew_bytes(void);
void edgemt_lend(void *crew, int8_t *cache, int64_t cache_bytes);
bool edgemt_help(void *crew, uint64_t patience, uint64_t absence);

enum { MOST_ATTRIBUTES = 32, MOST_THREADS = 16 };

// Each has memory of just its size, so that a sanitizer sees where it ends.
typedef struct {
    int64_t size;
    void *data;
} Blob;

struct Value {
    ElementType type; // ANY for an input that was left out
    Blob shape, values;
};

struct Node {
    size_t count;
    Blob names[MOST_ATTRIBUTES], values[MOST_ATTRIBUTES];
};

struct Context {
    const CustomOp *op;
    size_t count;
    Value inputs[MOST_INPUTS], outputs[MOST_OUTPUTS];
};

static const char *isa, *calls_path;
static const CustomOp *ops[OPERATOR_COUNT];
static void *crew;
static atomic_bool finished;

static void require(bool condition, const char *fault) {
    if (condition) return;
    fprintf(stderr, "replay: %s\n", fault);
    exit(1);
}

static Blob new_blob(int64_t size) {
    return (Blob){size, size ? malloc(size) : NULL};
}

// ONNX Runtime's functions. A status is its message.

static Status *CreateStatus(int code, const char *message) {
    return (Status *)strdup(message);
}

static void ReleaseStatus(Status *status) {
    free(status);
}

static Status *CreateCustomOpDomain(const char *name, Domain **domain) {
    *domain = (Domain *)ops;
    return NULL;
}

static Status *CustomOpDomain_Add(Domain *domain, const CustomOp *op) {
    static int count;
    ops[count++] = op;
    return NULL;
}

static Status *AddCustomOpDomain(SessionOptions *options, Domain *domain) {
    return NULL;
}

static Status *GetSessionConfigEntry(const SessionOptions *options, const char *key, char *value,
                                     size_t *size) {
    snprintf(value, *size, "%s", isa);
    return NULL;
}

static Status *KernelInfoGetAttribute_string(const Node *node, const char *name, char *value,
                                             size_t *size) {
    for (size_t n = 0; n < node->count; n++) {
        if (strcmp(name, node->names[n].data)) continue;
        if (value && *size < (size_t)node->values[n].size) break;
        *size = node->values[n].size;
        if (value) memcpy(value, node->values[n].data, *size);
        return NULL;
    }
    return CreateStatus(INVALID_ARGUMENT, name);
}

static Status *KernelInfoGetAttribute_float(const Node *node, const char *name, float *value) {
    return KernelInfoGetAttribute_string(node, name, (char *)value, &(size_t){sizeof *value});
}

static Status *KernelInfoGetAttribute_int64(const Node *node, const char *name, int64_t *value) {
    return KernelInfoGetAttribute_string(node, name, (char *)value, &(size_t){sizeof *value});
}

static Status *KernelContext_GetInputCount(const Context *context, size_t *count) {
    *count = context->count;
    return NULL;
}

static Status *KernelContext_GetInput(const Context *context, size_t index, const Value **value) {
    *value = context->inputs[index].type ? &context->inputs[index] : NULL;
    return NULL;
}

static Status *KernelContext_GetOutput(Context *context, size_t index, const int64_t *shape,
                                       size_t rank, Value **value) {
    static const int sizes[] = {[FLOAT32] = 4, [UINT8] = 1, [INT8] = 1, [UINT16] = 2,
                                [INT32] = 4,   [INT64] = 8, [BOOL] = 1};
    int64_t size = sizes[context->op->GetOutputType(context->op, index)];
    for (size_t axis = 0; axis < rank; axis++)
        size *= shape[axis];
    *value = &context->outputs[index];
    (*value)->values = new_blob(size);
    return NULL;
}

static Status *GetTensorMutableData(const Value *value, void **data) {
    *data = value->values.data;
    return NULL;
}

static Status *GetTensorElementTypeAndShapeDataReference(const Value *value, ElementType *type,
                                                         const int64_t **shape, size_t *rank) {
    *type = value->type, *shape = value->shape.data, *rank = value->shape.size / sizeof **shape;
    return NULL;
}

static const Api *get_api(uint32_t version) {
#define PLACE(place, name, ...) [place] = name,
    static const void *const table[] = {API_FUNCTIONS(PLACE)};
    return (const Api *)table;
}

// The files

static int64_t read_number(FILE *file) {
    int64_t number;
    require(fread(&number, sizeof number, 1, file), "the calls are cut short");
    return number;
}

static Blob read_blob(FILE *file) {
    Blob blob = new_blob(read_number(file));
    require(!blob.size || fread(blob.data, blob.size, 1, file), "the calls are cut short");
    return blob;
}

static void write_blob(FILE *file, Blob blob) {
    fwrite(&blob.size, sizeof blob.size, 1, file);
    if (blob.size) fwrite(blob.data, blob.size, 1, file);
}

static const CustomOp *read_operator(FILE *file) {
    char *name = read_blob(file).data;
    int n = 0;
    while (strcmp(name, ops[n]->GetName(ops[n])))
        require(++n < OPERATOR_COUNT, "there is no such operator");
    free(name);
    return ops[n];
}

// Its results are any error's message, the outputs, and the input that was lent.
static void replay_call(FILE *calls, FILE *results) {
    const CustomOp *op = read_operator(calls);
    Node node = {.count = read_number(calls)};
    for (size_t n = 0; n < node.count; n++)
        node.names[n] = read_blob(calls), node.values[n] = read_blob(calls);
    Context context = {.op = op, .count = read_number(calls)};
    for (Value *input = context.inputs; input < context.inputs + context.count; input++)
        input->type = read_number(calls), input->shape = read_blob(calls),
        input->values = read_blob(calls);
    int64_t lent = read_number(calls);
    Blob cache = lent < 0 ? (Blob){0} : context.inputs[lent].values;

    void *kernel = NULL;
    edgemt_lend(crew, cache.data, cache.size);
    Status *status = op->CreateKernelV2(op, NULL, &node, &kernel);
    if (!status) status = op->KernelComputeV2(kernel, &context);
    op->KernelDestroy(kernel);

    write_blob(results, (Blob){status ? strlen((char *)status) : 0, status});
    for (size_t n = 0; !status && n < op->GetOutputTypeCount(op); n++)
        write_blob(results, context.outputs[n].values);
    if (!status && lent >= 0) write_blob(results, cache);

    ReleaseStatus(status);
    for (size_t n = 0; n < node.count; n++)
        free(node.names[n].data), free(node.values[n].data);
    for (size_t n = 0; n < context.count; n++)
        free(context.inputs[n].shape.data), free(context.inputs[n].values.data);
    for (size_t n = 0; n < MOST_OUTPUTS; n++)
        free(context.outputs[n].values.data);
}

static void *replay_calls(void *results_path) {
    FILE *calls = fopen(calls_path, "rb"), *results = fopen(results_path, "wb");
    require(calls && results, "a file cannot be opened");
    for (int64_t left = read_number(calls); left; left--)
        replay_call(calls, results);
    fclose(calls), fclose(results);
    return NULL;
}

static void *help(void *nothing) {
    while (!finished)
        edgemt_help(crew, 1000000, UINT64_MAX);
    return NULL;
}

int main(int count, char **arguments) {
    require(count > 4, "give ISA HELPERS CALLS RESULTS...");
    isa = arguments[1], calls_path = arguments[3];
    int callers = count - 4, all = callers + atoi(arguments[2]);
    require(all <= MOST_THREADS, "there are too many threads");
    Status *status = RegisterCustomOps(NULL, &(ApiBase){get_api});
    require(!status, (char *)status);
    crew = calloc(1, edgemt_crew_bytes());
    pthread_t threads[MOST_THREADS];
    for (int n = 0; n < all; n++)
        require(!pthread_create(&threads[n], NULL, n < callers ? replay_calls : help,
                                n < callers ? arguments[4 + n] : NULL),
                "a thread cannot be started");
    for (int n = 0; n < all; n++) {
        finished = n >= callers;
        pthread_join(threads[n], NULL);
    }
    free(crew);
}
