#include "server/etcd/client.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/json/parser.h"
#include "server/auth/secrets.h"
#include "server/cluster/call.h"
#include "server/os/system.h"

#define PASSWORD_FILE "etcd password file"

struct etcd_client {
    const struct options *options;
    const atomic_bool *gives_up;
    struct etcd_endpoints endpoints;
    size_t current; /* the endpoint that answered last */
    struct call call;
    bool is_logged_in;
    char address[INET6_ADDRSTRLEN];
};

enum quota_status etcd_endpoints_parse(const char *list, struct etcd_endpoints *out,
                                       struct quota_error *err)
{
    out->count = 0;
    for (;; list++) {
        struct text item = {list, strcspn(list, ",")};
        struct node_url url;
        if (out->count == ETCD_MAX_ENDPOINTS)
            return quota_fail(err, QUOTA_INVALID, "give at most %d URLs", ETCD_MAX_ENDPOINTS);
        if (node_url_parse(text_trim(item), &url, err) != QUOTA_OK)
            return quota_fail(err, QUOTA_INVALID,
                              "give http://HOST:PORT or https://HOST:PORT, with commas between; a "
                              "login goes in --etcd-user, and a path in --etcd-prefix");
        node_url_format(&url, out->urls[out->count++]);
        list += item.length;
        if (*list == '\0')
            return QUOTA_OK;
    }
}

enum quota_status etcd_check_options(const struct options *options, struct quota_error *err)
{
    const struct etcd_options *etcd = &options->etcd;
    bool wants_tls = etcd->ca != NULL || etcd->cert != NULL;

    if ((etcd->user == NULL) != (etcd->password_file == NULL))
        return quota_fail(err, QUOTA_INVALID,
                          "a login needs both --etcd-user and --etcd-password-file");
    if ((etcd->cert == NULL) != (etcd->key == NULL))
        return quota_fail(err, QUOTA_INVALID,
                          "a client certificate needs both --etcd-cert and --etcd-key");
    if (etcd->urls == NULL && (wants_tls || etcd->user != NULL))
        return quota_fail(err, QUOTA_INVALID, "the --etcd-* options need --etcd URL");
    if (etcd->urls != NULL && strstr(etcd->urls, "http://") != NULL &&
        (wants_tls || strstr(etcd->urls, "https://") != NULL))
        return quota_fail(err, QUOTA_INVALID,
                          "for TLS to etcd, every URL of --etcd must start with https://");
    return QUOTA_OK;
}

/* libcurl would not look for these until its first connection. */
static enum quota_status check_files(const struct etcd_options *etcd, struct quota_error *err)
{
    const char *const files[][2] = {{"ca", etcd->ca}, {"cert", etcd->cert}, {"key", etcd->key}};
    struct text password;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i][1] != NULL && access(files[i][1], R_OK) != 0)
            return system_fail(err, errno, "cannot read the --etcd-%s file %s", files[i][0],
                               files[i][1]);
    }
    if (etcd->password_file == NULL)
        return QUOTA_OK;
    TRY(secrets_read(PASSWORD_FILE, etcd->password_file, &password, err));
    secrets_forget(password);
    return QUOTA_OK;
}

static int check_patience(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                          curl_off_t sent)
{
    const struct etcd_client *client = context;
    (void)to_get;
    (void)got;
    (void)to_send;
    (void)sent;
    return *client->gives_up;
}

#define SET(option, value) \
    (curl_easy_setopt(client->call.easy, CURLOPT_##option, value) == CURLE_OK)

enum quota_status etcd_client_create(const struct options *options, const atomic_bool *gives_up,
                                     struct etcd_client **out, struct quota_error *err)
{
    const struct etcd_options *etcd = &options->etcd;
    struct etcd_client *client = *out = malloc(sizeof *client);
    if (client == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *client = (struct etcd_client){.options = options, .gives_up = gives_up};
    TRY(etcd_endpoints_parse(etcd->urls, &client->endpoints, err));
    TRY(check_files(etcd, err));

    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !call_reset(&client->call, etcd->ca) ||
        !SET(TIMEOUT_MS, (long)ETCD_TIMEOUT_MS) || !SET(SSLCERT, etcd->cert) ||
        !SET(SSLKEY, etcd->key) || !SET(XFERINFOFUNCTION, check_patience) ||
        !SET(XFERINFODATA, client) || !SET(NOPROGRESS, 0L))
        return quota_fail(err, QUOTA_SYSTEM, "cannot start libcurl");
    return QUOTA_OK;
}

void etcd_client_destroy(struct etcd_client *client)
{
    if (client != NULL)
        call_clear(&client->call);
    free(client);
}

int64_t etcd_number(const json_t *object, const char *name)
{
    const char *digits = json_string_value(json_object_get(object, name));
    return digits == NULL ? 0 : strtoll(digits, NULL, 10);
}

json_t *etcd_json_number(int64_t number)
{
    return json_sprintf("%" PRId64, number);
}

const char *etcd_client_address(const struct etcd_client *client)
{
    return client->address;
}

/* A plain call has its error as a string, and a streamed one as an object. */
static enum quota_status read_answer(struct etcd_client *client, json_t **out,
                                     struct quota_error *err)
{
    struct text body = buffer_text(&client->call.answer);
    json_t *answer = parser_load(body, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *error = json_object_get(answer, "error");
    const char *message =
        json_string_value(json_object_get(json_is_object(error) ? error : answer, "message"));
    long status = 0;

    (void)curl_easy_getinfo(client->call.easy, CURLINFO_RESPONSE_CODE, &status);
    if (status == 200 && error == NULL &&
        (json_object_get(answer, "header") != NULL || json_object_get(answer, "result") != NULL)) {
        *out = answer;
        return QUOTA_OK;
    }
    if (message != NULL)
        quota_describe(err, "%.300s", message);
    else
        quota_describe(err, "it answered %ld, and not as etcd 3.4 or later does: %.*s", status,
                       TEXT_SHOWN(text_trim(body)));
    json_decref(answer);
    return QUOTA_CONFLICT;
}

/* Gives QUOTA_SYSTEM if no answer came, and QUOTA_CONFLICT for a refusal. */
static enum quota_status post(struct etcd_client *client, const char *path, struct text body,
                              json_t **out, struct quota_error *err)
{
    char url[NODE_URL_SIZE + 32];
    const char *address = NULL;

    (void)snprintf(url, sizeof url, "%s%s", client->endpoints.urls[client->current], path);
    buffer_reset(&client->call.answer);
    client->call.error[0] = '\0';
    if (!SET(URL, url) || !SET(HTTPHEADER, client->call.headers) || !SET(POSTFIELDS, body.bytes) ||
        !SET(POSTFIELDSIZE, (long)body.length))
        return quota_fail(err, QUOTA_NOMEM, "no memory for a request");
    TRY(call_check_transfer(&client->call, curl_easy_perform(client->call.easy), err));
    if (curl_easy_getinfo(client->call.easy, CURLINFO_LOCAL_IP, &address) == CURLE_OK &&
        address != NULL && address[0] != '\0')
        (void)snprintf(client->address, sizeof client->address, "%s", address);
    return read_answer(client, out, err);
}

static void log_out(struct etcd_client *client)
{
    curl_slist_free_all(client->call.headers);
    client->call.headers = NULL;
    client->is_logged_in = false;
}

/* The file is read for each login, so a changed password needs no restart. */
static enum quota_status authenticate(struct etcd_client *client, json_t **out,
                                      struct quota_error *err)
{
    const struct etcd_options *etcd = &client->options->etcd;
    struct buffer body = {0};
    struct text password;

    TRY(secrets_read(PASSWORD_FILE, etcd->password_file, &password, err));
    /* With room for every byte to be escaped, the buffer never moves and leaves no copy behind. */
    (void)buffer_reserve(&body, 6 * (password.length + strlen(etcd->user)) + 64);
    buffer_put(&body, "{");
    buffer_string_member(&body, "name", etcd->user);
    buffer_key(&body, "password");
    buffer_text_value(&body, password);
    buffer_put(&body, "}");
    secrets_forget(password);
    enum quota_status status =
        body.failed ? quota_fail(err, QUOTA_NOMEM, "no memory to log in")
                    : post(client, "/v3/auth/authenticate", buffer_text(&body), out, err);
    secrets_forget((struct text){body.bytes, body.length});
    return status;
}

static enum quota_status log_in(struct etcd_client *client, struct quota_error *err)
{
    json_t *answer = NULL;
    char *header = NULL;

    enum quota_status status = authenticate(client, &answer, err);
    /* Nodes get their login first, and etcd is then told to require one. */
    if (status == QUOTA_CONFLICT && strstr(err->message, "authentication is not enabled") != NULL) {
        client->is_logged_in = true;
        return QUOTA_OK;
    }
    TRY(status);
    const char *token = json_string_value(json_object_get(answer, "token"));
    if (token != NULL && strpbrk(token, "\r\n") == NULL &&
        asprintf(&header, "Authorization: %s", token) >= 0) {
        client->call.headers = curl_slist_append(NULL, header);
        secrets_forget(text_of(header));
    }
    json_decref(answer);
    client->is_logged_in = client->call.headers != NULL;
    return client->is_logged_in ? QUOTA_OK
                                : quota_fail(err, QUOTA_CONFLICT, "the login gave no token");
}

/* A token ends with its time, a restart of etcd or a change to any role, and etcd words each of
 * those differently. So any refusal is followed by one more login. */
static enum quota_status call_member(struct etcd_client *client, const char *path, struct text body,
                                     json_t **out, struct quota_error *err)
{
    if (client->is_logged_in) {
        enum quota_status status = post(client, path, body, out, err);
        if (status != QUOTA_CONFLICT)
            return status;
        log_out(client);
    }
    if (client->options->etcd.user != NULL)
        TRY(log_in(client, err));
    return post(client, path, body, out, err);
}

enum quota_status etcd_call(struct etcd_client *client, const char *path, json_t *request,
                            json_t **out, struct quota_error *err)
{
    char *body = request == NULL ? NULL : json_dumps(request, JSON_COMPACT);
    struct quota_error failure;

    *out = NULL;
    json_decref(request);
    if (body == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for a request to etcd");

    /* A refusal says more than a member's silence, so it is the one that is reported. */
    enum quota_status status = QUOTA_SYSTEM;
    for (size_t i = 0; i < client->endpoints.count && (i == 0 || !*client->gives_up); i++) {
        enum quota_status outcome = call_member(client, path, text_of(body), out, &failure);
        if (outcome == QUOTA_OK) {
            status = QUOTA_OK;
            break;
        }
        if (status == QUOTA_SYSTEM)
            status = quota_fail(err, outcome, "etcd at %s: %s",
                                client->endpoints.urls[client->current], failure.message);
        client->current = (client->current + 1) % client->endpoints.count;
    }
    free(body);
    return status;
}
