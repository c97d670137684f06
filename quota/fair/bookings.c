#include "quota/fair/bookings.h"

#include <stdlib.h>
#include <string.h>

const struct booking *bookings_find(const struct bookings *bookings, uint64_t key)
{
    for (size_t i = 0; i < bookings->count; i++) {
        if (bookings->items[i].key == key)
            return &bookings->items[i];
    }
    return NULL;
}

/* Where the booking is, or would be put. A tie goes to the one that was made first. */
static size_t place_of(const struct bookings *bookings, const struct booking *booking)
{
    size_t place = 0;
    while (place < bookings->count && bookings->items[place].key != booking->key &&
           bookings->items[place].turn_ns <= booking->turn_ns)
        place++;
    return place;
}

double bookings_ahead_of(const struct bookings *bookings, const struct booking *booking)
{
    double need = 0;
    for (size_t i = place_of(bookings, booking); i > 0; i--)
        need += bookings->items[i - 1].need;
    return need;
}

void bookings_remove(struct bookings *bookings, const struct booking *booking)
{
    size_t place = (size_t)(booking - bookings->items);
    bookings->count--;
    memmove(&bookings->items[place], booking + 1, (bookings->count - place) * sizeof *booking);
}

void bookings_put(struct bookings *bookings, const struct booking *booking)
{
    if (bookings->items == NULL)
        bookings->items = calloc(BOOKINGS_MAX, sizeof *booking);
    size_t place = place_of(bookings, booking);
    if (bookings->items == NULL || place == BOOKINGS_MAX)
        return;
    const struct booking *old = bookings_find(bookings, booking->key);
    if (old != NULL)
        bookings_remove(bookings, old);
    else if (bookings->count == BOOKINGS_MAX)
        bookings->count--;
    memmove(&bookings->items[place + 1], &bookings->items[place],
            (bookings->count - place) * sizeof *booking);
    bookings->items[place] = *booking;
    bookings->count++;
}
