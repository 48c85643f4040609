#include "world/refusal.h"

static const struct {
    const char *reason, *code;
} FINER[] = {
    {"too_fast", "busy"},          {"overloaded", "busy"},
    {"server_full", "busy"},       {"stopping", "busy"},
    {"issuer_down", "busy"},       {"not_logged_in", "unauthorized"},
    {"spectator", "unauthorized"}, {"token_expired", "unauthorized"},
    {"bad_token", "unauthorized"},
};

const char *ml_refusal_code(const char *reason) {
    for (size_t i = 0; i < ML_COUNT(FINER); i++)
        if (!strcmp(reason, FINER[i].reason)) return FINER[i].code;
    return reason;
}

void ml_put_refusal(ml_builder *map, const char *reason, const char *message) {
    ml_builder error = ml_build_map(ml_builder_key(map, "error"));
    ml_put_text(&error, "code", ml_refusal_code(reason));
    ml_put_text(&error, "message", message);
    if (strcmp(reason, "error") != 0) {
        ml_encode_map(ml_builder_key(&error, "params"), 0);
        ml_put_text(&error, "reason", reason);
    }
    ml_builder_end(&error);
}
