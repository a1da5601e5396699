/* A libcuda.so.1 that hands every look-up of a function to mock_driver.py. */
void *(*find_function)(const char *name);

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags, int *status)
{
    *function = find_function(name);
    if (status)
        *status = 0;
    return 0;
}
