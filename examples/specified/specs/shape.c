/* No branch is reached twice. */
static int is_tree(const struct shape *shape)
{
    const struct branch *seen[64];
    int count = 0;

    if (shape->root != NULL)
        seen[count++] = shape->root;
    for (int done = 0; done < count; done++) {
        for (int side = 0; side < 2; side++) {
            const struct branch *child = side ? seen[done]->right : seen[done]->left;

            if (child == NULL)
                continue;
            for (int at = 0; at < count; at++) {
                if (seen[at] == child)
                    return 0;
            }
            seen[count++] = child;
        }
    }
    return 1;
}
