// The shim for Intel's multi-buffer library, through its job interface.
//
// Its CTR carries only within the last 32 bits of the counter. A race in which that mattered would fail its
// verification.

#include <intel-ipsec-mb.h>
#include <stdlib.h>
#include <string.h>

#include "shim.h"

enum { TAG = 16, LONGEST = 65472 };  // A job in ECB or CBC must be under 64 KiB.

struct Cipher {
    _Alignas(64) struct gcm_key_data gcm;
    _Alignas(64) uint8_t forward[3][256], backward[256], key[32];
    const void *des[3];
    IMB_JOB common;
};

static IMB_MGR *manager;  // It holds no job between calls, so all the ciphers can share it.

const char *version(void) { return imb_get_version_str(); }

Cipher *new_cipher(const char *name, const uint8_t *key, size_t key_size, size_t iv_size, size_t decrypt) {
    if (!manager) init_mb_mgr_auto(manager = alloc_mb_mgr(0), NULL);
    Cipher *cipher = memset(aligned_alloc(64, sizeof *cipher), 0, sizeof *cipher);
    IMB_JOB *job = &cipher->common;
    job->cipher_direction = decrypt ? IMB_DIR_DECRYPT : IMB_DIR_ENCRYPT;
    job->chain_order = decrypt ? IMB_ORDER_HASH_CIPHER : IMB_ORDER_CIPHER_HASH;
    job->hash_alg = IMB_AUTH_NULL;
    job->key_len_in_bytes = key_size;
    job->iv_len_in_bytes = iv_size;

    if (strstr(name, "chacha20-poly1305")) {
        job->cipher_mode = IMB_CIPHER_CHACHA20_POLY1305;
        job->hash_alg = IMB_AUTH_CHACHA20_POLY1305;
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

void free_cipher(Cipher *cipher) { free(cipher); }

static int failed(const IMB_JOB *job) {
    int has_tag = job->hash_alg != IMB_AUTH_NULL, decrypt = job->cipher_direction == IMB_DIR_DECRYPT;
    return job->status != IMB_STATUS_COMPLETED ||
           (has_tag && decrypt && memcmp(job->auth_tag_output, job->src + job->msg_len_to_cipher_in_bytes, TAG));
}

// Messages in a row, all with the same associated data. Returns how many failed.
static int run_jobs(const IMB_JOB *common, const uint8_t *source, uint8_t *target, size_t size, const uint8_t *ivs,
                    const uint8_t *aad, size_t aad_size, size_t count) {
    size_t tag = common->hash_alg == IMB_AUTH_NULL ? 0 : TAG, decrypt = common->cipher_direction == IMB_DIR_DECRYPT;
    if (size + tag == 0) return 0;
    uint8_t tags[IMB_MAX_JOBS][TAG];
    int failures = 0;
    IMB_JOB *job;
    for (size_t i = 0; i < count; i++) {
        job = IMB_GET_NEXT_JOB(manager);
        *job = *common;
        job->src = source + i * (size + tag * decrypt);
        job->dst = target + i * (size + tag * !decrypt);
        job->iv = ivs + i * common->iv_len_in_bytes;
        job->msg_len_to_cipher_in_bytes = job->msg_len_to_hash_in_bytes = size;
        job->u.GCM.aad = aad;  // ChaCha20-Poly1305 has these two fields in the same place.
        job->u.GCM.aad_len_in_bytes = aad_size;
        job->auth_tag_output = decrypt ? tags[i % IMB_MAX_JOBS] : job->dst + size;
        job->auth_tag_output_len_in_bytes = tag;
        for (job = IMB_SUBMIT_JOB_NOCHECK(manager); job; job = IMB_GET_COMPLETED_JOB(manager)) failures += failed(job);
    }
    while ((job = IMB_FLUSH_JOB(manager))) failures += failed(job);
    return failures;
}

int run_many(Cipher *cipher, const uint8_t *source, uint8_t *target, size_t size, const uint8_t *ivs, size_t count) {
    return size > LONGEST || run_jobs(&cipher->common, source, target, size, ivs, NULL, 0, count);
}

int run_one(Cipher *cipher, const uint8_t *source, uint8_t *target, size_t size, const uint8_t *iv,
            const uint8_t *aad, size_t aad_size) {
    const IMB_JOB *common = &cipher->common;
    if (size <= LONGEST || common->hash_alg != IMB_AUTH_NULL || common->cipher_mode == IMB_CIPHER_CNTR)
        return run_jobs(common, source, target, size, iv, aad, aad_size, 1);

    // In CBC, the IV of each piece is the last block of ciphertext before it.
    size_t iv_size = common->iv_len_in_bytes;
    uint8_t chain[16], last_read[16];
    memcpy(chain, iv, iv_size);
    int failures = 0;
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = size - done > LONGEST ? LONGEST : size - done;
        size_t last_block = done + piece - iv_size;
        memcpy(last_read, source + last_block, iv_size);  // In place, the result overwrites it.
        failures += run_jobs(common, source + done, target + done, piece, chain, NULL, 0, 1);
        memcpy(chain, common->cipher_direction == IMB_DIR_DECRYPT ? last_read : target + last_block, iv_size);
    }
    return failures;
}
