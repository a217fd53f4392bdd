// Shares an operator's tasks with threads that the runtime lends; see engines/fused/crew.py.
//
// Waiting is what makes threads slow on a busy machine: the system stops a thread in the middle of
// a task, and the others can only watch. So nobody is ever given a task. Whoever is there takes
// one, and a helper offers its core to other programs only while it holds none.
#include "operator.h"

#include <time.h>

#ifdef _WIN32
__declspec(dllimport) int SwitchToThread(void); // windows.h takes our names
#define sched_yield SwitchToThread
#else
#include <sched.h>
#endif

enum { SPINS = 64, OFFER_EVERY = 100000 }; // between looks at the clock, and in nanoseconds

typedef struct {
    _Alignas(64) _Atomic int64_t untaken; // parts. Whoever has taken one may read the next five.
    Task *task;
    void *work;
    int64_t tasks, parts;
    _Alignas(64) _Atomic int64_t unfinished;
    _Alignas(64) atomic_int helpers;
    atomic_bool led; // by one operator at a time
} Crew;

static _Thread_local Crew *own_crew;
_Thread_local Loan loan;

static void rest(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static uint64_t nanoseconds(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static Crew *crew_in(void *memory) {
    return __builtin_align_up(memory, _Alignof(Crew));
}

// A part is a run of tasks, since each fetches the next one's weights.
static bool take_part(Crew *crew) {
    int64_t part = atomic_load_explicit(&crew->untaken, memory_order_relaxed);
    while (part && !atomic_compare_exchange_weak(&crew->untaken, &part, part - 1)) {
    }
    if (!part) return false;
    int64_t end = crew->tasks * part / crew->parts;
    for (int64_t index = crew->tasks * (part - 1) / crew->parts; index < end; index++)
        crew->task(crew->work, index);
    crew->unfinished--;
    return true;
}

void run_tasks(Call *call, Task *task, void *work, int64_t count, bool worth) {
    if (call->failure) return;
    Crew *crew = worth && count > 1 ? own_crew : NULL;
    int64_t threads = crew ? 1 + crew->helpers : 1;
    if (threads == 1 || atomic_exchange(&crew->led, true)) {
        for (int64_t index = 0; index < count; index++)
            task(work, index);
        return;
    }
    int64_t parts = count < threads ? count : count < 64 * threads ? threads : 4 * threads;
    crew->task = task, crew->work = work, crew->tasks = count, crew->parts = parts;
    atomic_store_explicit(&crew->unfinished, parts, memory_order_relaxed);
    atomic_store_explicit(&crew->untaken, parts, memory_order_release);
    while (take_part(crew)) {
    }
    for (int spins = 0; crew->unfinished; spins += spins < SPINS * SPINS)
        spins < SPINS *SPINS ? rest() : (void)sched_yield(); // the helper may need this core
    atomic_store_explicit(&crew->led, false, memory_order_release);
}

// The size of the zeroed memory that the next two take as a crew.
EXPORTED size_t edgemt_crew_bytes(void) {
    return sizeof(Crew) + _Alignof(Crew);
}

// What this thread's operators may use from now on: a crew, and a cache to write into.
EXPORTED void edgemt_lend(void *crew, int8_t *cache, int64_t cache_bytes) {
    own_crew = crew ? crew_in(crew) : NULL;
    loan = (Loan){cache, cache_bytes};
}

// Take tasks until none has come for `patience` nanoseconds, and return true. Return false if the
// core, once offered to others, does not come back within `absence`.
EXPORTED bool edgemt_help(void *memory, uint64_t patience, uint64_t absence) {
    Crew *crew = crew_in(memory);
    bool free = true;
    crew->helpers++;
    for (uint64_t now = nanoseconds(), worked = now, offered = 0;
         free && now - worked < patience;) {
        if (now - offered > OFFER_EVERY) {
            sched_yield();
            offered = nanoseconds();
            free = offered - now < absence;
        }
        int spins = 0;
        while (free && spins < SPINS && !take_part(crew))
            spins++, rest();
        now = nanoseconds();
        if (spins < SPINS) worked = now;
    }
    crew->helpers--;
    return free;
}
