// What shims.py needs from the shim around a library.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Cipher Cipher;

const char *version(void);

// `name` is one of the catalog's ciphers.
Cipher *new_cipher(const char *name, const uint8_t *key, size_t key_size, size_t iv_size, size_t decrypt);
void free_cipher(Cipher *cipher);

// One message of `size` bytes, not counting the tag at the end of a ciphertext. Returns 0 if it has succeeded.
int run_one(Cipher *cipher, const uint8_t *source, uint8_t *target, size_t size, const uint8_t *iv,
            const uint8_t *aad, size_t aad_size);

// Optional: `count` such messages in a row, with their IVs in a row and no associated data.
int run_many(Cipher *cipher, const uint8_t *source, uint8_t *target, size_t size, const uint8_t *ivs, size_t count);

#ifdef __cplusplus
}
#endif
