#ifndef ML_NET_TLS_H
#define ML_NET_TLS_H
#include <libwebsockets.h>

#include "net/gateway.h"

/** Sets a vhost up for TLS, if the options ask for it. Fails, naming the file, if it cannot work.
 */
bool ml_tls_configure(struct lws_context_creation_info *info, const ml_gateway_options *options,
                      ml_error *error);
#endif
