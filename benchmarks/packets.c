/* The loops that a C programmer would write to time one message, for packets.py to hold `native` against.
 *
 * They share no code with the package. The prototypes are declared here, so that no header is needed.
 * Each loop returns how many messages failed. When encrypting, the nonce counts down to the one given.
 */
#include <stdint.h>
#include <string.h>

typedef unsigned char byte;
typedef unsigned long long length;
enum { TAG = 16, NONCE = 12, KEY = 32 };

struct message {
    const byte *key, *nonce, *aad, *source;
    byte *target;
    long aad_size, size; /* The size is that of the plaintext. */
    long is_gcm, decrypts; /* The cipher is AES-256-GCM or else ChaCha20-Poly1305. */
    void *context;
};

static inline void count_nonce(byte *nonce, const struct message *m, uint64_t calls_left) {
    uint64_t start;
    memcpy(&start, m->nonce, 8);
    start ^= m->decrypts ? 0 : calls_left;
    memcpy(nonce, &start, 8);
}

/* OpenSSL */

void *EVP_CIPHER_CTX_new(void), *EVP_aes_256_gcm(void), *EVP_chacha20_poly1305(void);
int EVP_CipherInit_ex(void *, void *, void *, const byte *, const byte *, int);
int EVP_EncryptUpdate(void *, byte *, int *, const byte *, int), EVP_EncryptFinal_ex(void *, byte *, int *);
int EVP_DecryptUpdate(void *, byte *, int *, const byte *, int), EVP_DecryptFinal_ex(void *, byte *, int *);
int EVP_CIPHER_CTX_ctrl(void *, int, int, const void *);
enum { EVP_CTRL_AEAD_GET_TAG = 0x10, EVP_CTRL_AEAD_SET_TAG = 0x11 };

void libcrypto_start(struct message *m) {
    m->context = EVP_CIPHER_CTX_new();
    void *cipher = m->is_gcm ? EVP_aes_256_gcm() : EVP_chacha20_poly1305();
    EVP_CipherInit_ex(m->context, cipher, NULL, m->key, NULL, !m->decrypts);
}

long libcrypto_loop(const struct message *m, long calls) {
    byte nonce[NONCE];
    long failures = 0;
    int written;
    memcpy(nonce, m->nonce, NONCE);
    while (calls--) {
        count_nonce(nonce, m, calls);
        EVP_CipherInit_ex(m->context, NULL, NULL, NULL, nonce, !m->decrypts);
        if (m->decrypts) {
            EVP_CIPHER_CTX_ctrl(m->context, EVP_CTRL_AEAD_SET_TAG, TAG, m->source + m->size);
            EVP_DecryptUpdate(m->context, NULL, &written, m->aad, m->aad_size);
            EVP_DecryptUpdate(m->context, m->target, &written, m->source, m->size);
            failures += EVP_DecryptFinal_ex(m->context, m->target + written, &written) != 1;
        } else {
            EVP_EncryptUpdate(m->context, NULL, &written, m->aad, m->aad_size);
            EVP_EncryptUpdate(m->context, m->target, &written, m->source, m->size);
            failures += EVP_EncryptFinal_ex(m->context, m->target + written, &written) != 1;
            EVP_CIPHER_CTX_ctrl(m->context, EVP_CTRL_AEAD_GET_TAG, TAG, m->target + m->size);
        }
    }
    return failures;
}

/* libsodium */

typedef int sodium_encrypt(byte *, length *, const byte *, length, const byte *, length, void *, const byte *,
                           const void *);
typedef int sodium_decrypt(byte *, length *, void *, const byte *, length, const byte *, length, const byte *,
                           const void *);
sodium_encrypt crypto_aead_aes256gcm_encrypt_afternm, crypto_aead_chacha20poly1305_ietf_encrypt;
sodium_decrypt crypto_aead_aes256gcm_decrypt_afternm, crypto_aead_chacha20poly1305_ietf_decrypt;
int sodium_init(void), crypto_aead_aes256gcm_beforenm(void *, const byte *);
size_t crypto_aead_aes256gcm_statebytes(void);
void *aligned_alloc(size_t, size_t);

void libsodium_start(struct message *m) {
    sodium_init();
    m->context = (void *)m->key;
    if (m->is_gcm) {
        m->context = aligned_alloc(64, crypto_aead_aes256gcm_statebytes());
        crypto_aead_aes256gcm_beforenm(m->context, m->key);
    }
}

long libsodium_loop(const struct message *m, long calls) {
    sodium_encrypt *encrypt = crypto_aead_chacha20poly1305_ietf_encrypt;
    sodium_decrypt *decrypt = crypto_aead_chacha20poly1305_ietf_decrypt;
    if (m->is_gcm) {
        encrypt = crypto_aead_aes256gcm_encrypt_afternm;
        decrypt = crypto_aead_aes256gcm_decrypt_afternm;
    }
    byte nonce[NONCE];
    long failures = 0;
    length written;
    memcpy(nonce, m->nonce, NONCE);
    while (calls--) {
        count_nonce(nonce, m, calls);
        if (m->decrypts)
            failures += 0 != decrypt(m->target, &written, NULL, m->source, m->size + TAG, m->aad, m->aad_size,
                                     nonce, m->context);
        else
            failures += 0 != encrypt(m->target, &written, m->source, m->size, m->aad, m->aad_size, NULL, nonce,
                                     m->context);
    }
    return failures;
}

/* libgcrypt */

const char *gcry_check_version(const char *);
int gcry_cipher_open(void **, int, int, unsigned), gcry_cipher_setkey(void *, const void *, size_t);
int gcry_cipher_setiv(void *, const void *, size_t), gcry_cipher_authenticate(void *, const void *, size_t);
int gcry_cipher_encrypt(void *, void *, size_t, const void *, size_t);
int gcry_cipher_decrypt(void *, void *, size_t, const void *, size_t);
int gcry_cipher_gettag(void *, void *, size_t), gcry_cipher_checktag(void *, const void *, size_t);
enum { GCRY_AES256 = 9, GCRY_CHACHA20 = 316, GCRY_MODE_GCM = 9, GCRY_MODE_POLY1305 = 10 };

void libgcrypt_start(struct message *m) {
    gcry_check_version(NULL);
    if (m->is_gcm)
        gcry_cipher_open(&m->context, GCRY_AES256, GCRY_MODE_GCM, 0);
    else
        gcry_cipher_open(&m->context, GCRY_CHACHA20, GCRY_MODE_POLY1305, 0);
    gcry_cipher_setkey(m->context, m->key, KEY);
}

long libgcrypt_loop(const struct message *m, long calls) {
    byte nonce[NONCE];
    long failures = 0;
    memcpy(nonce, m->nonce, NONCE);
    while (calls--) {
        count_nonce(nonce, m, calls);
        gcry_cipher_setiv(m->context, nonce, NONCE);
        gcry_cipher_authenticate(m->context, m->aad, m->aad_size);
        if (m->decrypts) {
            gcry_cipher_decrypt(m->context, m->target, m->size, m->source, m->size);
            failures += 0 != gcry_cipher_checktag(m->context, m->source + m->size, TAG);
        } else {
            gcry_cipher_encrypt(m->context, m->target, m->size, m->source, m->size);
            failures += 0 != gcry_cipher_gettag(m->context, m->target + m->size, TAG);
        }
    }
    return failures;
}

/* A function that does nothing, and the loop that calls it as SUPERCOP's interface would. */

int nothing(void) { return 0; }

long nothing_loop(sodium_encrypt *encrypt, long calls) {
    byte buffer[80] = {0}, nonce[NONCE] = {0};
    long failures = 0;
    length written;
    while (calls--) {
        memcpy(nonce, &calls, 8);
        failures += 0 != encrypt(buffer, &written, buffer, 64, buffer, 0, NULL, nonce, buffer);
    }
    return failures;
}
