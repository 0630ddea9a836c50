// Unites the runs that touch. forest.glsl says why the order of that does not matter.

// Whoever includes this defines these. `link` swaps the word ROOT | root, and returns the old one.
bool precedes(uint node, uint other);
uint link(uint root, uint parent);
void join(uint run, uint other_run);

void unite(uint a, uint b) {
    while (a != b) {
        a = find(a);
        b = find(b);
        if (a != b) {
            uvec2 pair = precedes(a, b) ? uvec2(a, b) : uvec2(b, a);
            uint old = link(pair.y, pair.x);
            a = pair.x;
            b = old < ROOT ? old : a;
        }
    }
}

// The spans before one that may touch it are numbered as in a cube of 27: nine in the plane before,
// three above, and one to the left.
const int FIRST_IN_PLANE = 9, NEIGHBOURS = 13;

ivec3 offset_to(int neighbour) {
    return ivec3(neighbour % 3, neighbour / 3 % 3, neighbour / 9) - 1;
}

bool is_neighbour(uvec3 place, ivec3 offset) {
    uvec3 reached = uvec3(place.xy, place.z % p.extent.z) + uvec3(offset);
    bool is_inside = all(lessThan(reached, uvec3(COLUMNS, STRIPS, p.extent.z)));
    return is_inside && abs(offset.x) + abs(offset.y) + abs(offset.z) <= CONNECTIVITY;
}

// Calls `join` for the runs of a span and of a neighbour that touch, about once for each pair.
void join_spans(uvec2 rows, uint first_run, uvec2 others, uint first_other, ivec3 offset) {
    uint own = offset.y == 0 ? rows.x | rows.y : rows.x;
    uint other = offset.y == 0 ? others.x | others.y : others.y;
    // The columns with a contact straight on, to the left, and to the right.
    uvec3 contacts = own & uvec3(0u, other >> 31, other << 31);
    contacts.yz *= uvec2(offset.x < 0, offset.x > 0);
    if (offset.x == 0) {
        contacts.x = starts_of(own & other);
        if (abs(offset.y) + abs(offset.z) < CONNECTIVITY) {
            contacts.yz = own & ~other & uvec2((other & ~own) << 1, (other & ~own) >> 1);
        }
    }
    while (contacts != uvec3(0u)) {
        uvec3 pending = contacts & (0u - contacts);
        pending *= uvec3(true, contacts.x == 0u, contacts.xy == uvec2(0u));
        contacts ^= pending;
        uint bit = pending.x | pending.y | pending.z;
        uint other_bit = pending.x | pending.y >> 1 | pending.y << 31;
        other_bit |= pending.z << 1 | pending.z >> 31;
        join(first_run + run_at(rows, bit), first_other + run_at(others, other_bit));
    }
}
