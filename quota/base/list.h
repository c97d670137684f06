/* An intrusive ring. The head is a node that holds no item. */
#ifndef QUOTA_BASE_LIST_H
#define QUOTA_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define OWNER_OF(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))

struct list {
    struct list *previous, *next;
};

static inline void list_init(struct list *node)
{
    node->previous = node->next = node;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

/* Harmless on a node that is in no list. */
static inline void list_remove(struct list *node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
    list_init(node);
}

/* The list must not be empty. Unlike list_remove, this lets the analyser see the head move on. */
static inline struct list *list_pop_first(struct list *head)
{
    struct list *node = head->next;

    head->next = node->next;
    node->next->previous = head;
    list_init(node);
    return node;
}

/* Takes an initialised node out of any list that it is in, and puts it last in this one. */
static inline void list_move_last(struct list *head, struct list *node)
{
    list_remove(node);
    node->previous = head->previous;
    node->next = head;
    head->previous->next = node;
    head->previous = node;
}

#endif
