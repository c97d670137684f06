/* The recipes of docs/guide/proxies.md, each in the real proxy. A second quotad is the application.
 */
#include <stdio.h>

#include "quota/base/text.h"
#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/wait.h"

#define CLIENT "users/127.0.0.1"

struct recipe {
    const char *language;
    /* Writes the configuration, and starts the proxy on it. */
    struct process *(*start)(const char *folder, char *recipe, int port);
    const char *address, *account; /* how it says the client's address, and the header X-Account */
    int status_when_down;
    const char *closed, *open; /* the edit that lets clients through then; NULL if there is none */
};

struct site {
    struct instance *quotad, *application;
    struct process *proxy;
    struct client *client;
};

/* Replaces the one place that has `old`, and frees the text. */
static char *replace(char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);
    if (at == NULL || strstr(at + 1, old) != NULL)
        test_abort("the recipe should have \"%s\" once:\n%s", old, text);
    char *result = test_format("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
    free(text);
    return result;
}

static char *replace_with_port(char *text, const char *old, const char *before, int port)
{
    char *new = test_format("%s127.0.0.1:%d", before, port);
    text = replace(text, old, new);
    free(new);
    return text;
}

static char *read_block(const char *language)
{
    char *page = folder_read(QUOTAD_SOURCE_DIR, "docs/guide/proxies.md", NULL);
    char *fence = test_format("```%s\n", language);
    struct text rest = text_of(page);

    (void)text_take_until(&rest, fence);
    struct text block = text_take_until(&rest, "```");
    assert_true(block.length > 0);
    char *copy = test_format("%.*s", (int)block.length, block.bytes);
    free(fence);
    free(page);
    return copy;
}

static const char *save(const char *folder, const char *name, char *text)
{
    const char *path = folder_write(folder, name, text);
    free(text);
    return path;
}

static const char *const with_sbin[] = {"PATH=/usr/local/bin:/usr/bin:/usr/sbin", NULL};

static struct process *start_nginx(const char *folder, char *recipe, int port)
{
    save(folder, "recipe.conf", replace_with_port(recipe, "listen 8080", "listen ", port));
    folder_write(
        folder, "nginx.conf",
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        "http { access_log off; client_body_temp_path body; proxy_temp_path proxy;\n"
        "fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s; include recipe.conf; }\n");
    return process_start(WORDS("env", "nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"),
                         with_sbin);
}

/* The recipe holds the configuration, and then the script. */
static struct process *start_haproxy(const char *folder, char *recipe, int port)
{
    char *script = strstr(recipe, "core.register_action");
    const char *path = folder_write(folder, "quotad.lua", script);
    *script = '\0';
    recipe = replace(recipe, "/etc/haproxy/quotad.lua", path);
    path = save(folder, "haproxy.cfg", replace_with_port(recipe, ":8080", "", port));
    return process_start(WORDS("env", "haproxy", "-db", "-n", "100", "-f", path), with_sbin);
}

static struct process *start_caddy(const char *folder, char *recipe, int port)
{
    char *head = test_format("{\nadmin off\n}\n:%d {\nbind 127.0.0.1", port);
    char *config = test_format("XDG_CONFIG_HOME=%s", folder);
    char *data = test_format("XDG_DATA_HOME=%s", folder);
    const char *path = save(folder, "Caddyfile", replace(recipe, ":8080 {", head));
    struct process *caddy = process_start(
        WORDS("caddy", "run", "--adapter", "caddyfile", "--config", path), WORDS(config, data));
    free(head);
    free(config);
    free(data);
    return caddy;
}

/* Serves every path from one file, which it reaches by an internal redirect. */
static struct process *start_nginx_on_files(const char *folder, char *recipe, int port)
{
    folder_write(folder, "index.html", "the page");
    recipe = replace(recipe, "error_page 403 = @refused;",
                     "error_page 403 = @refused; root .; try_files $uri $uri/ /index.html; }\n"
                     "location /application {");
    return start_nginx(folder, recipe, port);
}

static struct recipe nginx_on_files = {"nginx", start_nginx_on_files, .status_when_down = 500};
static struct recipe nginx = {"nginx", start_nginx,    "$remote_addr", "$http_x_account",
                              500,     "# error_page", "error_page"};
static struct recipe haproxy = {"haproxy", start_haproxy, "user) src",  "user) req.fhdr(x-account)",
                                503,       "int 204",     "int 204 503"};
static struct recipe caddy = {"caddyfile", start_caddy, "{remote_host}", "{header.X-Account}",
                              .status_when_down = 502};

/* With `is_edited` it charges X-Account, and lets clients through while quotad is down. */
static struct site site_start(const struct recipe *recipe, bool is_edited)
{
    const char *folder = folder_create();
    const char *tokens = folder_write(folder, "tokens", "root admin root\nproxy caller SECRET\n");
    struct site site = {
        .quotad = instance_start(&(struct instance_options){
            .flags = WORDS("--tokens", tokens, "--manual-clock", INSTANCE_EPOCH), .token = "root"}),
        .application = instance_start(NULL)};
    char *block = read_block(recipe->language);
    char *script = recipe == &haproxy ? read_block("lua") : NULL;
    char *text = test_format("%s%s", block, script != NULL ? script : "");
    free(block);
    free(script);

    text = replace_with_port(text, "127.0.0.1:8420", "", site.quotad->port);
    text = replace_with_port(text, "127.0.0.1:3000", "", site.application->port);
    if (is_edited)
        text = replace(text, recipe->address, recipe->account);
    if (is_edited && recipe->closed != NULL)
        text = replace(text, recipe->closed, recipe->open);

    int port = endpoint_reserve_port();
    char *endpoint = test_format("127.0.0.1:%d", port);
    site.proxy = recipe->start(folder, text, port);
    WAIT_UNTIL(endpoint_accepts(endpoint) || !process_is_running(site.proxy));
    if (!process_is_running(site.proxy))
        test_abort("%s", process_errors(site.proxy));
    site.client = client_open(endpoint);
    free(endpoint);
    return site;
}

static void expect_when_down(struct site *site, int status)
{
    instance_stop(site->quotad);
    client_add_header(site->client, "X-Account", "a");
    client_expect(site->client, status, "GET", "/healthz", NULL);
    client_close(site->client);
    process_free(site->proxy);
    instance_stop(site->application);
}

static void assert_header(struct client *client, const char *name, const char *value)
{
    const char *found = client_header(client, name);
    if (found == NULL || strcmp(found, value) != 0)
        test_abort("%s is %s, not %s", name, found != NULL ? found : "absent", value);
}

static void forge_headers(struct client *client)
{
    static const char *const forged[][2] = {
        {"X-User", "other"},
        {"x-user", "another"},
        {"Connection", "X-User"},
        {"Authorization", "Bearer wrong"},
        {"X-Forwarded-For", "1.2.3.4"},
        {"RateLimit", "forged"},
    };
    for (size_t i = 0; i < COUNT_OF(forged); i++)
        client_add_header(client, forged[i][0], forged[i][1]);
}

static void a_client_is_limited_whatever_it_sends(void **state)
{
    static const char forged[] = "/healthz?user=b&user_header=Host&reads=0&mode=peek&x=%26";
    const struct recipe *recipe = *state;
    struct site site = site_start(recipe, false);
    struct client *client = site.client;

    client_expect(client, 200, "GET", "/healthz", NULL);
    assert_null(client_header(client, "RateLimit"));
    instance_set(site.quotad, "users/*", "{\"request_number\":\"3/min\"}");
    assert_contains(client_expect(client, 200, "POST", "/v1/check", "{\"user\":\"a\"}")->body,
                    "allowed");
    assert_header(client, "RateLimit", "\"request_number\";r=2;t=20");
    assert_header(client, "RateLimit-Policy", "\"request_number\";q=3;w=60");
    assert_header(client, "X-RateLimit-Limit", "3");
    assert_header(client, "X-RateLimit-Reset", "20");
    assert_null(client_header(client, "Retry-After"));

    forge_headers(client);
    client_expect(client, 200, "GET", forged, NULL);
    assert_header(client, "X-RateLimit-Remaining", "1");
    client_expect(client, 200, "GET", "/healthz", NULL);
    forge_headers(client);
    client_expect(client, 429, "GET", forged, NULL);
    assert_header(client, "Retry-After", "20");
    assert_header(client, "RateLimit", "\"request_number\";r=0;t=20");
    assert_header(client, "X-RateLimit-Remaining", "0");
    client_expect(client, 429, "POST", "/v1/check", "{\"user\":\"a\"}");
    const json_t *usage = instance_get(site.quotad, "/v1/usage")->json;
    assert_int_equal(field_count(usage, "usage"), 1);
    assert_field(usage, "usage.0.holder", "\"127.0.0.1\"");

    instance_set(site.quotad, CLIENT,
                 "{\"read_number\":{\"amount\":4,\"per\":\"sec\",\"burst\":1,\"queue_ms\":900}}");
    client_expect(client, 200, "GET", "/healthz", NULL);
    int64_t began_ms = wait_now_ms();
    client_expect(client, 200, "GET", "/healthz", NULL);
    assert_true(wait_now_ms() - began_ms >= 250);
    expect_when_down(&site, recipe->status_when_down);
}

static void no_account_goes_unlimited_by_its_name(void **state)
{
    const struct recipe *recipe = *state;
    struct site site = site_start(recipe, true);
    char *too_long = test_format("%07000d", 0);
    const struct {
        const char *name;
        int first_status;
    } accounts[] = {{"a\\\"b", 200}, {"a&mode=peek", 200}, {"a%2 b, c", 200}, {"Zoë", 200},
                    {"a*", 429},     {"\xFF", 429},        {"", 429},         {too_long, 429}};

    instance_set(site.quotad, "users/*", "{\"request_number\":\"1/min\"}");
    for (size_t i = 0; i < COUNT_OF(accounts); i++) {
        client_add_header(site.client, "X-Account", accounts[i].name);
        client_expect(site.client, accounts[i].first_status, "GET", "/healthz", NULL);
        client_add_header(site.client, "X-Account", accounts[i].name);
        client_expect(site.client, 429, "GET", "/healthz", NULL);
    }
    free(too_long);
    expect_when_down(&site, recipe->closed != NULL ? 200 : recipe->status_when_down);
}

static void an_internal_redirect_is_not_charged_again(void **state)
{
    const struct recipe *recipe = *state;
    struct site site = site_start(recipe, false);

    instance_set(site.quotad, "users/*", "{\"request_number\":\"2/min\"}");
    assert_string_equal(client_expect(site.client, 200, "GET", "/", NULL)->body, "the page");
    assert_header(site.client, "RateLimit", "\"request_number\";r=1;t=30");
    assert_string_equal(client_expect(site.client, 200, "GET", "/a/b", NULL)->body, "the page");
    assert_header(site.client, "RateLimit", "\"request_number\";r=0;t=60");
    client_expect(site.client, 429, "GET", "/", NULL);
    assert_header(site.client, "Retry-After", "30");
    expect_when_down(&site, recipe->status_when_down);
}

#define IN(test, recipe)                                                              \
    {                                                                                 \
        .name = #test " in " #recipe, .test_func = (test), .initial_state = &(recipe) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN(a_client_is_limited_whatever_it_sends, nginx),
        IN(a_client_is_limited_whatever_it_sends, haproxy),
        IN(a_client_is_limited_whatever_it_sends, caddy),
        IN(no_account_goes_unlimited_by_its_name, nginx),
        IN(no_account_goes_unlimited_by_its_name, haproxy),
        IN(no_account_goes_unlimited_by_its_name, caddy),
        IN(an_internal_redirect_is_not_charged_again, nginx_on_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
