// Offers the operators to ONNX Runtime, and carries tensors and errors between the two.
#include "isa/choose.h"
#include "operator.h"

#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static _Atomic(const Api *) table;

#define WRAP(place, name, Result, ...)                                                             \
    static Result (*name(void))(__VA_ARGS__) {                                                     \
        return ((Result(*const *)(__VA_ARGS__))table)[place];                                      \
    }
API_FUNCTIONS(WRAP)
#define ORT(name, ...) name()(__VA_ARGS__)

static Status *error(const char *subject, const char *fault) {
    char message[256];
    snprintf(message, sizeof message, "%s: %s", subject, fault);
    return ORT(CreateStatus, INVALID_ARGUMENT, message);
}

static bool succeeded(Call *call, Status *status) {
    Status *none = NULL;
    if (status && !atomic_compare_exchange_strong(&call->failure, &none, status))
        ORT(ReleaseStatus, status);
    return !status;
}

// What operators call

bool has_shape(Tensor tensor, size_t rank, const int64_t *shape) {
    if (!tensor.given || tensor.rank != rank) return false;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t size = tensor.shape[axis];
        if (shape[axis] == ANY_SIZE ? size < 1 : size != shape[axis]) return false;
    }
    return true;
}

void *output(Call *call, size_t index, size_t rank, const int64_t *shape) {
    Value *value = NULL;
    void *data = NULL;
    if (succeeded(call, ORT(KernelContext_GetOutput, call->context, index, shape, rank, &value)))
        succeeded(call, value ? ORT(GetTensorMutableData, value, &data)
                              : error("an output", "it has no name"));
    return data;
}

void *scratch(Call *call, int64_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) succeeded(call, error("scratch space", "there is not enough memory"));
    return memory;
}

bool all_within(const int64_t *values, int64_t count, int64_t least, int64_t end) {
    bool within = true;
    for (int64_t n = 0; n < count; n++)
        within &= (values[n] >= least) & (values[n] < end);
    return within;
}

// What ONNX Runtime calls

typedef struct {
    CustomOp callbacks;
    const Operator *operator;
} Offer;

typedef struct {
    const Operator *operator;
    Settings settings;
} Kernel;

static const Operator *offered(const CustomOp *op) {
    return ((const Offer *)op)->operator;
}

static bool found(Status *status) {
    if (status) ORT(ReleaseStatus, status);
    return !status;
}

// The place of a text attribute among `names`: 0 if the node has none, and -1 if it is unknown.
static int choice(const Node *node, const char *attribute, const char *const *names, int count) {
    char text[32];
    size_t size = 0;
    if (!found(ORT(KernelInfoGetAttribute_string, node, attribute, NULL, &size))) return 0;
    size = sizeof text;
    if (!found(ORT(KernelInfoGetAttribute_string, node, attribute, text, &size))) return -1;
    while (--count >= 0 && strcmp(text, names[count])) {
    }
    return count;
}

static Status *create_kernel(const CustomOp *op, const Api *api, const Node *node, void **result) {
    (void)api;
    static const char *const norms[] = {"none", "rms", "layer"};
    static const char *const activations[] = {"none", "relu", "swish", "gelu", "gelu_tanh"};
    int norm = choice(node, "norm", norms, COUNT(norms));
    int activation = choice(node, "activation", activations, COUNT(activations));
    if (norm < 0 || activation < 0) return error(offered(op)->name, "unknown norm or activation");
    Settings settings = {.norm = norm, .activation = activation};
    found(ORT(KernelInfoGetAttribute_float, node, "epsilon", &settings.epsilon));
    found(ORT(KernelInfoGetAttribute_float, node, "scale", &settings.scale));
    found(ORT(KernelInfoGetAttribute_int64, node, "gated", &settings.gated));
    found(ORT(KernelInfoGetAttribute_int64, node, "columns", &settings.columns));
    found(ORT(KernelInfoGetAttribute_int64, node, "heads", &settings.heads));
    found(ORT(KernelInfoGetAttribute_int64, node, "layer", &settings.layer));
    found(ORT(KernelInfoGetAttribute_int64, node, "own", &settings.own));
    found(ORT(KernelInfoGetAttribute_int64, node, "candidates", &settings.candidates));
    found(ORT(KernelInfoGetAttribute_int64, node, "norm_last", &settings.norm_last));
    Kernel *kernel = *result = malloc(sizeof(Kernel));
    if (!kernel) return error(offered(op)->name, "there is not enough memory");
    *kernel = (Kernel){offered(op), settings};
    return NULL;
}

static Status *read_input(Context *context, size_t index, Tensor *tensor) {
    const Value *value = NULL;
    Status *status = ORT(KernelContext_GetInput, context, index, &value);
    if (status || !value) return status;
    tensor->given = true;
    status = ORT(GetTensorElementTypeAndShapeDataReference, value, &tensor->type, &tensor->shape,
                 &tensor->rank);
    return status ? status : ORT(GetTensorMutableData, value, &tensor->data);
}

static Status *compute(void *state, Context *context) {
    const Kernel *kernel = state;
    Call call = {.settings = kernel->settings, .context = context};
    size_t count = 0;
    Status *status = ORT(KernelContext_GetInputCount, context, &count);
    for (size_t index = 0; !status && index < count && index < MOST_INPUTS; index++)
        status = read_input(context, index, &call.inputs[index]);
    if (status) return status;
    Fault fault = kernel->operator->run(&call);
    if (fault) succeeded(&call, error(kernel->operator->name, fault));
    return call.failure;
}

static const char *name(const CustomOp *op) {
    return offered(op)->name;
}
static const char *provider(const CustomOp *op) {
    (void)op;
    return "CPUExecutionProvider";
}
static ElementType input_type(const CustomOp *op, size_t index) {
    return offered(op)->inputs[index];
}
static size_t input_count(const CustomOp *op) {
    return offered(op)->input_count;
}
static ElementType output_type(const CustomOp *op, size_t index) {
    return offered(op)->outputs[index];
}
static size_t output_count(const CustomOp *op) {
    return offered(op)->output_count;
}
static int is_optional(const CustomOp *op, size_t index) {
    return index >= offered(op)->required;
}
static int usual(const CustomOp *op, size_t index) {
    (void)op, (void)index;
    return 0;
}
static int not_variadic(const CustomOp *op) {
    (void)op;
    return 1;
}

// ONNX Runtime calls every member that this version has, except the two that V2 replaces.
static const CustomOp CALLBACKS = {
    .version = CUSTOM_OP_VERSION,
    .GetName = name,
    .GetExecutionProviderType = provider,
    .GetInputType = input_type,
    .GetInputTypeCount = input_count,
    .GetOutputType = output_type,
    .GetOutputTypeCount = output_count,
    .KernelDestroy = free,
    .GetInputCharacteristic = is_optional,
    .GetOutputCharacteristic = usual,
    .GetInputMemoryType = usual,
    .GetVariadicInputMinArity = not_variadic,
    .GetVariadicInputHomogeneity = not_variadic,
    .GetVariadicOutputMinArity = not_variadic,
    .GetVariadicOutputHomogeneity = not_variadic,
    .CreateKernelV2 = create_kernel,
    .KernelComputeV2 = compute,
};

// A domain must outlive every session, so each instruction set's is made once and kept.
static Status *domain_of(int set, Domain **result) {
    static Offer offers[MOST_INSTRUCTION_SETS][OPERATOR_COUNT];
    static Domain *domains[MOST_INSTRUCTION_SETS];
    static atomic_flag busy = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&busy)) {
    }
    Status *status = NULL;
    Domain *domain = domains[set];
    if (!domain) {
        status = ORT(CreateCustomOpDomain, "edgemt", &domain);
        for (int index = 0; !status && index < OPERATOR_COUNT; index++) {
            offers[set][index] = (Offer){CALLBACKS, operators_of(set)[index]};
            status = ORT(CustomOpDomain_Add, domain, &offers[set][index].callbacks);
        }
    }
    *result = domains[set] = status ? NULL : domain;
    atomic_flag_clear(&busy);
    return status;
}

// The session's setting "edgemt.isa" names the instruction set.
EXPORTED Status *RegisterCustomOps(SessionOptions *options, const ApiBase *base) {
    table = base->GetApi(API_VERSION); // the runtime requires a release that has it
    char wanted[32];
    size_t size = sizeof wanted;
    Status *status = ORT(GetSessionConfigEntry, options, "edgemt.isa", wanted, &size);
    if (status) return status;
    for (int set = 0; edgemt_isa_name(set); set++) {
        if (strcmp(wanted, edgemt_isa_name(set)) || !edgemt_isa_is_present(set)) continue;
        Domain *domain = NULL;
        status = domain_of(set, &domain);
        return status ? status : ORT(AddCustomOpDomain, options, domain);
    }
    return error(wanted, "this processor has no such instruction set");
}
