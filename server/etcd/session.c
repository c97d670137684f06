#include "server/etcd/session.h"

#include "server/os/clock.h"

#define RENEW_MS 1000
#define RETRY_MS 200

static enum quota_status grant(struct session *session, int64_t *ttl_s, struct quota_error *err)
{
    json_t *answer = NULL;

    TRY(etcd_call(session->client, "/v3/lease/grant", json_pack("{si}", "TTL", SESSION_TTL_S),
                  &answer, err));
    *ttl_s = etcd_number(answer, "TTL");
    session->lease = etcd_number(answer, "ID");
    json_decref(answer);
    return QUOTA_OK;
}

/* Gives a time of 0 for a lease that has lapsed. */
static enum quota_status keep_alive(struct session *session, int64_t *ttl_s,
                                    struct quota_error *err)
{
    json_t *answer = NULL;

    TRY(etcd_call(session->client, "/v3/lease/keepalive",
                  json_pack("{so}", "ID", etcd_json_number(session->lease)), &answer, err));
    *ttl_s = etcd_number(json_object_get(answer, "result"), "TTL");
    json_decref(answer);
    return QUOTA_OK;
}

static enum quota_status renew(struct session *session, struct quota_error *err)
{
    int64_t began_ms = clock_steady_ms();
    int64_t ttl_s = 0;

    if (session->lease != 0)
        TRY(keep_alive(session, &ttl_s, err));
    if (ttl_s <= 0) {
        session->expires_ms = 0;
        session->lease = 0;
        TRY(grant(session, &ttl_s, err));
    }
    session->expires_ms = began_ms + (int64_t)SESSION_TTL_S * 1000;
    session->renew_at_ms = began_ms + RENEW_MS;
    return QUOTA_OK;
}

static void run(void *context)
{
    struct session *session = context;
    struct quota_error err;

    if (clock_steady_ms() < session->renew_at_ms)
        return;
    if (renew(session, &err) == QUOTA_OK)
        err.message[0] = '\0';
    pthread_mutex_lock(&session->mutex);
    session->error = err;
    pthread_mutex_unlock(&session->mutex);
    session->has_tried = true;
}

enum quota_status session_open(struct session *session, const struct options *options,
                               struct quota_error *err)
{
    *session = (struct session){
        .renewer = {"etcd_lease", PRIORITY_NETWORK, RETRY_MS, run, .context = session},
        .mutex = PTHREAD_MUTEX_INITIALIZER};
    return etcd_client_create(options, &session->renewer.is_stopping, &session->client, err);
}

enum quota_status session_start(struct session *session, struct quota_error *err)
{
    TRY(chore_start(&session->renewer, err));
    chore_hasten(&session->renewer);
    return QUOTA_OK;
}

enum quota_status session_check(struct session *session, struct quota_error *err)
{
    if (clock_steady_ms() < session->expires_ms)
        return QUOTA_OK;
    pthread_mutex_lock(&session->mutex);
    *err = session->error;
    pthread_mutex_unlock(&session->mutex);
    if (err->message[0] == '\0')
        quota_describe(err, "this node has no lease from etcd at present");
    return QUOTA_SYSTEM;
}

/* If this fails, the lease lapses by itself. */
void session_revoke(struct session *session, struct etcd_client *client)
{
    struct quota_error ignored;
    json_t *answer = NULL;

    chore_stop(&session->renewer);
    (void)etcd_call(client, "/v3/lease/revoke",
                    json_pack("{so}", "ID", etcd_json_number(session->lease)), &answer, &ignored);
    json_decref(answer);
    session->expires_ms = 0;
    session->lease = 0;
}

void session_close(struct session *session)
{
    chore_stop(&session->renewer);
    etcd_client_destroy(session->client);
}
