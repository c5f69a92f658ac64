#include <stddef.h>

struct branch {
    struct branch *left, *right;
};

struct shape {
    struct branch *root;
};

static int height(const struct branch *branch)
{
    int left, right;

    if (branch == NULL)
        return 0;
    left = height(branch->left);
    right = height(branch->right);
    return 1 + (left > right ? left : right);
}

int shape_height(const struct shape *shape)
{
    return height(shape->root);
}
