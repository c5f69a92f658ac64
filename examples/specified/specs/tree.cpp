struct TreeInspector {
    // The black nodes on every path down, or -1. Keys must lie strictly between the two bounds.
    static int black_height(const Tree::Node *node, const Tree::Node *parent, long long low, long long high)
    {
        if (node == nullptr)
            return 0;
        if (node->parent != parent || node->key <= low || node->key >= high)
            return -1;
        if (node->is_red && (parent == nullptr || parent->is_red))
            return -1;
        const int left = black_height(node->child[0], node, low, node->key);
        if (left < 0 || left != black_height(node->child[1], node, node->key, high))
            return -1;
        return left + !node->is_red;
    }

    static bool is_red_black(const Tree &tree) { return black_height(tree.root_, nullptr, -(1LL << 32), 1LL << 32) >= 0; }
};
