// The few parts of ONNX Runtime's C API that we call. Its table of functions only ever grows, so
// the library links against nothing and one build serves every later release.
// tests/kernels/test_builds.py checks these places against ONNX Runtime's own header.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { API_VERSION = 24, INVALID_ARGUMENT = 2 };

typedef enum {
    ANY = 0,
    FLOAT32 = 1,
    UINT8 = 2,
    INT8 = 3,
    UINT16 = 4,
    INT32 = 6,
    INT64 = 7,
    BOOL = 9
} ElementType;

typedef struct Status Status; // NULL is success
typedef struct Value Value;
typedef struct Node Node;
typedef struct Context Context;
typedef struct Domain Domain;
typedef struct SessionOptions SessionOptions;
typedef struct CustomOp CustomOp;
typedef struct Api Api;

typedef struct {
    const Api *(*GetApi)(uint32_t version);
} ApiBase;

// Each function's place in the table, its name, its result and its parameters.
#define API_FUNCTIONS(X)                                                                           \
    X(0, CreateStatus, Status *, int, const char *)                                                \
    X(26, CreateCustomOpDomain, Status *, const char *, Domain **)                                 \
    X(27, CustomOpDomain_Add, Status *, Domain *, const CustomOp *)                                \
    X(28, AddCustomOpDomain, Status *, SessionOptions *, Domain *)                                 \
    X(51, GetTensorMutableData, Status *, const Value *, void **)                                  \
    X(85, KernelInfoGetAttribute_float, Status *, const Node *, const char *, float *)             \
    X(86, KernelInfoGetAttribute_int64, Status *, const Node *, const char *, int64_t *)           \
    X(87, KernelInfoGetAttribute_string, Status *, const Node *, const char *, char *, size_t *)   \
    X(88, KernelContext_GetInputCount, Status *, const Context *, size_t *)                        \
    X(90, KernelContext_GetInput, Status *, const Context *, size_t, const Value **)               \
    X(91, KernelContext_GetOutput, Status *, Context *, size_t, const int64_t *, size_t, Value **) \
    X(93, ReleaseStatus, void, Status *)                                                           \
    X(238, GetSessionConfigEntry, Status *, const SessionOptions *, const char *, char *,          \
      size_t *)                                                                                    \
    X(414, GetTensorElementTypeAndShapeDataReference, Status *, const Value *, ElementType *,      \
      const int64_t **, size_t *)

struct CustomOp {
    uint32_t version;
    void *CreateKernel;
    const char *(*GetName)(const CustomOp *);
    const char *(*GetExecutionProviderType)(const CustomOp *);
    ElementType (*GetInputType)(const CustomOp *, size_t);
    size_t (*GetInputTypeCount)(const CustomOp *);
    ElementType (*GetOutputType)(const CustomOp *, size_t);
    size_t (*GetOutputTypeCount)(const CustomOp *);
    void *KernelCompute;
    void (*KernelDestroy)(void *);
    int (*GetInputCharacteristic)(const CustomOp *, size_t); // 0 is required, and 1 optional
    int (*GetOutputCharacteristic)(const CustomOp *, size_t);
    int (*GetInputMemoryType)(const CustomOp *, size_t);
    int (*GetVariadicInputMinArity)(const CustomOp *);
    int (*GetVariadicInputHomogeneity)(const CustomOp *);
    int (*GetVariadicOutputMinArity)(const CustomOp *);
    int (*GetVariadicOutputHomogeneity)(const CustomOp *);
    Status *(*CreateKernelV2)(const CustomOp *, const Api *, const Node *, void **);
    Status *(*KernelComputeV2)(void *, Context *);
};
enum { CUSTOM_OP_VERSION = 16 }; // the last that has no more members than these
