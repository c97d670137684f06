#include "api/transfer/other_formats.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* The start of a file is enough to know it by, and bounds the work of a match. */
#define SAMPLE_BYTES 8192

#define COMMENT "(?:(?:#|//).*+|/\\*[\\s\\S]*?\\*/)"
/* For text with a sign of HBase's, the message of that reader is the more useful one. */
#define NOT_HBASE "(*ANYCRLF)\\A(?![\\s\\S]*(?:=>|=&gt;|set_quota|_throttle))"
#define EXPECTED                                                                             \
    "; an import is JSON as /v1/export writes it, {\"quotas\": [{\"subject\": \"users/a\", " \
    "\"limits\": {\"request_number\": \"100/sec\"}}]}, a set_quota script or list_quotas output"

/* The first that matches is taken. */
static const struct {
    const char *pattern, *message;
} formats[] = {
    {"(*ANYCRLF)\\A(?>\\s*" COMMENT ")++\\s*[{[]\\s*[\"{]",
     "this is JSON under a comment, and JSON has none; delete the comment, so that the file starts "
     "with {, and send its text in the header X-Comment"},
    {NOT_HBASE "\\s*<\\?xml", "this looks like XML" EXPECTED},
    {NOT_HBASE "(?>\\s*#.*)*+\\s*(?:\\[\\[?[^][,\\r\\n]++]]?\\h*(?:#|\\R|\\z)|[\\w.\"/*-]++\\h*=)",
     "this looks like TOML" EXPECTED},
    {NOT_HBASE "(?>\\s*#.*)*+\\s*(?:---|%YAML|(?:- +)?[\"']?[a-z_][\\w/*.-]*[\"']?:(?:\\s|$))",
     "this looks like YAML, which `yq -o=json` converts" EXPECTED},
    {NOT_HBASE "(?:.*+\\R){0,5}?[\\w\"][^,;\\t\\r\\n']*+([,;\\t]).*+(?:\\R.*\\1|\\s*\\z)",
     "this looks like CSV" EXPECTED},
};

enum quota_status other_formats_refuse_binary(struct text body, struct quota_error *err)
{
    static const struct {
        const char *magic, *description;
    } binaries[] = {
        {"\x1f\x8b", "compressed with gzip, so unpack it first"},
        {"BZh", "compressed with bzip2, so unpack it first"},
        {"\3757zXZ", "compressed with xz, so unpack it first"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd, so unpack it first"},
        {"PK\3\4", "a zip archive or an Office document"},
        {"SQLite format 3", "an SQLite database"},
    };
    for (size_t i = 0; i < COUNT_OF(binaries); i++) {
        if (text_starts_with(body, binaries[i].magic))
            return quota_fail(err, QUOTA_INVALID, "this is %s" EXPECTED, binaries[i].description);
    }
    return QUOTA_OK;
}

static bool matches(const char *pattern, struct text text)
{
    int code = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    bool is_match =
        compiled != NULL && data != NULL &&
        pcre2_match(compiled, (PCRE2_SPTR)text.bytes, text.length, 0, 0, data, NULL) >= 0;
    pcre2_match_data_free(data);
    pcre2_code_free(compiled);
    return is_match;
}

void other_formats_explain(struct text text, struct quota_error *err)
{
    if (text.length > SAMPLE_BYTES)
        text.length = SAMPLE_BYTES;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (matches(formats[i].pattern, text)) {
            quota_describe(err, "%s", formats[i].message);
            return;
        }
    }
}
