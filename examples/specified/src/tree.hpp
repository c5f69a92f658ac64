// A set of numbers, as a red-black tree.
#pragma once

class Tree {
public:
    Tree() = default;
    Tree(const Tree &) = delete;
    Tree &operator=(const Tree &) = delete;
    ~Tree();

    bool contains(int key) const;
    bool insert(int key);
    bool remove(int key);

private:
    struct Node {
        Node *parent, *child[2];
        bool is_red;
        int key;
    };

    friend struct TreeInspector;

    static bool is_red(const Node *node);
    static void release(Node *node);
    Node *find(int key) const;
    void replace(Node *old, Node *by);
    void rotate(Node *node, int side);
    void mend_reds(Node *node);
    void mend_blacks(Node *parent, int side);

    Node *root_ = nullptr;
};
