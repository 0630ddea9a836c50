// Union-find for many invocations at once, none of which waits for another.
//
// Why every interleaving gives the same partition:
// - A root gets a parent only by a compare-and-swap, so no link is overwritten. The parent always
//   precedes it in one fixed order, so there is no cycle.
// - Any other write gives a node that has a parent one of its ancestors, which keeps it in its
//   tree. So trees only merge, and only those of nodes that were united.
// - A stale read finds an ancestor, or takes a node for a root that no longer is one. Then the swap
//   fails and returns the parent, so each retry is a step up.
// - `unite` ends only once both nodes are in one tree.
// A tree's shape depends on timing, but its nodes do not, and no result depends on anything else.

// Set in the word of a root, whose other bits are free. Any other node's word is its parent.
const uint ROOT = 0x80000000u;
// A root in no memory, which precedes all nodes. Hysteresis keeps the runs that are in its tree.
const uint STRONG = 0u;

// Whoever includes this defines these. A node that is not in reach has the word ROOT.
uint word_of_node(uint node);
void shorten(uint node, uint ancestor);

// The root of a node, or its first ancestor that is not in reach.
uint find(uint node) {
    uint parent = word_of_node(node);
    while (parent < ROOT) {
        uint next = word_of_node(parent);
        if (next < ROOT) shorten(node, next);
        node = parent;
        parent = next;
    }
    return node;
}
