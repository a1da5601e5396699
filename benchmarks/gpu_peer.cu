// AES-128-CTR in CUDA C++, with one table and 133 lookups in shared memory. kernels/cuda/aes.py moves five of them
// to constant memory, and has four tables where they fit, so the race shows whether that and Numba cost anything.
// gpu_peer.py defines WORDS, which is the table of row 0 and then the round keys.

__constant__ unsigned constants[256 + 44] = {WORDS};
extern __shared__ unsigned table[];  // 32 copies, interleaved, so that each lane reads only its own bank.

// What the byte in one row of `word` adds to its column. `lane` is the address of the thread's copy.
__device__ __forceinline__ unsigned entry(unsigned lane, int row, unsigned word) {
    return *(const unsigned *)__cvta_shared_to_generic(__dp4a(word, 128u << (24 - 8 * row), lane));
}

__device__ __forceinline__ unsigned mix(unsigned lane, int row, unsigned word) {
    unsigned value = entry(lane, row, word);
    return __funnelshift_r(value, value, 8 * row);
}

__device__ __forceinline__ unsigned column(unsigned lane, unsigned a, unsigned b, unsigned c, unsigned d) {
    return mix(lane, 0, a) ^ mix(lane, 1, b) ^ mix(lane, 2, c) ^ mix(lane, 3, d);
}

__device__ __forceinline__ uint4 full_round(unsigned lane, uint4 s, const unsigned *key) {
    return make_uint4(column(lane, s.x, s.y, s.z, s.w) ^ key[0], column(lane, s.y, s.z, s.w, s.x) ^ key[1],
                      column(lane, s.z, s.w, s.x, s.y) ^ key[2], column(lane, s.w, s.x, s.y, s.z) ^ key[3]);
}

// An entry has the plain S-box in its two middle bytes. The result is in the byte order of the message.
__device__ __forceinline__ unsigned last_column(unsigned lane, unsigned a, unsigned b, unsigned c, unsigned d,
                                                unsigned key) {
    unsigned low = __byte_perm(entry(lane, 0, a), entry(lane, 1, b), 0x0051);
    unsigned high = __byte_perm(entry(lane, 2, c), entry(lane, 3, d), 0x0051);
    return __byte_perm(low, high, 0x5410) ^ __byte_perm(key, 0, 0x0123);
}

// Adds to `s` what the second column of the round before gives to each column.
__device__ __forceinline__ uint4 with_second_column(unsigned lane, uint4 s, unsigned second) {
    return make_uint4(s.x ^ mix(lane, 1, second), s.y ^ mix(lane, 0, second), s.z ^ mix(lane, 3, second),
                      s.w ^ mix(lane, 2, second));
}

// The counter's upper half is `nonce`, and its lower half the number of the block, which is below 2^32.
// Each block of threads takes `span` blocks of the message.
extern "C" __global__ void __launch_bounds__(1024)
aes_ctr(const uint4 *source, uint4 *target, unsigned long long blocks, unsigned long long span,
        unsigned long long nonce) {
    for (unsigned index = threadIdx.x; index < 256 * 32; index += 1024) table[index] = constants[index / 32];
    __syncthreads();

    const unsigned *key = constants + 256;
    const unsigned lane = (unsigned)__cvta_generic_to_shared(table) + threadIdx.x % 32 * 4;
    const unsigned long long end = min(blocks, span * (blockIdx.x + 1));
    unsigned kept_for = 0, steady_column = 0;
    uint4 steady_state = make_uint4(0, 0, 0, 0);
    for (unsigned long long block = span * blockIdx.x + threadIdx.x; block < end; block += 1024) {
        uint4 data = source[block];
        uint4 s = make_uint4(nonce >> 32 ^ key[0], nonce ^ key[1], key[2], block ^ key[3]);
        unsigned moving_lookup = mix(lane, 2, s.w), steady_bytes = (unsigned)block | 0xFF00;
        if (steady_bytes != kept_for) {
            uint4 first = full_round(lane, s, key + 4);
            kept_for = steady_bytes, steady_column = first.y ^ moving_lookup;
            steady_state = with_second_column(lane, full_round(lane, first, key + 8), first.y);
        }
        s = with_second_column(lane, steady_state, steady_column ^ moving_lookup);
#pragma unroll
        for (int at = 12; at < 40; at += 4) s = full_round(lane, s, key + at);
        data.x ^= last_column(lane, s.x, s.y, s.z, s.w, key[40]);
        data.y ^= last_column(lane, s.y, s.z, s.w, s.x, key[41]);
        data.z ^= last_column(lane, s.z, s.w, s.x, s.y, key[42]);
        data.w ^= last_column(lane, s.w, s.x, s.y, s.z, key[43]);
        target[block] = data;
    }
}
