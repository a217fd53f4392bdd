// Translate with ONNX Runtime's C API, and a model from `edgemt pack MODEL FOLDER --standalone`.
// It takes a sentence's ids and prints the translation's. A library that reads tokenizer.json,
// such as tokenizers-cpp, turns text into ids and back.
//
//     cc translate.c -I ORT/include -L ORT/lib -lonnxruntime -o translate
//     ./translate FOLDER/model.onnx 1804 1379 5 1
//
// On Windows, ONNX Runtime takes the path as wchar_t.
#include <inttypes.h>
#include <onnxruntime_c_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_TOKENS = 1024 };
static const OrtApi *ort;

static void check(OrtStatus *status) {
    if (status) {
        fprintf(stderr, "error: %s\n", ort->GetErrorMessage(status));
        exit(1);
    }
}

int main(int argc, char **argv) {
    int length = argc - 2;
    if (length < 1 || length > MOST_TOKENS) {
        fprintf(stderr, "usage: %s model.onnx ID...\n", argv[0]);
        return 2;
    }
    int64_t tokens[MOST_TOKENS], shape[] = {1, length};
    bool mask[MOST_TOKENS];
    for (int i = 0; i < length; i++) {
        tokens[i] = strtoll(argv[i + 2], NULL, 10);
        mask[i] = true;
    }

    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "translate", &env));
    check(ort->DisableTelemetryEvents(env));
    check(ort->CreateSessionOptions(&options));
    check(ort->CreateSession(env, argv[1], options, &session));

    OrtMemoryInfo *memory;
    OrtValue *inputs[2], *output = NULL;
    const char *input_names[] = {"tokens", "source_mask"}, *output_name = "output";
    check(ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
    check(ort->CreateTensorWithDataAsOrtValue(memory, tokens, length * sizeof *tokens, shape, 2,
                                              ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, &inputs[0]));
    check(ort->CreateTensorWithDataAsOrtValue(memory, mask, length * sizeof *mask, shape, 2,
                                              ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, &inputs[1]));
    check(ort->Run(session, NULL, input_names, (const OrtValue *const *)inputs, 2, &output_name, 1,
                   &output));

    OrtTensorTypeAndShapeInfo *info;
    size_t count;
    int64_t *ids;
    check(ort->GetTensorTypeAndShape(output, &info));
    check(ort->GetTensorShapeElementCount(info, &count));
    check(ort->GetTensorMutableData(output, (void **)&ids));
    for (size_t i = 0; i < count; i++)
        printf("%" PRId64 "%c", ids[i], i + 1 < count ? ' ' : '\n');

    ort->ReleaseTensorTypeAndShapeInfo(info);
    ort->ReleaseValue(output);
    ort->ReleaseValue(inputs[0]);
    ort->ReleaseValue(inputs[1]);
    ort->ReleaseMemoryInfo(memory);
    ort->ReleaseSession(session);
    ort->ReleaseSessionOptions(options);
    ort->ReleaseEnv(env);
    return 0;
}
