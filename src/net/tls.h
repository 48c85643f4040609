#ifndef ML_NET_TLS_H
#define ML_NET_TLS_H
#include <libwebsockets.h>

#include "net/gateway.h"

typedef struct {
    char *certificate, *key; /* paths; NULL without TLS */
    uint64_t stamp;          /* of the two files, when they were last read */
} ml_tls;

/** Sets a vhost up for TLS, if the options ask for it. A failure names the file. */
bool ml_tls_configure(ml_tls *tls, struct lws_context_creation_info *info,
                      const ml_gateway_options *options, ml_error *error);
/** Gives new connections the files' certificate, if they have changed and are a pair. */
void ml_tls_refresh(ml_tls *tls, struct lws_context *context);
void ml_tls_free(ml_tls *tls);
#endif
