#include "quota/model/limit_parse.h"

#include <inttypes.h>

struct suffix {
    const char *words;
    enum unit unit;
    int shift; /* the suffix stands for 2 to this power */
};

static const struct suffix suffixes[] = {
    {"r req reqs request requests op ops", UNIT_COUNT, 0},
    {"b byte bytes", UNIT_BYTES, 0},
    {"k kb ki kib", UNIT_BYTES, 10},
    {"m mb mi mib", UNIT_BYTES, 20},
    {"g gb gi gib", UNIT_BYTES, 30},
    {"t tb ti tib", UNIT_BYTES, 40},
    {"p pb pi pib", UNIT_BYTES, 50},
    {"cu", UNIT_CAPACITY, 0},
    {"ms", UNIT_MS, 0},
    {"slot slots", UNIT_SLOTS, 0},
};

static const struct {
    const char *counts, *example;
} units[] = {
    [UNIT_COUNT] = {"requests", "100 or 100req"},
    [UNIT_BYTES] = {"bytes", "512B, 10K, 10M, 1.5G, 1T or 1P"},
    [UNIT_CAPACITY] = {"capacity units", "900 or 900CU"},
    [UNIT_MS] = {"milliseconds", "500 or 500ms"},
    [UNIT_SLOTS] = {"slots", "4"},
};

/* `1.5 G` is {"1", "5", "G"}. */
struct quantity {
    struct text whole, fraction, suffix;
};

static struct quantity split_quantity(struct text text)
{
    struct quantity quantity = {.whole = text_take_digits(&text), .fraction = text_of("")};
    if (text.length > 1 && text.bytes[0] == '.' && text_is_digit(text.bytes[1])) {
        text = text_after(text, 1);
        quantity.fraction = text_take_digits(&text);
    }
    quantity.suffix = text_trim(text);
    return quantity;
}

static const struct suffix *find_suffix(struct text word)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (text_is_among(word, suffixes[i].words))
            return &suffixes[i];
    }
    return NULL;
}

static bool is_zero(struct text digits)
{
    return text_digits_value(digits, 0) == 0;
}

/* The quantity times 2^shift, rounded down; a result above QUOTA_MAX only means "too large". */
static int64_t scale(const struct quantity *quantity, int shift)
{
    int64_t whole = text_digits_value(quantity->whole, QUOTA_MAX >> shift);
    /* Long multiplication from the last digit: what carries past the point is exact. */
    int64_t carry = 0;
    for (size_t i = quantity->fraction.length; i-- > 0;)
        carry = (((int64_t)(quantity->fraction.bytes[i] - '0') << shift) + carry) / 10;
    return (whole << shift) + carry;
}

/* What is wrong with the digits of a quantity, or NULL. */
static const char *number_fault(struct text text, const struct quantity *quantity, enum unit unit)
{
    if (text_starts_with(text, "-") || text_starts_with(text, "+"))
        return "has a sign";
    if (text_find(text, ",") < text.length)
        return "has a comma, which could mark thousands or a fraction";
    if (quantity->whole.length + quantity->fraction.length == 0)
        return "is not a number";
    if (quantity->suffix.length > 0 && text_is_digit(quantity->suffix.bytes[0]))
        return "has a space between its digits";
    if (unit == UNIT_BYTES)
        return NULL;
    if (!is_zero(quantity->fraction))
        return "has a fraction, and must be a whole number";
    if (quantity->fraction.length == 3 && quantity->whole.length <= 3 && !is_zero(quantity->whole))
        return "has a point that could mark thousands or a fraction";
    return NULL;
}

enum quota_status limit_parse_amount(enum type type, struct text text, int64_t *out,
                                     struct quota_error *err)
{
    const struct type_info *info = &type_table[type];
    const char *example = units[info->unit].example;

    text = text_trim(text);
    if (text_is_word(text, "unlimited")) {
        *out = QUOTA_MAX;
        return QUOTA_OK;
    }
    struct quantity quantity = split_quantity(text);
    const char *fault = number_fault(text, &quantity, info->unit);
    if (fault != NULL)
        return quota_fail(err, QUOTA_INVALID, "the amount \"%.*s\" %s; write it like %s",
                          TEXT_SHOWN(text), fault, example);

    const struct suffix *suffix = find_suffix(quantity.suffix);
    if (quantity.suffix.length > 0 && (suffix == NULL || suffix->unit != info->unit))
        return quota_fail(err, QUOTA_INVALID,
                          "the unit \"%.*s\" in \"%.*s\" does not fit %s, which counts %s; write "
                          "it like %s",
                          TEXT_SHOWN(quantity.suffix), TEXT_SHOWN(text), info->name,
                          units[info->unit].counts, example);

    int64_t amount = scale(&quantity, suffix != NULL ? suffix->shift : 0);
    if (amount > QUOTA_MAX)
        return quota_fail(err, QUOTA_INVALID,
                          "the amount \"%.*s\" is too large; the most is %" PRId64
                          ", or \"unlimited\"",
                          TEXT_SHOWN(text), QUOTA_MAX);
    /* Rounding a fraction of a byte down to 0 would turn a limit into a block. */
    *out = amount == 0 && !is_zero(quantity.fraction) ? 1 : amount;
    return QUOTA_OK;
}

/* Cuts `100/sec` or `100 per sec` in two, and says whether there is a period. */
static bool split_rate(struct text text, struct text *amount, struct text *period)
{
    static const char per[] = " per ";
    *amount = text;
    for (size_t at = 0; at < text.length; at++) {
        size_t size = text.bytes[at] == '/' ? 1 : 0;
        if (text.length - at >= strlen(per) &&
            text_is_word((struct text){text.bytes + at, strlen(per)}, per))
            size = strlen(per);
        if (size > 0) {
            amount->length = at;
            *period = text_after(text, at + size);
            return true;
        }
    }
    return false;
}

bool limit_parse_unit(struct text text, enum unit *out)
{
    struct text amount;
    struct text period;
    split_rate(text_trim(text), &amount, &period);
    const struct suffix *suffix = find_suffix(split_quantity(amount).suffix);
    if (suffix != NULL)
        *out = suffix->unit;
    return suffix != NULL;
}

enum quota_status limit_parse(enum type type, struct text text, struct limit *out,
                              struct quota_error *err)
{
    bool is_rate = type != TYPE_CONCURRENCY;
    enum period per = is_rate ? PERIOD_SEC : PERIOD_NONE;
    int64_t quantity = 0;
    struct text amount;
    struct text period = text_of("");

    text = text_trim(text);
    bool has_period = split_rate(text, &amount, &period);
    if (has_period && !is_rate)
        return quota_fail(err, QUOTA_INVALID,
                          "concurrency has no period; write a number of slots, not \"%.*s\"",
                          TEXT_SHOWN(text));
    TRY(limit_parse_amount(type, amount, &quantity, err));
    if (has_period)
        TRY(period_parse(period, &per, err));
    if (is_rate && !has_period && !text_is_word(text, "unlimited"))
        return quota_fail(
            err, QUOTA_INVALID,
            "the limit \"%.*s\" has no period; add /sec, /min, /hour, /day, /week or /month",
            TEXT_SHOWN(text));
    *out = limit_of(type, quantity, per);
    return QUOTA_OK;
}

enum quota_status limit_parse_choice(const char *what, struct text text, const char *const *names,
                                     size_t count, int *out, struct quota_error *err)
{
    struct text word = text_trim(text);
    for (size_t i = 0; i < count; i++) {
        if (text_is_word(word, names[i])) {
            *out = (int)i;
            return QUOTA_OK;
        }
    }

    quota_describe(err, "unknown %s \"%.*s\"", what, TEXT_SHOWN(text));
    return limit_list_choices(names, count, err);
}

enum quota_status limit_list_choices(const char *const *names, size_t count,
                                     struct quota_error *err)
{
    quota_describe(err, "%s; use %s", err->message, names[0]);
    for (size_t i = 1; i < count; i++)
        quota_describe(err, "%s%s%s", err->message, i + 1 == count ? " or " : ", ", names[i]);
    return QUOTA_INVALID;
}
