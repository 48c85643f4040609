#include "net/keys.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <unistd.h>

enum {
    FILE_BYTES = 16 << 10,
    REFRESH_MS = 1000,
    MIN_RSA_BITS = 2048,
    P256_BYTES = 32,
    SIGNATURE_BYTES = 2048,
};

const char *const ml_algorithm_names[] = {"HS256", "RS256", "ES256", "EdDSA"};

/* Reading */

static void free_key(ml_key *key) {
    EVP_PKEY_free(key->pair);
    ml_buffer_free(&key->secret);
    *key = (ml_key){0};
}

static EVP_PKEY *read_pem(ml_slice text, bool *is_private) {
    static char no_password[] = ""; /* or OpenSSL would ask on the terminal */
    BIO *in = BIO_new_mem_buf(text.data, (int)text.size);
    EVP_PKEY *pair = PEM_read_bio_PUBKEY(in, NULL, NULL, no_password);
    *is_private = !pair;
    if (!pair && BIO_reset(in) > 0) pair = PEM_read_bio_PrivateKey(in, NULL, NULL, no_password);
    BIO_free(in);
    ERR_clear_error();
    return pair;
}

/* Account services often show a public key as PEM's body alone, which would pass for a secret. */
static EVP_PKEY *read_bare_public_key(ml_slice text) {
    uint8_t base64[FILE_BYTES], der[FILE_BYTES];
    int length = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t letter = text.data[i];
        if (!isspace(letter)) base64[length++] = letter == '-' ? '+' : letter == '_' ? '/' : letter;
    }
    while (length % 4) base64[length++] = '=';
    const uint8_t *start = der;
    int size = EVP_DecodeBlock(der, base64, length);
    EVP_PKEY *pair = size > 0 ? d2i_PUBKEY(NULL, &start, size) : NULL;
    ERR_clear_error();
    return pair;
}

static const char *classify_pair(ml_key *key) {
    char curve[32] = "";
    if (!key->pair) return "it is not a public key, nor a private key with no password";
    if (EVP_PKEY_is_a(key->pair, "EC"))
        EVP_PKEY_get_group_name(key->pair, curve, sizeof curve, NULL);
    if (EVP_PKEY_is_a(key->pair, "RSA") && EVP_PKEY_get_bits(key->pair) >= MIN_RSA_BITS)
        key->algorithm = ML_RS256;
    else if (!strcmp(curve, "prime256v1"))
        key->algorithm = ML_ES256;
    else if (EVP_PKEY_is_a(key->pair, "ED25519"))
        key->algorithm = ML_EDDSA;
    else
        return "a key must be RSA of 2048 bits or more, P-256 or Ed25519";
    return NULL;
}

/* Strict, since a public key in some other form, if taken for a secret, would let anyone sign. */
static const char *parse_secret(ml_slice text, ml_key *key) {
    for (size_t i = 0; i < text.size; i++)
        if (!isgraph(text.data[i]) || text.data[i] == '"')
            return "it must be a key in PEM, or a secret on one line with no spaces or quotes";
    if (text.size < ML_MIN_SECRET_BYTES)
        return "a secret must have at least 32 characters. Make one with: openssl rand -hex 32";
    key->algorithm = ML_HS256;
    ml_buffer_add(&key->secret, text.data, text.size);
    return NULL;
}

static const char *parse_key(ml_slice text, ml_key *key) {
    if (memchr(text.data, 0, text.size)) return "it is binary, or in UTF-16; save it as plain text";
    if (text.size >= 3 && !memcmp(text.data, "\xef\xbb\xbf", 3)) text.data += 3, text.size -= 3;
    while (text.size && isspace(text.data[0])) text.data++, text.size--;
    while (text.size && isspace(text.data[text.size - 1])) text.size--;
    bool pem = memmem(text.data, text.size, "-----BEGIN", strlen("-----BEGIN"));
    key->pair = pem ? read_pem(text, &key->is_private) : read_bare_public_key(text);
    return pem || key->pair ? classify_pair(key) : parse_secret(text, key);
}

/* Returns what is wrong with the file, if anything. */
static const char *read_key(const char *path, ml_key *key) {
    uint8_t bytes[FILE_BYTES];
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return strerror(errno);
    ssize_t size = read(file, bytes, sizeof bytes);
    const char *problem = size < 0 ? strerror(errno) : NULL;
    close(file);
    if (size < 0) return problem;
    if (size == sizeof bytes) return "it is too large to be a key";
    return parse_key((ml_slice){bytes, (size_t)size}, key);
}

static bool add_file(ml_keys *keys, const char *path, ml_error *error) {
    if (keys->count == ML_MAX_KEYS)
        return ml_fail(error, "%s: there are more than %d keys", keys->path, ML_MAX_KEYS);
    const char *problem = read_key(path, &keys->items[keys->count]);
    if (problem) {
        free_key(&keys->items[keys->count]);
        return ml_fail(error, "%s: %s", path, problem);
    }
    keys->count++;
    return true;
}

static bool read_all(ml_keys *keys, ml_error *error) {
    while (keys->count) free_key(&keys->items[--keys->count]);
    DIR *folder = opendir(keys->path);
    if (!folder) return add_file(keys, keys->path, error);
    bool ok = true;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", keys->path, entry->d_name);
        if (entry->d_name[0] != '.') ok &= add_file(keys, path, error);
    }
    closedir(folder);
    return ok && (keys->count || ml_fail(error, "%s: there is no key in it", keys->path));
}

bool ml_keys_open(ml_keys *keys, const char *path, ml_error *error) {
    *keys = (ml_keys){.path = ml_strdup(path)};
    return read_all(keys, error);
}

void ml_keys_close(ml_keys *keys) {
    while (keys->count) free_key(&keys->items[--keys->count]);
    free(keys->path);
    keys->path = NULL;
}

void ml_keys_refresh(ml_keys *keys, int64_t clock_ms) {
    if (!keys->path || clock_ms - keys->read_at_ms < REFRESH_MS) return;
    keys->read_at_ms = clock_ms;
    read_all(keys, NULL);
}

/* Using */

static bool same_bytes(ml_slice a, ml_slice b) {
    uint8_t digests[2][SHA256_DIGEST_LENGTH];
    return SHA256(a.data, a.size, digests[0]) && SHA256(b.data, b.size, digests[1]) &&
           !CRYPTO_memcmp(digests[0], digests[1], SHA256_DIGEST_LENGTH);
}

bool ml_keys_have_secret(const ml_keys *keys, ml_slice guess) {
    bool found = false;
    for (const ml_key *key = keys->items; key < keys->items + keys->count; key++)
        found |= key->algorithm == ML_HS256 && same_bytes(ml_buffer_slice(&key->secret), guess);
    return found;
}

static const EVP_MD *digest_of(const ml_key *key) {
    return key->algorithm == ML_EDDSA ? NULL : EVP_sha256();
}

/* OpenSSL has an ECDSA signature in DER, where JWS has its two numbers side by side. */
static void from_der(const uint8_t *der, size_t size, ml_buffer *out) {
    ECDSA_SIG *numbers = d2i_ECDSA_SIG(NULL, &der, (long)size);
    BN_bn2binpad(ECDSA_SIG_get0_r(numbers), ml_buffer_extend(out, P256_BYTES), P256_BYTES);
    BN_bn2binpad(ECDSA_SIG_get0_s(numbers), ml_buffer_extend(out, P256_BYTES), P256_BYTES);
    ECDSA_SIG_free(numbers);
}

static ml_slice to_der(ml_slice signature, uint8_t *der) {
    if (signature.size != (size_t)2 * P256_BYTES) return (ml_slice){der, 0};
    ECDSA_SIG *numbers = ECDSA_SIG_new();
    ECDSA_SIG_set0(numbers, BN_bin2bn(signature.data, P256_BYTES, NULL),
                   BN_bin2bn(signature.data + P256_BYTES, P256_BYTES, NULL));
    uint8_t *end = der;
    i2d_ECDSA_SIG(numbers, &end);
    ECDSA_SIG_free(numbers);
    return (ml_slice){der, (size_t)(end - der)};
}

bool ml_key_sign(const ml_key *key, ml_slice message, ml_buffer *out) {
    if (key->algorithm == ML_HS256)
        return HMAC(EVP_sha256(), key->secret.data, (int)key->secret.size, message.data,
                    message.size, ml_buffer_extend(out, SHA256_DIGEST_LENGTH), NULL) != NULL;
    uint8_t signature[SIGNATURE_BYTES];
    size_t size = sizeof signature;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = key->is_private &&
              EVP_DigestSignInit(context, NULL, digest_of(key), NULL, key->pair) == 1 &&
              EVP_DigestSign(context, signature, &size, message.data, message.size) == 1;
    EVP_MD_CTX_free(context);
    if (ok && key->algorithm == ML_ES256)
        from_der(signature, size, out);
    else if (ok)
        ml_buffer_add(out, signature, size);
    return ok;
}

bool ml_key_verify(const ml_key *key, ml_slice message, ml_slice signature) {
    if (key->algorithm == ML_HS256) {
        ml_buffer right = {0};
        bool same =
            ml_key_sign(key, message, &right) && same_bytes(ml_buffer_slice(&right), signature);
        ml_buffer_free(&right);
        return same;
    }
    uint8_t der[SIGNATURE_BYTES];
    if (key->algorithm == ML_ES256) signature = to_der(signature, der);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok =
        EVP_DigestVerifyInit(context, NULL, digest_of(key), NULL, key->pair) == 1 &&
        EVP_DigestVerify(context, signature.data, signature.size, message.data, message.size) == 1;
    EVP_MD_CTX_free(context);
    ERR_clear_error(); /* TLS shares this thread's queue of errors */
    return ok;
}
