// Asks the processor which instruction sets it has. Compiled for the oldest processors.
#include "choose.h"

#if defined(__x86_64__)
#include <cpuid.h>

typedef struct {
    unsigned a, b, c, d;
} Registers;

static Registers features(unsigned leaf, unsigned subleaf) {
    Registers found = {0};
    __get_cpuid_count(leaf, subleaf, &found.a, &found.b, &found.c, &found.d);
    return found;
}

// Wide registers are of use only if the system saves them between threads.
static bool system_saves(unsigned registers) {
    if (!(features(1, 0).c & bit_OSXSAVE)) return false;
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (low & registers) == registers;
}

static bool has_avx2(void) {
    unsigned parts = bit_AVX2 | bit_BMI;
    return system_saves(0x06) && (features(7, 0).b & parts) == parts &&
           features(1, 0).c & bit_POPCNT;
}

static bool has_avxvnni(void) {
    return has_avx2() && features(7, 0).a >= 1 && features(7, 1).a & bit_AVXVNNI;
}

static bool has_avx512vnni(void) {
    unsigned parts = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
    Registers found = features(7, 0);
    return system_saves(0xe6) && (found.b & parts) == parts && found.c & bit_AVX512VNNI;
}

#elif defined(__aarch64__)
#if defined(_WIN32)
__declspec(dllimport) int IsProcessorFeaturePresent(unsigned long); // windows.h takes our names
enum { PF_ARM_V82_DP = 43, PF_ARM_SVE_I8MM = 57, PF_ARM_V82_I8MM = 66 };

static bool has_neon(void) {
    return IsProcessorFeaturePresent(PF_ARM_V82_DP);
}

// Some releases of Windows know only SVE's form, which no processor has without the other.
static bool has_i8mm(void) {
    return IsProcessorFeaturePresent(PF_ARM_V82_I8MM) || IsProcessorFeaturePresent(PF_ARM_SVE_I8MM);
}

#elif defined(__APPLE__)
#include <sys/sysctl.h>

static bool has_neon(void) {
    return true;
}

static bool has_i8mm(void) {
    int present = 0;
    size_t size = sizeof present;
    return !sysctlbyname("hw.optional.arm.FEAT_I8MM", &present, &size, NULL, 0) && present;
}

#else
#include <sys/auxv.h>

static bool has_neon(void) {
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}

static bool has_i8mm(void) {
    return getauxval(AT_HWCAP2) & HWCAP2_I8MM;
}
#endif

static bool has_armv8(void) {
    return true;
}
#endif

static bool has_plain(void) {
    return true;
}

// scripts/build_kernels.py defines EACH_SET, which applies a macro to the name of each.
#define DECLARE(name) extern const Operator *const name##_operators[OPERATOR_COUNT];
#define LIST(name) {#name, has_##name, name##_operators},
EACH_SET(DECLARE)

static const struct {
    const char *name;
    bool (*is_present)(void);
    const Operator *const *operators;
} SETS[] = {EACH_SET(LIST){0}};
_Static_assert(sizeof SETS / sizeof *SETS <= MOST_INSTRUCTION_SETS + 1, "raise that limit");

const char *edgemt_isa_name(int set) {
    return SETS[set].name;
}

int edgemt_isa_is_present(int set) {
    // In a virtual machine, each question to the processor takes tens of microseconds.
    static atomic_int answers[MOST_INSTRUCTION_SETS]; // 0 until it is asked
    if (!answers[set]) answers[set] = SETS[set].is_present() ? 1 : -1;
    return answers[set] > 0;
}

const Operator *const *operators_of(int set) {
    return SETS[set].operators;
}
