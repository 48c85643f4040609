#include "net/token.h"

#include <math.h>

#include "base/base64.h"
#include "base/error.h"
#include "base/json.h"

/* The issuer's clock may be a little ahead. Expiry gets no such grace. */
enum { EARLY_SECONDS = 60 };

static const double MAX_EXACT = 0x1p53 - 1;

typedef struct {
    ml_slice signed_text;
    ml_buffer header, claims; /* in the codec, with numbers from 2^53 up cut to below that */
    ml_buffer exact_claims;   /* the same, with such numbers as their digits */
    ml_buffer signature;
    bool unknown_key;
} parts;

/* Fills an empty buffer. Spare bits must be zeros, so that a token has only one spelling. */
static bool read_base64url(ml_slice text, ml_buffer *out) {
    ml_base64_decoder decoder = {.alphabet = ML_BASE64_URL};
    ml_reader in = ml_reader_of(text);
    out->size = ml_base64_decode(&decoder, &in, ml_buffer_extend(out, text.size), text.size);
    uint32_t spare_bits = decoder.bits & ((1U << decoder.held) - 1);
    return text.size && !ml_reader_more(&in) && decoder.held < 6 && !spare_bits;
}

static void add_large_number(ml_buffer *out, const char *digits, size_t size, bool as_text) {
    bool negative = *digits == '-';
    if (!as_text)
        ml_json_number(out, negative ? -MAX_EXACT : MAX_EXACT);
    else if (strspn(digits + negative, "0123456789") == size - negative)
        ml_json_string(out, (ml_slice){(const uint8_t *)digits, size});
    else
        ml_buffer_text(out, "null");
}

/* Issuers put 64-bit ids in claims, and the JSON reader refuses what a double would round. */
static void replace_large_numbers(ml_buffer *json, bool as_text, ml_buffer *out) {
    const char *text = ml_buffer_cstring(json);
    bool quoted = false;
    for (size_t at = 0, size; at < json->size; at += size) {
        char c = text[at];
        bool number = !quoted && (c == '-' || (c >= '0' && c <= '9'));
        size = number ? strspn(text + at, "-+.0123456789eE") : quoted && c == '\\' ? 2 : 1;
        quoted ^= c == '"';
        if (number && fabs(strtod(text + at, NULL)) > MAX_EXACT)
            add_large_number(out, text + at, size, as_text);
        else
            ml_buffer_add(out, text + at, size);
    }
}

static bool read_object(ml_slice text, bool large_as_text, ml_buffer *out) {
    ML_SCOPED_BUFFER(given);
    ML_SCOPED_BUFFER(json);
    if (!read_base64url(text, &given)) return false;
    replace_large_numbers(&given, large_as_text, &json);
    return json.size && ml_json_decode(ml_buffer_slice(&json), out, NULL) &&
           ml_codec_head(ml_buffer_slice(out)).tag == ML_TAG_MAP;
}

static ml_slice between(const uint8_t *start, const uint8_t *end) {
    return (ml_slice){start, (size_t)(end - start)};
}

static bool split(ml_slice token, parts *out, ml_error *error) {
    if (token.size > ML_MAX_TOKEN_BYTES) return ml_fail(error, "the token is larger than 8 KB");
    const uint8_t *first = token.size ? memchr(token.data, '.', token.size) : NULL;
    const uint8_t *last = first ? memrchr(token.data, '.', token.size) : NULL;
    if (first == last || !read_object(between(token.data, first), false, &out->header) ||
        !read_object(between(first + 1, last), false, &out->claims) ||
        !read_object(between(first + 1, last), true, &out->exact_claims) ||
        !read_base64url(between(last + 1, token.data + token.size), &out->signature))
        return ml_fail(error, "the token is not a signed JWT");
    out->signed_text = between(token.data, last);
    return true;
}

static bool check_signature(parts *token, const ml_key_set *keys, ml_error *error) {
    ml_slice header = ml_buffer_slice(&token->header);
    ml_algorithm algorithm = ml_algorithm_named(ml_codec_string(ml_codec_get(header, "alg")));
    ml_slice id = ml_codec_string(ml_codec_get(header, "kid"));
    if (ml_codec_get(header, "crit").size)
        return ml_fail(error, "the token needs an extension (\"crit\") that is not supported");
    if (algorithm == ML_ALGORITHM_COUNT || !ml_key_set_allow(keys, algorithm))
        return ml_fail(error, "the token was not signed by an algorithm that this server takes");
    bool named = false;
    for (size_t i = 0; i < keys->count; i++) {
        const ml_key *key = &keys->items[i];
        bool has_ids = id.size && key->id.size;
        if (has_ids && !ml_slice_equal(id, ml_buffer_slice(&key->id))) continue;
        named |= has_ids;
        if (key->algorithm == algorithm &&
            ml_key_verify(key, token->signed_text, ml_buffer_slice(&token->signature)))
            return true;
    }
    token->unknown_key = !named && algorithm != ML_HS256;
    return ml_fail(error, "the token was not signed by any of this server's keys");
}

static bool is_for(ml_slice named, const char *audience) {
    if (!audience) return !named.size;
    if (ml_codec_head(named).tag != ML_TAG_LIST)
        return ml_slice_is(ml_codec_string(named), audience);
    for (ml_reader in = ml_codec_contents(named); ml_reader_more(&in);)
        if (ml_slice_is(ml_codec_string(ml_decode_value(&in)), audience)) return true;
    return false;
}

static bool check_claims(ml_slice claims, const ml_token_terms *terms, ml_error *error) {
    double expires = ml_codec_number(ml_codec_get(claims, "exp"), NAN);
    ml_slice begins = ml_codec_get(claims, "nbf"), issuer = ml_codec_get(claims, "iss");
    if (isnan(expires)) return ml_fail(error, "the token needs an expiry (\"exp\"), in seconds");
    if (terms->now >= expires)
        return ml_fail_as(error, "token_expired", 0, "the token has expired");
    if (begins.size && ml_codec_number(begins, INFINITY) > terms->now + EARLY_SECONDS)
        return ml_fail(error, "the token is not valid yet");
    if (terms->issuer && !ml_slice_is(ml_codec_string(issuer), terms->issuer))
        return ml_fail(error, "the token is from another issuer (\"iss\")");
    return is_for(ml_codec_get(claims, "aud"), terms->audience) ||
           ml_fail(error, "the token is for another audience (\"aud\") than --token-audience");
}

bool ml_is_label(ml_slice text, size_t max_bytes) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ' || text.data[i] == 0x7f) return false;
    return text.size && text.size <= max_bytes;
}

static bool write_login(parts *token, const char *claim, ml_builder *login, ml_error *error) {
    ml_slice claims = ml_buffer_slice(&token->exact_claims);
    ml_item subject = ml_codec_head(ml_codec_get(claims, claim));
    ML_SCOPED_BUFFER(digits);
    if (subject.tag == ML_TAG_INT) ml_json_number(&digits, subject.number);
    ml_slice account = subject.tag == ML_TAG_INT ? ml_buffer_slice(&digits) : subject.bytes;
    ml_slice name = ml_codec_string(ml_codec_get(claims, "name"));
    if (!ml_is_label(account, ML_MAX_ACCOUNT_BYTES))
        return ml_fail(error, "the token needs a subject (\"%s\") of 1 to %d bytes of text", claim,
                       ML_MAX_ACCOUNT_BYTES);
    ml_put_string(login, "account", account);
    ml_put_string(login, "name", ml_is_label(name, ML_MAX_ACCOUNT_BYTES) ? name : account);
    return true;
}

ml_token_verdict ml_token_verify(ml_slice token, const ml_token_terms *terms, ml_builder *login,
                                 ml_error *error) {
    parts found = {0};
    bool ok =
        split(token, &found, error) && check_signature(&found, terms->keys, error) &&
        check_claims(ml_buffer_slice(&found.claims), terms, error) &&
        write_login(&found, terms->account_claim ? terms->account_claim : "sub", login, error);
    ml_buffer_free(&found.header);
    ml_buffer_free(&found.claims);
    ml_buffer_free(&found.signature);
    ml_buffer_free(&found.exact_claims);
    return ok ? ML_TOKEN_GOOD : found.unknown_key ? ML_TOKEN_UNKNOWN_KEY : ML_TOKEN_BAD;
}

bool ml_token_sign(const ml_key *key, ml_slice claims, ml_buffer *out) {
    ML_SCOPED_BUFFER(part);
    size_t start = out->size;
    ml_buffer_printf(&part, "{\"alg\":\"%s\",\"typ\":\"JWT\"", ml_algorithm_names[key->algorithm]);
    if (key->id.size) {
        ml_buffer_text(&part, ",\"kid\":");
        ml_json_string(&part, ml_buffer_slice(&key->id));
    }
    ml_buffer_byte(&part, '}');
    ml_base64_encode(out, ml_buffer_slice(&part), ML_BASE64_URL);
    ml_buffer_byte(out, '.');
    ml_base64_encode(out, claims, ML_BASE64_URL);
    part.size = 0;
    bool ok = ml_key_sign(key, between(out->data + start, out->data + out->size), &part);
    ml_buffer_byte(out, '.');
    ml_base64_encode(out, ml_buffer_slice(&part), ML_BASE64_URL);
    return ok;
}
