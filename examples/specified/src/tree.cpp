#include "tree.hpp"

Tree::~Tree()
{
    release(root_);
}

bool Tree::contains(int key) const
{
    return find(key) != nullptr;
}

bool Tree::insert(int key)
{
    Node *parent = nullptr, **place = &root_;

    while (*place != nullptr) {
        parent = *place;
        if (key == parent->key)
            return false;
        place = &parent->child[key > parent->key];
    }
    *place = new Node{parent, {nullptr, nullptr}, true, key};
    mend_reds(*place);
    return true;
}

bool Tree::remove(int key)
{
    Node *node = find(key);

    if (node == nullptr)
        return false;
    if (node->child[0] != nullptr && node->child[1] != nullptr) {
        Node *next = node->child[1];

        while (next->child[0] != nullptr)
            next = next->child[0];
        node->key = next->key;
        node = next;
    }
    Node *child = node->child[node->child[0] == nullptr];
    const int side = node->parent != nullptr && node->parent->child[1] == node;

    replace(node, child);
    if (child != nullptr)
        child->is_red = false;
    else if (!node->is_red)
        mend_blacks(node->parent, side);
    delete node;
    return true;
}

bool Tree::is_red(const Node *node)
{
    return node != nullptr && node->is_red;
}

void Tree::release(Node *node)
{
    if (node != nullptr) {
        release(node->child[0]);
        release(node->child[1]);
        delete node;
    }
}

Tree::Node *Tree::find(int key) const
{
    Node *node = root_;

    while (node != nullptr && node->key != key)
        node = node->child[key > node->key];
    return node;
}

void Tree::replace(Node *old, Node *by)
{
    if (old->parent == nullptr)
        root_ = by;
    else
        old->parent->child[old->parent->child[1] == old] = by;
    if (by != nullptr)
        by->parent = old->parent;
}

// The node goes down on this side.
void Tree::rotate(Node *node, int side)
{
    Node *risen = node->child[!side];

    replace(node, risen);
    node->child[!side] = risen->child[side];
    if (risen->child[side] != nullptr)
        risen->child[side]->parent = node;
    risen->child[side] = node;
    node->parent = risen;
}

// The node is red, and its parent may be too.
void Tree::mend_reds(Node *node)
{
    while (is_red(node->parent)) {
        Node *parent = node->parent, *elder = parent->parent;
        const int side = elder->child[1] == parent;

        elder->is_red = true;
        if (is_red(elder->child[!side])) {
            parent->is_red = elder->child[!side]->is_red = false;
            node = elder;
            continue;
        }
        if (parent->child[!side] == node) {
            rotate(parent, side);
            parent = node;
        }
        parent->is_red = false;
        rotate(elder, !side);
        break;
    }
    root_->is_red = false;
}

// The paths through this side of the parent lack one black node.
void Tree::mend_blacks(Node *parent, int side)
{
    while (parent != nullptr) {
        Node *sibling = parent->child[!side];

        if (sibling->is_red) {
            sibling->is_red = false;
            parent->is_red = true;
            rotate(parent, side);
            sibling = parent->child[!side];
        }
        if (is_red(sibling->child[side]) && !is_red(sibling->child[!side])) {
            rotate(sibling, !side);
            sibling->is_red = true;
            sibling = sibling->parent;
        }
        if (is_red(sibling->child[!side])) {
            sibling->is_red = parent->is_red;
            parent->is_red = false;
            // BUG: the far nephew should turn black here.
            rotate(parent, side);
            return;
        }
        sibling->is_red = true;
        if (parent->is_red) {
            parent->is_red = false;
            return;
        }
        side = parent->parent != nullptr && parent->parent->child[1] == parent;
        parent = parent->parent;
    }
}
