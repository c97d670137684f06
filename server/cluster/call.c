#include "server/cluster/call.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/json/parser.h"
#include "server/auth/secrets.h"
#include "server/auth/tokens.h"
#include "server/os/clock.h"
#include "server/os/system.h"

/* More than a full page of buckets with the longest names. */
#define MAX_ANSWER_BYTES ((size_t)32 << 20)

static void forget(char *authorization)
{
    if (authorization != NULL)
        secrets_forget(text_of(authorization));
}

static bool is_secret(struct text text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] <= ' ' || text.bytes[i] > '~')
            return false;
    }
    return text.length > 0 && text.length <= TOKEN_MAX_SECRET_BYTES;
}

static enum quota_status format_header(const char *path, struct text file, char **out,
                                       struct quota_error *err)
{
    struct text secret =
        text_trim(text_after(file, text_starts_with(file, "\xEF\xBB\xBF") ? 3 : 0));
    if (!is_secret(secret))
        return quota_fail(err, QUOTA_INVALID,
                          "the node token file %s must hold only the secret of a token of role "
                          "node, without its name or role",
                          path);
    if (asprintf(out, "Authorization: Bearer %.*s", (int)secret.length, secret.bytes) < 0)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the node token");
    return QUOTA_OK;
}

enum quota_status node_credentials_read(struct node_credentials *credentials,
                                        struct quota_error *err)
{
    const char *path = credentials->options->node_token_file;
    char *authorization = NULL;
    struct text file;

    /* libcurl would not look for it until the first call over TLS. */
    const char *authority = credentials->options->node_ca;
    if (authority != NULL && access(authority, R_OK) != 0)
        return system_fail(err, errno, "cannot read the --node-ca file %s", authority);
    if (path == NULL)
        return QUOTA_OK;
    TRY(secrets_read("node token file", path, &file, err));
    enum quota_status status = format_header(path, file, &authorization, err);
    secrets_forget(file);
    if (status != QUOTA_OK)
        return status;

    pthread_mutex_lock(&credentials->mutex);
    forget(credentials->authorization);
    credentials->authorization = authorization;
    pthread_mutex_unlock(&credentials->mutex);
    return QUOTA_OK;
}

void node_credentials_clear(struct node_credentials *credentials)
{
    forget(credentials->authorization);
    credentials->authorization = NULL;
}

/* libcurl starts only here, so a lone server never pays for it. Starting it again does nothing. */
CURLM *call_create_set(void)
{
    return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : NULL;
}

static size_t keep_piece(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *answer = context;
    if (answer->length + size * count > MAX_ANSWER_BYTES)
        return 0;
    buffer_append(answer, bytes, size * count);
    return answer->failed ? 0 : size * count;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type. */
static int note_connection(void *context, char *peer, char *own, int peer_port, int own_port)
{
    struct call *call = context;
    (void)peer;
    (void)own;
    (void)peer_port;
    (void)own_port;
    call->connected_ms = clock_steady_ms();
    return CURL_PREREQFUNC_OK;
}

static bool add_header(struct call *call, const char *line)
{
    struct curl_slist *longer = curl_slist_append(call->headers, line);
    if (longer != NULL)
        call->headers = longer;
    return longer != NULL;
}

static bool set_headers(struct call *call, struct node_credentials *credentials)
{
    curl_slist_free_all(call->headers);
    call->headers = NULL;
    pthread_mutex_lock(&credentials->mutex);
    bool is_whole =
        credentials->authorization == NULL || add_header(call, credentials->authorization);
    pthread_mutex_unlock(&credentials->mutex);
    return is_whole && add_header(call, "Content-Type: application/json") &&
           add_header(call, "Expect:") &&
           curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers) == CURLE_OK;
}

#define SET(option, value) (curl_easy_setopt(call->easy, CURLOPT_##option, value) == CURLE_OK)

bool call_reset(struct call *call, const char *authorities)
{
    if (call->easy == NULL)
        call->easy = curl_easy_init();
    else
        curl_easy_reset(call->easy);
    buffer_reset(&call->answer);
    call->connected_ms = 0;
    call->error[0] = '\0';

    return call->easy != NULL && SET(PROXY, "") && SET(PROTOCOLS_STR, "http,https") &&
           SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(NOSIGNAL, 1L) &&
           SET(ERRORBUFFER, call->error) && SET(WRITEFUNCTION, keep_piece) &&
           SET(WRITEDATA, &call->answer) && SET(PREREQFUNCTION, note_connection) &&
           SET(PREREQDATA, call) &&
           (authorities == NULL || (SET(CAINFO, authorities) && SET(CAPATH, NULL)));
}

static bool set_body(struct call *call, const struct buffer *body)
{
    return !body->failed && SET(CUSTOMREQUEST, "PUT") && SET(POSTFIELDS, body->bytes) &&
           SET(POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
}

enum quota_status call_prepare(struct call *call, struct node_credentials *credentials,
                               const char *url, const struct buffer *body, struct quota_error *err)
{
    if (!call_reset(call, credentials->options->node_ca) || !set_headers(call, credentials) ||
        !SET(URL, url) || (body != NULL && !set_body(call, body)))
        return quota_fail(err, QUOTA_NOMEM, "no memory for a request to another node");
    return QUOTA_OK;
}

enum quota_status call_check_transfer(const struct call *call, CURLcode code,
                                      struct quota_error *err)
{
    /* libcurl's words for these hold a time, which would make each repeat look like news. */
    if (code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT)
        return quota_fail(err, QUOTA_SYSTEM, "%s",
                          code == CURLE_COULDNT_CONNECT ? "cannot connect" : "no answer in time");
    if (code != CURLE_OK)
        return quota_fail(err, QUOTA_SYSTEM, "%s",
                          call->error[0] != '\0' ? call->error : curl_easy_strerror(code));
    return QUOTA_OK;
}

enum quota_status call_outcome(struct call *call, CURLcode code, struct quota_error *err)
{
    long status = 0;

    TRY(call_check_transfer(call, code, err));
    (void)curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 == 2)
        return QUOTA_OK;

    struct text answer = buffer_text(&call->answer);
    json_t *problem = parser_load(answer, 0, NULL);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    quota_describe(err, "it answered %ld: %.700s%s", status,
                   detail != NULL ? detail : "is it a quotad?",
                   status == 401 || status == 403 ? " (see --node-token-file)" : "");
    json_decref(problem);
    return QUOTA_CONFLICT;
}

void call_clear(struct call *call)
{
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->headers);
    buffer_clear(&call->answer);
    *call = (struct call){0};
}
