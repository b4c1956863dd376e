/* A stand-in for CUPTI, which a test drives in place of a GPU. It is for one thread at a time, apart
 * from flushes. The environment can give it another version, and an error for cuptiSubscribe. */

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_PARAMETER = 1, MAX_LIMIT_REACHED = 12 };

struct call_data {
    uint32_t site;
    const void *name, *parameters, *result, *symbol, *context;
    uint32_t context_id;
    uint64_t *correlation_data;
    uint32_t correlation;
};

static const char *const FUNCTIONS[] = {
    "invalid", "cuMemAlloc_v2", "cuLaunchKernel", "cuLaunchKernelEx_ptsz", "cuGraphLaunch",
    "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuMemcpyPeerAsync", "cuMemsetD8Async",
    "cuStreamSynchronize", "cuLaunchHostFunc", "cuGraphAddMemcpyNode", "cuLaunchKernelEx",
    "cuMemcpyDtoDAsync_v2",
};
enum { FUNCTION_COUNT = sizeof FUNCTIONS / sizeof *FUNCTIONS, MOST_BUFFERS = 4096 };

static void (*on_call)(void *, uint32_t, uint32_t, const struct call_data *);
static void (*on_wanted)(uint8_t **, size_t *, size_t *);
static void (*on_done)(void *, uint32_t, uint8_t *, size_t, size_t);
static void *user_data;
static char is_callback_on[FUNCTION_COUNT], is_kind_on[64];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct buffer { uint8_t *start; size_t size, filled; int is_complete; } buffers[MOST_BUFFERS];
static size_t dropped;

static uint32_t setting(const char *name, uint32_t usual) {
    return getenv(name) ? (uint32_t)atoi(getenv(name)) : usual;
}

/* The sizes of the records of CUDA 13.0. */
static size_t size_of(const uint8_t *record) {
    switch (*(const uint32_t *)record) {
    case 1: return 96;
    case 2: return 88;
    case 22: return 96;
    default: return 216;
    }
}

int cuptiGetVersion(uint32_t *version) { *version = setting("STAND_IN_VERSION", 130001); return SUCCESS; }
int cuptiGetResultString(int status, const char **name) {
    *name = "CUPTI_ERROR_NOT_INITIALIZED";
    return status == 15 ? SUCCESS : INVALID_PARAMETER;
}
int cuptiGetCallbackName(uint32_t domain, uint32_t id, const char **name) {
    *name = domain == 1 && id < FUNCTION_COUNT ? FUNCTIONS[id] : NULL;
    return *name ? SUCCESS : INVALID_PARAMETER;
}
int cuptiSubscribe(void **handle, void *callback, void *data) {
    uint32_t status = on_call ? 39 : setting("STAND_IN_STATUS", SUCCESS);
    if (status == SUCCESS) *handle = &on_call, on_call = callback, user_data = data;
    return status;
}
int cuptiUnsubscribe(void *handle) { on_call = NULL; return SUCCESS; }
int cuptiEnableCallback(uint32_t on, void *handle, uint32_t domain, uint32_t id) {
    is_callback_on[id] = on;
    return SUCCESS;
}
int cuptiActivityRegisterTimestampCallback(void *clock) { return SUCCESS; }
int cuptiActivityRegisterCallbacks(void *wanted, void *done) { on_wanted = wanted, on_done = done; return SUCCESS; }
int cuptiActivityEnable(uint32_t kind) { is_kind_on[kind] = 1; return SUCCESS; }
int cuptiActivityDisable(uint32_t kind) { is_kind_on[kind] = 0; return SUCCESS; }

int cuptiActivityFlushAll(uint32_t is_forced) {
    pthread_mutex_lock(&mutex);
    for (struct buffer *it = buffers; it < buffers + MOST_BUFFERS; it++) {
        if (it->start && (it->is_complete || is_forced)) {
            on_done(NULL, 0, it->start, it->size, it->filled);
            it->start = NULL;
        }
    }
    pthread_mutex_unlock(&mutex);
    return SUCCESS;
}

int cuptiActivityGetNextRecord(uint8_t *start, size_t filled, uint8_t **record) {
    *record = *record ? *record + size_of(*record) : start;
    return *record < start + filled ? SUCCESS : MAX_LIMIT_REACHED;
}

int cuptiActivityGetNumDroppedRecords(void *context, uint32_t stream, size_t *count) {
    *count = __atomic_exchange_n(&dropped, 0, __ATOMIC_SEQ_CST);
    return SUCCESS;
}

/* The rest is for the tests. */

int stand_in_is_subscribed(void) { return on_call != NULL; }

static uint32_t result;

/* Has every later call of the driver give this error. */
void stand_in_fail(uint32_t error) { result = error; }

/* Enters (0) or leaves (1) a function of the driver. */
void stand_in_call(const char *name, uint32_t site, uint32_t correlation) {
    struct call_data data = {.site = site, .name = name, .result = &result, .correlation = correlation};
    for (uint32_t id = 0; id < FUNCTION_COUNT; id++) {
        if (on_call && is_callback_on[id] && !strcmp(FUNCTIONS[id], name)) on_call(user_data, 1, id, &data);
    }
}

/* Asks for a buffer, and gives its number, or -1 if it is refused. */
int stand_in_open(void) {
    struct buffer new = {0};
    size_t most_records;
    int number = 0;
    if (on_wanted) on_wanted(&new.start, &new.size, &most_records);
    if (!new.start) return -1;
    pthread_mutex_lock(&mutex);
    while (buffers[number].start) number++;
    buffers[number] = new;
    pthread_mutex_unlock(&mutex);
    return number;
}

void stand_in_write(int number, const uint8_t *record) {
    if (!is_kind_on[*(const uint32_t *)record]) return;
    if (number < 0) return (void)__atomic_add_fetch(&dropped, 1, __ATOMIC_SEQ_CST);
    struct buffer *it = &buffers[number];
    if (it->filled + size_of(record) > it->size) abort();
    memcpy(it->start + it->filled, record, size_of(record));
    it->filled += size_of(record);
}

/* Says that all the work in a buffer has run. */
void stand_in_complete(int number) {
    pthread_mutex_lock(&mutex);
    if (number >= 0) buffers[number].is_complete = 1;
    pthread_mutex_unlock(&mutex);
}

/* Keeps flushes waiting, as a thread that is stopped inside the driver would. */
void stand_in_block(int blocks) { blocks ? pthread_mutex_lock(&mutex) : pthread_mutex_unlock(&mutex); }
