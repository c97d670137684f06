/* An intrusive ordered set: a treap, whose priorities are hashes of its nodes' addresses.
 *
 * Only adding and seeking compare keys. A walk may pause while the set changes. */
#ifndef QUOTA_BASE_TREE_H
#define QUOTA_BASE_TREE_H

#include <stdbool.h>
#include <stddef.h>

struct tree_node {
    struct tree_node *parent, *children[2];
};

/* A place in a walk. If its node is removed, it moves on to the next. */
struct tree_cursor {
    struct tree_node *node; /* NULL past the end */
    struct tree_cursor *next_cursor;
};

/* Zeroed, it is empty. */
struct tree {
    struct tree_node *root;
    struct tree_cursor *cursors;
};

/* Whether the node sorts before the key. */
typedef bool tree_is_before_fn(const struct tree_node *node, const void *key);

void tree_insert(struct tree *tree, struct tree_node *node, tree_is_before_fn *is_before,
                 const void *key);
void tree_remove(struct tree *tree, struct tree_node *node);

/* The first node that is not before the key, or NULL. */
struct tree_node *tree_seek(const struct tree *tree, tree_is_before_fn *is_before, const void *key);

/* A cursor must stay where it is in memory until it is closed. */
void tree_cursor_open(struct tree *tree, struct tree_cursor *cursor, struct tree_node *at);
void tree_cursor_close(struct tree *tree, struct tree_cursor *cursor);

/* Returns the cursor's node, or NULL, and moves on. */
struct tree_node *tree_cursor_take(struct tree_cursor *cursor);

#endif
