// The shim for RC6 from Crypto++, in ECB and CTR.

#include <cryptopp/cryptlib.h>
#include <cryptopp/modes.h>
#include <cryptopp/rc6.h>

#include <memory>
#include <string>

#include "shim.h"

using namespace CryptoPP;

struct Cipher {
    std::unique_ptr<SymmetricCipher> mode;
    bool has_iv;
};

const char *version(void) {
    static const int number = LibraryVersion();
    static const std::string text =
        std::to_string(number / 100) + "." + std::to_string(number / 10 % 10) + "." + std::to_string(number % 10);
    return text.c_str();
}

Cipher *new_cipher(const char *, const uint8_t *key, size_t key_size, size_t iv_size, size_t decrypt) {
    const uint8_t any_iv[RC6::BLOCKSIZE] = {};
    Cipher *cipher = new Cipher{nullptr, iv_size > 0};
    if (cipher->has_iv) cipher->mode.reset(new CTR_Mode<RC6>::Encryption(key, key_size, any_iv));
    else if (decrypt) cipher->mode.reset(new ECB_Mode<RC6>::Decryption(key, key_size));
    else cipher->mode.reset(new ECB_Mode<RC6>::Encryption(key, key_size));
    return cipher;
}

void free_cipher(Cipher *cipher) { delete cipher; }

int run_one(Cipher *cipher, const uint8_t *source, uint8_t *target, size_t size, const uint8_t *iv, const uint8_t *,
            size_t) {
    if (cipher->has_iv) cipher->mode->Resynchronize(iv);
    cipher->mode->ProcessData(target, source, size);
    return 0;
}
