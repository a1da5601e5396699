/* A libcuda.so.1 that hands every look-up of a function to mock_driver.py. */
#include <string.h>

void *(*find_function)(const char *name);

/* Python's own, which the process has already. */
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
int PyRun_SimpleStringFlags(const char *code, void *flags);

/* cuda-core lets go of its context when Python has ended, and can no longer be called. */
static int release_context(void)
{
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags, int *status)
{
    if (!find_function) { /* This process found the library by itself, as it would a real one. */
        int state = PyGILState_Ensure();
        PyRun_SimpleStringFlags("__import__('mock_driver').start()", 0);
        PyGILState_Release(state);
    }
    *function = strcmp(name, "cuDevicePrimaryCtxRelease") ? find_function(name) : release_context;
    if (status)
        *status = 0;
    return 0;
}
