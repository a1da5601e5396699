/* A library for paired_gate.py: libsodium's ChaCha20-Poly1305, behind SUPERCOP's interface.
 *
 * One call in every PERIOD does its work twice. So with a PERIOD of 20, a build does exactly 5% more work
 * than one whose PERIOD is never reached, at any length of message.
 */
typedef unsigned char byte;
typedef unsigned long long length;

int sodium_init(void);
int crypto_aead_chacha20poly1305_ietf_encrypt(byte *, length *, const byte *, length, const byte *, length,
                                              const byte *, const byte *, const byte *);
int crypto_aead_chacha20poly1305_ietf_decrypt(byte *, length *, byte *, const byte *, length, const byte *,
                                              length, const byte *, const byte *);

__attribute__((constructor)) static void start(void) { sodium_init(); }

static int times_to_work(void) {
    static length calls;
    if (++calls < PERIOD) return 1;
    calls = 0;
    return 2;
}

int crypto_aead_encrypt(byte *c, length *clen, const byte *m, length mlen, const byte *ad, length adlen,
                        const byte *nsec, const byte *npub, const byte *k) {
    int status = 0;
    for (int left = times_to_work(); left; left--)
        status = crypto_aead_chacha20poly1305_ietf_encrypt(c, clen, m, mlen, ad, adlen, nsec, npub, k);
    return status;
}

int crypto_aead_decrypt(byte *m, length *mlen, byte *nsec, const byte *c, length clen, const byte *ad,
                        length adlen, const byte *npub, const byte *k) {
    int status = 0;
    for (int left = times_to_work(); left; left--)
        status = crypto_aead_chacha20poly1305_ietf_decrypt(m, mlen, nsec, c, clen, ad, adlen, npub, k);
    return status;
}
