// Libraries written in Rust take their random numbers from this DLL, which Wine 8 lacks.
#include <stddef.h>

unsigned char SystemFunction036(void *bytes, unsigned long size); // RtlGenRandom, in advapi32

__declspec(dllexport) int ProcessPrng(void *bytes, size_t size) {
    return SystemFunction036(bytes, size);
}
