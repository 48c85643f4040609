#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include "base/hash.h"

static bool blame(const char *path, const char *what, ml_error *error) {
    unsigned long code = ERR_peek_error();
    const char *cause =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return ml_fail(error, "%s: cannot use it as %s: %s", path, what, cause ? cause : "mismatch");
}

/* libwebsockets gives no reason when it cannot use them. */
static bool check_files(const char *certificate, const char *key, ml_error *error) {
    static char no_password[] = "";
    SSL_CTX *trial = SSL_CTX_new(TLS_server_method());
    SSL_CTX_set_default_passwd_cb_userdata(trial, no_password);
    bool ok = true;
    if (SSL_CTX_use_certificate_chain_file(trial, certificate) != 1)
        ok = blame(certificate, "a certificate in PEM", error);
    else if (SSL_CTX_use_PrivateKey_file(trial, key, SSL_FILETYPE_PEM) != 1 ||
             SSL_CTX_check_private_key(trial) != 1)
        ok = blame(key, "the certificate's private key", error);
    SSL_CTX_free(trial);
    return ok;
}

static uint64_t stamp_of(const char *path) {
    struct stat file;
    if (stat(path, &file)) return 0;
    return ml_hash_pair(
        ml_hash_pair(file.st_ino, (uint64_t)file.st_size),
        ml_hash_pair((uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec));
}

static bool note_change(ml_tls *tls) {
    uint64_t before = tls->stamp;
    tls->stamp = ml_hash_pair(stamp_of(tls->certificate), stamp_of(tls->key));
    return tls->stamp != before;
}

bool ml_tls_configure(ml_tls *tls, struct lws_context_creation_info *info,
                      const ml_gateway_options *options, ml_error *error) {
    if (!options->tls_cert && !options->tls_key) return true;
    if (!options->tls_cert || !options->tls_key)
        return ml_fail(error, "TLS needs both --tls-cert and --tls-key");
    *tls = (ml_tls){ml_strdup(options->tls_cert), ml_strdup(options->tls_key), 0};
    note_change(tls);
    info->options |= LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT;
    info->ssl_cert_filepath = options->tls_cert;
    info->ssl_private_key_filepath = options->tls_key;
    info->ssl_options_set = SSL_OP_NO_TLSv1 | SSL_OP_NO_TLSv1_1 | SSL_OP_NO_RENEGOTIATION;
    info->alpn = "http/1.1";
    return check_files(options->tls_cert, options->tls_key, error);
}

void ml_tls_refresh(ml_tls *tls, struct lws_context *context) {
    if (tls->certificate && note_change(tls) && check_files(tls->certificate, tls->key, NULL))
        lws_tls_cert_updated(context, tls->certificate, tls->key, NULL, 0, NULL, 0);
}

void ml_tls_free(ml_tls *tls) {
    free(tls->certificate);
    free(tls->key);
}
