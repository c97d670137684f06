#include "quota/base/tree.h"

#include "quota/base/table.h"

enum { LEFT, RIGHT };

/* A node with a higher priority is nearer the root, which keeps the depth logarithmic. */
static uint64_t priority_of(const struct tree_node *node)
{
    return table_mix(table_mix(0, (uintptr_t)node), 0);
}

static struct tree_node **link_to(struct tree *tree, const struct tree_node *node)
{
    struct tree_node *parent = node->parent;
    return parent == NULL ? &tree->root : &parent->children[parent->children[RIGHT] == node];
}

/* Makes the node its parent's parent, and keeps the order. */
static void rotate_up(struct tree *tree, struct tree_node *node)
{
    struct tree_node *parent = node->parent;
    bool side = parent->children[RIGHT] == node;
    struct tree_node *between = node->children[!side];

    *link_to(tree, parent) = node;
    node->parent = parent->parent;
    node->children[!side] = parent;
    parent->parent = node;
    parent->children[side] = between;
    if (between != NULL)
        between->parent = parent;
}

void tree_insert(struct tree *tree, struct tree_node *node, tree_is_before_fn *is_before,
                 const void *key)
{
    struct tree_node **link = &tree->root;
    *node = (struct tree_node){0};
    while (*link != NULL) {
        node->parent = *link;
        link = &node->parent->children[is_before(node->parent, key)];
    }
    *link = node;
    while (node->parent != NULL && priority_of(node) > priority_of(node->parent))
        rotate_up(tree, node);
}

static struct tree_node *next_after(const struct tree_node *node)
{
    struct tree_node *next = node->children[RIGHT];
    if (next != NULL) {
        while (next->children[LEFT] != NULL)
            next = next->children[LEFT];
        return next;
    }
    while (node->parent != NULL && node->parent->children[RIGHT] == node)
        node = node->parent;
    return node->parent;
}

void tree_remove(struct tree *tree, struct tree_node *node)
{
    for (struct tree_cursor *cursor = tree->cursors; cursor != NULL; cursor = cursor->next_cursor) {
        if (cursor->node == node)
            cursor->node = next_after(node);
    }
    struct tree_node **children = node->children;
    while (children[LEFT] != NULL && children[RIGHT] != NULL)
        rotate_up(tree, children[priority_of(children[RIGHT]) > priority_of(children[LEFT])]);
    struct tree_node *heir = children[children[LEFT] == NULL];
    *link_to(tree, node) = heir;
    if (heir != NULL)
        heir->parent = node->parent;
}

struct tree_node *tree_seek(const struct tree *tree, tree_is_before_fn *is_before, const void *key)
{
    struct tree_node *found = NULL;
    for (struct tree_node *node = tree->root; node != NULL;) {
        bool is_too_early = is_before(node, key);
        if (!is_too_early)
            found = node;
        node = node->children[is_too_early];
    }
    return found;
}

void tree_cursor_open(struct tree *tree, struct tree_cursor *cursor, struct tree_node *at)
{
    *cursor = (struct tree_cursor){at, tree->cursors};
    tree->cursors = cursor;
}

void tree_cursor_close(struct tree *tree, struct tree_cursor *cursor)
{
    struct tree_cursor **link = &tree->cursors;
    while (*link != cursor)
        link = &(*link)->next_cursor;
    *link = cursor->next_cursor;
}

struct tree_node *tree_cursor_take(struct tree_cursor *cursor)
{
    struct tree_node *node = cursor->node;
    if (node != NULL)
        cursor->node = next_after(node);
    return node;
}
