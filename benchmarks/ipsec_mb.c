// Intel's multi-buffer library, through its job interface, for ctypes. benchmarks/peers.py builds it.

#include <intel-ipsec-mb.h>
#include <stdlib.h>
#include <string.h>

enum { TAG = 16, LONGEST = 65472 };  // A job in ECB or CBC must be under 64 KiB.

typedef struct {
    _Alignas(64) struct gcm_key_data gcm;
    _Alignas(64) uint8_t forward[3][256], backward[256], key[32];
    const void *des[3];
    IMB_MGR *manager;
    IMB_JOB common;
} Cipher;

const char *version(void) { return imb_get_version_str(); }

// The cipher lasts as long as the process.
Cipher *new_cipher(const char *name, const uint8_t *key, size_t key_size, size_t iv_size, int decrypt) {
    Cipher *cipher = memset(aligned_alloc(64, sizeof *cipher), 0, sizeof *cipher);
    IMB_MGR *manager = cipher->manager = alloc_mb_mgr(0);
    IMB_JOB *job = &cipher->common;
    init_mb_mgr_auto(manager, NULL);
    job->cipher_direction = decrypt ? IMB_DIR_DECRYPT : IMB_DIR_ENCRYPT;
    job->chain_order = decrypt ? IMB_ORDER_HASH_CIPHER : IMB_ORDER_CIPHER_HASH;
    job->hash_alg = IMB_AUTH_NULL;
    job->key_len_in_bytes = key_size;
    job->iv_len_in_bytes = iv_size;

    if (strstr(name, "chacha20")) {
        job->cipher_mode = strstr(name, "poly1305") ? IMB_CIPHER_CHACHA20_POLY1305 : IMB_CIPHER_CHACHA20;
        if (strstr(name, "poly1305")) job->hash_alg = IMB_AUTH_CHACHA20_POLY1305;
        job->enc_keys = job->dec_keys = memcpy(cipher->key, key, key_size);
    } else if (strstr(name, "des-ede3")) {
        job->cipher_mode = IMB_CIPHER_DES3;
        for (int i = 0; i < 3; i++) {
            IMB_DES_KEYSCHED(manager, (uint64_t *)cipher->forward[i], key + 8 * i);
            cipher->des[i] = cipher->forward[i];
        }
        job->enc_keys = job->dec_keys = cipher->des;
    } else if (strstr(name, "gcm")) {
        job->cipher_mode = IMB_CIPHER_GCM;
        job->hash_alg = IMB_AUTH_AES_GMAC;
        (key_size == 16 ? manager->gcm128_pre : manager->gcm256_pre)(key, &cipher->gcm);
        job->enc_keys = job->dec_keys = &cipher->gcm;
    } else {
        job->cipher_mode = strstr(name, "ctr") ? IMB_CIPHER_CNTR : iv_size ? IMB_CIPHER_CBC : IMB_CIPHER_ECB;
        (key_size == 16 ? manager->keyexp_128 : manager->keyexp_256)(key, cipher->forward, cipher->backward);
        job->enc_keys = cipher->forward;
        job->dec_keys = cipher->backward;
    }
    return cipher;
}

static int failed(const Cipher *cipher, const IMB_JOB *job) {
    int has_tag = cipher->common.hash_alg != IMB_AUTH_NULL, decrypt = job->cipher_direction == IMB_DIR_DECRYPT;
    return job->status != IMB_STATUS_COMPLETED ||
           (has_tag && decrypt && memcmp(job->auth_tag_output, job->src + job->msg_len_to_cipher_in_bytes, TAG));
}

// Messages of `size` bytes in a row, each followed by its tag in the ciphertext. Returns how many failed.
int run_many(Cipher *cipher, const uint8_t *source, uint8_t *target, const uint8_t *ivs, size_t size, size_t count) {
    const IMB_JOB *common = &cipher->common;
    size_t tag = common->hash_alg == IMB_AUTH_NULL ? 0 : TAG, decrypt = common->cipher_direction == IMB_DIR_DECRYPT;
    uint8_t tags[IMB_MAX_JOBS][TAG];
    int failures = 0;
    IMB_JOB *job;
    for (size_t i = 0; i < count; i++) {
        job = IMB_GET_NEXT_JOB(cipher->manager);
        *job = *common;
        job->src = source + i * (size + tag * decrypt);
        job->dst = target + i * (size + tag * !decrypt);
        job->iv = ivs + i * common->iv_len_in_bytes;
        job->msg_len_to_cipher_in_bytes = job->msg_len_to_hash_in_bytes = size;
        job->auth_tag_output = decrypt ? tags[i % IMB_MAX_JOBS] : job->dst + size;
        job->auth_tag_output_len_in_bytes = tag;
        for (job = IMB_SUBMIT_JOB_NOCHECK(cipher->manager); job; job = IMB_GET_COMPLETED_JOB(cipher->manager))
            failures += failed(cipher, job);
    }
    while ((job = IMB_FLUSH_JOB(cipher->manager))) failures += failed(cipher, job);
    return failures;
}

// One message, whose target lies apart, in as few jobs as the library allows.
int run_one(Cipher *cipher, const uint8_t *source, uint8_t *target, const uint8_t *iv, size_t size) {
    const IMB_JOB *common = &cipher->common;
    int in_pieces = common->cipher_mode == IMB_CIPHER_ECB || common->cipher_mode == IMB_CIPHER_CBC ||
                    common->cipher_mode == IMB_CIPHER_DES3;
    const uint8_t *ciphertext = common->cipher_direction == IMB_DIR_DECRYPT ? source : target;
    int failures = 0;
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = in_pieces && size - done > LONGEST ? LONGEST : size - done;
        const uint8_t *chain = done ? ciphertext + done - common->iv_len_in_bytes : iv;
        failures += run_many(cipher, source + done, target + done, chain, piece, 1);
    }
    return failures;
}
